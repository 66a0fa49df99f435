import shutil

import cv2
import numpy as np
import pytest
from support import WALKERS, finds, street

from blt_ros import Detector
from blt_ros.inference.model_file import FIRST_STAGE

torch = pytest.importorskip("torch")


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    cv2.imwrite(str(folder / "a.png"), street()[:400, :730])
    (folder / "a.txt").write_text(
        "\n".join("person 0 0 0 {} {} {} {}".format(*box) for box in WALKERS)
    )
    return folder


def train(blt, data, output, steps, *more, net="center-scale"):
    run = blt("train", "--net", net, "--data", data, "--steps", steps, "--output", output, *more)
    assert run.code == 0, run.err
    return output / "model.onnx"


def test_the_first_stage_learns_a_real_picture_from_scratch(blt, data, tmp_path, monkeypatch):
    from dataclasses import replace

    from blt_ros.training.networks import CenterScale

    monkeypatch.setattr(CenterScale, "framing", replace(CenterScale.framing, canvases=2))
    model = train(blt, data, tmp_path / "run", 400)
    result = Detector(first_stage=model, min_proposal_score=0.3)(street()[:400, :730])
    assert finds(result.proposals, WALKERS)
    assert len(result.proposals) < 20


def test_an_interrupted_run_resumes_to_the_same_weights(blt, data, tmp_path, monkeypatch):
    from blt_ros.training import loop

    save = loop.Training._save

    def save_and_keep_step_3(training):
        save(training)
        if training.step == 3:
            shutil.copytree(tmp_path / "whole", tmp_path / "resumed")

    monkeypatch.setattr(loop, "_SAVE_EVERY_S", 0)
    monkeypatch.setattr(loop.Training, "_save", save_and_keep_step_3)
    options = "--mine", FIRST_STAGE, "--precision", "float"
    whole = train(blt, data, tmp_path / "whole", 6, *options).read_bytes()
    monkeypatch.undo()
    assert train(blt, data, tmp_path / "resumed", 6, *options).read_bytes() == whole
    assert train(blt, data, tmp_path / "other", 6, *options, "--seed", 1).read_bytes() != whole


@pytest.mark.parametrize(
    ("net", "stage"), [("center-scale", "first_stage"), ("crop-resnet", "second_stage")]
)
def test_training_continues_from_the_shipped_weights(blt, data, tmp_path, net, stage):
    model = train(blt, data, tmp_path / "run", 2, "--init", "shipped", net=net)
    assert finds(Detector(**{stage: model})(street()).boxes, WALKERS, 0.6)


@pytest.mark.parametrize("name", ["center-scale", "crop-resnet"])
def test_onnx_matches_torch(tmp_path, name):
    from blt_ros.inference.runtimes import import_onnxruntime
    from blt_ros.training.export import export
    from blt_ros.training.networks import NETWORKS

    torch.manual_seed(0)
    network = NETWORKS[name]()
    inputs = network.inputs(torch.from_numpy(street()[None, 160:320, 448:704]).permute(0, 3, 1, 2))
    with torch.no_grad():
        for _ in range(20):  # moves the batch statistics that the export must fold
            network(*(each.float() for each in inputs.values()))
        expected = network.eval()(*(each.float() for each in inputs.values())).numpy()
    export(network, name, tmp_path / "model.onnx")
    session = import_onnxruntime().InferenceSession(str(tmp_path / "model.onnx"))
    (maps,) = session.run(
        None, {key: each.permute(0, 2, 3, 1).numpy() for key, each in inputs.items()}
    )
    np.testing.assert_allclose(maps, expected, atol=1e-3)


def test_riders_are_learned_and_ignore_regions_are_not_background(data, tmp_path):
    from blt_ros.training import centre_targets, corpus
    from blt_ros.training.networks import CropResNet
    from blt_ros.training.samples import Tile

    (data / "a.txt").write_text("Cyclist 0 0 0 16 16 48 96\nDontCare 0 0 0 160 16 240 96")
    (example,) = corpus.load(corpus.read_sources(data)[0], tmp_path / "cache").examples
    tile = Tile(np.array([0, 0, 384, 304]), example.labels.boxes, example.learnable, True, None, 0)
    outputs = torch.zeros(1, 5, 38, 48, requires_grad=True)
    targets = torch.from_numpy(centre_targets.encode([tile], CropResNet.framing))[None]
    centre_targets.loss(outputs, targets).backward()
    rider, ignored, road = (outputs.grad[0, 0, 7, column] for column in (4, 25, 40))
    assert rider < 0 == ignored < road


def test_mistakes_get_one_line(blt, data, tmp_path):
    def error(*arguments):
        return blt("train", "--steps", 1, "--output", tmp_path / "run", *arguments).err

    assert "center-scale, crop-resnet" in error("--net", "yolo", "--data", data)
    assert "not a crop-resnet model" in error(
        "--net", "crop-resnet", "--data", data, "--init", FIRST_STAGE
    )
    (tmp_path / "recipe.yaml").write_text("sources: [{labels: data, peple: 2}]")
    assert "peple" in error("--net", "center-scale", "--data", tmp_path / "recipe.yaml")
    (data / "a.txt").write_text("Car 0 0 0 1 1 90 90")
    assert "no labelled person" in error("--net", "center-scale", "--data", data)
