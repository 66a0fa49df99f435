"""What an ONNX file of ours says about itself."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from blt_ros.errors import InputError

FORMAT_VERSION = 2
WEIGHTS = Path(__file__).parents[1] / "weights"
FIRST_STAGE = WEIGHTS / "first_stage.onnx"
SECOND_STAGE = WEIGHTS / "second_stage.onnx"
CASCADE_MV2 = WEIGHTS / "cascade_mv2.onnx"
THERMAL_FIRST_STAGE = WEIGHTS / "thermal_first_stage.onnx"
THERMAL_SECOND_STAGE = WEIGHTS / "thermal_second_stage.onnx"

_KEY = "blt_ros"


@dataclass(frozen=True)
class Description:
    network: str  # as `blt train --net` names it
    heights: tuple[float, float]  # of the people that it was trained on, in input pixels
    size_multiple: int
    stride: int
    family: str = "center-scale"  # which decoder reads its output
    input_layout: str = "NHWC uint8 BGR"
    format_version: int = FORMAT_VERSION
    # Format 1 lacks the rest.
    options: dict[str, Any] = field(default_factory=dict)  # as `blt train` names them
    anchor_widths: Sequence[Sequence[int]] = ()  # on each level, whose stride is twice the last

    @property
    def refinements(self) -> int:
        return self.options.get("refinements", 1)

    @property
    def sensors(self) -> str:
        """colour, thermal, or the way in which both are fused."""
        return self.options.get("sensors", "colour")

    def as_metadata(self) -> dict[str, str]:
        return {_KEY: json.dumps(asdict(self))}


def describe(metadata: dict[str, str], path: Path) -> Description | None:
    """None for a model that `blt train` did not write."""
    text = metadata.get(_KEY)
    if text is None:
        return None
    values = json.loads(text)
    if values["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has model format {values['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade blt_ros"
        )
    return Description(**values | {"heights": tuple(values["heights"])})
