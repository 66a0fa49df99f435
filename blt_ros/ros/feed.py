"""One camera's two subscriptions, whose frames are paired on their way to the worker."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from blt_ros.frames.encodings import stamp_ns
from blt_ros.frames.pairing import Pair, Pairing
from blt_ros.pipeline.outcome import Outcome, Status
from blt_ros.ros.camera import Arrival, Camera
from blt_ros.ros.health import StreamJudge
from blt_ros.ros.subscription import FollowingSubscription

_QUIET_S = 1.0


class Feed:
    """`offer` tells whether an arrival pushed out one that was still waiting."""

    def __init__(self, node: Node, camera: Camera, offer: Callable[[Arrival], bool]) -> None:
        self._camera, self._offer = camera, offer
        tolerance_ms = camera.detector.settings.thermal_tolerance_ms
        self._pairing: Pairing[tuple[Any, float]] = Pairing(tolerance_ms, camera.has_thermal)
        self._thermal_at = self._colour_at = time.monotonic()
        self._thermal_judge, self._thermal_fault = StreamJudge(), ""
        self.colour = FollowingSubscription(
            node, camera.topic("image"), self._on_colour, camera.tally.dropped
        )
        self._thermal = FollowingSubscription(
            node, camera.topic("thermal"), self._on_thermal, lambda _: None
        )

    def _on_colour(self, message: Any) -> None:
        self._colour_at = time.monotonic()
        self._camera.tally.arrived(self._colour_at)
        self._arrive(self._pairing.colour, message, self._colour_at)

    def _on_thermal(self, message: Any) -> None:
        camera, header = self._camera, message.header
        camera.has_thermal, self._thermal_at = True, time.monotonic()
        verdict = self._thermal_judge.judge(
            Outcome(Status.OK), message, camera.age_s(header), self._thermal_at, camera.settings
        )
        # A picture of the past would put people where they no longer are.
        self._thermal_fault = verdict.detail
        if verdict.status == Status.OK:
            self._arrive(self._pairing.thermal, message, self._thermal_at)

    def _arrive(self, pair: Callable[..., list[Pair[Any]]], message: Any, now: float) -> None:
        header = message.header
        self._pass_on(pair((message, self._camera.age_s(header)), stamp_ns(header), now))

    def _pass_on(self, pairs: list[Pair[Any]]) -> None:
        for colour, thermal in pairs:
            if colour is None:
                self._camera.tally.arrived(time.monotonic())
            _, age_s = colour or thermal  # type: ignore[misc]
            if self._offer(Arrival(colour and colour[0], thermal and thermal[0], age_s)):
                self._camera.tally.dropped(1)

    def follow(self) -> None:
        self.colour.follow()
        self._thermal.follow()
        if not self._camera.has_thermal and self._thermal.is_published:
            self._camera.has_thermal = self._pairing.thermal_flows = True
        self._pass_on(self._pairing.due(time.monotonic()))

    def why_unpaired(self, now: float) -> str:
        if now - self._colour_at > _QUIET_S:
            return self.colour.why_silent()
        if now - self._thermal_at > _QUIET_S:
            return self._thermal.why_silent()
        if self._thermal_fault:
            return f"thermal: {self._thermal_fault}"
        return "the other's frames are blank, or not stamped within thermal_tolerance_ms"

    def close(self) -> None:
        self.colour.close()
        self._thermal.close()
