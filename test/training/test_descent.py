import shutil

import pytest

from blt_ros import Detector
from blt_ros.inference.model_file import FIRST_STAGE, PAIRS, SECOND_STAGE
from blt_ros.inference.origins import Origin, summary
from blt_ros.training.descent import origins_of, stamp

FLOAT = "--precision", "float"


@pytest.fixture
def recipe(data):
    def write(name, terms):
        path = data.parent / f"{name}.yaml"
        path.write_text(f"sources: [{{labels: data, name: {name}, terms: {terms}}}]")
        return path

    return write


@pytest.fixture
def stamped(tmp_path):
    def copy(model, name):
        path = shutil.copy(model, tmp_path / f"{name}.onnx")
        stamp(path, [Origin(name, "MIT")])
        return path

    return copy


def test_every_model_that_a_run_uses_passes_its_record_on(train, stamped, data, tmp_path):
    (tmp_path / "r.yaml").write_text("sources: [{footage: data, terms: own data}]")
    models = {"init": FIRST_STAGE, "distil": FIRST_STAGE, "mine": FIRST_STAGE}
    models["teacher"] = SECOND_STAGE
    options = [word for use, file in models.items() for word in (f"--{use}", stamped(file, use))]
    model = train(tmp_path / "r.yaml", tmp_path / "run", 0, *options, *FLOAT, "--validate", data)
    assert origins_of(model) == {Origin("data", "own data"), *(Origin(m, "MIT") for m in models)}


def test_calibration_alone_counts_as_use(train, stamped, recipe, tmp_path):
    start = "--init", stamped(FIRST_STAGE, "start")
    model = train(recipe("city", "non-commercial"), tmp_path / "run", 0, *start)
    assert origins_of(model) == {Origin("start", "MIT"), Origin("city", "non-commercial")}


def test_a_resumed_run_remembers_its_earlier_data(train, recipe, tmp_path):
    train(recipe("city", "non-commercial"), tmp_path / "run", 1, *FLOAT)
    model = train(recipe("yard", "own data"), tmp_path / "run", 2, *FLOAT)
    assert origins_of(model) == {Origin("city", "non-commercial"), Origin("yard", "own data")}
    (tmp_path / "run/origins.json").unlink()
    model = train(recipe("yard", "own data"), tmp_path / "run", 3, *FLOAT)
    assert Origin("checkpoint.safetensors", kind="weights") in origins_of(model)


def test_a_published_backbone_is_recorded(train, recipe, tmp_path):
    model = train(recipe("yard", "own data"), tmp_path / "run", 0, *FLOAT, net="cascade-mv2")
    backbone = Origin("timm/mobilenetv2_100.ra_in1k", "Apache-2.0", "weights")
    assert origins_of(model) == {Origin("yard", "own data"), backbone}


@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime"])
def test_a_detector_reads_the_record(stamped, runtime):
    pytest.importorskip(runtime)
    path = stamped(FIRST_STAGE, "yard")
    first, second, _ = Detector(first_stage=path, runtime=runtime).stream.models.terms()
    assert first == f"{path}: its sources' terms allow commercial use (MIT)"
    assert second.startswith(f"{SECOND_STAGE}: not cleared")


def test_adapting_the_open_pair_keeps_it_open(blt, data, tmp_path):
    (tmp_path / "r.yaml").write_text("sources: [{footage: data, terms: own data}]")
    options = "--init", "open", "--teacher", PAIRS["open"][1], "--teacher-score", 0.4, *FLOAT
    run = blt("train", "--data", tmp_path / "r.yaml", "--steps", 0, "--output", tmp_path, *options)
    assert run.code == 0, run.err
    for stage, start in zip(("first", "second"), PAIRS["open"], strict=True):
        origins = origins_of(tmp_path / stage / "model.onnx")
        assert origins > origins_of(start)
        assert summary(origins).startswith("its sources' terms allow commercial use")
