"""List the encounters with people in many result files, as a page or as CSV."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tqdm import tqdm

from blt_ros.cli.options import count
from blt_ros.outputs.formats import check_free

_SHOWN_CAUSES = 10


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("results", nargs="+", type=Path, metavar="RESULTS", help=".jsonl files, or folders of them")
    add(
        "-o",
        "--output",
        action="append",
        required=True,
        type=Path,
        help=".html or .csv; repeatable",
    )
    add("--overwrite", action="store_true", help="replace outputs that exist")
    add("--blur", action="store_true", help="hide the people in the thumbnails")
    add(
        "--thumbnails",
        type=count,
        default=10_000,
        metavar="N",
        help="for this many of the closest encounters; 0 reads no recording. Default: 10000",
    )


def run(arguments: Namespace) -> int:
    from blt_ros.offline.report.results import read_drives, result_files
    from blt_ros.offline.report.tables import tables
    from blt_ros.offline.report.thumbnails import add_thumbnails
    from blt_ros.offline.report.writing import files_of, write_report

    for output in arguments.output:
        for path in files_of(output):
            check_free(path, arguments.overwrite)
    drives, problems = [], []
    for path in tqdm(result_files(arguments.results), unit="file", disable=None):
        found, problem = read_drives(path)
        drives += found
        problems += [problem] if problem else []
    notes = _first_few(problems)
    if any(drive.last for drive in drives):
        if any(output.suffix.lower() == ".html" for output in arguments.output):
            causes = add_thumbnails(drives, arguments.thumbnails, arguments.blur)
            notes += _first_few([f"thumbnails are missing: {cause}" for cause in causes])
        encounters, impaired, _ = report = tables(drives)
        for output in arguments.output:
            write_report(output, report, notes)
        notes.append(
            f"recordings: {len(drives)}; encounters: {len(encounters.rows)}; "
            f"stretches where a camera could not see: {len(impaired.rows)}"
        )
    for note in notes:
        print(f"blt: {note}", file=sys.stderr)
    return int(bool(problems))


def _first_few(notes: list[str]) -> list[str]:
    more = len(notes) - _SHOWN_CAUSES
    return notes[:_SHOWN_CAUSES] + [f"and {more} more like these"] * (more > 0)
