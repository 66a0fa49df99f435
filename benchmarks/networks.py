"""Miss rate, GFLOPs and latency of trained networks beside the default ones, as Markdown."""

from __future__ import annotations

import argparse
from typing import Any

from comparison import LOWEST_SCORE, add_data, held_out_sets, sensitivity
from tables import print_header, print_row

from blt_ros import Detector
from blt_ros.data.labels import LabelledImage
from blt_ros.evaluation import scoring
from blt_ros.evaluation.flops import FlopCounter
from blt_ros.evaluation.predictions import run_detector
from blt_ros.settings import Settings


def measure(settings: dict[str, Any], truth: list[LabelledImage]) -> list[str]:
    detector = Detector(min_score=LOWEST_SCORE, **settings)
    detector.warm_up()
    counter = FlopCounter(detector)
    with counter:
        seen = run_detector(detector, truth)
    figures = scoring.score(truth, seen, True, Settings.min_score)
    return [
        f"{figures['reasonable']:.1f}",
        f"{sum(counter.flops()) / len(truth) / 1e9:.1f}",
        f"{figures['latency_ms']['p50']:.1f}",
        sensitivity(figures),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_data(parser)
    for role in "first", "second", "whole":
        parser.add_argument(f"--{role}", nargs="*", default=[], metavar="MODEL")
    arguments = parser.parse_args()
    systems: dict[str, dict[str, Any]] = {
        "default": {},
        **{f"first: {model}": {"first_stage": model} for model in arguments.first},
        **{f"second: {model}": {"second_stage": model} for model in arguments.second},
        **{f"whole: {m}": {"second_stage": m, "full_frame": True} for m in arguments.whole},
    }
    sets = held_out_sets(arguments.data)
    truths = {name: sets[name].read_with_pictures()[0] for name in ("JAAD dev", "Cityscapes")}
    print_header("System", "Set", "MR⁻²", "GFLOPs", "ms", "Sensitivity % at M/N")
    for system, settings in systems.items():
        for name in list(truths)[: 1 if "full_frame" in settings else None]:
            print_row(system, name, *measure(settings, truths[name]))
