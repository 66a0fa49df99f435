"""Find pedestrians in images, folders, videos and bags."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from pathlib import Path

from tqdm import tqdm

from blt_ros.cli.options import (
    add_depth,
    add_settings,
    add_thermal,
    add_topics,
    given_config,
    positive,
)
from blt_ros.config import Config
from blt_ros.detector import Detector
from blt_ros.errors import InputError
from blt_ros.frames.bag_files import bags_in
from blt_ros.frames.inputs import Listing, list_input
from blt_ros.frames.paired import open_paired
from blt_ros.offline import fleet
from blt_ros.offline.run import run as run_offline
from blt_ros.outputs.formats import SHOWING_PEOPLE, SUFFIXES, OutputOptions, check_outputs
from blt_ros.outputs.json_lines import json_line
from blt_ros.outputs.labels import LABEL_WRITERS
from blt_ros.outputs.writer import Processed
from blt_ros.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT")
    add_topics(parser)
    add_thermal(parser)
    add_depth(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        type=Path,
        help=f"a file for all inputs ({' '.join(SUFFIXES)}); repeatable. Default: JSON on stdout",
    )
    where.add_argument(
        "--output-dir",
        type=Path,
        help="a folder for each input's own files; finished ones are skipped",
    )
    formats = [suffix[1:] for suffix in SUFFIXES]
    add(
        "--format",
        action="append",
        choices=formats,
        help="for --output-dir; repeatable. Default: jsonl",
    )
    add(
        "--ray",
        metavar="ADDRESS",
        help="spread the inputs over this Ray cluster; needs --output-dir",
    )
    add("--overwrite", action="store_true", help="replace outputs that exist")
    add("--blur", action="store_true", help="hide the people in videos, pictures and reports")
    add("--draw-proposals", action="store_true", help="also draw proposals and mROIs")
    add(
        "--label-every",
        type=positive,
        metavar="N",
        help="put only every Nth frame into coco and cvat outputs",
    )
    add_settings(parser)


def run(arguments: Namespace) -> int:
    listings = [list_input(path) for path in arguments.inputs]
    # Each bag or video of a folder is an input, with tracks and outputs of its own.
    inputs = [path for listing in listings for path in listing.inputs]
    present = [path for path in inputs if path.exists()]
    if arguments.thermal and len(present) > 1 and not all(map(bags_in, present)):
        raise InputError("a thermal folder or video belongs to one input")
    thermal = [list_input(Path(arguments.thermal))] if arguments.thermal else []
    config = given_config(arguments)
    options = _output_options(arguments, config)
    if arguments.output_dir:
        return _each_apart(arguments, listings, thermal, config.with_absolute_paths(), options)
    if arguments.ray or arguments.format:
        raise InputError("--ray and --format need --output-dir")
    check_outputs(arguments.output, listings + thermal, arguments.overwrite)
    settings = Settings.of(config.settings)
    recordings, unread = [], 0
    for path in inputs:
        try:
            recordings.append(
                open_paired(
                    path,
                    arguments.topic,
                    arguments.thermal,
                    settings.thermal_tolerance_ms,
                    arguments.depth,
                )
            )
        except (InputError, OSError) as error:
            print(f"blt: {error}", file=sys.stderr)
            unread += 1
    if not recordings:
        return 1
    detector = Detector(**config.settings)
    total = sum(each.count or 0 for each in recordings) or None
    with tqdm(total=total, unit="frame", disable=None) as progress:

        def observe(processed: Processed) -> None:
            if not arguments.output:
                progress.write(json_line(processed))
            progress.update()

        summary = run_offline(detector, recordings, arguments.output, options, config, observe)
    print(f"blt: {summary.problem or summary}", file=sys.stderr)
    return int(bool(summary.problem or unread))


def _output_options(arguments: Namespace, config: Config) -> OutputOptions:
    suffixes = {path.suffix.lower() for path in arguments.output}
    suffixes |= {f".{name}" for name in arguments.format or []}
    has_labels = not suffixes.isdisjoint(LABEL_WRITERS)
    if arguments.blur and has_labels:
        raise InputError("--blur would hide the very people that coco and cvat outputs label")
    if arguments.label_every and not has_labels:
        raise InputError("--label-every needs a coco or cvat output")
    blur = arguments.blur and not suffixes.isdisjoint(SHOWING_PEOPLE)
    draw = arguments.draw_proposals or config.node_settings.get("draw_proposals", False)
    every = arguments.label_every or 1
    return OutputOptions(not arguments.overwrite, blur, config.class_id, every, draw)


def _each_apart(
    arguments: Namespace,
    listings: list[Listing],
    beside: list[Listing],
    config: Config,
    options: OutputOptions,
) -> int:
    settings, topics, tasks = config.settings, tuple(arguments.topic), []
    formats = list(dict.fromkeys(arguments.format or ["jsonl"]))
    found_in: dict[Path, list[Listing]] = defaultdict(list)
    for listing in listings:
        for path in listing.inputs:
            found_in[path.resolve()].append(listing)
    for source, around in found_in.items():
        thermal = arguments.thermal
        if thermal and not bags_in(source):  # a path, not a topic
            thermal = os.path.abspath(thermal)
        outputs = fleet.outputs_for(source, arguments.output_dir, formats)
        check_outputs(outputs, around + beside, overwrite=True)
        task = fleet.Task(source, outputs, topics, thermal, config, options, arguments.depth)
        if not arguments.overwrite:
            task, note = task.without_finished()
            if not task.outputs:
                print(f"blt: {source}: {note}", file=sys.stderr)
                continue
        tasks.append(task)
    if not tasks:
        return 0
    reports = (
        fleet.run_on_ray(tasks, settings, arguments.ray)
        if arguments.ray
        else fleet.run_here(tasks, settings)
    )
    failures = 0
    for report in tqdm(reports, total=len(tasks), unit="input", disable=None):
        failures += not report.succeeded
        tqdm.write(f"blt: {report.source}: {report.text}", sys.stderr)
    return int(failures > 0)
