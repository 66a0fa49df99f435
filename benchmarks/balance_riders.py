"""Shifts a trained second stage's rider score, so that one walker in twenty is called a rider."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import onnx
from comparison import add_data, held_out_sets
from onnx import numpy_helper
from poses import detect, matched

from blt_ros import Detector
from blt_ros.evaluation.miss_rate import SUBSETS
from blt_ros.inference.activations import logit

MISTAKEN_WALKERS = 0.05
RIDER_MAP = 5


def needed_shift(detector: Detector, data: Path) -> float:
    truth, _ = held_out_sets(data)["Cityscapes"].read_with_pictures()
    _, walkers, _ = matched(truth, detect(detector, truth), SUBSETS["reasonable"].required)
    return -logit(float(np.quantile(walkers.rider, 1 - MISTAKEN_WALKERS)))


def shift_rider_score(path: Path, shift: float) -> None:
    model = onnx.load(path)
    (stored,) = (
        each
        for each in model.graph.initializer
        if "head" in each.name and list(each.dims) == [RIDER_MAP + 1]
    )
    bias = numpy_helper.to_array(stored).copy()
    bias[RIDER_MAP] += shift
    stored.CopyFrom(numpy_helper.from_array(bias, stored.name))
    onnx.save(model, path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_data(parser)
    parser.add_argument("first", type=Path, help="the first stage that it will run with")
    parser.add_argument("second", type=Path, help="changed in place")
    parser.add_argument("--also", type=Path, help="a thermal second stage that was trained from it")
    arguments = parser.parse_args()
    pair = Detector(first_stage=arguments.first, second_stage=arguments.second)
    constant = needed_shift(pair, arguments.data)
    for model_file in filter(None, (arguments.second, arguments.also)):
        shift_rider_score(model_file, constant)
    print(f"added {constant:.2f}")
