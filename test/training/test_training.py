import re
import shutil

import numpy as np
import pytest
import torch
from support import WALKERS, finds, street

from blt_ros import Detector
from blt_ros.inference.model_file import FIRST_STAGE
from blt_ros.training import centre_targets, corpus
from blt_ros.training.batches import as_tensor
from blt_ros.training.export import export, load_exported
from blt_ros.training.networks import CropResNet, build
from blt_ros.training.samples import Tile


def test_the_first_stage_learns_a_real_picture_from_scratch(train, data, tmp_path, monkeypatch):
    from dataclasses import replace

    from blt_ros.training.networks import CenterScale

    monkeypatch.setattr(CenterScale, "framing", replace(CenterScale.framing, canvases=2))
    model = train(data, tmp_path / "run", 400)
    result = Detector(first_stage=model, min_proposal_score=0.3)(street()[:400, :730])
    assert finds(result.proposals, WALKERS)
    assert len(result.proposals) < 20


def test_an_interrupted_run_resumes_to_the_same_weights(train, data, tmp_path, monkeypatch):
    from blt_ros.training import loop

    save = loop.Training._save

    def save_and_keep_step_3(training):
        save(training)
        if training.step == 3:
            shutil.copytree(tmp_path / "whole", tmp_path / "resumed")

    monkeypatch.setattr(loop, "_SAVE_EVERY_S", 0)
    monkeypatch.setattr(loop.Training, "_save", save_and_keep_step_3)
    options = "--mine", FIRST_STAGE, "--precision", "float"
    whole = train(data, tmp_path / "whole", 6, *options).read_bytes()
    monkeypatch.undo()
    assert train(data, tmp_path / "resumed", 6, *options).read_bytes() == whole
    assert train(data, tmp_path / "other", 6, *options, "--seed", 1).read_bytes() != whole
    assert train(data, tmp_path / "mixed", 6, *options, "--mixup").read_bytes() != whole


def test_a_run_resumes_with_a_batch_that_moves_layers_to_another_optimiser(train, data, tmp_path):
    from safetensors.torch import load_file

    def saved(steps, batch):
        train(data, tmp_path / "run", steps, "--batch", batch, "--precision", "float")
        return load_file(tmp_path / "run/checkpoint.safetensors")

    assert "optimiser/_Muon:deep32.1.weight:momentum_buffer" in saved(2, 8)
    resumed = saved(3, 1)
    assert resumed["optimiser/AdamW:deep32.1.weight:step"] == 1
    assert resumed["optimiser/AdamW:head.weight:step"] == 3


def test_without_the_mean_teacher_the_last_weights_are_exported(train, data, tmp_path):
    from safetensors.torch import load_file

    options = "--init", "shipped", "--precision", "float"
    biases = {}
    for part, flag in ("averaged", "--mean-teacher"), ("network", "--no-mean-teacher"):
        load_exported(network := build("center-scale"), train(data, tmp_path, 72, *options, flag))
        biases[part] = load_file(tmp_path / "checkpoint.safetensors")[f"{part}/head.bias"]
        assert torch.equal(network.head.bias, biases[part])
    assert not torch.equal(*biases.values())


@pytest.mark.parametrize(
    ("net", "stage"),
    [
        ("center-scale", "first_stage"),
        ("cascade-mv2", "first_stage"),
        ("crop-resnet", "second_stage"),
    ],
)
def test_training_continues_from_the_shipped_weights(train, data, tmp_path, net, stage):
    model = train(data, tmp_path / "run", 2, "--init", "shipped", net=net)
    assert finds(Detector(**{stage: model})(street()).boxes, WALKERS, 0.6)


def test_riders_are_learned_and_ignore_regions_are_not_background(data, tmp_path):
    from blt_ros.data.recipes import read_sources

    (data / "a.txt").write_text(
        "Cyclist 0 0 0 16 16 48 96\nDontCare 0 0 0 160 16 240 96\nPedestrian 0 0 0 16 200 48 280"
    )
    (example,) = corpus.load(read_sources(data)[0], tmp_path / "cache").examples
    tile = Tile(np.array([0, 0, 384, 304]), example.labels.boxes, example.learnable, True, 0, 0)
    outputs = torch.zeros(1, 5, 38, 48, requires_grad=True)
    centre_targets.loss(outputs, centre_targets.encode([[tile]], CropResNet.framing, 8), 8)[
        0
    ].backward()
    rider, ignored, road = (outputs.grad[0, 0, 7, column] for column in (4, 25, 40))
    assert rider < 0 == ignored < road


def test_a_model_without_riders_gains_their_map_and_keeps_its_boxes(train, data, tmp_path):
    options = "--backbone", "resnet-18", "--precision", "float"
    plain = build("crop-resnet", backbone="resnet-18").eval()
    export(plain, tmp_path / "plain.onnx")
    start = "--init", tmp_path / "plain.onnx", "--riders"
    model = train(data, tmp_path / "run", 0, *start, *options, net="crop-resnet")
    load_exported(grown := build("crop-resnet", backbone="resnet-18", riders=True), model)
    pixels = as_tensor(street()[None, :96, :96].copy()).float()
    (maps,), (before,) = grown(pixels), plain(pixels)
    assert maps.shape[1] == 6
    torch.testing.assert_close(maps[:, :5], before, atol=1e-3, rtol=0)


def test_the_rider_map_is_pulled_up_on_riders_and_down_on_walkers():
    boxes, riders = np.array([[16, 16, 48, 96], [176, 16, 208, 96]]), np.array([[1, 1], [0, 1]])
    tile = Tile(np.array([0, 0, 384, 304]), boxes, np.ones(2, bool), True, 0, 0, riders)
    outputs = torch.zeros(1, 6, 38, 48, requires_grad=True)
    targets = centre_targets.encode([[tile]], CropResNet.framing, 8)
    centre_targets.loss(outputs, targets, 8)[0].backward()
    rider, walker, road = (outputs.grad[0, 5, 7, column] for column in (4, 24, 40))
    assert rider < 0 == road < walker


def test_validation_reports_the_people_found(blt, data, tmp_path):
    options = "--net", "center-scale", "--init", "shipped", "--precision", "float", "--steps", 1
    ran = blt("train", *options, "--data", data, "--validate", data, "--output", tmp_path / "run")
    found, people = map(int, re.search(r"step 1: found (\d+) of (\d+) upright", ran.err).groups())
    assert found > 0.4 * people > 10


def test_mistakes_get_one_line(blt, data, tmp_path):
    def error(*arguments):
        return blt("train", "--steps", 1, "--output", tmp_path / "run", *arguments).err

    assert "center-scale, crop-resnet" in error("--net", "yolo", "--data", data)
    assert "not a crop-resnet model" in error(
        "--net", "crop-resnet", "--data", data, "--init", FIRST_STAGE
    )
    (tmp_path / "recipe.yaml").write_text("sources: [{labels: data, peple: 2}]")
    assert "peple" in error("--net", "center-scale", "--data", tmp_path / "recipe.yaml")
    (data / "a.txt").write_text("Pedestrian 0 0 0 1 1 3 5")
    assert "no labelled person" in error("--net", "center-scale", "--data", data)
