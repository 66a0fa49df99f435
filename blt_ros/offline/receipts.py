"""Remembers which outputs in a folder are finished, and what they were made from."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from blt_ros.documents import read_json
from blt_ros.errors import InputError
from blt_ros.frames.folders import files_in
from blt_ros.outputs.pictures import CODECS

_FOLDER = ".finished"
# Our outputs may lie in an input's folder, and SQLite's readers touch its -shm file.
_NO_PART_OF_A_FOLDER = (".jsonl", ".html", ".csv", ".partial", "-shm", *CODECS)


def fingerprint(inputs: Iterable[Path]) -> str:
    """Changes when a file of these inputs is added, removed, resized or written to."""
    digest = hashlib.sha256()
    for path in inputs:
        for file in sorted(_files(path)):
            status = file.stat()
            if status.st_size:
                digest.update(os.fsencode(f"{file}\0{status.st_size}\0{status.st_mtime_ns}\0"))
    return digest.hexdigest()


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if path.exists() else []
    return [
        file
        for file in files_in(path)
        if file.is_file() and not file.name.lower().endswith(_NO_PART_OF_A_FOLDER)
    ]


def _path(output: Path) -> Path:
    return output.parent / _FOLDER / f"{output.name}.receipt"


def read(output: Path) -> dict[str, Any]:
    """Empty for an output that is missing, or whose run failed."""
    try:
        return dict(read_json(_path(output))) if output.exists() else {}
    except InputError:
        return {}


def write(output: Path, receipt: dict[str, Any]) -> None:
    _path(output).parent.mkdir(exist_ok=True)
    _path(output).write_text(json.dumps(receipt))


def remove(output: Path) -> None:
    _path(output).unlink(missing_ok=True)
