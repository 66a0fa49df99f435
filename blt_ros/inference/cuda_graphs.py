"""Runs a model as one recorded CUDA graph for each input shape, on buffers that stay on the GPU."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from blt_ros.inference.compiled import Shapes
from blt_ros.pipeline.boxes import Array

_MOST_GRAPHS = 32  # the levels of several cameras. Further shapes run layer by layer
_NO_GRAPH = -1

# ONNX Runtime keeps a session's graphs by thread, and no other CUDA call may overlap a recording.
_gpu_thread = ThreadPoolExecutor(1, "gpu")


@dataclass(frozen=True)
class _Graph:
    """A replay reads and writes the very buffers that it was recorded with."""

    inputs: dict[str, Any]
    outputs: list[Any]
    binding: Any
    options: Any


class CudaGraphs:
    """For a session with `enable_cuda_graph`. On the device "cpu", only the buffers are reused."""

    def __init__(self, ort: Any, session: Any, device: str = "cuda") -> None:
        self._ort, self._session, self._device = ort, session, device
        self._graphs: dict[Shapes, _Graph] = {}

    def __call__(self, feeds: dict[str, Array]) -> list[Array]:
        return _gpu_thread.submit(self._run, feeds).result()

    def _run(self, feeds: dict[str, Array]) -> list[Array]:
        shapes = tuple(feed.shape for feed in feeds.values())
        if shapes not in self._graphs:
            outputs = self._session.run(None, feeds, self._options(_NO_GRAPH))
            if len(self._graphs) == _MOST_GRAPHS:
                return outputs
            self._graphs[shapes] = self._bound(feeds, outputs)
        graph = self._graphs[shapes]
        for name, feed in feeds.items():
            graph.inputs[name].update_inplace(feed)
        self._session.run_with_iobinding(graph.binding, graph.options)
        return [output.numpy() for output in graph.outputs]

    def _bound(self, feeds: dict[str, Array], results: list[Array]) -> _Graph:
        binding = self._session.io_binding()
        inputs = {name: self._buffer_like(feed) for name, feed in feeds.items()}
        outputs = [self._buffer_like(result) for result in results]
        for name, buffer in inputs.items():
            binding.bind_ortvalue_input(name, buffer)
        for port, buffer in zip(self._session.get_outputs(), outputs, strict=True):
            binding.bind_ortvalue_output(port.name, buffer)
        return _Graph(inputs, outputs, binding, self._options(len(self._graphs)))

    def _buffer_like(self, array: Array) -> Any:
        return self._ort.OrtValue.ortvalue_from_shape_and_type(
            array.shape, array.dtype.type, self._device
        )

    def _options(self, graph: int) -> Any:
        options = self._ort.RunOptions()
        options.add_run_config_entry("gpu_graph_id", str(graph))
        return options
