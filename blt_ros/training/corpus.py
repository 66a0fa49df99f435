"""The training data: sources from a recipe, decoded once into files that are mapped to memory."""

from __future__ import annotations

import hashlib
import json
import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from tqdm import tqdm

from blt_ros.errors import InputError, reading
from blt_ros.evaluation.labels import Kind, LabelledImage, LabelSet, load_pictures
from blt_ros.frames.files import read_thermal
from blt_ros.pipeline.boxes import Array, heights, widths
from blt_ros.pipeline.thermal import Alignment, stacked, stretched
from blt_ros.settings import Spec

log = logging.getLogger(__name__)

_MIN_VISIBILITY = 0.4
_MAX_ASPECT = 1.3  # wider boxes are mostly portraits
_PATHS = {"labels", "images", "thermal", "footage"}
_LIMITS = {"every": (1, 1e6), "people": (0, 1e9), "background": (0, 1e9), "max_zoom": (0.1, 100)}


@dataclass(frozen=True)
class Source:
    labels: LabelSet
    people: float = 1.0  # its share of the crops that are centred on a person
    background: float = 1.0  # and of the others; 0 where many people lack a label
    real_widths: bool = True  # False where every box has one aspect, as in CityPersons
    max_zoom: float = 2.0  # how far its pictures bear enlarging
    ignore_below: float = 0.0  # height in pixels under which its people cannot be made out
    thermal_only: bool = False  # its `images` are thermal
    unlabelled: bool = False  # footage that only a distilled network says anything about

    @property
    def sensors(self) -> set[str]:
        if self.thermal_only:
            return {"thermal"}
        return {"colour", "thermal"} if self.labels.thermal else {"colour"}


@dataclass(frozen=True)
class Example:
    pixels: Array  # BGR, with thermal as a fourth channel where the source has it
    labels: LabelledImage
    ignore_below: float = 0.0

    @property
    def size_wh(self) -> tuple[int, int]:
        """In the labels' coordinates, which undo any stretch of the stored picture."""
        return self.labels.size_wh or (self.pixels.shape[1], self.pixels.shape[0])

    @cached_property
    def learnable(self) -> Array:
        """Which boxes are positives. The rest are ignored, never background."""
        labels = self.labels
        upright = widths(labels.boxes) <= _MAX_ASPECT * heights(labels.boxes)
        clear = (labels.visibility >= _MIN_VISIBILITY) & (
            heights(labels.boxes) >= self.ignore_below
        )
        return (labels.kinds != Kind.IGNORE) & clear & upright


@dataclass(frozen=True)
class LoadedSource:
    source: Source
    examples: list[Example]
    cache_stem: Path


# From footage and its topic to a file of model-labelled boxes.
Labeller = Callable[[Path, str], Path]


def read_sources(
    path: Path, label: Labeller | None = None, topic: str = "", blank: Labeller | None = None
) -> list[Source]:
    """A recipe's sources, or the one source that a label file, a folder or footage is.

    Without `label`, `blank` takes in a recipe's footage unlabelled.
    """
    if path.suffix.lower() not in {".yaml", ".yml"}:
        return [Source(LabelSet(label(path, topic) if label else path))]
    entries = _entries(path)
    with reading(path):
        if label and not any("footage" in entry for entry, _ in entries):
            raise ValueError("none of its sources is footage for --teacher to label")
        return [_source(entry, folder, label, blank) for entry, folder in entries]


def _entries(path: Path, within: tuple[Path, ...] = ()) -> list[tuple[dict[str, Any], Path]]:
    """Each with the folder that its paths start from."""
    with reading(path):
        if path.resolve() in within:
            raise ValueError("it extends itself")
        recipe = yaml.safe_load(path.read_bytes())
        entries = [(entry, path.parent) for entry in recipe["sources"]]
        if "extends" in recipe:
            return _entries(path.parent / recipe["extends"], (*within, path.resolve())) + entries
        return entries


def _source(
    entry: dict[str, Any], folder: Path, label: Labeller | None, blank: Labeller | None
) -> Source:
    for key in _PATHS & set(entry):
        expanded = os.path.expandvars(entry[key])
        if expanded.startswith("$"):
            raise InputError(f"set the environment variable in {entry[key]}")
        entry[key] = folder / Path(expanded).expanduser()
    unlabelled = "footage" in entry and label is None
    if "footage" in entry:
        if (label := label or blank) is None:
            raise InputError(f"{entry['footage']} has no labels, so it needs --teacher or --distil")
        entry["labels"] = label(entry.pop("footage"), entry.pop("topic", ""))
    defaults = {each.name: each.default for each in (*fields(LabelSet), *fields(Source))}
    del defaults["unlabelled"]
    for key in entry.keys() - _PATHS:
        if key not in defaults:
            raise InputError(f"a source has no key {key}, only {', '.join(defaults)} and footage")
        entry[key] = Spec(key, defaults[key], "", _LIMITS.get(key)).checked(entry[key])
    selection = {f.name: entry.pop(f.name) for f in fields(LabelSet) if f.name in entry}
    return Source(LabelSet(**selection), unlabelled=unlabelled, **entry)


def _pictures(images: list[LabelledImage]) -> Iterator[Array]:
    for image, bgr in zip(images, load_pictures(images), strict=True):
        if image.thermal_path is None:
            yield bgr
        else:
            thermal = Alignment()(stretched(read_thermal(image.thermal_path)), bgr.shape[1::-1])
            yield stacked(None if image.thermal_path == image.path else bgr, thermal)


def load(source: Source, cache: Path) -> LoadedSource:
    images, missing = source.labels.read_with_pictures()
    if missing:
        log.warning("%s: %d labelled images have no picture", source.labels.labels, missing)
    if source.thermal_only:
        for image in images:
            image.thermal_path = image.path
    identity = [
        (str(path), image.frame, path.stat().st_mtime_ns)
        for image in images
        for path in (image.path, image.thermal_path)
        if path
    ]
    stem = cache / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    shapes_file, pixels_file = stem.with_suffix(".json"), stem.with_suffix(".pixels")
    if not shapes_file.exists():
        cache.mkdir(parents=True, exist_ok=True)
        shapes = []
        with pixels_file.open("wb") as file:
            for picture in tqdm(_pictures(images), "decoding", len(images), disable=None):
                file.write(picture.data)
                shapes.append(picture.shape)
        shapes_file.write_text(json.dumps(shapes))
    pixels = np.asarray(np.memmap(pixels_file, np.uint8, "r"))
    examples, start = [], 0
    for image, shape in zip(images, json.loads(shapes_file.read_text()), strict=True):
        end = start + int(np.prod(shape))
        examples.append(Example(pixels[start:end].reshape(shape), image, source.ignore_below))
        start = end
    return LoadedSource(source, examples, stem)
