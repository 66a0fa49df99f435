"""What the comparisons share: the held-out sets, the peer, and the thresholds."""

from __future__ import annotations

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from blt_ros.data.labels import LabelSet

PEER_MIN_SCORE = 0.25  # Ultralytics' default
LOWEST_SCORE = 0.02


def held_out_sets(data: Path) -> dict[str, LabelSet]:
    cities = "^(hanover|jena|zurich)_"
    return {
        "JAAD dev": LabelSet(data / "jaad/dev", every=10),
        "Cityscapes": LabelSet(
            data / "citypersons/anno_train.mat", data / "cityscapes-640", cities
        ),
        "Apollo": LabelSet(data / "apollo"),
        "Near": LabelSet(data / "near/labels.json"),
        "Night": LabelSet(
            data / "msrs-labels/visible/test", data / "msrs/Visible/test", "^01[2-9]..N"
        ),
    }


def peer_systems(model: str) -> dict[str, dict[str, Any]]:
    """The settings that run the peer at each size."""
    peer = {"second_stage": model, "full_frame": True}
    return {f"YOLO11n {side or 'full'}": peer | {"max_side": side} for side in (640, 1280, 0)}


def add_data(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="the folder that docs/training.md describes")


def add_peer(parser: ArgumentParser) -> None:
    parser.add_argument("peer", help="what prepare_yolo11.py wrote")


def sensitivity(figures: dict[str, Any]) -> str:
    """The first stage's, at its M/N. Empty for a system that has none."""
    first = figures.get("first_stage")
    return (
        f"{first['sensitivity']['all']:.1f} at {first['mean_processed_share']:.3f}" if first else ""
    )
