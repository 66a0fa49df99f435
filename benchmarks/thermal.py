"""Colour, thermal and their four fusions on held-out MSRS scenes and on LLVIP, as Markdown."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from comparison import LOWEST_SCORE, add_data
from tables import print_header, print_row

from blt_ros import Detector
from blt_ros.data.labels import LabelledImage, LabelSet, load_pictures
from blt_ros.evaluation import miss_rate
from blt_ros.frames.files import read_thermal
from blt_ros.pipeline.boxes import Array
from blt_ros.pipeline.detections import Detections
from blt_ros.pipeline.thermal import stretched, with_thermal
from blt_ros.settings import Settings

VARIANTS = "colour", "thermal", "early", "halfway", "late", "score"
DAY, NIGHT = "^01...D", "^01...N"  # MSRS's held-out scenes
PROPOSAL_COUNTS = 1, 2, 3, 5, 10, 20
REASONABLE = miss_rate.SUBSETS["reasonable"]
# The shipped weights started from colour weights that had seen the other held-out scenes.
UNSEEN_BY_SHIPPED = "01200N"


class Pair(NamedTuple):
    labels: LabelledImage
    bgr: Array
    thermal: Array


def load(labels: LabelSet) -> list[Pair]:
    images, _ = labels.read_with_pictures()
    return [
        Pair(image, bgr, read_thermal(image.thermal_path))
        for image, bgr in zip(images, load_pictures(images), strict=True)
    ]


def msrs(data: Path, include: str) -> LabelSet:
    return LabelSet(
        data / "msrs-labels/infrared/test",
        data / "msrs/Visible/test",
        include=include,
        thermal=data / "msrs/Infrared/test",
    )


def held_out_sets(data: Path) -> dict[str, list[Pair]]:
    llvip = data / "llvip"
    return {
        "Day": load(msrs(data, DAY)),
        "Night": load(msrs(data, NIGHT)),
        "LLVIP": load(
            LabelSet(llvip / "Annotations", llvip / "visible/train", thermal=llvip / "train/infa")
        ),
    }


def detector_of(folder: Path, variant: str) -> Detector:
    prefix = "" if variant == "colour" else "thermal_"
    stages = {
        f"{prefix}{stage}_stage": folder / variant / stage / "model.onnx"
        for stage in ("first", "second")
    }
    return Detector(min_score=LOWEST_SCORE, **stages)


def detect(detector: Detector, pairs: list[Pair], colour: bool, thermal: bool) -> list[Detections]:
    results = (
        detector(pair.bgr if colour else None, thermal=pair.thermal if thermal else None)
        for pair in pairs
    )
    return [Detections(result.boxes, result.scores) for result in results]


def propose(detector: Detector, pairs: list[Pair], thermal: bool) -> list[Detections]:
    scan = detector.stream.models.stages(4 if thermal else 3).scan
    frames = (
        with_thermal(pair.bgr, stretched(pair.thermal)) if thermal else pair.bgr for pair in pairs
    )
    return [scan(frame, 0.01).best_first() for frame in frames]


def curve_of(pairs: list[Pair], found: list[Detections]) -> miss_rate.Curve:
    return miss_rate.curve([pair.labels for pair in pairs], found, REASONABLE, True)


def cell(pairs: list[Pair], found: list[Detections]) -> str:
    curve = curve_of(pairs, found)
    low, high = curve.interval(np.arange(len(pairs)))
    false, missed = curve.at_score(Settings.min_score)
    return f"{curve.log_average():.1f} ({low:.0f}-{high:.0f}); {missed:.0f}% at {false:.2f}"


def people_found(pairs: list[Pair], found: list[Detections]) -> set[tuple[int, int]]:
    sure = (each[each.scores >= Settings.min_score] for each in found)
    return {
        (index, person)
        for index, (pair, each) in enumerate(zip(pairs, sure, strict=True))
        for person in miss_rate.match(pair.labels, each, REASONABLE, True)[1]
        if person >= 0
    }


def table(head: list[Any], rows: list[list[Any]]) -> None:
    print_header(*head)
    for row in rows:
        print_row(*row)


def compare_variants(sets: dict[str, list[Pair]], folder: Path) -> None:
    sets = {"All": sets["Day"] + sets["Night"]} | sets
    found, rates, recalls = {}, [], []
    for variant in VARIANTS:
        detector, thermal = detector_of(folder, variant), variant != "colour"
        runs = {variant: True}
        if variant not in VARIANTS[:2]:
            runs[f"{variant}, colour stopped"] = False
        for name, colour in runs.items():
            found[name] = {s: detect(detector, sets[s], colour, thermal) for s in list(sets)[1:]}
            found[name]["All"] = found[name]["Day"] + found[name]["Night"]
            rates.append([name, *(cell(sets[s], found[name][s]) for s in sets)])
        proposals = propose(detector, sets["All"], thermal)
        curves = (curve_of(sets["All"], [each[:n] for each in proposals]) for n in PROPOSAL_COUNTS)
        recalls.append([variant, *(f"{100 - curve.at_score(0)[1]:.0f}" for curve in curves)])
    table(["MR⁻² (95%); missed at FPPI", *sets], rates)
    table(["Recall %, by proposals a frame", *PROPOSAL_COUNTS], recalls)
    counts = []
    for name, pairs in sets.items():
        colour, thermal = (people_found(pairs, found[each][name]) for each in VARIANTS[:2])
        people = sum(REASONABLE.required(pair.labels).sum() for pair in pairs)
        shares = colour & thermal, colour - thermal, thermal - colour
        counts.append([name, len(pairs), people, *map(len, shares)])
    table(["Set", "Pairs", "People", "Found by both", "Colour only", "Thermal only"], counts)


def score_shipped(sets: dict[str, list[Pair]], folder: Path | None) -> None:
    night = [pair for pair in sets["Night"] if pair.labels.name >= UNSEEN_BY_SHIPPED]
    columns = {"Day": sets["Day"], f"Night from {UNSEEN_BY_SHIPPED}": night, "LLVIP": sets["LLVIP"]}
    shipped = Detector(min_score=LOWEST_SCORE)
    runs = {
        "Both": (shipped, True, True),
        "Colour alone": (shipped, True, False),
        "Thermal alone": (shipped, False, True),
    }
    if folder:
        runs["The thermal baseline"] = detector_of(folder, "thermal"), False, True
    rows = [
        [name, *(cell(pairs, detect(run[0], pairs, *run[1:])) for pairs in columns.values())]
        for name, run in runs.items()
    ]
    table(["Shipped weights", *columns], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_data(parser)
    parser.add_argument("--models", type=Path, help="VARIANT/first and /second, to compare")
    arguments = parser.parse_args()
    held_out = held_out_sets(arguments.data)
    score_shipped(held_out, arguments.models)
    if arguments.models:
        compare_variants(held_out, arguments.models)
