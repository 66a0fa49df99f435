"""Plays a recording to the node, with /clock."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from blt_ros.errors import InputError
from blt_ros.frames.encodings import stamp_ns
from blt_ros.frames.recording import Frame, Recording
from blt_ros.outputs.messages import TIMING
from blt_ros.pipeline.outcome import Status
from blt_ros.ros.conversions import byte_field, image_message, message_type

_PATIENCE_S = 60.0
_SETTLE_S = 0.5  # discovery is one-sided: the node may not know us yet when we know it


def _message(frame: Frame, stamp: int) -> Any:
    header = Header(stamp=Time(nanoseconds=stamp).to_msg(), frame_id=frame.frame_id)
    stored = frame.message
    if stored is None:
        return image_message(header, frame.decode())
    if hasattr(stored, "format"):
        return CompressedImage(header=header, format=stored.format, data=byte_field(stored.data))
    layout = {
        name: getattr(stored, name)
        for name in ("height", "width", "encoding", "is_bigendian", "step")
    }
    return Image(header=header, data=byte_field(stored.data), **layout)


class Player(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("replay")
        self._clock_publisher = self.create_publisher(Clock, "/clock", 10)
        self._timings = self.create_subscription(
            message_type(TIMING), "timing", self._on_timing, 10
        )
        self._cameras: dict[str, Any] = {}  # publishers by topic
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)
        self.timing: Any = None  # the node's answer to the frame sent last
        self._awaited_ns = -1

    def _on_timing(self, timing: Any) -> None:
        if stamp_ns(timing.header) == self._awaited_ns and timing.status != Status.STUCK:
            self.timing = timing

    def wait_for(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            left = deadline - time.monotonic()
            if left <= 0:
                return False
            self._spinner.spin_once(timeout_sec=min(left, 0.05))
        return True

    def play(self, recording: Recording, rate: float | None) -> Iterator[Frame]:
        """Yields each frame once it is sent or, in lockstep (`rate` None), answered."""
        origin: tuple[float, int] | None = None
        thermal_sent = None
        for frame in recording.frames():
            # Thermal goes first, so that the colour frame finds its partner there.
            parts = {"thermal": frame.thermal, "image": frame}
            if frame.thermal is thermal_sent:
                del parts["thermal"]
            thermal_sent = frame.thermal
            messages = self._messages(parts, frame)
            if not messages:
                continue
            for topic in messages.keys() - self._cameras.keys():
                self._connect(topic, type(messages[topic]), lockstep=rate is None)
            if rate is not None:
                origin = origin or (time.monotonic(), frame.time_ns)
                due = origin[0] + (frame.time_ns - origin[1]) / 1e9 / rate
                self.wait_for(lambda: False, due - time.monotonic())
            self._send(messages, frame)
            if rate is None and not self.wait_for(lambda: self.timing, _PATIENCE_S):
                raise InputError(
                    f"the node did not answer frame {frame.index} in {_PATIENCE_S:g} s"
                )
            yield frame
        self.wait_for(lambda: self.timing, _SETTLE_S)

    def _messages(self, parts: dict[str, Frame | None], frame: Frame) -> dict[str, Any]:
        messages = {}
        for topic, part in parts.items():
            try:
                if part and (part is not frame or frame.has_colour):
                    messages[topic] = _message(
                        part, part.stamp_ns if part.message else frame.stamp_ns
                    )
            except InputError as error:
                self.get_logger().error(f"skipping frame {frame.index} of {topic}: {error}")
        return messages

    def _connect(self, topic: str, kind: type, lockstep: bool) -> None:
        self._cameras[topic] = camera = self.create_publisher(kind, topic, 10)
        if not self.wait_for(camera.get_subscription_count, _PATIENCE_S):
            raise InputError(f"nobody subscribes to {camera.topic_name}: start the node first")
        timing = self._timings.topic_name
        if lockstep and not self.wait_for(lambda: self.count_publishers(timing), _PATIENCE_S):
            raise InputError(f"lockstep waits for {timing}, which nobody publishes")
        self.wait_for(lambda: False, _SETTLE_S)

    def _send(self, messages: dict[str, Any], frame: Frame) -> None:
        self.timing, self._awaited_ns = None, frame.stamp_ns
        self._clock_publisher.publish(Clock(clock=Time(nanoseconds=frame.time_ns).to_msg()))
        for topic, message in messages.items():
            self._cameras[topic].publish(message)
