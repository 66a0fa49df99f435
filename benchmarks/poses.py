"""The share of people found in unusual poses and views, by blt_ros and by YOLO11n, as Markdown."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from comparison import PEER_MIN_SCORE, add_data, add_peer, held_out_sets, peer_systems
from tables import print_header, print_row

from blt_ros import Detector
from blt_ros.data.labels import Kind, LabelledImage, LabelSet, load_pictures
from blt_ros.evaluation.miss_rate import SUBSETS
from blt_ros.evaluation.predictions import as_labelled
from blt_ros.pipeline.boxes import Array, centres, coverage, heights, ious
from blt_ros.pipeline.detections import Detections

MIN_IOU = 0.4
MADE_SETS = (
    *("fallen", "lying-in-rooms", "lying-on-roads", "wide"),
    *("torso", "waist-up", "rolled", "fisheye", "nobody"),
)

# Which of an image's boxes must be found.
Subjects = Callable[[LabelledImage], Array]


def labelled(image: LabelledImage) -> Array:
    return image.kinds == Kind.PEDESTRIAN


def children(image: LabelledImage) -> Array:
    """Nobody's age is labelled, so these stand beside someone and reach 3/4 of their height."""
    tall, feet, across = heights(image.boxes), image.boxes[:, 3], centres(image.boxes)[:, 0]
    beside = (abs(feet[:, None] - feet) < 0.07 * tall) & (abs(across[:, None] - across) < tall)
    shorter = beside & (tall[:, None] < 0.75 * tall) & labelled(image)
    return SUBSETS["reasonable"].required(image) & shorter.any(axis=1)


def riders(image: LabelledImage) -> Array:
    return (image.kinds == Kind.RIDER) & (heights(image.boxes) >= 50) & (image.visibility >= 0.65)


def measures(data: Path) -> Iterator[tuple[LabelSet, dict[str, Subjects]]]:
    for name in MADE_SETS:
        yield LabelSet(data / name / "labels.json"), {name: labelled}
    walkers = SUBSETS["reasonable"].required
    yield (
        held_out_sets(data)["Cityscapes"],
        {"children": children, "riders": riders, "walkers": walkers},
    )
    yield (
        LabelSet(data / "kitti/Annotations", data / "kitti/images", "[13579]$"),
        {"KITTI cyclists": riders, "KITTI walkers": walkers},
    )


def detect(detector: Detector, truth: list[LabelledImage]) -> list[Detections]:
    pictures = map(as_labelled, truth, load_pictures(truth))
    return [detector(picture).detections for picture in pictures]


def matched(
    truth: list[LabelledImage], seen: list[Detections], subjects: Subjects
) -> tuple[int, Detections, int]:
    """How many subjects there are, the boxes that found them, and how many boxes are false."""
    people, hits, false = 0, Detections(), 0
    for image, found in zip(truth, seen, strict=True):
        wanted = subjects(image)
        overlaps = ious(image.boxes[wanted], found.boxes)
        best = [row.argmax() for row in overlaps if (row >= MIN_IOU).any()]
        on_others = (coverage(found.boxes, image.boxes[~wanted]) >= 0.5) | (
            ious(found.boxes, image.boxes[~wanted]) >= MIN_IOU
        )
        false += int(np.delete(~on_others.any(axis=1), best).sum())
        people, hits = people + int(wanted.sum()), hits + found[np.array(best, int)]
    return people, hits, false


def describe(
    truth: list[LabelledImage], seen: list[Detections], subjects: Subjects
) -> list[object]:
    """The share found, the false boxes an image, and the share of those found called riders."""
    people, hits, false = matched(truth, seen, subjects)
    share = f"{100 * len(hits) / people:.0f}" if people else ""
    called = (
        "" if hits.rider is None or not len(hits) else f"{100 * np.mean(hits.rider >= 0.5):.0f}"
    )
    return [people, share, f"{false / len(truth):.2f}", called]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_data(parser)
    add_peer(parser)
    arguments = parser.parse_args()
    detectors = {"blt_ros": Detector(), "blt_ros, open": Detector(weights="open")} | {
        name: Detector(min_score=PEER_MIN_SCORE, **settings)
        for name, settings in peer_systems(arguments.peer).items()
    }
    print_header("Set", "System", "People", "Found %", "FPPI", "Called riders %")
    for labels, groups in measures(arguments.data):
        truth, _ = labels.read_with_pictures()
        seen = {system: detect(detector, truth) for system, detector in detectors.items()}
        for name, subjects in groups.items():
            for system, found in seen.items():
                print_row(name, system, *describe(truth, found, subjects))
