"""Detections as Autoware's camera-lidar fusion reads them."""

from __future__ import annotations

import math
from typing import Any

from blt_ros.errors import InputError
from blt_ros.pipeline.result import Result
from blt_ros.ros.conversions import message_type

ROIS = "tier4_perception_msgs/msg/DetectedObjectsWithFeature"


def rois_type() -> Any:
    try:
        return message_type(ROIS)
    except ImportError as error:
        raise InputError(
            "autoware needs tier4_perception_msgs: source Autoware's workspace"
        ) from error


def rois(header: Any, result: Result) -> Any:
    message = rois_type()(header=header)
    for (x1, y1, x2, y2), score in zip(result.boxes.tolist(), result.scores.tolist(), strict=True):
        item = message_type("tier4_perception_msgs/msg/DetectedObjectWithFeature")()
        # Autoware renamed its message package in 2024, so ask the message which one it uses.
        package = type(item.object).__module__.split(".")[0]
        classification = message_type(f"{package}/msg/ObjectClassification")
        item.object.existence_probability = score
        item.object.classification = [
            classification(label=classification.PEDESTRIAN, probability=1.0)
        ]
        roi = item.feature.roi
        roi.x_offset, roi.y_offset = math.floor(x1), math.floor(y1)
        roi.width, roi.height = math.ceil(x2) - roi.x_offset, math.ceil(y2) - roi.y_offset
        message.feature_objects.append(item)
    return message
