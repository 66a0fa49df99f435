"""One camera's topics: a frame in; detections, timing and a debug image out."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos_overriding_options import QoSOverridingOptions

from blt_ros.detector import Detector
from blt_ros.errors import InputError
from blt_ros.frames.encodings import IMAGE, stamp_ns, to_bgr
from blt_ros.outputs import messages
from blt_ros.outputs.drawing import annotated
from blt_ros.pipeline.boxes import Array
from blt_ros.pipeline.outcome import Outcome, Status
from blt_ros.ros import autoware
from blt_ros.ros.conversions import image_message, message_type
from blt_ros.ros.health import StreamJudge, Tally, age_s
from blt_ros.settings import NodeSettings

_LOG_PERIOD_S = 10.0


@dataclass(frozen=True)
class Arrival:
    message: Any
    age_s: float


class Camera:
    def __init__(self, node: Node, name: str, detector: Detector, settings: NodeSettings) -> None:
        self.name, self.detector, self.settings = name, detector, settings
        self._node = node
        self._judge = StreamJudge()
        self._logged_at: dict[object, float] = {}
        self.tally = Tally(time.monotonic())
        outputs = {
            "detections": (message_type(messages.DETECTIONS), 10),
            "timing": (message_type(messages.TIMING), 10),
            "debug_image": (message_type(IMAGE), 1),
        }
        if settings.autoware:
            outputs["rois"] = autoware.rois_type(), 10
        overridable = QoSOverridingOptions.with_default_policies()
        self._publishers = {
            topic: node.create_publisher(
                kind, self.topic(topic), depth, qos_overriding_options=overridable
            )
            for topic, (kind, depth) in outputs.items()
        }

    def topic(self, name: str) -> str:
        return f"{self.name}/{name}" if self.name else name

    def age_s(self, message: Any) -> float:
        return age_s(self._node.get_clock().now().nanoseconds, stamp_ns(message.header))

    def process(self, arrival: Arrival) -> None:
        message, header = arrival.message, arrival.message.header
        bgr, outcome = self._detect(message)
        if found := outcome.detections:
            array = messages.detection_array(message_type, header, found, self.settings.class_id)
            self._publishers["detections"].publish(array)
            if self.settings.autoware:
                self._publishers["rois"].publish(autoware.rois(header, found))
        age_ms, now = self.age_s(message) * 1e3, time.monotonic()
        data = np.frombuffer(message.data, np.uint8)
        outcome = self._judge.judge(
            outcome, data, stamp_ns(header), arrival.age_s, now, self.settings
        )
        self.report(header, outcome, age_ms, self.tally.finished(outcome, age_ms, now))
        if bgr is not None and self._publishers["debug_image"].get_subscription_count():
            self._publishers["debug_image"].publish(
                image_message(header, annotated(bgr, outcome.result))
            )

    def _detect(self, message: Any) -> tuple[Array | None, Outcome]:
        started = time.perf_counter()
        try:
            bgr = to_bgr(message)
            decode_ms = (time.perf_counter() - started) * 1e3
            return bgr, Outcome.of(self.detector(bgr, stamp_ns(message.header), decode_ms))
        except InputError as error:
            return None, Outcome(Status.BROKEN, str(error))
        except Exception as error:  # one frame's failure must not end the worker
            return None, Outcome(Status.FAILED, f"the detector failed: {error!r}")

    def report(self, header: Any, outcome: Outcome, age_ms: float, dropped_frames: int = 0) -> None:
        timing = messages.frame_timing(message_type, header, outcome, age_ms, dropped_frames)
        self._publishers["timing"].publish(timing)
        if outcome.status != Status.OK:
            self.log_now_and_then(outcome.status, outcome.detail)

    def log_now_and_then(self, kind: object, text: str) -> None:
        """rclpy's own throttle is per line of code, so one camera would silence the others."""
        now = time.monotonic()
        if now - self._logged_at.get(kind, -np.inf) >= _LOG_PERIOD_S:
            self._logged_at[kind] = now
            self._node.get_logger().error(f"{self.name}: {text}" if self.name else text)

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)
