"""Finds result files, and reads them line by line."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from blt_ros.documents import MB
from blt_ros.errors import InputError, reading
from blt_ros.frames.files import IMAGE_SUFFIXES
from blt_ros.frames.folders import files_in
from blt_ros.offline.report.drive import Drive, Line
from blt_ros.outputs.json_lines import FORMAT_VERSION

_MAX_LINE_BYTES = 16 * MB
_UNFINISHED = ".jsonl.partial"


def result_files(paths: Sequence[Path]) -> list[Path]:
    """Each once. A folder gives its `.jsonl` files, and those of runs that did not finish."""
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if not path.is_dir():
            files.append(path)
            continue
        found = [
            file
            for file in files_in(path, {".jsonl", ".partial"})
            if file.suffix.lower() == ".jsonl"
            or (file.name.endswith(_UNFINISHED) and not file.with_suffix("").exists())
        ]
        if not found:
            raise InputError(f"{path} holds no .jsonl files: blt detect writes them")
        files += found
    return list({file.resolve(): file for file in files}.values())


def read_drives(path: Path) -> tuple[list[Drive], str | None]:
    """One for each input and topic, and why the file could not be read to its end."""
    drives: list[Drive] = []
    current: dict[tuple[str | None, str], Drive] = {}
    problem = f"{path} is of a run that did not finish" if path.name.endswith(_UNFINISHED) else None
    try:
        for place, line in _lines(path):
            with reading(place):
                source, topic = line["source"], str(line.get("topic", ""))
                # Each picture of a folder is a source of its own, and their numbers run on.
                is_picture = os.path.splitext(source)[1].lower() in IMAGE_SUFFIXES
                key = None if is_picture else source, topic
                drive = current.get(key)
                if not (drive and drive.last and line["frame"] > drive.last.frame):
                    drives.append(drive := Drive(source, topic, str(path)))
                    current[key] = drive
                if is_picture:
                    drive.name = os.path.commonpath([drive.name, source])
                drive.add(line)
    except InputError as error:
        problem = problem or str(error)
    if not drives:
        drives, problem = [Drive("", "", str(path))], problem or f"{path} holds no results"
    for drive in drives:
        drive.note = problem or ""
    return drives, problem


def _lines(path: Path) -> Iterator[tuple[str, Line]]:
    with reading(path), path.open("rb") as file:
        for number, data in enumerate(iter(partial(file.readline, _MAX_LINE_BYTES), b""), start=1):
            place = f"line {number} of {path}"
            with reading(place):
                if len(data) == _MAX_LINE_BYTES:
                    raise ValueError(f"it is longer than the limit of {_MAX_LINE_BYTES // MB} MB")
                if not data.strip():
                    continue
                line = json.loads(data)
                if not isinstance(line, dict):
                    raise ValueError("it is not a result line of blt detect")
                if line.get("format", 1) > FORMAT_VERSION:
                    raise ValueError(f"format {line['format']} needs a newer blt_ros")
            yield place, line
