"""Joins a camera's colour and thermal pictures into one frame. Thermal is its fourth channel."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from blt_ros.pipeline.boxes import Array
from blt_ros.pipeline.rotation import upright
from blt_ros.pipeline.scene import is_blank
from blt_ros.pipeline.thermal import Alignment, stretched, with_thermal
from blt_ros.stream.frozen import FrozenCheck


@dataclass(frozen=True)
class Sensed:
    frame: Array  # of 3 or 4 channels
    pictures: dict[str, Array]  # as BGR, from each sensor that is in the frame
    frozen: bool = False  # every sensor only repeats earlier pictures
    left_out: str | None = None  # why a picture that came is not in the frame

    @property
    def stand_in(self) -> Array | None:
        """The aligned thermal picture if colour is missing, and otherwise None."""
        return None if "colour" in self.pictures else self.frame[..., 3]

    def upright(self, degrees: int) -> Sensed:
        if not degrees:
            return self
        frame = upright(self.frame, degrees)
        pictures = {
            name: frame if name == "colour" and frame.shape[2] == 3 else upright(picture, degrees)
            for name, picture in self.pictures.items()
        }
        return replace(self, frame=frame, pictures=pictures)


class Sensors:
    def __init__(self, homography: str | None) -> None:
        self._align = Alignment(homography)
        self._colour_check, self._thermal_check = FrozenCheck(), FrozenCheck()

    def join(
        self, bgr: Array | None, thermal: Array | None, now_s: float, frozen_after_s: float | None
    ) -> Sensed:
        """A sensor that is blank or frozen is left out, as long as the other one works."""

        def is_frozen(check: FrozenCheck, picture: Array | None) -> bool:
            if picture is None or frozen_after_s is None:
                return False
            return check.repeating_for_s(picture, now_s) > frozen_after_s

        colour_frozen = is_frozen(self._colour_check, bgr)
        if thermal is None:
            assert bgr is not None
            return Sensed(np.ascontiguousarray(bgr), {"colour": bgr}, colour_frozen)

        size = self._align.reach(thermal) if bgr is None else (bgr.shape[1], bgr.shape[0])
        thermal_frozen, thermal = is_frozen(self._thermal_check, thermal), stretched(thermal)
        colour_fault = "missing" if bgr is None else _fault(bgr, colour_frozen)
        thermal_fault = _fault(thermal, thermal_frozen)
        if thermal_fault == "blank" or (thermal_fault and not colour_fault):
            bgr = np.zeros((size[1], size[0], 3), np.uint8) if bgr is None else bgr
            frame = np.ascontiguousarray(bgr)
            return Sensed(frame, {"colour": frame}, colour_frozen, f"thermal is {thermal_fault}")
        grey = {"thermal": cv2.cvtColor(thermal, cv2.COLOR_GRAY2BGR)}
        if bgr is None or colour_fault:
            frame = with_thermal(None, thermal, self._align, size)
            return Sensed(frame, grey, thermal_frozen, "colour is frozen" * colour_frozen or None)
        return Sensed(with_thermal(bgr, thermal, self._align), {"colour": bgr} | grey)


def _fault(picture: Array, frozen: bool) -> str | None:
    return "blank" if is_blank(picture) else "frozen" if frozen else None
