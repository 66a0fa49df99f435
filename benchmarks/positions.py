"""How far positions are off on KITTI, and what they cost, as Markdown. See docs/positions.md."""

from __future__ import annotations

import argparse
import csv
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from tables import print_header, print_row

from blt_ros import Detector
from blt_ros.frames.files import read_image
from blt_ros.pipeline.boxes import Array, as_boxes, from_centres, heights, ious
from blt_ros.pipeline.calibration import Calibration, Lens, lens_for
from blt_ros.pipeline.depth import depths_m
from blt_ros.pipeline.detections import Detections
from blt_ros.stream.positions import Locator, Mounting

SIZE, CAMERA_HEIGHT_M = (1242, 375), 1.65
CORNERS = "xmin", "ymin", "xmax", "ymax"


def read_projection(path: Path) -> Array:
    rows = dict(line.split(":") for line in path.read_text().splitlines() if line)
    return np.array(rows["P2"].split(), float).reshape(3, 4)


def read_depths(folder: Path) -> dict[str, Array]:
    """For each frame, rows of a box and its depth, which the files cut to whole metres."""
    rows = defaultdict(list)
    for path in folder / "train.csv", folder / "test.csv":  # predictions.csv repeats the latter
        for row in csv.DictReader(path.read_text().splitlines()):
            box = [float(row[corner]) for corner in CORNERS]
            rows[Path(row["filename"]).stem].append([*box, float(row["zloc"]) + 0.5])
    return {frame: np.array(each) for frame, each in rows.items()}


def people(annotation: Path, kind: str, depths: Array) -> Array:
    """The rows of `depths` that are of this kind, and 50 px tall or more."""
    boxes = as_boxes(
        [
            [each.findtext(f"bndbox/{corner}") for corner in CORNERS]
            for each in ElementTree.parse(annotation).iter("object")
            if each.findtext("name") == kind
        ]
    )
    named = (np.abs(depths[:, None, :4] - boxes).max(axis=2) <= 2).any(axis=1)
    return depths[named & (heights(depths[:, :4]) >= 50)]


def errors(kitti: Path, frame: str, truths: Array, found: Detections, mounting: Mounting) -> Array:
    """For each person: the true depth, ours and our sigma (NaN if missed), and whether cut."""
    k = tuple(read_projection(kitti / "calib" / f"{frame}.txt")[:, :3].ravel())
    places = Locator(mounting).locate(found, Lens(Calibration(SIZE, k), SIZE, True), 0)
    rows = []
    for truth in truths:
        overlaps, ours = ious(truth[None, :4], found.boxes)[0], [np.nan, np.nan]
        if overlaps.max(initial=0) >= 0.5:
            best = overlaps.argmax()
            ours = [places.positions[best, 2], np.sqrt(places.covariances[best, 2, 2])]
        rows.append([truth[4], *ours, truth[3] >= SIZE[1] - 2])
    return np.reshape(rows, (-1, 4))


def print_errors(name: str, rows: Array) -> None:
    truth, depth, sigma, _ = rows[np.isfinite(rows[:, 1])].T
    off = 100 * (depth - truth) / truth
    figures = *np.percentile(np.abs(off), [50, 90]), np.median(off), np.median(100 * sigma / depth)
    within = 100 * np.mean(np.abs(depth - truth) <= 2 * sigma)
    print_row(name, f"{len(truth)} of {len(rows)}", *(f"{each:.1f}" for each in (*figures, within)))


def measure_accuracy(kitti: Path, parity: int) -> None:
    depths, detector, rows = read_depths(kitti / "distances"), Detector(), defaultdict(list)
    for picture in sorted((kitti / "images").iterdir()):
        frame = picture.stem
        if int(frame) % 2 != parity or frame not in depths:
            continue
        found = detector(read_image(picture)).detections
        for kind in "Pedestrian", "Cyclist":
            truths = people(kitti / "Annotations" / f"{frame}.xml", kind, depths[frame])
            for name, height_m in (
                ("with `camera_height`", CAMERA_HEIGHT_M),
                ("by size alone", None),
            ):
                each = errors(kitti, frame, truths, found, Mounting(height_m=height_m))
                rows[f"{kind}s, {name}"].append(each)
                if kind == "Pedestrian" and height_m:
                    rows["Those whose feet are out of the frame"].append(each[each[:, 3] > 0])
    print_header("", "Found", "Median error", "p90", "Bias", "Median sigma", "Within two sigma")
    for name, parts in rows.items():
        print_errors(name, np.concatenate(parts))


def measure_time() -> None:
    rng, size = np.random.default_rng(0), (1920, 1080)
    calibration = Calibration(size, (1400, 0, 960, 0, 1400, 540, 0, 0, 1), d=(-0.3, 0.1, 0, 0, 0))
    depth = rng.integers(2000, 20_000, size[::-1], np.uint16)
    print_header("People", "Without depth", "With depth")
    for count in 1, 5, 10, 30:
        tall = rng.uniform(60, 300, (count, 1))
        boxes = from_centres(rng.uniform([100, 560], [1800, 700], (count, 2)), tall * [0.4, 1])
        found, costs = Detections(boxes, np.ones(count), ids=np.arange(count)), []
        for with_depth in False, True:
            locator, started = Locator(Mounting(height_m=1.5)), time.thread_time()
            for frame in range(1000):
                measured = depths_m(depth, boxes, size, 0) if with_depth else None
                lens = lens_for(replace(calibration), size, False)
                locator.locate(found, lens, frame / 30, measured)
            costs.append(time.thread_time() - started)
        print_row(count, *(f"{cost:.2f}" for cost in costs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kitti", type=Path, help="with images, Annotations, calib and distances")
    parser.add_argument("--tuning", action="store_true", help="the even frames, not the odd ones")
    options = parser.parse_args()
    measure_accuracy(options.kitti, 0 if options.tuning else 1)
    measure_time()


if __name__ == "__main__":
    main()
