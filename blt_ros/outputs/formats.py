"""Picks a writer by a file's suffix, and guards what exists."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from blt_ros.errors import InputError
from blt_ros.frames.recording import Recording
from blt_ros.outputs.json_lines import JsonLinesWriter
from blt_ros.outputs.pictures import CODECS, PictureWriter, VideoWriter
from blt_ros.outputs.report import ReportWriter
from blt_ros.outputs.writer import Writer

_PICTURES = (".jpg", ".jpeg", ".png")
SUFFIXES = (".jsonl", ".mcap", ".html", *CODECS, *_PICTURES)


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path], overwrite: bool) -> None:
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("an output is named twice")
    for path in outputs:
        suffix = path.suffix.lower()
        if suffix not in SUFFIXES:
            raise InputError(f"{path}: an output ends in one of {', '.join(SUFFIXES)}")
        for source in (each.resolve() for each in inputs):
            # A picture or bag file inside an input folder would become part of that input.
            joins = source in path.resolve().parents and suffix in (".mcap", *_PICTURES)
            if joins or source == path.resolve():
                raise InputError(f"{path} would change the input {source}: write it elsewhere")
        check_free(path, overwrite)


def check_free(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists: pass --overwrite to replace it")


def open_writer(path: Path, recordings: Sequence[Recording]) -> Writer:
    suffix, several_topics = path.suffix.lower(), any(len(each.topics) > 1 for each in recordings)
    path.parent.mkdir(parents=True, exist_ok=True)
    if suffix == ".mcap":
        from blt_ros.outputs.bag import BagWriter  # rosbags is slow to import

        return BagWriter(path, several_topics)
    if suffix == ".html":
        more = f" and {len(recordings) - 1} more" if len(recordings) > 1 else ""
        return ReportWriter(path, recordings[0].name + more)
    if suffix in CODECS:
        if several_topics:
            raise InputError(f"{path} can show one topic: run once for each --topic")
        return VideoWriter(path)
    return PictureWriter(path) if suffix in _PICTURES else JsonLinesWriter(path)
