"""The serialised messages in one storage file of a bag, whole or damaged."""

from __future__ import annotations

import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import zstandard
from rosbags import rosbag1, rosbag2

from blt_ros.frames.bag_salvage import Stored, is_ros1, salvage, unsaved_log

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

Topic = tuple[str, str]  # name and type


class DamagedError(Exception):
    """The file did not end properly. What came before is sound."""


@contextmanager
def _opened(file: Path) -> Iterator[tuple[Path, Any]]:
    """The unpacked file and its reader, which is None where the file has lost its index."""
    with ExitStack() as stack:
        if file.suffix.lower() == ".zstd":
            packed, file = (
                file,
                Path(stack.enter_context(tempfile.TemporaryDirectory())) / file.stem,
            )
            with (
                packed.open("rb") as source,
                file.open("wb") as target,
                suppress(zstandard.ZstdError),
            ):
                shutil.copyfileobj(zstandard.ZstdDecompressor().stream_reader(source), target)
        reader = None
        if not unsaved_log(file):
            # Each storage library has errors of its own, and salvage meets any real cause again.
            with suppress(Exception):
                reader = stack.enter_context((rosbag1 if is_ros1(file) else rosbag2).Reader(file))
        yield file, reader


def count_messages(file: Path) -> Counter[Topic]:
    counts: Counter[Topic] = Counter()
    with _opened(file) as (unpacked, reader):
        if reader is None:
            counts.update((each.topic, each.type) for each in salvage(unpacked))
        else:
            for connection in reader.connections:
                counts[connection.topic, connection.msgtype] += connection.msgcount
    return counts


def read_messages(file: Path, topics: Collection[Topic]) -> Iterator[Stored]:
    with _opened(file) as (unpacked, reader):
        if reader is None:
            yield from (_unpacked(each) for each in salvage(unpacked) if each[:2] in topics)
            raise DamagedError(f"{file.name} was not closed properly")
        wanted = [each for each in reader.connections if (each.topic, each.msgtype) in topics]
        try:
            for connection, time_ns, data in reader.messages(wanted) if wanted else ():
                yield _unpacked(Stored(connection.topic, connection.msgtype, time_ns, data))
        except Exception as error:
            raise DamagedError(f"{file.name} is damaged ({error})") from error


def _unpacked(stored: Stored) -> Stored:
    """rosbag2 may compress each message. No serialised message starts as a zstd frame does."""
    if stored.data[:4] != _ZSTD_MAGIC:
        return stored
    with suppress(zstandard.ZstdError):  # left packed, it is reported as a broken frame
        return stored._replace(data=zstandard.ZstdDecompressor().stream_reader(stored.data).read())
    return stored
