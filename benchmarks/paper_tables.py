"""Tables 1 and 2 of the BLT-net paper on our data, as Markdown."""

from __future__ import annotations

import argparse
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tables import print_header, print_row

from blt_ros import Detector
from blt_ros.data.labels import LabelledImage, LabelSet
from blt_ros.evaluation import scoring
from blt_ros.evaluation.flops import FlopCounter
from blt_ros.evaluation.predictions import run_detector
from blt_ros.pipeline.boxes import Array, areas, intersections
from blt_ros.pipeline.detections import Detections

TILE_OVERLAP = 0.2


def measure(
    detector: Detector, truth: list[LabelledImage], counted: Detector | None = None
) -> dict[str, Any]:
    """`counted` holds the models, where `detector` reaches them through a function."""
    detector.warm_up()
    counter = FlopCounter(counted or detector)
    with counter:
        figures = scoring.score(truth, run_detector(detector, truth), True, 0.5)
    return figures | {"gflops": [each / len(truth) / 1e9 for each in counter.flops()]}


def load(**settings: Any) -> Detector:
    return Detector(min_score=0.01, **settings)


def recropped(detector: Detector, **changes: Any) -> Detector:
    stage = detector.stages.second
    detector.stages.second = replace(stage, cropping=replace(stage.cropping, **changes))
    return detector


def tiled(whole: Detector, side: int) -> Detector:
    """As SAHI does: overlapping tiles and the whole frame, merged by the smaller box's area."""

    def starts(length: int) -> list[int]:
        step = side - int(side * TILE_OVERLAP)
        return [
            min(start, max(length - side, 0))
            for start in range(0, max(length - side, 0) + step, step)
        ]

    def detect(frame: Array) -> tuple[Array, Array]:
        found = Detections()
        corners = [(x, y) for y in starts(frame.shape[0]) for x in starts(frame.shape[1])]
        for (x, y), picture in [
            ((0, 0), frame),
            *(((x, y), frame[y : y + side, x : x + side]) for x, y in corners),
        ]:
            result = whole(picture)
            found += Detections(result.boxes + np.array([x, y, x, y]), result.scores)
        found = found[found.scores >= 0.1].best_first()
        boxes, size = found.boxes.copy(), areas(found.boxes)
        same = intersections(boxes, boxes) > 0.5 * np.minimum.outer(size, size)
        kept = np.ones(len(found), bool)
        for index in range(len(found)):
            if kept[index]:
                group = np.flatnonzero(same[index, index:] & kept[index:]) + index
                boxes[index] = [*boxes[group, :2].min(axis=0), *boxes[group, 2:].max(axis=0)]
                kept[group[1:]] = False
        return boxes[kept], found.scores[kept]

    return load(second_stage=detect, full_frame=True)


def row(*cells: object) -> None:
    print_row(*(f"{c:.{3 if c < 1 else 1}f}" if isinstance(c, float) else c for c in cells))


def table_1(truth: list[LabelledImage], yolo: str) -> None:
    print_header("Variant", "Mean M/N", "Worst M/N", "Sensitivity %", "MR⁻²")
    variants = {
        "Default": load,
        "No merging": lambda: recropped(load(), merge=False),
        "No downscaling": lambda: recropped(load(), target_height=math.inf, max_zoom=1),
        "Neither": lambda: recropped(load(), merge=False, target_height=math.inf, max_zoom=1),
        **{f"Margin {m}": lambda m=m: load(margin=m) for m in (0.05, 0.1, 0.15, 0.2, 0.3)},
        **{
            f"First stage: YOLO11n at 1/{factor}": lambda factor=factor: load(
                first_stage=yolo, max_side=round(1920 / factor), min_proposal_score=0.01
            )
            for factor in (2, 3.2)
        },
    }
    for name, make in variants.items():
        figures = measure(make(), truth)
        first = figures["first_stage"]
        shares = first["mean_processed_share"], first["worst_processed_share"]
        row(name, *shares, first["sensitivity"]["all"], figures["reasonable"])


def table_2(truth: list[LabelledImage], models: dict[str, str]) -> None:
    print_header(
        "Detector", "Used", "MR⁻²", "GFLOPs", "p50 ms", "B/A", "M/N", "Fewer FLOPs", "Faster"
    )
    for name, model in models.items():
        whole = load(second_stage=model, full_frame=True)
        size = whole.stages.models[0].size_wh
        ways = {"whole frame": measure(whole, truth)}
        if name != "DETR-R50":
            shrinking = whole if size else load(second_stage=model, full_frame=True, max_side=640)
            ways["tiles"] = measure(tiled(shrinking, size[0] if size else 640), truth, shrinking)
        ways["second stage"] = measure(load(second_stage=model), truth)
        # A model of fixed size sees the frame at full resolution only through tiles.
        reference = ways["tiles" if size else "whole frame"]
        for way, each in ways.items():
            flops, time = sum(each["gflops"]), each["latency_ms"]["p50"]
            ratios = "", ""
            if way == "second stage":
                ratios = (
                    each["gflops"][0] / sum(reference["gflops"]),
                    each["first_stage"]["mean_processed_share"],
                )
            gains = sum(reference["gflops"]) / flops, reference["latency_ms"]["p50"] / time
            row(
                name,
                way,
                each["reasonable"],
                flops,
                time,
                *ratios,
                *(f"{gain:.1f}x" for gain in gains),
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="JAAD clips with their labels")
    for option in "--yolo11n", "--yolox", "--detr":
        parser.add_argument(option, required=True, metavar="MODEL")
    arguments = parser.parse_args()
    labelled, _ = LabelSet(arguments.clips, every=10).read_with_pictures()
    table_1(labelled, arguments.yolo11n)
    table_2(
        labelled,
        {"YOLO11n": arguments.yolo11n, "YOLOX-nano": arguments.yolox, "DETR-R50": arguments.detr},
    )
