"""A set of labels, and the pictures that go with it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from blt_ros.data.labels.class_lists import is_text_list
from blt_ros.data.labels.classes import Classes
from blt_ros.data.labels.files import SUFFIXES, read_files
from blt_ros.data.labels.masks import read_mask
from blt_ros.data.labels.model import Drawn, LabelledImage
from blt_ros.data.labels.names import LABEL_FOLDERS, PICTURE_FOLDERS, NameIndex
from blt_ros.data.labels.orientation import make_upright
from blt_ros.data.labels.pairing import pair
from blt_ros.data.labels.text_formats import TextReader, holds_labels
from blt_ros.errors import InputError, reading
from blt_ros.frames.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from blt_ros.frames.folders import files_in

_STRAY_SHARE = 0.02  # of label files that may lack a picture by chance, as 2 of COCO128's do


@dataclass(frozen=True)
class LabelSet:
    """A label file, or a folder of them, and which of its images to take."""

    labels: Path
    images: Path | None = None  # by default beside the labels
    include: str = ""  # regular expressions, searched in each image's name
    exclude: str = ""
    every: int = 1  # of a video's labelled frames
    masks: bool = False
    mask_classes: tuple[int, ...] = ()
    thermal: Path | None = None  # a folder of thermal images, named like the colour ones
    person_classes: tuple[str, ...] | None = None  # in place of the usual names
    exif: Drawn | None = None  # where the labels do not show it

    def read(self) -> list[LabelledImage]:
        """The labels as their files state them, without looking for pictures."""
        return self._read()[0]

    def read_with_pictures(self) -> tuple[list[LabelledImage], int]:
        """The images whose picture was found, labelled upright, and the number of the others."""
        images, missing = self._read()
        if not images[0].path:
            folder, pictures = self._pictures()
            sources = pair(images, (str(path.absolute()) for path in pictures))
            paths = {str(path.absolute()): path for path in pictures}
            for image, source in zip(images, sources, strict=True):
                image.path = paths[source] if source else None
            if not any(sources):
                raise InputError(f"{folder} holds no picture for labels like {images[0].name}")
        found = _in_playing_order([image for image in images if image.path])
        make_upright(found, self.exif)
        if self.thermal:
            paths = {str(path.absolute()): path for path in files_in(self.thermal, IMAGE_SUFFIXES)}
            for image, source in zip(found, pair(found, paths), strict=True):
                if source is None:
                    raise InputError(f"{self.thermal} holds no thermal image for {image.name}")
                image.thermal_path = paths[source]
        return found, missing + len(images) - len(found)

    def _read(self) -> tuple[list[LabelledImage], int]:
        """The images, and the number of text files that could not be read for lack of a picture."""
        if not self.labels.exists():
            raise InputError(f"{self.labels} does not exist")
        with reading("the regular expression that picks images"):
            include, exclude = re.compile(self.include), re.compile(self.exclude)

        def wanted(name: str) -> bool:
            return bool(include.search(name) and not (self.exclude and exclude.search(name)))

        classes, missing, passed_over = Classes(self.person_classes), 0, None
        if self.masks:
            images = [read_mask(p, self.mask_classes) for p in files_in(self.labels, {".png"})]
        elif self.labels.is_dir():
            images, passed_over = read_files(files_in(self.labels, SUFFIXES), classes)
            if not images:
                images, missing = self._read_texts(classes, wanted)
        else:
            images, passed_over = read_files([self.labels], classes)
        if passed_over and not images:
            raise InputError(passed_over)
        with reading(self.labels):
            classes.require_person()
        images = list(_every_nth_frame([each for each in images if wanted(each.name)], self.every))
        if not images:
            raise InputError(f"{self.labels} holds no labelled images that were asked for")
        return images, missing

    def _read_texts(
        self, classes: Classes, wanted: Callable[[str], bool]
    ) -> tuple[list[LabelledImage], int]:
        texts = [path for path in files_in(self.labels, {".txt"}) if not is_text_list(path)]
        if not texts:
            return [], 0
        folder, pictures = self._pictures()
        pictures = [path for path in pictures if path.suffix.lower() in IMAGE_SUFFIXES]
        text_of, strays = _texts_by_picture(texts, pictures)
        if not text_of:
            like = (strays or texts)[0].name
            raise InputError(f"{folder} holds no picture for labels like {like}")
        pictures = [path for path in pictures if wanted(path.name)]
        strays = [path for path in strays if wanted(path.name)]
        _check_bare_pictures(pictures, text_of, strays)
        reader = TextReader(self.labels, classes, self.exif or Drawn.UPRIGHT)
        return [reader.read(text_of.get(picture), picture) for picture in pictures], len(strays)

    def _pictures(self) -> tuple[Path, list[Path]]:
        """The first likely folder that holds pictures or videos, and those."""
        own = self.labels if self.labels.is_dir() else self.labels.parent
        for folder in [self.images] if self.images else _likely_folders(own):
            if pictures := files_in(folder, IMAGE_SUFFIXES | VIDEO_SUFFIXES):
                return folder, pictures
        return self.images or own, []


def _likely_folders(own: Path) -> Iterator[Path]:
    """For set/labels/val: set/images/val, then itself. For set/annotations, lastly set."""
    folder = own.absolute()
    if folder.name.lower() == "annotations":
        yield own
    for level in (folder, *folder.parents):
        if level.name.lower() in LABEL_FOLDERS:
            for sibling in sorted(level.parent.glob("*")):
                if sibling.name.lower() in PICTURE_FOLDERS:
                    yield sibling / folder.relative_to(level)
            break
    yield own
    if folder.name.lower() == "annotations":
        yield folder.parent


def _texts_by_picture(
    texts: list[Path], pictures: list[Path]
) -> tuple[dict[Path, Path], list[Path]]:
    """Each picture's label file, and the label files that have no picture."""
    index = NameIndex((str(path.absolute()), path) for path in pictures)
    text_of: dict[Path, Path] = {}
    strays = []
    for text in texts:
        picture = index.find(text.name, text.absolute().parts[:-1])
        if picture is None:
            strays += [text] if holds_labels(text) else []
        elif text_of.setdefault(picture, text) != text:
            raise InputError(f"{picture} is labelled twice: in {text_of[picture]} and in {text}")
    return text_of, strays


def _check_bare_pictures(
    pictures: list[Path], text_of: dict[Path, Path], strays: list[Path]
) -> None:
    """A picture without a label file counts as showing nobody, unless that looks like a mistake."""
    bare = [picture for picture in pictures if picture not in text_of]
    if min(len(bare), len(strays)) > _STRAY_SHARE * len(pictures):
        raise InputError(
            f"{bare[0]} has no label file and {strays[0]} has no picture, "
            "so their names may not match"
        )
    labelled_folders = {picture.parent for picture in text_of}
    for picture in bare:
        if picture.parent not in labelled_folders:
            raise InputError(
                f"no picture in {picture.parent} has a label file: name a folder without it, "
                "or add an empty label file for one of them if they show nobody"
            )


def _every_nth_frame(images: list[LabelledImage], step: int) -> Iterator[LabelledImage]:
    passed: Counter[tuple[Path | None, str]] = Counter()
    for image in images:
        if image.frame is None or passed[image.origin, image.name] % step == 0:
            yield image
        passed[image.origin, image.name] += 1


def _in_playing_order(images: list[LabelledImage]) -> list[LabelledImage]:
    """A video is read forwards, also where several files label parts of it."""
    ranks = {path: rank for rank, path in enumerate(dict.fromkeys(each.path for each in images))}
    return sorted(images, key=lambda image: (ranks[image.path], image.frame or 0))
