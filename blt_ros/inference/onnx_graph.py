"""Reads and edits ONNX graphs. Importing onnx is slow, so detection on a CPU does without."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import numpy_helper

from blt_ros.errors import InputError
from blt_ros.inference.model_file import describe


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


def without_activation_rounding(path: Path) -> onnx.ModelProto:
    """Our int8 model as a float one with the same weights, for GPUs, which lack uint8 kernels."""
    model = load_onnx(path)
    description = describe(metadata(model), path)
    if description is None:
        return model
    graph = model.graph
    stored = {entry.name: numpy_helper.to_array(entry) for entry in graph.initializer}
    rounded = {node.output[0]: node for node in graph.node if node.op_type == "QuantizeLinear"}
    # The quantiser leaves out each ReLU or ReLU6 that its range of values already performs.
    cap = description.activation_cap
    for name, limit in ("floor", 0), ("cap", cap or np.inf):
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
            if cap and operation == "Relu" and 255 * stored[node.input[1]] < cap + 0.001:
                operation, source = "Clip", [*source, "floor", "cap"]
            nodes.append(onnx.helper.make_node(operation, source, node.output))
        else:
            to = onnx.TensorProto.FLOAT
            nodes.append(onnx.helper.make_node("Cast", node.input[:1], node.output, to=to))
    used = {name for node in nodes for name in node.input}
    weights = [entry for entry in graph.initializer if entry.name in used]
    graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, weights))
    return model


def with_own_halves(model: onnx.ModelProto) -> onnx.ModelProto:
    """A float model of ours makes its half-size pictures itself, so that each is uploaded once."""
    graph = model.graph

    def reader_of(tensor: str) -> onnx.NodeProto:
        return next(node for node in graph.node if tensor in node.input)

    for port in [each for each in graph.input if each.name.endswith("half")]:
        # Each input is cast, and then transposed to planes.
        cast = reader_of(port.name)
        half = reader_of(cast.output[0])
        whole = reader_of(reader_of(port.name.replace("half", "image")).output[0])
        pool = onnx.helper.make_node(
            "AveragePool", whole.output, half.output, kernel_shape=[2, 2], strides=[2, 2]
        )
        graph.node.remove(cast)
        graph.node.remove(half)
        graph.node.insert(list(graph.node).index(whole) + 1, pool)
        graph.input.remove(port)
    return model


def is_int8(model: onnx.ModelProto) -> bool:
    return any(node.op_type == "QuantizeLinear" for node in model.graph.node)


def in_half_precision(model: onnx.ModelProto) -> onnx.ModelProto:
    """Its inputs and outputs keep their types."""
    from onnxruntime.transformers.float16 import convert_float_to_float16

    return convert_float_to_float16(model, keep_io_types=True)
