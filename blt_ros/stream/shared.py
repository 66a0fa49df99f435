"""The loaded models, which all cameras share."""

from __future__ import annotations

import threading
from collections.abc import Mapping

from blt_ros.errors import InputError
from blt_ros.inference.model_file import PAIRS, WEIGHTS
from blt_ros.inference.models import UserDetector
from blt_ros.inference.origins import summary
from blt_ros.inference.stages import ModelSource, Stages
from blt_ros.inference.wide import WideModel
from blt_ros.settings import Settings
from blt_ros.stream.sight import Sight

COLOUR, WITH_THERMAL = 3, 4  # channels of a frame
_STAGES = "first_stage", "second_stage"


class SharedModels:
    """`functions` holds the user's own stages, under the names of their settings."""

    def __init__(self, settings: Settings, functions: Mapping[str, UserDetector]) -> None:
        self._settings, self._functions = settings, functions
        self._stages: dict[int, Stages] = {}
        self.lock = threading.Lock()  # a model serves one call at a time
        self.sight = Sight(settings.runtime)
        self.wide = WideModel(settings.wide_model, settings) if settings.wide_model else None
        self.stages(COLOUR)
        if settings.thermal_first_stage or settings.thermal_second_stage:
            self.stages(WITH_THERMAL)

    def stages(self, channels: int) -> Stages:
        """The pair for frames with this many channels. It is loaded on first use."""
        if channels not in self._stages:
            first, second = (self._source(name, channels) for name in _STAGES)
            self._stages[channels] = Stages(first, second, self._settings, channels)
        return self._stages[channels]

    def terms(self) -> list[str]:
        """A line for each model file that is loaded."""
        models = [model for stages in self._stages.values() for model in stages.models]
        models += [self.wide.model] if self.wide else []
        lines = [f"{model.path}: {summary(model.origins)}" for model in models if model.path]
        return [*lines, f"the sight check: {summary(self.sight.origins)}"]

    def _source(self, stage: str, channels: int) -> ModelSource:
        for_colour = self._functions.get(stage) or getattr(self._settings, stage)
        if channels == COLOUR:
            return for_colour or PAIRS[self._settings.weights][_STAGES.index(stage)]
        for_thermal = getattr(self._settings, f"thermal_{stage}")
        is_used = stage == "second_stage" or not self._settings.full_frame
        if self._settings.weights == "open" and is_used and not for_thermal:
            raise InputError(
                "the shipped thermal weights are for non-commercial use, and weights is open. "
                f"Set thermal_{stage} to a model of your own, or use no thermal"
            )
        if for_colour and is_used and not for_thermal:
            raise InputError(
                f"frames with thermal would not go through your {stage}. Set thermal_{stage} as "
                f"well (the shipped one is {WEIGHTS / f'thermal_{stage}.onnx'}), or use no thermal"
            )
        return for_thermal or WEIGHTS / f"thermal_{stage}.onnx"
