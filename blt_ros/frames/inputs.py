"""Opens whatever path a user gives: an image, a folder of images, a video or a bag."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from blt_ros.errors import InputError
from blt_ros.frames.bag_files import storage_files
from blt_ros.frames.encodings import to_bgr, to_thermal
from blt_ros.frames.files import IMAGE_SUFFIXES, files_in, one_channel, read_image, read_thermal
from blt_ros.frames.limits import check_size
from blt_ros.frames.recording import CutShortError, Frame, Recording
from blt_ros.pipeline.boxes import Array

IMAGE_PERIOD_NS = 100_000_000  # image files have no stamps of their own


def open_input(
    path: Path, topics: Sequence[str] = (), thermal: bool = False, besides: str = ""
) -> Recording:
    """With `thermal`, frames decode to one channel. `besides` is a bag's topic to leave out."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if files := storage_files(path):
        from blt_ros.frames.bags import open_bag  # rosbags is slow to import

        return open_bag(path, files, topics, to_thermal if thermal else to_bgr, besides)
    read = read_thermal if thermal else read_image
    if path.is_dir():
        files = files_in(path, IMAGE_SUFFIXES)
        return replace(_open_images(path, files, read), files=tuple(files))
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return _open_images(path, [path], read)
    return _open_video(path, one_channel if thermal else np.asarray)


def _open_images(path: Path, files: list[Path], read: Callable[[Path], Array]) -> Recording:
    if not files:
        raise InputError(f"{path} holds no images and is not a bag; name videos one by one")

    def frames() -> Iterator[Frame]:
        for index, file in enumerate(files):
            yield Frame(str(file), index, index * IMAGE_PERIOD_NS, partial(read, file))

    return Recording(str(path), frames, len(files))


def _open_video(path: Path, convert: Callable[[Array], Array]) -> Recording:
    def capture() -> cv2.VideoCapture:
        return cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)

    probe = capture()
    # FFmpeg takes any text file for a video of a terminal.
    if not probe.isOpened() or probe.get(cv2.CAP_PROP_FOURCC) == int.from_bytes(b"ansi", "little"):
        raise InputError(f"{path} is no image, video or bag that we can read, or is cut short")
    check_size(int(probe.get(cv2.CAP_PROP_FRAME_WIDTH)), int(probe.get(cv2.CAP_PROP_FRAME_HEIGHT)))
    count, rate = (
        max(int(probe.get(cv2.CAP_PROP_FRAME_COUNT)), 0),
        probe.get(cv2.CAP_PROP_FPS) or 30,
    )

    def frames() -> Iterator[Frame]:
        video, index, stamp = capture(), 0, -1
        while (picture := video.read()[1]) is not None:
            stated = round(video.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
            stamp = stated if stated > stamp else stamp + round(1e9 / rate)
            yield Frame(str(path), index, stamp, partial(convert, picture))
            index += 1
        # At a variable rate the stated count is only an estimate, but the stated length holds.
        if not index or max(index, stamp / 1e9 * rate) < count - max(3, 0.01 * count):
            raise CutShortError(f"{path} is cut short: {index} of {count} frames could be read")

    def seek(indices: Iterable[int]) -> Iterator[Frame]:
        video = capture()
        for index in indices:
            video.set(cv2.CAP_PROP_POS_FRAMES, index)
            if (picture := video.read()[1]) is not None:
                yield Frame(str(path), index, round(index / rate * 1e9), partial(convert, picture))

    return Recording(str(path), frames, count or None, seek=seek)
