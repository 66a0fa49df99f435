"""Find pedestrians in images, folders, videos and bags."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from tqdm import tqdm

from blt_ros.cli.options import add_settings, add_thermal, add_topics, given_settings
from blt_ros.detector import Detector
from blt_ros.errors import InputError
from blt_ros.frames.bag_files import storage_files
from blt_ros.frames.paired import open_paired
from blt_ros.offline import fleet
from blt_ros.offline.run import run as run_offline
from blt_ros.outputs.formats import SUFFIXES, check_outputs
from blt_ros.outputs.json_lines import json_line
from blt_ros.outputs.writer import Processed
from blt_ros.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT")
    add_topics(parser)
    add_thermal(parser)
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
    add_settings(parser)


def run(arguments: Namespace) -> int:
    inputs = [path for path in arguments.inputs if path.exists()]
    if arguments.thermal and len(inputs) > 1 and not all(map(storage_files, inputs)):
        raise InputError("a thermal folder or video belongs to one input")
    if arguments.output_dir:
        return _each_apart(arguments)
    if arguments.ray or arguments.format:
        raise InputError("--ray and --format need --output-dir")
    check_outputs(
        arguments.output, [*arguments.inputs, *_thermal_path(arguments)], arguments.overwrite
    )
    settings = Settings.of(given_settings(arguments))
    recordings, unread = [], 0
    for path in arguments.inputs:
        try:
            recordings.append(
                open_paired(path, arguments.topic, arguments.thermal, settings.thermal_tolerance_ms)
            )
        except (InputError, OSError) as error:
            print(f"blt: {error}", file=sys.stderr)
            unread += 1
    if not recordings:
        return 1
    detector = Detector(**asdict(settings))
    total = sum(each.count or 0 for each in recordings) or None
    with tqdm(total=total, unit="frame", disable=None) as progress:

        def observe(processed: Processed) -> None:
            if not arguments.output:
                progress.write(json_line(processed))
            progress.update()

        summary = run_offline(detector, recordings, arguments.output, observe)
    print(f"blt: {summary.problem or summary}", file=sys.stderr)
    return int(bool(summary.problem or unread))


def _thermal_path(arguments: Namespace) -> list[Path]:
    return [Path(arguments.thermal)] if arguments.thermal else []


def _each_apart(arguments: Namespace) -> int:
    settings, tasks = given_settings(arguments), []
    for source in {path.resolve(): None for path in arguments.inputs}:
        wanted = fleet.outputs_for(source, arguments.output_dir, arguments.format or ["jsonl"])
        outputs = [path for path in wanted if arguments.overwrite or not path.exists()]
        check_outputs(outputs, [source], arguments.overwrite)
        if outputs:
            tasks.append(
                fleet.Task(source, tuple(outputs), tuple(arguments.topic), arguments.thermal)
            )
        else:
            print(f"blt: {source}: finished before, skipped", file=sys.stderr)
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
        tqdm.write(f"blt: {report.task.source}: {report.text}", sys.stderr)
    return int(failures > 0)
