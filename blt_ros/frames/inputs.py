"""Opens whatever path a user gives: an image, a folder of images, a video, or bags."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from blt_ros.errors import InputError
from blt_ros.frames.bag_files import bags_among
from blt_ros.frames.bit_depth import BitDepth
from blt_ros.frames.files import (
    IMAGE_SUFFIXES,
    VIDEO_SUFFIXES,
    one_channel,
    read_image,
    read_thermal,
)
from blt_ros.frames.folders import files_among, walk
from blt_ros.frames.recording import Frame, Recording, each_bag
from blt_ros.pipeline.boxes import Array

IMAGE_PERIOD_NS = 100_000_000  # image files have no stamps of their own


@dataclass(frozen=True)
class Listing:
    """What a path that a user gave stands for."""

    inputs: list[Path]  # each bag or video of a folder of them, or else the path itself
    places: list[Path]  # the path, and the links to folders in it
    only_videos: bool = False


def list_input(path: Path) -> Listing:
    tree = walk(path)
    places = [path, *(folder for folder in tree if folder.is_symlink())]
    bags, videos = bags_among(path, tree), files_among(tree, VIDEO_SUFFIXES)
    if videos and not bags and not files_among(tree, IMAGE_SUFFIXES):
        return Listing(videos, places, only_videos=True)
    return Listing(bags or [path], places)


def open_input(
    path: Path, topics: Sequence[str] = (), thermal: bool = False, besides: str | None = None
) -> Recording:
    """With `thermal`, frames decode to one channel. `besides` is a bag's topic to leave out."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    tree = walk(path)
    if bags := bags_among(path, tree):
        from blt_ros.frames.bags import open_bag  # rosbags is slow to import

        return each_bag(path, bags, lambda bag: open_bag(bag, topics, thermal, besides))
    read = read_thermal if thermal else partial(read_image, depth=BitDepth())
    if path.is_dir():
        files = files_among(tree, IMAGE_SUFFIXES)
        return replace(_open_images(path, files, read), files=tuple(files))
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return _open_images(path, [path], read)
    from blt_ros.frames.video import open_video  # PyAV is slow to import

    return open_video(path, one_channel if thermal else np.asarray)


def _open_images(path: Path, files: list[Path], read: Callable[[Path], Array]) -> Recording:
    if not files:
        raise InputError(f"{path} holds no images and no bags; name videos one by one")

    def frames() -> Iterator[Frame]:
        for index, file in enumerate(files):
            yield Frame(str(file), index, index * IMAGE_PERIOD_NS, partial(read, file))

    return Recording(str(path), frames, len(files))
