"""One `blt train`: load the data, train, export."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import cv2
import torch

from blt_ros.errors import InputError
from blt_ros.inference.model_file import shipped_model
from blt_ros.training import corpus, export, mining
from blt_ros.training.loop import Training, draw_batch
from blt_ros.training.networks import NETWORKS
from blt_ros.training.samples import Sampler

_CALIBRATION_BATCHES = 12


@dataclass(frozen=True)
class Job:
    net: str
    data: Path
    steps: int
    output: Path
    init: str | None = None
    mine: Path | None = None
    cache: Path | None = None
    seed: int = 0
    threads: int = 0
    precision: str = "int8"


def train(job: Job) -> Path:
    if job.net not in NETWORKS:
        raise InputError(f"--net must be one of {', '.join(NETWORKS)}, not {job.net!r}")
    if job.threads:
        torch.set_num_threads(job.threads)
    cv2.setNumThreads(0)  # its pool would fight torch's over crops too small to share
    torch.manual_seed(job.seed)
    model, checkpoint = job.output / "model.onnx", job.output / "checkpoint.safetensors"
    if model.exists() and not checkpoint.exists():
        raise InputError(f"{model} exists without a checkpoint to resume: choose another --output")

    sources = corpus.read_sources(job.data)
    network = NETWORKS[job.net]()
    if job.init is None:
        network.load_pretrained()
    else:
        start = shipped_model(job.net) if job.init == "shipped" else Path(job.init)
        export.load_exported(network, job.net, start)
    loaded = [corpus.load(source, job.cache or job.output / "cache") for source in sources]
    mistakes = mining.mine(loaded, job.mine, job.threads) if job.mine else []
    sampler = Sampler(loaded, network.framing, mistakes)

    job.output.mkdir(parents=True, exist_ok=True)
    training = Training(network, sampler, checkpoint)
    training.run(job.steps, job.seed)
    batches = range(_CALIBRATION_BATCHES if job.precision == "int8" else 0)
    calibration = [draw_batch(sampler, network, [job.seed, 0, index])[0] for index in batches]
    export.export(training.averaged, job.net, model, calibration)
    return model
