"""The log-average miss rate, MR^-2, by the protocol of Caltech and CityPersons."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from blt_ros.data.labels import Kind, LabelledImage
from blt_ros.pipeline.boxes import Array, coverage, heights, ious, with_aspect
from blt_ros.pipeline.detections import Detections

FPPI_POINTS = np.round(np.logspace(-2, 0, 9), 4)  # rounded, as the official scripts have them
_MIN_OVERLAP = 0.5
_MAX_DETECTIONS = 1000
_RESAMPLINGS = 300


@dataclass(frozen=True)
class Subset:
    """The pedestrians who must be found. The others are neither hits nor misses."""

    heights: tuple[float, float]
    visibility: tuple[float, float] = (0.65, np.inf)
    height_slack: float = 1.25  # detections this far outside the heights still count
    region: tuple[float, float, float, float] = (-np.inf, -np.inf, np.inf, np.inf)

    def required(self, image: LabelledImage) -> Array:
        tall, visible = heights(image.boxes), image.visibility
        return (
            (image.kinds == Kind.PEDESTRIAN)
            & (tall >= self.heights[0])
            & (tall <= self.heights[1])
            & (visible >= self.visibility[0])
            & (visible <= self.visibility[1])
            & (image.boxes[:, :2] >= self.region[:2]).all(axis=1)
            & (image.boxes[:, 2:] <= self.region[2:]).all(axis=1)
        )


SUBSETS = {
    "reasonable": Subset((50, np.inf)),
    "small": Subset((50, 75)),
    "heavy": Subset((50, np.inf), (0.2, 0.65)),
    "all": Subset((20, np.inf), (0.2, np.inf)),
    "bare": Subset((50, np.inf), (0.9, np.inf)),
    "partial": Subset((50, np.inf), (0.65, 0.9)),
    "under_100": Subset((50, 100 - 1e-6)),
    "over_100": Subset((100, np.inf)),
    "near": Subset((350, np.inf)),
}
KAIST_REASONABLE = Subset((55, np.inf), height_slack=np.inf, region=(5, 5, 635, 507))


@dataclass(frozen=True)
class Curve:
    """Every scored detection, best first, and the pedestrians of each image."""

    scores: Array
    hits: Array
    images: Array
    people: Array

    def points(self, weights: Array | None = None) -> tuple[Array, Array]:
        """False positives an image, and the miss rate, as the threshold falls.

        `weights` says how often each image counts. The first point is that of no detections.
        """
        weights = np.ones(len(self.people)) if weights is None else weights
        each = weights[self.images]
        false = np.cumsum(np.append(0, each * ~self.hits)) / weights.sum()
        found = np.cumsum(np.append(0, each * self.hits)) / max((weights * self.people).sum(), 1)
        return false, 1 - found

    def log_average(self, weights: Array | None = None) -> float:
        """MR^-2, in percent."""
        false, missed = self.points(weights)
        sampled = missed[np.searchsorted(false, FPPI_POINTS, side="right") - 1]
        if not sampled.any():
            return 0.0
        return float(100 * np.exp(np.log(np.maximum(sampled, 1e-10)).mean()))

    def interval(self, groups: Array) -> tuple[float, float]:
        """The central 95% of `log_average` when whole groups of images are resampled."""
        count = groups.max() + 1
        draws = np.random.default_rng(0).multinomial(count, np.ones(count) / count, _RESAMPLINGS)
        weights = (draw[groups] for draw in draws)
        rates = [self.log_average(each) for each in weights if (each * self.people).any()]
        low, high = np.percentile(rates, [2.5, 97.5])
        return float(low), float(high)

    def at_score(self, min_score: float) -> tuple[float, float]:
        """False positives an image, and the miss rate in percent."""
        false, missed = self.points()
        kept = int((self.scores >= min_score).sum())
        return float(false[kept]), float(100 * missed[kept])


def curve(
    truth: Sequence[LabelledImage],
    detections: Sequence[Detections],
    subset: Subset,
    fix_aspect: bool,
) -> Curve:
    matched = [match(*pair, subset, fix_aspect) for pair in zip(truth, detections, strict=True)]
    scores, people_hit = (np.concatenate(column) for column in zip(*matched, strict=True))
    images = np.repeat(np.arange(len(matched)), [len(each) for each, _ in matched])
    order = np.argsort(-scores, kind="stable")
    people = np.array([subset.required(image).sum() for image in truth])
    return Curve(scores[order], people_hit[order] >= 0, images[order], people)


def match(
    image: LabelledImage, found: Detections, subset: Subset, fix_aspect: bool
) -> tuple[Array, Array]:
    """The scores of the detections that count, and the required person whom each hit, or -1."""
    found = found.best_first()[:_MAX_DETECTIONS]
    tall, (shortest, tallest) = heights(found.boxes), subset.heights
    found = found[(tall >= shortest / subset.height_slack) & (tall < tallest * subset.height_slack)]
    boxes, truth, required = found.boxes, image.boxes, subset.required(image)
    if fix_aspect:
        boxes = with_aspect(boxes)
        truth = np.where((image.kinds == Kind.PEDESTRIAN)[:, None], with_aspect(truth), truth)
    overlaps = ious(boxes, truth[required])
    hits = np.full(len(found), -1)
    for index in np.flatnonzero((overlaps >= _MIN_OVERLAP).any(axis=1)):
        best = overlaps[index].argmax()
        if overlaps[index, best] >= _MIN_OVERLAP:
            hits[index] = best
            overlaps[:, best] = 0
    counts = (hits >= 0) | ~(coverage(boxes, truth[~required]) >= _MIN_OVERLAP).any(axis=1)
    return found.scores[counts], hits[counts]
