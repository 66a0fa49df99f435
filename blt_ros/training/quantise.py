"""int8 quantisation, calibrated on training canvases."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
from torch import Tensor, nn

from blt_ros.inference.runtimes import import_onnxruntime


def _convolutions(network: nn.Module) -> list[nn.Conv2d]:
    return [module for module in network.modules() if isinstance(module, nn.Conv2d)]


def _needs_headroom(shape: Sequence[int]) -> bool:
    """x86 without VNNI sums pairs of products in 16 bits, which bright pixels would overflow."""
    return len(shape) == 4 and shape[1] == 3


def round_weights(network: nn.Module) -> None:
    """Put each filter on its int8 grid now, so that the biases can make up for the error."""
    for conv in _convolutions(network):
        largest = 64 if _needs_headroom(conv.weight.shape) else 127
        step = conv.weight.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / largest
        conv.weight.copy_((conv.weight / step).round() * step)


def correct_biases(rounded: nn.Module, exact: nn.Module, inputs: dict[str, Tensor]) -> None:
    """Give every channel the mean that it had before rounding, layer after layer."""
    means: list[Tensor] = []

    def record(_: nn.Module, __: object, output: Tensor) -> None:
        means.append(output.mean((0, 2, 3)))

    def correct(conv: nn.Module, _: object, output: Tensor) -> Tensor:
        shift = means.pop(0) - output.mean((0, 2, 3))
        conv.get_parameter("bias").add_(shift)
        return output + shift[:, None, None]

    for network, hook in (exact, record), (rounded, correct):
        handles = [conv.register_forward_hook(hook) for conv in _convolutions(network)]
        network(*(pixels.float() for pixels in inputs.values()))
        for handle in handles:
            handle.remove()


class _Canvases:
    def __init__(self, batches: list[dict[str, Tensor]]) -> None:
        self._feeds = (
            {name: pixels[index].permute(1, 2, 0)[None].numpy() for name, pixels in batch.items()}
            for batch in batches
            for index in range(len(next(iter(batch.values()))))
        )

    def get_next(self) -> Mapping[str, object] | None:
        return next(self._feeds, None)


def quantise(float_model: Path, batches: list[dict[str, Tensor]]) -> onnx.ModelProto:
    import_onnxruntime()
    from onnxruntime import quantization

    model = onnx.load(float_model)
    _copy_shared_weights(graph := model.graph)
    path = float_model.with_name("int8.onnx")
    seven_bits = {
        weight.name: [{"axis": 0, "reduce_range": True}]
        for weight in graph.initializer
        if _needs_headroom(weight.dims)
    }
    logging.disable(logging.WARNING)  # it advises folding, which is done
    try:
        quantization.quantize_static(
            model,
            path,
            _Canvases(batches),
            op_types_to_quantize=["Conv", "Relu", "Clip", "Add", "MaxPool", "Resize"],
            # One 8-bit range is too coarse for scores and sizes together.
            nodes_to_exclude=[node.name for node in graph.node if "/head" in node.name],
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"CalibMovingAverage": True, "TensorQuantOverrides": seven_bits},
        )
    finally:
        logging.disable(logging.NOTSET)
    model = onnx.load(path)
    for name in batches[0]:
        _feed_bytes_directly(model.graph, name)
    del model.graph.value_info[:]
    used = {name for node in model.graph.node for name in node.input}
    for limit in [entry for entry in model.graph.initializer if entry.name not in used]:
        model.graph.initializer.remove(limit)  # of a ReLU6 that the 8-bit range replaced
    return model


def _copy_shared_weights(graph: onnx.GraphProto) -> None:
    """Equal filters, as in two branches' frozen layers, are exported once.

    The quantiser would take the second use for activations, and round all its filters on one grid.
    """
    stored = {entry.name: entry for entry in graph.initializer}
    for node in list(graph.node):
        if node.op_type == "Identity" and node.input[0] in stored:
            copy = graph.initializer.add()
            copy.CopyFrom(stored[node.input[0]])
            copy.name = node.output[0]
            graph.node.remove(node)


def _feed_bytes_directly(graph: onnx.GraphProto, name: str) -> None:
    """Turn cast, transpose, quantise, dequantise into dequantise, transpose.

    The pixels are bytes already, and in this order both runtimes read them where they lie.
    """
    chain, tensor = [], name
    for _ in range(4):
        chain.append(next(node for node in graph.node if tensor in node.input))
        tensor = chain[-1].output[0]
    cast, transpose, to_bytes, from_bytes = chain
    scale = next(entry for entry in graph.initializer if entry.name == to_bytes.input[1])
    scale.CopyFrom(onnx.helper.make_tensor(scale.name, onnx.TensorProto.FLOAT, [], [1.0]))
    cast.CopyFrom(
        onnx.helper.make_node("DequantizeLinear", [name, *to_bytes.input[1:]], cast.output)
    )
    transpose.output[0] = tensor
    graph.node.remove(to_bytes)
    graph.node.remove(from_bytes)
