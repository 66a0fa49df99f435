"""From a network to a self-describing ONNX file, and back for more training."""

from __future__ import annotations

import copy
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from blt_ros.errors import InputError
from blt_ros.inference.onnx_graph import load_onnx
from blt_ros.inference.origins import Origin, as_metadata
from blt_ros.training.layers import convs_of
from blt_ros.training.networks.base import Network
from blt_ros.training.quantise import correct_biases, quantise, round_weights


class _FromBytes(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.net = network

    def forward(self, *images: Tensor) -> tuple[Tensor, ...]:
        return self.net(*(image.float().permute(0, 3, 1, 2) for image in images))


def _with_plain_convolutions(network: Network) -> Network:
    plain = copy.deepcopy(network).cpu()
    for name, conv in convs_of(plain).items():
        weight, bias = conv.folded()
        outputs, inputs, kernel, _ = weight.shape
        layer = nn.Conv2d(
            inputs * conv.groups, outputs, kernel, conv.stride, conv.padding, groups=conv.groups
        )
        layer.load_state_dict({"weight": weight, "bias": bias})
        plain.set_submodule(name, nn.Sequential(layer, conv.activation))
    return plain.eval().requires_grad_(False)


def trace(
    module: nn.Module,
    example: dict[str, Tensor],
    outputs: list[str],
    axes: dict[str, dict[int, str]],
    path: Path,
) -> None:
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            tuple(example.values()),
            path,
            input_names=list(example),
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )


def export(
    network: Network, path: Path, calibration: Iterable[Tensor] = (), origins: Iterable[Origin] = ()
) -> None:
    """With `calibration`, batches of NCHW pixels, the model is int8. Without, it is float32."""
    plain = _with_plain_convolutions(network)
    batches = [network.inputs(pixels) for pixels in calibration]
    planar = network.inputs(torch.zeros(1, 4, 128, 128, dtype=torch.uint8))
    example = {key: image.permute(0, 2, 3, 1) for key, image in planar.items()}
    sides = {key: {1: f"{key}_height", 2: f"{key}_width"} for key in example}
    levels = len(plain(*(image.float() for image in planar.values())))
    outputs = {
        f"maps{level or ''}": {2: f"rows{level}", 3: f"columns{level}"} for level in range(levels)
    }
    if batches:
        exact = copy.deepcopy(plain)
        round_weights(plain)
        correct_biases(plain, exact, batches[0])
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder) / "float.onnx"
        trace(_FromBytes(plain).eval(), example, list(outputs), sides | outputs, scratch)
        model = quantise(scratch, batches) if batches else onnx.load(scratch)
    onnx.helper.set_model_props(model, network.description().as_metadata() | as_metadata(origins))
    onnx.save(model, path)


def load_exported(network: Network, path: Path) -> None:
    """Start `network` from the weights of a file that `export` wrote, int8 or float."""
    model = load_onnx(path)
    stored = {entry.name: numpy_helper.to_array(entry) for entry in model.graph.initializer}
    makers = {node.output[0]: node for node in model.graph.node}

    def value(tensor: str) -> np.ndarray:
        if tensor in stored:
            return stored[tensor].astype(np.float32)
        values, *quantisation = map(value, makers[tensor].input)
        if makers[tensor].op_type == "QuantizeLinear":  # a stored file can round filters twice
            return values / quantisation[0]
        return (values.T * quantisation[0]).T if quantisation else values

    for name, buffer in network.named_buffers():
        if f"net.{name}" in stored:
            buffer.copy_(torch.from_numpy(value(f"net.{name}")))
    nodes = [node for node in model.graph.node if node.op_type == "Conv"]
    by_weight = {node.input[1].split(".0.weight")[0]: node for node in nodes}
    for layer, conv in convs_of(network).items():
        if f"net.{layer}" not in by_weight:
            raise InputError(f"{path} has no layer {layer}: it was trained with other options")
        _, weight, bias = by_weight[f"net.{layer}"].input
        loaded = (torch.from_numpy(value(name)) for name in (weight, bias))
        # A head may have gained a map since, which keeps its starting values.
        pairs = zip(loaded, conv.folded(), strict=True)
        conv.load_folded(*(torch.cat([old, new[len(old) :]]) for old, new in pairs))
