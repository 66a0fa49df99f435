"""The training data: sources from a recipe, with their pictures in the cache."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from blt_ros.data.labels import Kind, LabelledImage, load_pictures
from blt_ros.data.recipes import Source
from blt_ros.frames.files import read_thermal
from blt_ros.pipeline.boxes import Array, lengths
from blt_ros.pipeline.thermal import stretched, with_thermal
from blt_ros.training import picture_cache

log = logging.getLogger(__name__)

_MIN_VISIBILITY = 0.4


@dataclass(frozen=True)
class Example:
    picture: picture_cache.Picture
    labels: LabelledImage
    ignore_below: float = 0.0

    @property
    def size_wh(self) -> tuple[int, int]:
        """In the labels' coordinates, which undo any stretch of the stored picture."""
        return self.labels.size_wh or self.picture.size_wh

    @cached_property
    def learnable(self) -> Array:
        """Which boxes are positives. The rest are ignored, never background."""
        labels = self.labels
        clear = (labels.visibility >= _MIN_VISIBILITY) & (
            lengths(labels.boxes) >= self.ignore_below
        )
        return (labels.kinds != Kind.IGNORE) & clear


@dataclass(frozen=True)
class LoadedSource:
    source: Source
    examples: list[Example]
    cache_stem: Path

    @cached_property
    def marks_riders(self) -> bool:
        return any(Kind.RIDER in example.labels.kinds for example in self.examples)


def _pictures(images: list[LabelledImage]) -> Iterator[Array]:
    for image, bgr in zip(images, load_pictures(images), strict=True):
        if image.thermal_path is None:
            yield bgr
        else:
            colour = None if image.thermal_path == image.path else bgr
            thermal = stretched(read_thermal(image.thermal_path))
            yield with_thermal(colour, thermal, size_wh=(bgr.shape[1], bgr.shape[0]))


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
    pictures = picture_cache.cached(_pictures(images), len(images), stem)
    examples = [Example(*pair, source.ignore_below) for pair in zip(pictures, images, strict=True)]
    return LoadedSource(source, examples, stem)
