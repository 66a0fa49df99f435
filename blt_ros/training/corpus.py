"""The training data: sources from a recipe, decoded once into files that are mapped to memory."""

from __future__ import annotations

import hashlib
import json
import logging
import os
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from tqdm import tqdm

from blt_ros.errors import InputError, reading
from blt_ros.evaluation.labels import Kind, LabelledImage, LabelSet, load_pictures
from blt_ros.pipeline.boxes import Array, heights, widths

log = logging.getLogger(__name__)

_MIN_VISIBILITY = 0.4
_MAX_ASPECT = 1.3  # wider boxes are mostly portraits


@dataclass(frozen=True)
class Source:
    labels: LabelSet
    people: float = 1.0  # its share of the crops that are centred on a person
    background: float = 1.0  # and of the others; 0 where many people lack a label
    real_widths: bool = True  # False where every box has one aspect, as in CityPersons
    max_zoom: float = 2.0  # how far its pictures bear enlarging
    ignore_below: float = 0.0  # height in pixels under which its people cannot be made out


@dataclass(frozen=True)
class Example:
    pixels: Array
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


def read_sources(path: Path) -> list[Source]:
    """A recipe's sources, or the one source that a label file or folder is."""
    if path.suffix.lower() not in {".yaml", ".yml"}:
        return [Source(LabelSet(path))]
    with reading(path):
        return [
            _source(entry, path.parent) for entry in yaml.safe_load(path.read_bytes())["sources"]
        ]


def _source(entry: dict[str, Any], folder: Path) -> Source:
    for key in {"labels", "images"} & set(entry):
        expanded = os.path.expandvars(entry[key])
        if expanded.startswith("$"):
            raise InputError(f"set the environment variable in {entry[key]}")
        entry[key] = folder / Path(expanded).expanduser()
    selection = {f.name: entry.pop(f.name) for f in fields(LabelSet) if f.name in entry}
    return Source(LabelSet(**selection), **entry)


def load(source: Source, cache: Path) -> LoadedSource:
    images, missing = source.labels.read_with_pictures()
    if missing:
        log.warning("%s: %d labelled images have no picture", source.labels.labels, missing)
    identity = [(str(i.path), i.frame, i.path and i.path.stat().st_mtime_ns) for i in images]
    stem = cache / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    shapes_file, pixels_file = stem.with_suffix(".json"), stem.with_suffix(".pixels")
    if not shapes_file.exists():
        cache.mkdir(parents=True, exist_ok=True)
        shapes = []
        with pixels_file.open("wb") as file:
            for picture in tqdm(load_pictures(images), "decoding", len(images), disable=None):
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
