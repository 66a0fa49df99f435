"""Picks a writer by a file's suffix, and guards what exists."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from blt_ros.errors import InputError
from blt_ros.frames.inputs import Listing
from blt_ros.frames.recording import Recording
from blt_ros.outputs.json_lines import JsonLinesWriter
from blt_ros.outputs.labels import LABEL_WRITERS
from blt_ros.outputs.pictures import CODECS, PictureWriter, VideoWriter
from blt_ros.outputs.report import ReportWriter
from blt_ros.outputs.writer import Processed, Writer
from blt_ros.settings import NodeSettings

_PICTURES = (".jpg", ".jpeg", ".png")
SHOWING_PEOPLE = (".html", *CODECS, *_PICTURES)
SUFFIXES = (".jsonl", ".mcap", *SHOWING_PEOPLE, *LABEL_WRITERS)


@dataclass(frozen=True)
class OutputOptions:
    keep_existing: bool = False
    blur: bool = False
    class_id: str = NodeSettings.class_id
    label_every: int = 1
    draw_proposals: bool = False


_DEFAULTS = OutputOptions()


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Listing], overwrite: bool) -> None:
    sources = [(place.resolve(), each) for each in inputs for place in each.places]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("an output is named twice")
    for path in outputs:
        suffix, target = path.suffix.lower(), path.resolve()
        if suffix not in SUFFIXES:
            raise InputError(f"{path}: an output ends in one of {', '.join(SUFFIXES)}")
        for source, listing in sources:
            # A picture, bag or video inside an input folder would become part of that input.
            joins = source in target.parents and (
                suffix in (".mcap", *_PICTURES, *LABEL_WRITERS)
                or (suffix in CODECS and listing.only_videos)
            )
            if joins or source == target or target in source.parents:
                raise InputError(f"{path} would change the input {source}: write it elsewhere")
        check_free(path, overwrite)


def check_free(path: Path, overwrite: bool) -> None:
    labels = LABEL_WRITERS.get(path.suffix.lower())
    if path.is_dir() and not (labels and (path / labels.labels_file).is_file()):
        raise InputError(f"{path} is a folder")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists: pass --overwrite to replace it")


def open_writer(
    path: Path, recordings: Sequence[Recording], options: OutputOptions = _DEFAULTS
) -> Writer:
    suffix = path.suffix.lower()
    if suffix == ".mcap":
        from blt_ros.outputs.bag import BagWriter  # rosbags is slow to import

        return BagWriter(path, _has_several_topics(recordings), options.class_id)
    if suffix == ".html":
        more = f" and {len(recordings) - 1} more" if len(recordings) > 1 else ""
        return ReportWriter(path, recordings[0].name + more)
    if suffix in CODECS:
        return VideoWriter(path, options.draw_proposals)
    if suffix in LABEL_WRITERS:
        return LABEL_WRITERS[suffix](path, options.label_every)
    if suffix in _PICTURES:
        return PictureWriter(path, options.draw_proposals)
    return JsonLinesWriter(path)


@contextmanager
def writing(
    paths: Sequence[Path], recordings: Sequence[Recording], options: OutputOptions
) -> Iterator[Callable[[Processed], None]]:
    """Gives a function that writes a frame to every output.

    After an error they keep `.partial` in their names, or are removed if they hold no result.
    """
    for path in paths:
        if path.suffix.lower() in CODECS and _has_several_topics(recordings):
            raise InputError(f"{path} can show one topic: run once for each --topic")
    writers: list[Writer] = []
    has_results = False

    def write(processed: Processed) -> None:
        nonlocal has_results
        has_results |= processed.outcome.detections is not None
        for writer in writers:
            writer.write(processed)
            writer.check_room()

    try:
        with ExitStack() as closing:
            for path in paths:
                writers.append(open_writer(path, recordings, options))
                closing.callback(writers[-1].close)
                check_free(path, not options.keep_existing)  # another run may have just made it
            yield write
        has_results = True
        for writer in writers:
            writer.finish()
    finally:
        for writer in writers:
            if has_results:
                writer.release()
            else:
                writer.discard()


def _has_several_topics(recordings: Sequence[Recording]) -> bool:
    return any(len(each.topics) > 1 for each in recordings)
