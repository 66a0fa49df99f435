"""Decoders of the DETR family, whose boxes are a centre and a size in shares of the input."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from blt_ros.inference.activations import logit, sigmoid, softmax
from blt_ros.inference.decoding import Classes, best_class, final_objects
from blt_ros.inference.yolo import v8
from blt_ros.pipeline.boxes import Array, from_centres
from blt_ros.pipeline.canvas import Shape
from blt_ros.pipeline.detections import Detections


def _corners(rows: Array, size_wh: Shape) -> Array:
    return from_centres(rows[:, :2] * size_wh, rows[:, 2:4] * size_wh)


def detr(outputs: list[Array], size_wh: Shape, wanted: Classes, min_score: float) -> Detections:
    """DETR's scores are a softmax over the classes, of which the last stands for no object."""
    rows, scores, classes = best_class(softmax(outputs[0][0])[:, :-1], wanted, min_score)
    return Detections(_corners(outputs[1][0, rows], size_wh), scores, classes=classes)


def rt_detr(outputs: list[Array], size_wh: Shape, wanted: Classes, min_score: float) -> Detections:
    """RT-DETR and D-FINE score each class by itself."""
    rows, logits, classes = best_class(outputs[0][0], wanted, logit(min_score))
    return Detections(_corners(outputs[1][0, rows], size_wh), sigmoid(logits), classes=classes)


def ultralytics_queries(
    outputs: list[Array], size_wh: Shape, wanted: Classes, min_score: float
) -> Detections:
    """RT-DETR as older Ultralytics releases export it: a box and every class's score."""
    found = v8(outputs, size_wh, wanted, min_score)
    return replace(found, boxes=found.boxes * np.tile(size_wh, 2))


def ultralytics_final(
    outputs: list[Array], size_wh: Shape, wanted: Classes, min_score: float
) -> Detections:
    """RT-DETR as newer Ultralytics releases export it: a box, a score and a class."""
    table = outputs[0][0]
    return final_objects(_corners(table, size_wh), table[:, 4], table[:, 5], wanted, min_score)
