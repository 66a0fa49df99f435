"""What an ONNX file of ours says about itself."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from blt_ros.errors import InputError
from blt_ros.pipeline.pcmad import Cropping

FORMAT_VERSION = 3
WEIGHTS = Path(__file__).parents[1] / "weights"
FIRST_STAGE = WEIGHTS / "first_stage.onnx"
SECOND_STAGE = WEIGHTS / "second_stage.onnx"
CASCADE_MV2 = WEIGHTS / "cascade_mv2.onnx"
PAIRS = {
    "default": (FIRST_STAGE, SECOND_STAGE),
    "open": (WEIGHTS / "open_first_stage.onnx", WEIGHTS / "open_second_stage.onnx"),
}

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
    options: dict[str, Any] = field(default_factory=dict)  # as `blt train` names them
    anchor_widths: Sequence[Sequence[int]] = ()  # on each level, whose stride is twice the last
    channels: int = 3  # of the frames that it reads: 4 with thermal
    cropping: Cropping | None = None  # as a second stage
    activation_cap: float | None = None  # of its rectifiers, which an int8 file leaves implicit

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
    """The file's description, or None for a model that `blt train` did not write."""
    text = metadata.get(_KEY)
    if text is None:
        return None
    values = json.loads(text)
    if values["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has model format {values['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade blt_ros"
        )
    if values.get("cropping") is None:
        values = _as_format_3(values)
    typed = {"heights": tuple(values["heights"]), "cropping": Cropping(**values["cropping"])}
    return Description(**values | typed)


def _as_format_3(old: dict[str, Any]) -> dict[str, Any]:
    """Add the values that formats 1 and 2 lack, as earlier releases chose them in code."""
    options = old.get("options", {})
    cropping = {"margin": 0.15, "target_height": 80, "max_zoom": 1.4}
    if old["family"] == "center-scale":
        cropping |= {"target_height": 66, "max_squeeze": 1.3}
    if options.get("backbone") == "resnet-18":
        cropping |= {"target_height": 71, "min_proposal_score": 0.15}
    return old | {
        "format_version": 3,
        "channels": 3 if options.get("sensors", "colour") == "colour" else 4,
        "cropping": cropping,
        "activation_cap": 6 if options.get("backbone") == "mobilenet-v2" else None,
    }
