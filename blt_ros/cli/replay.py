"""Publish a bag, video or folder to the running node, with /clock."""

from __future__ import annotations

import signal
from argparse import REMAINDER, ArgumentParser, Namespace
from pathlib import Path

from tqdm import tqdm

from blt_ros.cli.options import add_thermal
from blt_ros.errors import InputError
from blt_ros.frames.paired import open_paired
from blt_ros.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="INPUT")
    add("--topic", default="", help="the image topic of a bag that has several")
    add_thermal(parser)
    pace = parser.add_mutually_exclusive_group()
    pace.add_argument("--rate", type=float, default=1.0, help="a multiple of the recorded rate")
    pace.add_argument(
        "--lockstep", action="store_true", help="wait for each frame's result: none is lost"
    )
    add("--loop", action="store_true", help="start again at the end")
    add(
        "--ros-args",
        nargs=REMAINDER,
        default=[],
        help="remappings, such as -r image:=/camera/image_raw",
    )


def run(arguments: Namespace) -> int:
    if not arguments.rate > 0:
        raise InputError(f"--rate must be above 0, not {arguments.rate}")
    topics = [arguments.topic] if arguments.topic else []
    recording = open_paired(
        arguments.input, topics, arguments.thermal, Settings.thermal_tolerance_ms
    )
    from blt_ros.ros.process import prefer_shared_memory, ros_context
    from blt_ros.ros.replay import Player

    prefer_shared_memory()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ros_context(["--ros-args", *arguments.ros_args]):
        player = Player()
        while True:
            frames = player.play(recording, None if arguments.lockstep else arguments.rate)
            if not sum(1 for _ in tqdm(frames, total=recording.count, unit="frame", disable=None)):
                raise InputError(f"{recording.name} holds no frame that can be read")
            if not arguments.loop:
                return 0
