"""Draws proposals, mROIs and detections on a frame."""

from __future__ import annotations

import cv2

from blt_ros.pipeline.boxes import Array
from blt_ros.pipeline.result import Result

_PROPOSAL, _MROI, _DETECTION = (0, 215, 255), (255, 160, 40), (60, 255, 60)


def annotated(bgr: Array, result: Result | None) -> Array:
    """A copy with proposals in yellow, mROIs in blue and detections in green."""
    picture = bgr.copy()
    if result is None:
        return picture
    thin = max(round(len(picture) / 1000), 1)
    layers = (
        (result.proposals, _PROPOSAL, thin),
        (result.mrois, _MROI, thin),
        (result.boxes, _DETECTION, 2 * thin),
    )
    for boxes, colour, thickness in layers:
        for x1, y1, x2, y2 in boxes.round().astype(int).tolist():
            cv2.rectangle(picture, (x1, y1), (x2, y2), colour, thickness)
    for index, (x1, y1, _, _) in enumerate(result.boxes.astype(int).tolist()):
        label = f"{result.scores[index]:.2f}"
        if result.ids is not None and result.ids[index] >= 0:
            label = f"#{result.ids[index]} {label}"
        (width, height), _ = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, 0.45 * thin, thin)
        baseline = max(y1 - 3, height + 2)
        cv2.rectangle(
            picture, (x1, baseline - height - 2), (x1 + width, baseline + 2), _DETECTION, -1
        )
        cv2.putText(
            picture,
            label,
            (x1, baseline),
            cv2.FONT_HERSHEY_SIMPLEX,
            0.45 * thin,
            (0, 0, 0),
            thin,
            cv2.LINE_AA,
        )
    return picture
