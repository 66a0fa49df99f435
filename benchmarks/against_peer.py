"""Miss rate and latency of blt_ros and of YOLO11n at three sizes, as Markdown and a plot."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from comparison import (
    LOWEST_SCORE,
    PEER_MIN_SCORE,
    add_data,
    add_peer,
    held_out_sets,
    peer_systems,
    sensitivity,
)
from matplotlib.figure import Figure
from tables import print_header, print_row

from blt_ros import Detector
from blt_ros.evaluation import scoring
from blt_ros.evaluation.predictions import run_detector
from blt_ros.settings import Settings


def describe(figures: dict[str, Any]) -> list[str]:
    low, high = figures["intervals"]["reasonable"]
    latency = figures["latency_ms"]
    return [
        f"{figures['reasonable']:.1f} ({low:.0f}-{high:.0f})",
        f"{figures['missed']['reasonable']:.1f}",
        f"{figures['false_positives_per_image']:.2f}",
        f"{figures['missed']['near']:.1f}" if figures["near"] is not None else "",
        f"{latency['p50']:.1f} / {latency['p99']:.1f}",
        sensitivity(figures),
    ]


def plot(results: dict[str, dict[str, Any]], path: Path) -> None:
    figure = Figure(figsize=(11, 3.6), layout="tight")
    for axes, (name, systems) in zip(figure.subplots(1, 3), results.items(), strict=False):
        points = {
            system: (each["latency_ms"]["p50"], each["reasonable"])
            for system, each in systems.items()
        }
        peer = {system: point for system, point in points.items() if "YOLO" in system}
        axes.plot(*zip(*peer.values(), strict=True), "o-", color="grey", label="YOLO11n")
        for system, point in points.items():
            if system in peer:
                axes.annotate(system.split()[1], point, xytext=(4, 5), textcoords="offset points")
            else:
                axes.plot(*point, "o", label=system)
        axes.legend(loc="lower right", fontsize=8)
        axes.set(
            title=name,
            xlabel="Median ms a frame",
            ylabel="MR⁻², % (lower is better)",
            xlim=(0, 1.15 * max(time for time, _ in points.values())),
            ylim=(0, 80),
        )
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_data(parser)
    add_peer(parser)
    parser.add_argument("plot", type=Path)
    arguments = parser.parse_args()
    systems: dict[str, dict[str, Any]] = {
        "blt_ros": {},
        "blt_ros, open": {"weights": "open"},
        **peer_systems(arguments.peer),
    }
    results: dict[str, dict[str, Any]] = {}
    print_header(
        "Set",
        "System",
        "MR⁻² (95%)",
        "Missed %",
        "FPPI",
        "Near missed %",
        "p50 / p99 ms",
        "Sensitivity % at M/N",
    )
    for name, labels in held_out_sets(arguments.data).items():
        truth, _ = labels.read_with_pictures()
        for system, settings in systems.items():
            detector = Detector(min_score=LOWEST_SCORE, **settings)
            detector.warm_up()
            threshold = PEER_MIN_SCORE if "YOLO" in system else Settings.min_score
            figures = scoring.score(truth, run_detector(detector, truth), True, threshold)
            results.setdefault(name, {})[system] = figures
            print_row(name, system, *describe(figures))
    plot(results, arguments.plot)
