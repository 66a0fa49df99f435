"""Time the detector on your own input, beside a full-frame baseline."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from blt_ros.cli.options import add_settings, add_topics, count, given_settings, positive

_SHARED_WITH_BASELINE = ("device", "threads", "family", "person_class", "min_score")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT")
    add_topics(parser)
    add("--frames", type=positive, default=200, help="how many to time, spread over the inputs")
    add(
        "--baseline",
        metavar="MODEL",
        help="a model to run on whole frames. Default: the second stage",
    )
    add(
        "--baseline-side",
        type=count,
        action="append",
        metavar="PIXELS",
        help="the longest side of the baseline's input; repeatable. Default: 0, the frame's own",
    )
    add("--no-baseline", action="store_true")
    add("--json", action="store_true", help="print JSON instead of a table")
    add_settings(parser)


def run(arguments: Namespace) -> int:
    from blt_ros.evaluation.benchmark import compare

    settings = given_settings(arguments)
    baseline = {name: settings[name] for name in _SHARED_WITH_BASELINE if name in settings}
    baseline |= {
        "second_stage": arguments.baseline or settings.get("second_stage"),
        "full_frame": True,
    }
    contenders = {"blt_ros": settings}
    for side in [] if arguments.no_baseline else arguments.baseline_side or [0]:
        contenders[f"baseline {side or 'full'}"] = baseline | {"max_side": side}
    figures = compare(contenders, arguments.inputs, arguments.topic, arguments.frames)
    print(json.dumps(figures) if arguments.json else _table(figures))
    return 0


def _table(figures: dict[str, dict[str, Any]]) -> str:
    ours = figures["blt_ros"]
    lines = [f"{'':15}{'p50 ms':>8}{'p99 ms':>8}{'x ours':>8}{'GFLOPs':>8}{'peak MB':>9}  runtime"]
    for name, each in figures.items():
        gflops = "" if each["mean_gflops"] is None else f"{each['mean_gflops']:.1f}"
        lines.append(
            f"{name:15}{each['p50_ms']:8.1f}{each['p99_ms']:8.1f}"
            f"{each['p50_ms'] / ours['p50_ms']:8.2f}"
            f"{gflops:>8}{each['peak_memory_mb']:9.0f}  {each['runtime']}"
        )
    stages = ", ".join(
        f"{stage.replace('_', ' ')} {ms:.1f}" for stage, ms in ours["stages_p50_ms"].items()
    )
    lines.append(
        f"blt_ros over {ours['frames']} frames: {stages} ms; M/N {ours['mean_processed_share']:.3f}"
    )
    return "\n".join(lines)
