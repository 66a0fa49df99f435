"""Times start-up, each kind of frame and each feature, through Python, `blt` and the node."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from comparison import add_data
from offline import write_bag
from tables import print_header, print_row
from thermal import DAY, load, msrs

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
CALIBRATION = (
    "{image_width: 1920, image_height: 1080, camera_matrix: [1400, 0, 960, 0, 1400, 540, 0, 0, 1]}"
)
FIRST_DETECTION = (
    "import sys, cv2; from blt_ros import Detector; Detector()(cv2.imread(sys.argv[1])); print()"
)


class Case(NamedTuple):
    name: str
    pictures: list[Array]
    thermal: Sequence[Array] = ()
    settings: Mapping[str, Any] = {"tracking": False}


def sized(pictures: Iterable[Array], size_wh: tuple[int, int]) -> list[Array]:
    return [cv2.resize(each, size_wh) for each in pictures]


def cases(street: list[Array], data: Path, folder: Path) -> Iterator[Case]:
    detector = Detector()
    empty = [each for each in sized(street, FULL_HD) if not len(detector(each).boxes)]
    walkers = [each[150:420, 440:760] for each in sample_frames([SAMPLE], [], 40)][18:24]
    for size in VGA, FULL_HD, UHD:
        yield Case("Street, {}x{}".format(*size), sized(street, size))
    yield Case("Empty road, 1080p", empty)
    yield Case("Crowd, 1080p", [np.tile(each, (4, 6, 1)) for each in walkers])
    video = sized((each.decode() for each in open_input(SAMPLE).frames()), FULL_HD)
    yield Case("Video with tracking, 1080p", video, settings={"tracking": True})
    (calibration := folder / "camera.yaml").write_text(CALIBRATION)
    placed = {"tracking": True, "calibration": str(calibration), "camera_height": 1.4}
    yield Case("The same with positions", video, settings=placed)
    pairs = load(msrs(data, DAY))[: FRAMES // 2]
    for size in VGA, FULL_HD:
        colour = sized((pair.bgr for pair in pairs), size)
        yield Case("MSRS in colour, {}x{}".format(*size), colour)
        yield Case("The same with thermal", colour, [pair.thermal for pair in pairs])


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


def through_python(recording: Recording, settings: Mapping[str, Any]) -> Array:
    detector = Detector(**settings)
    detector.warm_up(recording.has_thermal)
    frames = [
        (each.decode(), each.stamp_ns, each.thermal and each.thermal.decode())
        for each in recording.frames()
    ]
    return moments(detector(bgr, stamp, thermal=thermal) for bgr, stamp, thermal in frames)


def through_node(recording: Recording, settings: Mapping[str, Any]) -> Array:
    """In lockstep: a frame is read, sent, looked at and answered before the next."""

    def answers() -> Iterator[Any]:
        played = {"use_sim_time": True, "frozen_after_s": 0, "use_thermal": recording.has_thermal}
        parameters = (
            f"{name}:={json.dumps(each)}" for name, each in {**played, **settings}.items()
        )
        with running_node(*parameters, stderr=subprocess.DEVNULL):
            player = Player()
            yield from player.play(recording, rate=None)
            player.destroy_node()

    return moments(answers())


def flag(name: str, value: Any) -> str:
    name = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return f"--{name}={value}"


def time_case(case: Case, folder: Path) -> None:
    topics, thermal = {"/camera": case.pictures}, "/thermal" if case.thermal else ""
    if thermal:
        topics[thermal] = list(case.thermal)
    bag = write_bag(folder / "bag", topics, IMAGE, FRAMES, rate=30)
    recording = open_paired(bag, [], thermal, Settings.thermal_tolerance_ms)
    flags = [f"--thermal={thermal}", *starmap(flag, case.settings.items())]
    runs = (
        through_python(recording, case.settings),
        moments(lines_of("-m", "blt_ros.cli", "detect", bag, *flags)),
        through_node(recording, case.settings),
    )
    cells = (f"{np.median(np.diff(each)) * 1e3:.1f}" for each in runs)
    print_row(case.name, *cells)


def time_start(picture: Array, folder: Path) -> None:
    cv2.imwrite(str(path := folder / "one.jpg"), cv2.resize(picture, FULL_HD))
    runs = (
        moments(lines_of("-c", FIRST_DETECTION, path)),
        moments(lines_of("-m", "blt_ros.cli", "detect", path)),
        through_node(open_paired(path, [], "", 0), {"tracking": False}),
    )
    cells = (f"{each[0]:.1f} s" for each in runs)
    print_row("Start to the first 1080p result", *cells)


def time_outputs(video: Path, folder: Path) -> None:
    """What only the command does. Each time includes its start."""
    results, drawn, page = folder / "out.jsonl", folder / "out.mp4", folder / "report.html"
    commands = {
        "`blt detect` to JSON lines": ("detect", video, "-o", results),
        "`blt detect` to a video": ("detect", video, "-o", drawn),
        "The same with `--blur`": ("detect", video, "-o", folder / "blurred.mp4", "--blur"),
        "`blt report`, from the JSON lines": ("report", results, "-o", page),
    }
    print_header(f"On {video.name}", "Seconds")
    for name, arguments in commands.items():
        started = time.perf_counter()
        list(lines_of("-m", "blt_ros.cli", *arguments))
        print_row(name, f"{time.perf_counter() - started:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_data(parser)
    data_folder = parser.parse_args().data
    scenes = list(sample_frames([data_folder / "nuimages"], [], FRAMES // 2))
    keep_local()
    prefer_shared_memory()
    print_header("Median ms a frame", "Python", "`blt detect`", "Node")
    with ros_context([]), tempfile.TemporaryDirectory() as kept:
        for each_case in cases(scenes, data_folder, Path(kept)):
            with tempfile.TemporaryDirectory() as scratch:
                time_case(each_case, Path(scratch))
        time_start(scenes[0], Path(kept))
        time_outputs(data_folder / "jaad/dev/video_0061.mp4", Path(kept))
