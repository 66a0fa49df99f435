"""Many inputs, each with outputs of its own, on this machine or a Ray cluster."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from blt_ros.detector import Detector
from blt_ros.errors import InputError
from blt_ros.frames.paired import open_paired
from blt_ros.offline.run import run
from blt_ros.settings import with_absolute_paths

_RETRIES = 3
_CORES_A_TASK = 2


@dataclass(frozen=True)
class Task:
    source: Path
    outputs: tuple[Path, ...]
    topics: tuple[str, ...]
    thermal: str = ""


@dataclass(frozen=True)
class Report:
    task: Task
    text: str
    succeeded: bool


def outputs_for(source: Path, folder: Path, formats: Sequence[str]) -> list[Path]:
    """Fleets reuse bag names, so each name carries a hash of its input's whole path."""
    whole = source.resolve()
    digest = hashlib.sha256(os.fsencode(whole)).hexdigest()[:8]
    return [folder.absolute() / f"{whole.stem}-{digest}.{suffix}" for suffix in formats]


@lru_cache(1)
def _detector(settings_json: str) -> Detector:
    return Detector(**json.loads(settings_json))


def _perform(task: Task, settings_json: str) -> Report:
    try:
        detector = _detector(settings_json)
        tolerance_ms = detector.settings.thermal_tolerance_ms
        recording = open_paired(task.source, task.topics, task.thermal, tolerance_ms)
        summary = run(detector, [recording], task.outputs)
    except (InputError, OSError) as error:
        return Report(task, str(error), succeeded=False)
    return Report(task, summary.problem or str(summary), succeeded=not summary.problem)


def run_here(tasks: Sequence[Task], settings: dict[str, Any]) -> Iterator[Report]:
    _detector(json.dumps(settings))  # a bad setting fails once, not for every input
    return (_perform(task, json.dumps(settings)) for task in tasks)


def run_on_ray(tasks: Sequence[Task], settings: dict[str, Any], address: str) -> Iterator[Report]:
    """Workers need blt_ros installed, and the inputs and outputs at the same paths."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    try:
        ray.init(address, logging_level="ERROR", log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"no Ray cluster answers at {address}: {error}") from error
    try:
        largest = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
        cores = settings.get("threads") or int(min(max(largest, 1), _CORES_A_TASK))
        gpus = 0 if settings.get("device", "cpu") == "cpu" else 1
        remote = ray.remote(num_cpus=cores, num_gpus=gpus, max_retries=_RETRIES)(_perform)
        settings_json = json.dumps(with_absolute_paths(settings) | {"threads": cores})
        pending = {remote.remote(task, settings_json): task for task in tasks}
        while pending:
            (done,), _ = ray.wait(list(pending))
            task = pending.pop(done)
            try:
                yield ray.get(done)
            except ray.exceptions.RayError as error:
                yield Report(task, str(error).strip().splitlines()[-1], succeeded=False)
    finally:
        ray.shutdown()
