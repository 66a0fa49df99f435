"""Writes the COCO label files that the recipes name, from COCO's boxes in YOLO's text format."""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from blt_ros.pipeline.boxes import Array, centres, from_centres, heights, lengths, widths

PERSON, TWO_WHEELERS = 0, (1, 3)
# Vehicles, traffic lights, hydrants, stop signs, parking meters and benches.
STREET_THINGS = 1, 2, 3, 5, 7, 9, 10, 11, 12, 13
MOST_PEOPLE = 11  # past this, COCO marks crowds, which the text format leaves out
FIRST_OPEN_LICENCE = 4  # 1 to 3 are non-commercial
SHORTER_SIDE = 256


class Photograph(NamedTuple):
    name: str
    size_wh: tuple[int, int]
    classes: Array
    boxes: Array

    @property
    def people(self) -> Array:
        return self.boxes[self.classes == PERSON]


def _read(labels: Path) -> tuple[Array, Array]:
    """Classes, and boxes as shares of the picture."""
    rows = np.array(labels.read_text().split(), float).reshape(-1, 5)
    return rows[:, 0], from_centres(rows[:, 1:3], rows[:, 3:])


def _true_size(shares: Array, common_sizes: Array) -> Array | None:
    """COCO's boxes are whole hundredths of a pixel, which they are again only at the true size."""
    hundredths = 100 * shares.reshape(-1, 1, 2) * common_sizes
    fits = abs(hundredths - hundredths.round()).max(axis=(0, 2)) < 0.06
    return common_sizes[fits.argmax()] if fits.any() else None


def riders(photograph: Photograph) -> Array:
    """COCO labels none. These people sit over a two-wheeler of about their own size."""
    people = photograph.people[:, None]
    cycles = photograph.boxes[np.isin(photograph.classes, TWO_WHEELERS)]
    over = abs(centres(people)[..., 0] - centres(cycles)[:, 0]) < 0.3 * widths(cycles)
    raised = (cycles[:, 3] - people[..., 3]) / heights(cycles)
    taller = (cycles[:, 1] - people[..., 1]) / heights(people)
    alike = (heights(people) > 0.7 * heights(cycles)) & (heights(people) < 2.2 * heights(cycles))
    return (over & alike & (raised > 0.04) & (raised < 0.7) & (taller > 0.15)).any(axis=1)


def write(path: Path, photographs: list[Photograph]) -> None:
    images = [
        {"id": number, "file_name": each.name, "width": each.size_wh[0], "height": each.size_wh[1]}
        for number, each in enumerate(photographs)
    ]
    annotations = [
        {"image_id": number, "category_id": 1 + int(rides), "bbox": [*box[:2], *box[2:] - box[:2]]}
        for number, each in enumerate(photographs)
        for box, rides in zip(each.people, riders(each), strict=True)
    ]
    categories = [{"id": 1, "name": "person"}, {"id": 2, "name": "rider"}]
    document = {"categories": categories, "images": images, "annotations": annotations}
    path.write_text(json.dumps(document))
    print(f"{path}: {len(images)} pictures, {len(annotations)} people")


def validation_sets(data: Path, records: list[dict]) -> dict[str, list[Photograph]]:
    sets: dict[str, list[Photograph]] = {"open": [], "other": []}
    for record in records:
        name, size_wh = record["file_name"], (record["width"], record["height"])
        labels = (data / "coco-labels/val2017" / name).with_suffix(".txt")
        if labels.exists() and (data / "coco-val/images" / name).exists():
            classes, shares = _read(labels)
            if 0 < (classes == PERSON).sum() <= MOST_PEOPLE:
                kind = "open" if record["license"] >= FIRST_OPEN_LICENCE else "other"
                sets[kind].append(Photograph(name, size_wh, classes, shares * (size_wh * 2)))
    return sets


def _training_photographs(data: Path, common_sizes: Array) -> Iterator[Photograph]:
    """The pictures were stretched to a square. Each is stated in its true shape."""
    for labels in sorted((data / "coco-labels/train2017").glob("*.txt")):
        classes, shares = _read(labels)
        size = _true_size(shares, common_sizes) if len(classes) else None
        if size is not None and (classes == PERSON).sum() <= MOST_PEOPLE:
            size_wh = tuple((size * SHORTER_SIDE / size.min()).round().astype(int).tolist())
            yield Photograph(f"{labels.stem}.jpg", size_wh, classes, shares * (size_wh * 2))


def training_sets(data: Path, records: list[dict]) -> dict[str, list[Photograph]]:
    counts = Counter((record["width"], record["height"]) for record in records)
    common_sizes = np.array([size for size, _ in counts.most_common(60)])
    sets: dict[str, list[Photograph]] = {"streets": [], "wide": [], "people": [], "empty": []}
    for each in _training_photographs(data, common_sizes):
        large = each.people[lengths(each.people) >= 44]
        if (widths(large) > 1.3 * heights(large)).any():
            sets["wide"].append(each)
        elif np.isin(each.classes, STREET_THINGS).any():
            sets["streets"].append(each)
        elif len(large) or not len(each.people):
            sets["people" if len(large) else "empty"].append(each)
    return sets | {"people": sets["people"][::3], "empty": sets["empty"][::10]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/training.md describes")
    data = parser.parse_args().data
    records = json.loads((data / "coco-labels/captions_val2017.json").read_text())["images"]
    for folder, sets in ("coco-val", validation_sets), ("coco-train", training_sets):
        for name, photographs in sets(data, records).items():
            write(data / folder / f"{name}.json", photographs)
