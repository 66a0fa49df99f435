"""Reads a bag from its start to where it breaks off, without the index that a power loss takes."""

from __future__ import annotations

import io
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mcap import records
from mcap.stream_reader import StreamReader
from rosbags.rosbag1.reader import Header, RecordType, decompressors, read_bytes, read_uint32


class Stored(NamedTuple):
    topic: str
    type: str
    time_ns: int
    data: bytes


def is_ros1(file: Path) -> bool:
    return file.name.lower().endswith((".bag", ".bag.active"))


def unsaved_log(file: Path) -> Path | None:
    """SQLite's write-ahead log, which holds the last messages if the recorder was killed."""
    log = file.with_name(f"{file.name}-wal")
    return log if log.is_file() and log.stat().st_size else None


def salvage(file: Path) -> Iterator[Stored]:
    read = _ros1 if is_ros1(file) else _mcap if file.suffix.lower() == ".mcap" else _sqlite
    with file.open("rb") as stream, suppress(Exception):  # any error marks the end of what is sound
        yield from read(stream)


def _mcap(stream: BinaryIO) -> Iterator[Stored]:
    types, channels = {}, {}
    for record in StreamReader(stream, validate_crcs=False).records:
        if isinstance(record, records.Schema):
            types[record.id] = record.name
        elif isinstance(record, records.Channel):
            channels[record.id] = record.topic, types.get(record.schema_id, "")
        elif isinstance(record, records.Message):
            yield Stored(*channels[record.channel_id], record.log_time, record.data)


def _sqlite(stream: BinaryIO) -> Iterator[Stored]:
    # Recovery writes to the database, so it works on a copy.
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copyfile(stream.name, Path(folder) / "bag.db3")
        if log := unsaved_log(Path(stream.name)):
            shutil.copyfile(log, f"{copy}-wal")
        with closing(sqlite3.connect(copy, check_same_thread=False)) as database:
            database.execute(
                "PRAGMA writable_schema = ON"
            )  # opens a file that lacks its last pages
            topics = {
                row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")
            }
            query = (
                "SELECT id, topic_id, timestamp, data FROM messages "
                "WHERE id > ? ORDER BY id LIMIT 1"
            )
            last = -1
            while row := database.execute(query, [last]).fetchone():
                last, topic, time_ns, data = row
                name, kind = topics[topic]
                yield Stored(name, kind, time_ns, data)


def _ros1(stream: BinaryIO) -> Iterator[Stored]:
    stream.readline(16)  # "#ROSBAG V2.0"
    yield from _ros1_records(stream, {})


def _ros1_records(stream: BinaryIO, topics: dict[int, tuple[str, str]]) -> Iterator[Stored]:
    while stream.read(1):
        stream.seek(-1, io.SEEK_CUR)
        header = Header.read(stream)
        kind = header.get_uint8("op")
        if kind == RecordType.CONNECTION:
            ros1_type = Header.read(stream).get_string("type")
            topics[header.get_uint32("conn")] = (
                header.get_string("topic"),
                ros1_type.replace("/", "/msg/"),
            )
            continue
        size = read_uint32(stream)
        if kind == RecordType.CHUNK and header.get_string("compression") == "none":
            continue  # its records follow as they are
        data = read_bytes(stream, size)
        if kind == RecordType.CHUNK:
            unpacked = decompressors[header.get_string("compression")](data)
            yield from _ros1_records(io.BytesIO(unpacked), topics)
        elif kind == RecordType.MSGDATA:
            yield Stored(*topics[header.get_uint32("conn")], header.get_time("time"), data)
