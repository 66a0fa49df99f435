"""Times start-up, and each kind of frame, through Python, `blt detect` and the node."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from offline import write_bag
from tables import print_header, print_row

from blt_ros import Detector
from blt_ros.evaluation.benchmark import sample_frames
from blt_ros.frames.encodings import IMAGE
from blt_ros.frames.inputs import open_input
from blt_ros.frames.paired import open_paired
from blt_ros.frames.recording import Recording
from blt_ros.pipeline.boxes import Array
from blt_ros.ros.local import keep_local, running_node
from blt_ros.ros.process import prefer_shared_memory, ros_context
from blt_ros.ros.replay import Player
from blt_ros.settings import Settings

SAMPLE = Path(__file__).parents[1] / "sample/street.mp4"
FRAMES = 40
VGA, FULL_HD, UHD = (640, 480), (1920, 1080), (3840, 2160)
FIRST_DETECTION = (
    "import sys, cv2; from blt_ros import Detector; Detector()(cv2.imread(sys.argv[1])); print()"
)


class Case(NamedTuple):
    name: str
    pictures: list[Array]
    thermal: bool = False
    tracking: bool = False


def cases(street: list[Array]) -> Iterator[Case]:
    def sized(pictures: list[Array], size_wh: tuple[int, int]) -> list[Array]:
        return [cv2.resize(each, size_wh) for each in pictures]

    detector = Detector()
    empty = [each for each in sized(street, FULL_HD) if not len(detector(each).boxes)]
    walkers = [each[150:420, 440:760] for each in sample_frames([SAMPLE], [], 40)][18:24]
    for size in VGA, FULL_HD, UHD:
        yield Case("Street, {}x{}".format(*size), sized(street, size))
    yield Case("Empty road, 1080p", empty)
    yield Case("Crowd, 1080p", [np.tile(each, (4, 6, 1)) for each in walkers])
    video = [each.decode() for each in open_input(SAMPLE).frames()]
    yield Case("Video with tracking, 1080p", sized(video, FULL_HD), tracking=True)
    yield Case("With thermal, 640x480", sized(street, VGA), thermal=True)
    yield Case("With thermal, 1080p", sized(street, FULL_HD), thermal=True)


def moments(events: Iterable[Any]) -> Array:
    """Seconds from now to each event."""
    started = time.perf_counter()
    return np.array([time.perf_counter() - started for _ in events])


def lines_of(*arguments: Any) -> Iterator[bytes]:
    command = [sys.executable, "-u", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        yield from process.stdout
    if process.returncode:
        raise SystemExit(f"{command} failed")


def through_python(recording: Recording, tracking: bool) -> Array:
    detector = Detector(tracking=tracking)
    detector.warm_up(recording.has_thermal)
    frames = [
        (each.decode(), each.stamp_ns, each.thermal and each.thermal.decode())
        for each in recording.frames()
    ]
    return moments(detector(bgr, stamp, thermal=thermal) for bgr, stamp, thermal in frames)


def through_node(recording: Recording, tracking: bool) -> Array:
    """In lockstep: a frame is read, sent, looked at and answered before the next."""

    def answers() -> Iterator[Any]:
        settings = "use_sim_time:=true", f"tracking:={str(tracking).lower()}", "frozen_after_s:=0"
        thermal = f"use_thermal:={str(recording.has_thermal).lower()}"
        with running_node(*settings, thermal, stderr=subprocess.DEVNULL):
            player = Player()
            yield from player.play(recording, rate=None)
            player.destroy_node()

    return moments(answers())


def time_case(case: Case, folder: Path) -> None:
    topics, thermal = {"/camera": case.pictures}, "/thermal" * case.thermal
    if thermal:  # any grey picture takes as long as a real one
        topics[thermal] = [cv2.resize(each[..., 1], (640, 512)) for each in case.pictures]
    bag = write_bag(folder / "bag", topics, IMAGE, FRAMES, rate=30)
    recording = open_paired(bag, [], thermal, Settings.thermal_tolerance_ms)
    flags = [f"--thermal={thermal}", "--tracking" if case.tracking else "--no-tracking"]
    runs = (
        through_python(recording, case.tracking),
        moments(lines_of("-m", "blt_ros.cli", "detect", bag, *flags)),
        through_node(recording, case.tracking),
    )
    cells = (f"{np.median(np.diff(each)) * 1e3:.1f}" for each in runs)
    print_row(case.name, *cells)


def time_start(picture: Array, folder: Path) -> None:
    cv2.imwrite(str(path := folder / "one.jpg"), cv2.resize(picture, FULL_HD))
    runs = (
        moments(lines_of("-c", FIRST_DETECTION, path)),
        moments(lines_of("-m", "blt_ros.cli", "detect", path)),
        through_node(open_paired(path, [], "", 0), tracking=False),
    )
    cells = (f"{each[0]:.1f} s" for each in runs)
    print_row("Start to the first 1080p result", *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", type=Path, help="to take street scenes from")
    scenes = list(sample_frames(parser.parse_args().inputs, [], FRAMES // 2))
    keep_local()
    prefer_shared_memory()
    print_header("Median ms a frame", "Python", "`blt detect`", "Node")
    with ros_context([]):
        for each_case in cases(scenes):
            with tempfile.TemporaryDirectory() as scratch:
                time_case(each_case, Path(scratch))
        with tempfile.TemporaryDirectory() as scratch:
            time_start(scenes[0], Path(scratch))
