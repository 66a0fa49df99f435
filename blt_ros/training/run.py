"""One `blt train`: load the data, train, export."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import torch

from blt_ros.data import recipes
from blt_ros.errors import InputError
from blt_ros.inference.model_file import CASCADE_MV2, PAIRS, Description, describe
from blt_ros.inference.onnx_graph import load_onnx, metadata
from blt_ros.inference.origins import Origin
from blt_ros.training import corpus, descent, export, mining
from blt_ros.training.batches import as_tensor
from blt_ros.training.centre_targets import TAUGHT_STRIDE
from blt_ros.training.labelling import FootageLabeller, unlabelled
from blt_ros.training.loop import BatchSizes, Training
from blt_ros.training.networks import FUSIONS, Network, build
from blt_ros.training.samples import Sampler
from blt_ros.training.validation import Validation

_CALIBRATION_BATCHES = 12
_SHIPPED = {"shipped": (*PAIRS["default"], CASCADE_MV2), "open": PAIRS["open"]}


@dataclass(frozen=True)
class Job:
    data: Path
    steps: int
    output: Path
    net: str = ""
    init: str | None = None
    init_thermal: str | None = None
    freeze_colour: bool = False
    mine: Path | None = None
    validate: Path | None = None
    cache: Path | None = None
    seed: int = 0
    threads: int = 0
    precision: str = "int8"
    labeller: FootageLabeller | None = None
    topic: str = ""  # of a bag for the labeller
    distil: Path | None = None
    upright_teacher: bool = False
    rate: float | None = None
    batch: int = 0  # canvases in a step; 0 takes the network's own number
    fresh: int = 0  # of those; 0 takes all
    workers: int = 0
    mixup: bool = False
    export_averaged: bool = True
    options: dict[str, Any] = field(default_factory=dict)  # of the network


def _start(name: str, net: str) -> tuple[Path, Description]:
    for path in _SHIPPED.get(name, [Path(name)]):
        description = describe(metadata(load_onnx(path)), path)
        if description and description.network == net:
            return path, description
    if name in _SHIPPED:
        raise InputError(f"no {net} weights are shipped as --init {name}")
    raise InputError(f"{name} is not a {net} model written by blt train")


def _starting_network(job: Job) -> Network:
    if job.init is None:
        if job.init_thermal:
            raise InputError("--init-thermal needs --init, for the colour branch")
        return build(job.net, start=lambda branch: branch.load_pretrained(), **job.options)
    path, description = _start(job.init, job.net)
    options = description.options | job.options
    if description.sensors in FUSIONS:
        network = build(job.net, **options)
        export.load_exported(network, path)
        return network
    starts = {"colour": path, "thermal": _start(job.init_thermal or job.init, job.net)[0]}
    return build(
        job.net,
        start=lambda branch: export.load_exported(branch, starts[branch.options["sensors"]]),
        **options,
    )


def _distilled_from(path: Path, student: Network) -> Network:
    description = describe(metadata(load_onnx(path)), path)
    if description is None:
        raise InputError(f"--distil needs a model written by blt train. Try --teacher {path}")
    for each in description, student.description():
        if (each.family, each.stride, each.sensors) != ("center-scale", TAUGHT_STRIDE, "colour"):
            raise InputError(
                "--distil works among center-scale, crop-resnet and dinov2, in colour: "
                f"not with {each.network} for {each.sensors}"
            )
    teacher = build(description.network, **description.options)
    if any(side % teacher.size_multiple for side in student.framing.canvas_wh):
        raise InputError(f"{description.network} cannot teach {student.name}")
    export.load_exported(teacher, path)
    return teacher


def _batch_sizes(job: Job, network: Network) -> BatchSizes:
    canvases = job.batch or network.framing.canvases
    if job.fresh > canvases:
        raise InputError(f"--fresh {job.fresh} is more than the batch of {canvases}")
    needs_tiles = network.description().family == "anchors" or network.options.get("suppression")
    if 0 < job.fresh < canvases and needs_tiles:
        raise InputError("--fresh does not work with anchors or a suppression head")
    return BatchSizes(canvases, job.fresh or canvases, job.workers)


def _usable(sources: list[recipes.Source], sensors: str) -> list[recipes.Source]:
    if sensors != "colour" and not any("thermal" in source.sensors for source in sources):
        raise InputError(f"--sensors {sensors} needs a recipe whose sources have thermal images")
    return [source for source in sources if sensors in {*source.sensors, *FUSIONS}]


def _validation(data: Path, network: Network, cache: Path) -> Validation:
    sensors = network.options["sensors"]
    loaded = [corpus.load(source, cache) for source in _usable(recipes.read_sources(data), sensors)]
    return Validation(Sampler(loaded, network.framing, [], thermal=sensors != "colour"))


def _origins(job: Job, network: Network, sources: list[recipes.Source]) -> set[Origin]:
    """Int8 calibration adds none, since it draws from the same sources."""
    starts = [_start(name, job.net)[0] for name in (job.init, job.init_thermal) if name]
    models = [*starts, job.distil, job.mine, job.labeller.model if job.labeller else None]
    backbones = [getattr(each, "published_name", None) for each in network.modules() if not starts]
    return {
        *(source.origin for source in sources),
        *(origin for model in models if model for origin in descent.origins_of(model)),
        *(Origin.published(name) for name in backbones if name),
    }


def train(job: Job) -> Path:
    if job.threads:
        torch.set_num_threads(job.threads)
    cv2.setNumThreads(0)  # its pool would fight torch's over crops too small to share
    torch.manual_seed(job.seed)
    model, checkpoint = job.output / "model.onnx", job.output / "checkpoint.safetensors"
    if model.exists() and not checkpoint.exists():
        raise InputError(f"{model} exists without a checkpoint to resume: choose another --output")

    network = _starting_network(job)
    if job.rate:
        network.tuning_rate, network.tunes_with_muon = job.rate, True
    sensors = network.options["sensors"]
    if job.freeze_colour:
        if sensors not in FUSIONS or not job.init:
            raise InputError("--freeze-colour needs --init, and --sensors that fuse two branches")
        network.get_submodule("colour").requires_grad_(False)
    if sensors == "score" and (job.steps or not job.init_thermal):
        raise InputError(
            "score fusion joins two trained models: give --init, --init-thermal and --steps 0"
        )
    cache = job.cache or job.output / "cache"
    label = partial(job.labeller.label, cache=cache) if job.labeller else None
    teacher = _distilled_from(job.distil, network) if job.distil else None
    batch_sizes = _batch_sizes(job, network)
    blank = partial(unlabelled, cache=cache) if teacher else None
    sources = recipes.read_sources(job.data, label, job.topic, blank)
    validation = _validation(job.validate, network, cache) if job.validate else None
    loaded = [corpus.load(source, cache) for source in _usable(sources, sensors)]
    mistakes = mining.mine(loaded, job.mine, job.threads) if job.mine else []
    sampler = Sampler(loaded, network.framing, mistakes, job.mixup, sensors != "colour")

    job.output.mkdir(parents=True, exist_ok=True)
    origins = _origins(job, network, _usable(sources, sensors))
    origins = descent.with_earlier_steps(origins, checkpoint)
    training = Training(network, sampler, checkpoint, batch_sizes, teacher, job.upright_teacher)
    training.run(job.steps, job.seed, validation)
    int8 = job.precision == "int8" and network.survives_int8
    batches = range(_CALIBRATION_BATCHES if int8 else 0)
    drawn = (sampler.draw(network.framing.canvases, [job.seed, 0, index]) for index in batches)
    calibration = [as_tensor(pixels) for pixels, _ in drawn]
    trained = training.averaged if job.export_averaged else network
    export.export(trained, model, calibration, origins)
    return model


def adapt(job: Job) -> list[Path]:
    """Train both shipped stages further, each on the mistakes of the newest first stage."""
    init = job.init or "shipped"
    if init not in _SHIPPED or job.options:
        raise InputError("--init with a file, and a network's options, need --net")
    both = replace(job, init=init, cache=job.cache or job.output / "cache")
    miner = job.mine or _SHIPPED[init][0]
    first = replace(both, net="center-scale", output=job.output / "first", mine=miner)
    second = replace(both, net="crop-resnet", output=job.output / "second", mine=train(first))
    return [first.output / "model.onnx", train(second)]
