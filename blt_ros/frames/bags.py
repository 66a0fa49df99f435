"""The camera frames in a rosbag2 or ROS 1 bag."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NoReturn

import yaml
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from blt_ros.errors import InputError, reading
from blt_ros.frames.bag_salvage import Stored, is_ros1
from blt_ros.frames.bag_storage import DamagedError, Topic, count_messages, read_messages
from blt_ros.frames.encodings import COMPRESSED_IMAGE, IMAGE, stamp_ns
from blt_ros.frames.recording import CutShortError, Frame, Recording
from blt_ros.pipeline.boxes import Array

Convert = Callable[[Any], Array]


def open_bag(
    path: Path, files: list[Path], asked: Sequence[str], convert: Convert, besides: str
) -> Recording:
    counts, missing = _listed_in_metadata(path)
    counts = counts or sum(map(count_messages, files), Counter())
    topics = _choose(path, counts, asked, besides)

    def frames() -> Iterator[Frame]:
        damage = [f"{name} is missing" for name in missing]
        seen: Counter[str] = Counter()
        for file in files:
            try:
                for stored in read_messages(file, topics):
                    yield _frame(str(path), seen[stored.topic], stored, is_ros1(file), convert)
                    seen[stored.topic] += 1
            except DamagedError as error:
                damage.append(str(error))
        if damage:
            raise CutShortError(
                f"{path} is cut short after {seen.total()} frames: {'; '.join(damage)}"
            )

    return Recording(str(path), frames, sum(counts[t] for t in topics), tuple(t[0] for t in topics))


def _listed_in_metadata(folder: Path) -> tuple[Counter[Topic], list[str]]:
    """The messages, and the files that are not there. A recorder that died left no list."""
    try:
        listing = yaml.safe_load((folder / "metadata.yaml").read_bytes())[
            "rosbag2_bagfile_information"
        ]
        counts = {
            (each["topic_metadata"]["name"], each["topic_metadata"]["type"]): each["message_count"]
            for each in listing["topics_with_message_count"]
        }
        names = [Path(name).name for name in listing["relative_file_paths"]]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return Counter(), []
    return +Counter(counts), [name for name in names if not (folder / name).exists()]


def _choose(path: Path, counts: Counter[Topic], asked: Sequence[str], besides: str) -> list[Topic]:
    if not counts:
        raise InputError(
            f"{path} holds no message that can be read: it is empty, damaged or no bag"
        )
    images = {
        name.strip("/"): (name, kind)
        for name, kind in sorted(counts)
        if kind in (IMAGE, COMPRESSED_IMAGE) and name != besides
    }
    if not images:
        raise InputError(
            f"{path} has no image topic, only {', '.join(sorted(t[0] for t in counts))}"
        )
    choices = ", ".join(f"{topic[0]} ({counts[topic]} frames)" for topic in images.values())
    for name in asked:
        if name.strip("/") not in images:
            raise InputError(f"{path} has no image topic {name}; it has {choices}")
    if not asked and len(images) > 1:
        raise InputError(f"{path} has several image topics; choose with --topic: {choices}")
    return [images[name] for name in dict.fromkeys(name.strip("/") for name in asked or images)]


@cache
def _types(ros1: bool) -> Typestore:
    return get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)


def _frame(source: str, index: int, stored: Stored, ros1: bool, convert: Convert) -> Frame:
    deserialize = _types(ros1).deserialize_ros1 if ros1 else _types(ros1).deserialize_cdr
    try:
        with reading(f"the message on {stored.topic}"):
            message = deserialize(stored.data, stored.type)
    except InputError as error:
        return Frame(source, index, stored.time_ns, partial(_fail, error), stored.topic)
    header = message.header  # type: ignore[attr-defined]
    decode = partial(convert, message)
    return Frame(
        source,
        index,
        stamp_ns(header),
        decode,
        stored.topic,
        header.frame_id,
        stored.time_ns,
        message,
    )


def _fail(error: InputError) -> NoReturn:
    raise error
