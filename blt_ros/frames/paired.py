"""Opens a recording together with its thermal frames and its depth."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from blt_ros.errors import InputError
from blt_ros.frames.bag_files import bags_in
from blt_ros.frames.depth import with_depth
from blt_ros.frames.folders import natural_order
from blt_ros.frames.inputs import IMAGE_PERIOD_NS, open_input
from blt_ros.frames.pairing import Pair, Pairing
from blt_ros.frames.recording import CutShortError, Frame, Recording, each_bag, failing


def open_paired(
    path: Path, topics: Sequence[str], thermal: str, tolerance_ms: float, depth: str | None = None
) -> Recording:
    """`thermal` is a topic if `path` is a bag, and a path otherwise. Empty is colour alone."""
    if not (thermal or depth):
        return open_input(path, topics)
    bags = bags_in(path)
    if bags and bags != [path]:
        return each_bag(
            path, bags, lambda bag: open_paired(bag, topics, thermal, tolerance_ms, depth)
        )
    if depth:
        if not bags:
            raise InputError(f"--depth names a topic, and {path} is no bag")
        measured = open_input(path, [depth])
        if thermal:
            return with_depth(open_paired(path, topics, thermal, tolerance_ms), measured)
        return with_depth(open_input(path, topics, besides=measured.topics[0]), measured)
    if bags:
        heat = open_input(path, [thermal], thermal=True)
        colour = open_input(path, topics, besides=heat.topics[0])
    else:
        colour, heat = open_input(path), open_input(Path(thermal), thermal=True)
    if len(colour.topics) > 1:
        raise InputError("a thermal topic belongs to one colour topic: give --topic once")
    by_name = bool(colour.files)
    if by_name != bool(heat.files):
        raise InputError(f"{path} and {thermal} must both be folders of images, or neither")
    named = _by_name(colour, heat) if by_name else []

    def frames() -> Iterator[Frame]:
        latest = None
        for index, (own, other) in enumerate(named or _by_stamp(colour, heat, tolerance_ms)):
            frame = own or _without_colour(other, colour.topics[0], latest)
            latest = own or latest
            stamp_ns = index * IMAGE_PERIOD_NS if by_name else frame.stamp_ns
            yield replace(frame, index=index, stamp_ns=stamp_ns, thermal=other)

    count = len(named) or colour.count
    return Recording(colour.name, frames, count, colour.topics, has_thermal=True)


def _without_colour(thermal: Frame | None, topic: str, colour: Frame | None) -> Frame:
    """Its boxes will be in the colour camera's pixels, so it takes that camera's description."""
    assert thermal is not None
    return replace(
        thermal,
        decode=failing("there is no colour frame"),
        has_colour=False,
        topic=topic,
        frame_id=(colour and colour.frame_id) or thermal.frame_id,
        camera_info=colour.camera_info if colour else None,
    )


def _by_name(colour: Recording, thermal: Recording) -> list[Pair[Frame]]:
    colours, thermals = _named(colour), _named(thermal)
    if not colours.keys() & thermals.keys():
        raise InputError(f"no image in {thermal.name} has the name of one in {colour.name}")
    names = sorted(colours | thermals, key=natural_order)
    return [(colours.get(name), thermals.get(name)) for name in names]


def _named(folder: Recording) -> dict[Path, Frame]:
    frames: dict[Path, Frame] = {}
    for file, frame in zip(folder.files, folder.frames(), strict=True):
        name = Path(str(file.relative_to(folder.name).with_suffix("")).lower())
        if frames.setdefault(name, frame) is not frame:
            raise InputError(f"{frames[name].source} and {file} have one name: keep one to pair")
    return frames


def _by_stamp(colour: Recording, thermal: Recording, tolerance_ms: float) -> Iterator[Pair[Frame]]:
    pairing: Pairing[Frame] = Pairing(tolerance_ms, thermal_expected=True)
    damage: list[CutShortError] = []

    def arrivals(recording: Recording) -> Iterator[tuple[Frame, bool]]:
        try:
            yield from ((frame, recording is thermal) for frame in recording.frames())
        except CutShortError as error:  # the other stream may go on
            damage.append(error)

    for frame, is_thermal in heapq.merge(
        arrivals(thermal), arrivals(colour), key=lambda arrival: arrival[0].time_ns
    ):
        arrive = pairing.thermal if is_thermal else pairing.colour
        yield from arrive(frame, frame.stamp_ns, frame.time_ns / 1e9)
    yield from pairing.due(math.inf)
    if damage:
        raise damage[0]
