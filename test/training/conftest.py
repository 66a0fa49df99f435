import importlib.util

import cv2
import pytest
from support import WALKERS, street, write_labels

if not importlib.util.find_spec("torch"):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    cv2.imwrite(str(folder / "a.png"), street()[:400, :730])
    write_labels(folder / "a.txt", WALKERS)
    return folder


@pytest.fixture
def train(blt):
    def run(data, output, steps, *more, net="center-scale"):
        ran = blt(
            "train", "--net", net, "--data", data, "--steps", steps, "--output", output, *more
        )
        assert ran.code == 0, ran.err
        return output / "model.onnx"

    return run
