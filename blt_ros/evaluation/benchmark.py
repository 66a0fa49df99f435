"""Times detectors on the same frames in one run."""

from __future__ import annotations

import importlib.util
import multiprocessing
import resource
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from blt_ros.detector import Detector
from blt_ros.errors import InputError
from blt_ros.evaluation.flops import FlopCounter
from blt_ros.frames.inputs import open_input
from blt_ros.pipeline.boxes import Array
from blt_ros.pipeline.result import STAGES, Result

_FEWEST_TIMINGS = 30


def sample_frames(paths: Sequence[Path], topics: Sequence[str], most: int) -> Iterator[Array]:
    """Up to `most` frames, spread evenly over all inputs."""
    recordings = [open_input(path, topics) for path in paths]
    step = max(sum(each.count or 0 for each in recordings) // most, 1)
    before = accumulate((each.count or 0 for each in recordings), initial=0)
    picks = (each.every(step, -n % step) for each, n in zip(recordings, before, strict=False))
    return (frame.decode() for frame in islice(chain.from_iterable(picks), most))


def compare(
    contenders: dict[str, dict[str, Any]], paths: Sequence[Path], topics: Sequence[str], most: int
) -> dict[str, dict[str, Any]]:
    """Each named set of settings runs in a fresh process, so that its peak memory is its own."""
    figures = {}
    for name, settings in contenders.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
            figures[name] = process.submit(_measure, settings, paths, topics, most).result()
    return figures


def _measure(
    settings: dict[str, Any], paths: Sequence[Path], topics: Sequence[str], most: int
) -> dict[str, Any]:
    detector = Detector(**settings)
    detector.warm_up()
    counter, wall_ms = FlopCounter(detector), []
    results: list[Result] = []
    warm_shapes = set()
    while len(results) < min(_FEWEST_TIMINGS, most):
        for frame in sample_frames(paths, topics, most):
            if frame.shape not in warm_shapes:
                warm_shapes.add(frame.shape)
                detector(frame)
            with counter:
                started = time.perf_counter()
                results.append(detector(frame))
                wall_ms.append((time.perf_counter() - started) * 1e3)
        if not results:
            raise InputError("the input holds no frames")
    figures: dict[str, Any] = {
        "frames": len(results),
        "runtime": "+".join(
            sorted({each.session.runtime for each in detector.stages.models if each.session})
        ),
        "p50_ms": float(np.percentile(wall_ms, 50)),
        "p99_ms": float(np.percentile(wall_ms, 99)),
        "stages_p50_ms": {
            s: float(np.median([r.timing_ms[s] for r in results])) for s in STAGES[1:]
        },
        "mean_processed_share": float(np.mean([each.processed_share for each in results])),
        "peak_memory_mb": _peak_memory_mb(),
    }
    countable = importlib.util.find_spec("openvino")
    return figures | {
        "mean_gflops": sum(counter.flops()) / len(results) / 1e9 if countable else None
    }


def _peak_memory_mb() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6
