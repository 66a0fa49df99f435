"""A model on a device, through ONNX Runtime or OpenVINO."""

from __future__ import annotations

import importlib.util
import os
import platform
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from blt_ros.errors import InputError
from blt_ros.inference.compiled import CompiledShapes, Shapes
from blt_ros.inference.cuda_graphs import CudaGraphs
from blt_ros.inference.model_file import describe
from blt_ros.pipeline.boxes import Array

_DEFAULT_THREAD_LIMIT = 4
_GPU_SESSIONS = 32  # of one model: the levels of several cameras must not push each other out


@dataclass(frozen=True)
class Port:
    name: str
    shape: tuple[int | None, ...]
    dtype: np.dtype[Any]

    def __str__(self) -> str:
        return f"{self.name} {'x'.join(str(side or '?') for side in self.shape)}"


class Session(ABC):
    runtime: str
    inputs: list[Port]
    outputs: list[Port]
    metadata: dict[str, str]  # of an ONNX file
    calls: Counter[Shapes] | None = None  # set by whoever counts FLOPs

    def __call__(self, feeds: Sequence[Array]) -> list[Array]:
        """The outputs, which the next call may overwrite."""
        shapes = tuple(feed.shape for feed in feeds)
        if self.calls is not None:
            self.calls[shapes] += 1
        return self._run(feeds, shapes)

    @abstractmethod
    def _run(self, feeds: Sequence[Array], shapes: Shapes) -> list[Array]: ...


@dataclass(frozen=True)
class Target:
    device: str = "cpu"
    runtime: str | None = None  # None takes the faster one
    threads: int | None = None

    def open(self, path: Path, few_shapes: bool) -> Session:
        """`few_shapes` lets each shape be compiled."""
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        threads = self.threads or min(cores, _DEFAULT_THREAD_LIMIT)
        if _is_openvino_export(path) and (self.runtime == "onnxruntime" or self.device != "cpu"):
            raise InputError(f"{path} is an OpenVINO export: it runs only on OpenVINO, on the CPU")
        if self.runtime == "openvino" and self.device != "cpu":
            raise InputError(f"device {self.device} needs runtime onnxruntime")
        faster = platform.machine() in {"x86_64", "AMD64"} and importlib.util.find_spec("openvino")
        chosen = self.runtime == "openvino" or (self.runtime is None and faster)
        if _is_openvino_export(path) or (chosen and self.device == "cpu"):
            return _OpenVino(path, threads, few_shapes)
        return _OnnxRuntime(path, self.device, threads)


def _is_openvino_export(path: Path) -> bool:
    return path.suffix.lower() == ".xml"


def _refuse(runtime: str, path: Path, error: Exception) -> NoReturn:
    """A file that is no model, or is of a newer format, has a better cause than the runtime's."""
    if not _is_openvino_export(path):
        from blt_ros.inference.onnx_graph import load_onnx, metadata

        describe(metadata(load_onnx(path)), path)
    reason = str(error).strip().splitlines()[-1]
    raise InputError(f"{runtime} cannot read {path}: {reason}") from error


def import_onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if not importlib.util.find_spec("onnxruntime"):
        raise InputError(
            f"{sys.executable} has no ONNX Runtime: install blt_ros with its 'onnxruntime' extra, "
            "or its 'cuda' extra for a GPU. For a Jetson, see docs/install.md"
        )
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


@cache
def import_openvino() -> Any:
    # OpenVINO reports its own import, unless its telemetry package cannot be imported.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino


@cache
def openvino_core() -> Any:
    return import_openvino().Core()


class _OnnxRuntime(Session):
    runtime = "onnxruntime"

    def __init__(self, path: Path, device: str, threads: int) -> None:
        ort = import_onnxruntime()
        gpu = None
        if device != "cpu":
            from blt_ros.inference.gpu import GpuModel, prepare

            prepare(ort, device)
            gpu = GpuModel(path, device)
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        # An idle stage's threads would otherwise spin on the cores that the other stage needs.
        options.add_session_config_entry("session.force_spinning_stop", "1")

        def start(largest: Shapes) -> Any:
            cpu: list[tuple[str, dict[str, Any]]] = [("CPUExecutionProvider", {})]
            providers = gpu.providers(largest, ort.__version__) if gpu else cpu
            try:
                session = ort.InferenceSession(gpu.source if gpu else str(path), options, providers)
            except Exception as error:  # its errors share no other base
                _refuse("ONNX Runtime", path, error)
            session.disable_fallback()
            if session.get_providers()[0] != providers[0][0]:
                raise InputError(f"device {device} did not start: see ONNX Runtime's log above")
            return session

        started = lru_cache(_GPU_SESSIONS)(start)
        self._session = lambda shapes: started(gpu.session_for(shapes) if gpu else ())
        session = self._session(())
        self._graphs = CudaGraphs(ort, session) if gpu and gpu.uses_graphs else None
        self.inputs = [_onnx_port(port) for port in session.get_inputs()]
        self.outputs = [_onnx_port(port) for port in session.get_outputs()]
        self.metadata = session.get_modelmeta().custom_metadata_map

    def _run(self, feeds: Sequence[Array], shapes: Shapes) -> list[Array]:
        named = {port.name: feed for port, feed in zip(self.inputs, feeds, strict=True)}
        return self._graphs(named) if self._graphs else self._session(shapes).run(None, named)


def _onnx_port(port: Any) -> Port:
    shape = tuple(side if isinstance(side, int) and side > 0 else None for side in port.shape)
    kind = port.type.removeprefix("tensor(").removesuffix(")")
    return Port(port.name, shape, np.dtype("float32" if kind == "float" else kind))


class _OpenVino(Session):
    runtime = "openvino"

    def __init__(self, path: Path, threads: int, few_shapes: bool) -> None:
        try:
            self._model = _read_for_openvino(path)
        except Exception as error:
            _refuse("OpenVINO", path, error)
        noted = self._model.has_rt_info("framework") and not _is_openvino_export(path)
        notes = self._model.get_rt_info("framework").astype(dict) if noted else {}
        self.metadata = {key: value.astype(str) for key, value in notes.items()}
        self.inputs = [_openvino_port(port) for port in self._model.inputs]
        self.outputs = [_openvino_port(port) for port in self._model.outputs]
        self._config: dict[str, Any] = {
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,
        }
        int8 = any(op.get_type_name() == "FakeQuantize" for op in self._model.get_ops())
        if int8:
            # An int8 model's last layers lose accuracy in bfloat16, and gain no time.
            self._config["INFERENCE_PRECISION_HINT"] = "f32"
        exact = int8 and describe(self.metadata, path) is not None
        self._requests = CompiledShapes(self.compile_for, in_background=exact)
        self._compiles = exact or few_shapes

    def compile_for(self, shapes: Shapes | None) -> Any:
        model = self._model.clone()
        if shapes:
            model.reshape(dict(enumerate(map(list, shapes))))
        return openvino_core().compile_model(model, "CPU", self._config).create_infer_request()

    def _run(self, feeds: Sequence[Array], shapes: Shapes) -> list[Array]:
        request = self._requests(shapes) if self._compiles else self._requests.any_shape
        return list(
            request.infer(dict(enumerate(feeds)), share_inputs=True, share_outputs=True).values()
        )


def _read_for_openvino(path: Path) -> Any:
    if _is_openvino_export(path):
        return openvino_core().read_model(path)
    # `read_model` would try other frameworks' readers on a wrong file, and they fill the log.
    reader = import_openvino().frontend.FrontEndManager().load_by_framework("onnx")
    model = reader.convert(reader.load(str(path)))
    if not model.inputs:
        raise ValueError("it has no input")
    return model


def _openvino_port(port: Any) -> Port:
    shape = tuple(side.get_length() if side.is_static else None for side in port.partial_shape)
    return Port(min(port.names, default="unnamed"), shape, port.element_type.to_dtype())
