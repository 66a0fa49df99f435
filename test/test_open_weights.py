import json

import numpy as np
import pytest
from support import ROOT, WALKERS, data_path, finds, street

from blt_ros import Detector, InputError
from blt_ros.data.recipes import read_sources
from blt_ros.inference.model_file import WEIGHTS


@pytest.fixture(scope="module")
def opened():
    return Detector(weights="Open")


def test_the_open_pair_finds_people_and_tells_walkers(opened):
    result = opened(street())
    assert finds(result.boxes, WALKERS)
    assert np.median(result.rider) < 0.5


def test_every_loaded_model_is_open(opened):
    lines = opened.stream.models.terms()
    assert len(lines) == 3
    assert all("terms allow commercial use" in line for line in lines)


def test_the_open_pair_descends_only_from_the_open_recipe(opened, monkeypatch):
    monkeypatch.setenv("BLT_DATA", "/data")
    sources = read_sources(ROOT / "recipes/open.yaml", blank=lambda footage, _: footage)
    for model in opened.stages.models:
        data = {origin for origin in model.origins if origin.kind == "data"}
        assert data
        assert data <= {source.origin for source in sources}


def test_thermal_does_not_bring_in_non_commercial_weights(opened):
    thermal = street()[..., 1].copy()
    with pytest.raises(InputError, match="non-commercial use, and weights is open"):
        opened(street(), thermal=thermal)
    chosen = {
        f"thermal_{n}_stage": WEIGHTS / f"thermal_{n}_stage.onnx" for n in ("first", "second")
    }
    result = Detector(weights="open", **chosen)(street(), thermal=thermal)
    assert result.sensors == ("colour", "thermal")


def test_a_stage_of_the_users_replaces_only_its_own():
    detector = Detector(weights="open", second_stage=WEIGHTS / "second_stage.onnx")
    names = [model.path.name for model in detector.stages.models]
    assert names == ["open_first_stage.onnx", "second_stage.onnx"]


def test_the_open_pair_on_the_dev_clips(blt):
    flags = "--every", 10, "--no-tracking", "--json", "--weights", "open"
    figures = json.loads(blt("eval", "--truth", data_path("jaad/dev"), *flags).out)
    assert figures["reasonable"] < 34  # it gives 30, and YOLOX-nano on tiles 47
    assert figures["false_positives_per_image"] < 0.2
