"""A first and a second stage, loaded and made ready for frames and for crops."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from blt_ros.errors import InputError
from blt_ros.inference.models import Model, UserDetector, open_model
from blt_ros.pipeline.budget import Pace
from blt_ros.pipeline.result import Stopwatch
from blt_ros.pipeline.stage import FILL, on_shrunken
from blt_ros.settings import Settings

ModelSource = str | Path | UserDetector


class Stages:
    def __init__(
        self, first: ModelSource, second: ModelSource, settings: Settings, thermal: bool = False
    ) -> None:
        self.models: list[Model] = [open_model(second, settings, few_shapes=settings.full_frame)]
        if not settings.full_frame:
            self.models.insert(0, open_model(first, settings, few_shapes=True))
        for model in self.models:
            if model.reads_thermal != thermal:
                kind, prefix = ("colour alone", "") if thermal else ("thermal", "thermal_")
                raise InputError(
                    f"{model.path} was trained on {kind}: "
                    f"it can be {prefix}first_stage or {prefix}second_stage"
                )
        self.scan = self.models[0].on_frames()
        if settings.max_side:
            self.scan = on_shrunken(self.scan, settings.max_side)
        self.second = self.models[-1].on_crops(settings)
        self.pace = Pace()
        self._channels = 4 if thermal else 3

    def warm_up(self) -> None:
        if len(self.models) == 1 or not self.second.packed:
            return
        shapes = self.second.shapes
        for width, height in (*reversed(shapes), shapes[len(shapes) // 2]):
            watch = Stopwatch()
            self.second.detect(np.zeros((height, width, self._channels), np.uint8), 1.0)
        watch.lap("second_stage")  # of a size seen before, so a first estimate of the pace
        self.pace.record(watch.total_ms, int(FILL * width * height))
