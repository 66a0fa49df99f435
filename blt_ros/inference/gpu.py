"""How ONNX Runtime is set up to run a model on an NVIDIA GPU."""

from __future__ import annotations

import hashlib
import importlib
import os
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from blt_ros.errors import InputError
from blt_ros.inference.compiled import Shapes
from blt_ros.inference.model_file import describe
from blt_ros.inference.onnx_graph import (
    in_half_precision,
    is_int8,
    load_onnx,
    metadata,
    with_own_halves,
    without_activation_rounding,
)

Provider = tuple[str, dict[str, Any]]

_CUDA, _TENSORRT = "CUDAExecutionProvider", "TensorrtExecutionProvider"
_CUDA_OPTIONS = {
    "cudnn_conv_algo_search": "HEURISTIC",  # an exhaustive search stalls every new shape
    "arena_extend_strategy": "kSameAsRequested",  # doubling would waste the card's memory
}
# These layers need nothing of the host while they run, so a CUDA graph can hold them.
_RECORDABLE = {
    *("Constant", "Identity", "Cast", "Transpose", "Conv", "Relu", "Clip", "Add"),
    *("MaxPool", "AveragePool", "Resize"),
}
_SMALLEST_PROFILE = 2048  # pixels a side, which hold a 1080p frame and any canvas


def prepare(ort: Any, device: str) -> None:
    """Checks that this ONNX Runtime serves the device, and loads NVIDIA's libraries from pip."""
    wanted = _TENSORRT if device == "tensorrt" else _CUDA
    if wanted not in ort.get_available_providers():
        builds = {(each.metadata["Name"] or "").replace("_", "-") for each in distributions()}
        remedy = "uninstall onnxruntime, and install blt_ros with its 'cuda' extra"
        if {"onnxruntime", "onnxruntime-gpu"} <= builds:
            remedy = "onnxruntime has overwritten onnxruntime-gpu, so uninstall both and start anew"
        raise InputError(f"device {device} needs {wanted}, which this ONNX Runtime lacks: {remedy}")
    # pip puts them where the system's loader does not look.
    if hasattr(ort, "preload_dlls"):
        ort.preload_dlls()
    if device == "tensorrt":
        with suppress(ImportError):
            importlib.import_module("tensorrt_libs")


class GpuModel:
    """Our int8 models run in float16, which is finer than they need. Others run as they are."""

    def __init__(self, path: Path, device: str) -> None:
        model, self._device = load_onnx(path), device
        self._description = describe(metadata(model), path)
        self._is_half = self._description is not None and is_int8(model)
        if self._is_half:
            model = in_half_precision(with_own_halves(without_activation_rounding(path)))
        recordable = self._is_half and {node.op_type for node in model.graph.node} <= _RECORDABLE
        self.uses_graphs = recordable and device == "cuda"
        self.source: bytes = model.SerializeToString()
        self._inputs = [port.name for port in model.graph.input]

    def session_for(self, shapes: Shapes) -> Shapes:
        """Calls with the same answer share a session. It is the largest shapes that it takes."""
        if self.uses_graphs:
            return ()
        if self._device == "cuda":
            return shapes  # it plans every convolution anew whenever the shape changes, for 150 ms
        if self._description is None:
            return ()  # TensorRT widens its own profile as shapes come, and stores it
        longest = max((side for shape in shapes for side in shape[1:3]), default=1)
        return self._squares(max(_SMALLEST_PROFILE, 1 << (longest - 1).bit_length()))

    def providers(self, largest: Shapes, version: str) -> list[Provider]:
        """For a session that `session_for` named. `version` is ONNX Runtime's."""
        if self._device == "cuda":
            return [(_CUDA, _CUDA_OPTIONS | {"enable_cuda_graph": str(int(self.uses_graphs))})]
        # ONNX Runtime names an engine by the model's layers, and would not notice new weights.
        identity = hashlib.sha256(self.source + f"{largest} {version}".encode()).hexdigest()
        options: dict[str, Any] = {
            "trt_fp16_enable": self._is_half,
            "trt_engine_cache_enable": True,
            "trt_engine_cache_path": str(_cache_folder(identity[:16])),
        }
        if self._description:
            limits = {
                "min": self._squares(self._description.size_multiple),
                "opt": self._squares(largest[0][1] // 2),
                "max": largest,
            }
            options |= {f"trt_profile_{end}_shapes": self._named(limits[end]) for end in limits}
        return [(_TENSORRT, options), (_CUDA, _CUDA_OPTIONS)]

    def _squares(self, side: int) -> Shapes:
        sides = (side // 2 if name.endswith("half") else side for name in self._inputs)
        return tuple((1, each, each, 3) for each in sides)

    def _named(self, shapes: Sequence[Sequence[int]]) -> str:
        texts = ("x".join(map(str, shape)) for shape in shapes)
        return ",".join(f"{name}:{text}" for name, text in zip(self._inputs, texts, strict=True))


def _cache_folder(name: str) -> Path:
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = root / "blt_ros" / "tensorrt" / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"TensorRT's engines cannot be kept in {folder}: {error.strerror}. Set XDG_CACHE_HOME"
        ) from error
    return folder
