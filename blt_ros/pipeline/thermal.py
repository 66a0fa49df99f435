"""A thermal frame, brought to the colour frame's size and to 8 bits, as its fourth channel."""

from __future__ import annotations

import cv2
import numpy as np

from blt_ros.errors import InputError
from blt_ros.pipeline.boxes import Array

_PERCENTILES = 0.5, 99.8  # so that a dead pixel or an exhaust pipe does not set the range
_LEAST_SPAN = 32  # counts; less is noise
_FURTHEST_REACH = 8192


def stretched(thermal: Array) -> Array:
    """From 8 or 16 bits of any offset and gain to the full 8, as the networks were trained."""
    step = max(len(thermal) // 120, 1)
    low, high = np.percentile(thermal[::step, ::step], _PERCENTILES)
    gain = 255 / max(high - low, _LEAST_SPAN)
    return cv2.addWeighted(thermal, gain, thermal, 0, -gain * low, dtype=cv2.CV_8U)


class Alignment:
    """`homography` holds nine numbers, from thermal to colour pixels. None is a plain stretch."""

    def __init__(self, homography: str | None = None) -> None:
        self._matrix = np.array(homography.split(), float).reshape(3, 3) if homography else None
        if self._matrix is not None and np.linalg.matrix_rank(self._matrix) < 3:
            raise InputError(f"thermal_homography {homography} flattens the picture to a line")

    def reach(self, thermal: Array) -> tuple[int, int]:
        """A frame size for when colour is missing: the extent of the aligned thermal picture."""
        height, width = thermal.shape
        if self._matrix is None:
            return width, height
        corners = np.array([[[width, 0], [width, height], [0, height]]], float)
        reach = cv2.perspectiveTransform(corners, self._matrix)[0].max(axis=0)
        right, bottom = reach.round().clip(1, _FURTHEST_REACH).astype(int).tolist()
        return right, bottom

    def __call__(self, thermal: Array, size_wh: tuple[int, int]) -> Array:
        """The thermal picture in the colour frame's pixels. It is black beyond its own view."""
        if self._matrix is None:
            return cv2.resize(thermal, size_wh)
        return cv2.warpPerspective(thermal, self._matrix, size_wh)


def stacked(bgr: Array | None, thermal: Array) -> Array:
    """Blue, green, red and thermal. Missing colour is black."""
    if bgr is None:
        both = np.zeros((*thermal.shape, 4), np.uint8)
    else:
        both = cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA)
    return cv2.insertChannel(thermal, both, 3)


_PLAIN = Alignment()


def with_thermal(
    bgr: Array | None,
    thermal: Array,
    align: Alignment = _PLAIN,
    size_wh: tuple[int, int] | None = None,
) -> Array:
    """The frame that a network sees, of a thermal picture that is already `stretched`.

    Without colour, it has `size_wh` or else the thermal picture's reach.
    """
    size_wh = (size_wh or align.reach(thermal)) if bgr is None else (bgr.shape[1], bgr.shape[0])
    return stacked(bgr, align(thermal, size_wh))
