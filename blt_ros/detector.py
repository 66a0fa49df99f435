"""Detector: assembles settings, models and the pipeline."""

from __future__ import annotations

import copy
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from blt_ros.errors import InputError
from blt_ros.frames.files import read_image
from blt_ros.frames.limits import check_size
from blt_ros.inference import model_file
from blt_ros.inference.models import Model, open_model
from blt_ros.pipeline.boxes import Array, Scored, heights, usable
from blt_ros.pipeline.budget import Fitted, Pace
from blt_ros.pipeline.result import Result, Stopwatch
from blt_ros.pipeline.scene import Mask, is_blank
from blt_ros.pipeline.second_look import look_twice
from blt_ros.pipeline.stage import FILL, on_shrunken
from blt_ros.pipeline.tracking import Tracker
from blt_ros.settings import Settings


class Detector:
    """Finds pedestrians in BGR frames. The keywords are those of `blt_ros.settings.Settings`.

    `first_stage` and `second_stage` may also be functions from a picture to boxes and scores.
    Calls are independent, unless `tracking` or `budget_ms` is set.
    """

    def __init__(self, **keywords: Any) -> None:
        stages = ("first_stage", "second_stage")
        functions = {name: keywords.pop(name) for name in stages if callable(keywords.get(name))}
        self.settings = settings = Settings.of(keywords)
        self._mask = self._read_mask(settings.mask)
        self._tracker = Tracker() if settings.tracking else None
        first = functions.get("first_stage") or settings.first_stage or model_file.FIRST_STAGE
        second = functions.get("second_stage") or settings.second_stage or model_file.SECOND_STAGE
        self.models: list[Model] = [open_model(second, settings, few_shapes=settings.full_frame)]
        if not settings.full_frame:
            self.models.insert(0, open_model(first, settings, few_shapes=True))
        self._scan = self.models[0].on_frames()
        if settings.max_side:
            self._scan = on_shrunken(self._scan, settings.max_side)
        self.second_stage = self.models[-1].on_crops(settings)
        self._pace = Pace()
        self._models_in_use = threading.Lock()

    @staticmethod
    def _read_mask(path: str) -> Mask | None:
        if not path:
            return None
        picture = read_image(Path(path).expanduser(), cv2.IMREAD_GRAYSCALE)
        if picture.max() < Mask.BLACK:
            raise InputError(f"mask {path} is all black, which would leave out the whole frame")
        return Mask(picture)

    def for_another_camera(self, mask: str = "") -> Detector:
        """A detector on the same loaded models, with its own tracks and, if given, its own mask."""
        other = copy.copy(self)
        other._tracker = Tracker() if self.settings.tracking else None
        other._mask = self._read_mask(mask) or self._mask
        return other

    def change(self, **keywords: Any) -> None:
        """Change settings that are live, such as `min_score`."""
        fixed = set(keywords) - {spec.name for spec in Settings.specs() if spec.live}
        if fixed:
            raise InputError(f"{', '.join(sorted(fixed))} cannot change once the detector runs")
        self.settings = replace(self.settings, **keywords)

    def warm_up(self) -> None:
        """Run every canvas size once, so that no frame pays for a size's first use."""
        if self.settings.full_frame or not self.second_stage.packed:
            return
        shapes = self.second_stage.shapes
        with self._models_in_use:
            for width, height in (*reversed(shapes), shapes[len(shapes) // 2]):
                watch = Stopwatch()
                self.second_stage.detect(np.zeros((height, width, 3), np.uint8), 1.0)
            watch.lap("second_stage")  # of a size seen before, so a first estimate of the pace
            self._pace.record(watch.total_ms, int(FILL * width * height))

    def __call__(self, bgr: Array, stamp_ns: int | None = None, decode_ms: float = 0.0) -> Result:
        """`stamp_ns` serves tracking. `decode_ms`, spent already, counts toward the budget."""
        _check_frame(bgr)
        with self._models_in_use:
            watch = Stopwatch(decode_ms)
            return self._detect(np.ascontiguousarray(bgr), stamp_ns, self.settings, watch)

    def _detect(
        self, frame: Array, stamp_ns: int | None, settings: Settings, watch: Stopwatch
    ) -> Result:
        size = frame.shape[1], frame.shape[0]
        expected = self._tracker.predict(stamp_ns, size) if self._tracker else Scored()
        if settings.full_frame:
            proposals, fitted = Scored(), Fitted()
            found = self._scan(frame, settings.min_score)
            watch.lap("second_stage")
        else:
            proposals = self._kept(self._scan(frame, settings.min_proposal_score) + expected, size)
            proposals = proposals[heights(proposals.boxes) >= settings.min_height]
            watch.lap("first_stage")
            found, fitted = self._verify(frame, proposals, settings.budget_ms, watch)
        found = self._kept(found[found.scores >= settings.min_score], size).best_first()
        ids = self._tracker.update(found) if self._tracker else None
        blank = not len(found) and is_blank(frame)
        watch.lap("post")
        return Result(
            boxes=found.boxes,
            scores=found.scores,
            timing_ms=watch.timing_ms(),
            proposals=proposals.boxes,
            mrois=fitted.mrois.boxes,
            processed_share=1.0
            if settings.full_frame
            else fitted.mrois.pixels / (size[0] * size[1]),
            resolution=fitted.resolution,
            dropped_proposals=fitted.dropped,
            ids=ids,
            blank=blank,
        )

    def _verify(
        self, frame: Array, proposals: Scored, budget_ms: float, watch: Stopwatch
    ) -> tuple[Scored, Fitted]:
        spent_ms, max_pixels = watch.total_ms, self.second_stage.max_pixels
        if budget_ms:
            max_pixels = min(max_pixels, self._pace.pixels_in(budget_ms - spent_ms))
        found, fitted = look_twice(frame, proposals, self.second_stage, max_pixels, watch)
        watch.lap("post")
        if len(proposals):
            self._pace.record(watch.total_ms - spent_ms, fitted.mrois.pixels)
        return found, fitted

    def _kept(self, found: Scored, size_wh: tuple[int, int]) -> Scored:
        found = usable(found, size_wh)
        return self._mask.outside(found, size_wh) if self._mask else found


def _check_frame(frame: object) -> None:
    if not isinstance(frame, np.ndarray):
        raise InputError(f"a frame is a numpy array, not {type(frame).__name__}")
    if frame.dtype != np.uint8 or frame.shape[2:] != (3,):
        raise InputError(
            f"a frame is height x width x 3 uint8 BGR, not {frame.shape} {frame.dtype}"
        )
    check_size(frame.shape[1], frame.shape[0])
