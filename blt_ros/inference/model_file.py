"""What an ONNX file of ours says about itself."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import numpy_helper

from blt_ros.errors import InputError

FORMAT_VERSION = 2
WEIGHTS = Path(__file__).parents[1] / "weights"
FIRST_STAGE = WEIGHTS / "first_stage.onnx"
SECOND_STAGE = WEIGHTS / "second_stage.onnx"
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

    def write_into(self, model: onnx.ModelProto) -> None:
        onnx.helper.set_model_props(model, {_KEY: json.dumps(asdict(self))})


def load_onnx(path: Path) -> onnx.ModelProto:
    if not path.is_file():
        raise InputError(f"there is no model file at {path}")
    try:
        model = onnx.load(path, format="protobuf")
    except DecodeError as error:
        raise InputError(f"{path} is not an ONNX model, or is cut short") from error
    if not model.graph.node:
        raise InputError(f"{path} is not an ONNX model: it has no layers")
    return model


def metadata(model: onnx.ModelProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in model.metadata_props}


def describe(model: onnx.ModelProto, path: Path) -> Description | None:
    """None for a model that `blt train` did not write."""
    text = metadata(model).get(_KEY)
    if text is None:
        return None
    values = json.loads(text)
    if values["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has model format {values['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade blt_ros"
        )
    return Description(**values | {"heights": tuple(values["heights"])})


def shipped_model(network: str) -> Path:
    for path in FIRST_STAGE, SECOND_STAGE:
        description = describe(load_onnx(path), path)
        if description and description.network == network:
            return path
    raise InputError(f"no {network} weights are shipped")


def without_activation_rounding(model: onnx.ModelProto) -> onnx.ModelProto:
    """Our int8 model as a float one with the same weights, for GPUs, which lack uint8 kernels."""
    if _KEY not in metadata(model):
        return model
    graph = model.graph
    stored = {entry.name: numpy_helper.to_array(entry) for entry in graph.initializer}
    rounded = {node.output[0]: node for node in graph.node if node.op_type == "QuantizeLinear"}
    # The quantiser leaves out each ReLU or ReLU6 that its range of values already performs.
    capped = json.loads(metadata(model)[_KEY]).get("options", {}).get("backbone") == "mobilenet-v2"
    for name, limit in ("floor", 0), ("cap", 6):
        graph.initializer.append(numpy_helper.from_array(np.array(limit, np.float32), name))
    nodes = []
    for node in graph.node:
        if node.op_type == "QuantizeLinear":
            continue
        if node.op_type != "DequantizeLinear":
            nodes.append(node)
        elif node.input[0] in stored:
            values = (stored[node.input[0]].T * stored[node.input[1]]).T.astype("float32")
            graph.initializer.append(numpy_helper.from_array(values, node.output[0]))
        elif node.input[0] in rounded:
            operation = "Identity" if stored[node.input[2]].any() else "Relu"
            source = rounded[node.input[0]].input[:1]
            if capped and operation == "Relu" and 255 * stored[node.input[1]] < 6.001:
                operation, source = "Clip", [*source, "floor", "cap"]
            nodes.append(onnx.helper.make_node(operation, source, node.output))
        else:
            to = onnx.TensorProto.FLOAT
            nodes.append(onnx.helper.make_node("Cast", node.input[:1], node.output, to=to))
    used = {name for node in nodes for name in node.input}
    weights = [entry for entry in graph.initializer if entry.name in used]
    graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, weights))
    return model
