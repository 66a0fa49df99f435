"""Writes the settings out as the commented parameter file and as the reference page."""

from __future__ import annotations

import json
import textwrap
from pathlib import Path

from blt_ros.config import PER_CAMERA
from blt_ros.settings import NodeSettings, Settings, Spec


def _notes(spec: Spec) -> str:
    allowed = f" ({spec.allowed})" if spec.allowed else ""
    return f"{spec.help}{allowed}{' Live.' if spec.live else ''}"


def parameter_file() -> str:
    lines = [
        "# The detector node's parameters, at their defaults. `blt --config` reads this file too.",
        "# Live ones can change while the node runs.",
        "/**:",
        "  ros__parameters:",
    ]
    for spec in (*Settings.specs(), *NodeSettings.specs()):
        lines += textwrap.wrap(
            _notes(spec), 100, initial_indent="    # ", subsequent_indent="    # "
        )
        # ROS cannot read an empty list.
        value = (
            f"# {spec.name}: [front, rear]"
            if spec.default == ()
            else f"{spec.name}: {json.dumps(spec.default)}"
        )
        lines += [f"    {value}", ""]
    return "\n".join(lines)


def _table(specs: list[Spec]) -> list[str]:
    rows = [
        f"| `{spec.name}` | `{json.dumps(spec.default)}` | {spec.allowed} | "
        f"{'yes' if spec.live else ''} | {spec.help} |"
        for spec in specs
    ]
    return ["| Name | Default | Range | Live | Meaning |", "|---|---|---|---|---|", *rows]


def reference_page() -> str:
    lines = [
        "# Settings",
        "",
        "A detector setting has one name everywhere: the ROS parameter `min_score`, the flag",
        "`--min-score` and the keyword `Detector(min_score=0.4)`. Live ones can change through",
        "`ros2 param set` or `Detector.change`. `python -m blt_ros.reference` writes this page and",
        "`config/detector.yaml` from `blt_ros/settings.py`.",
        "[Architecture](architecture.md#terms) explains what a proposal and an mROI are.",
        "",
        "## Detector",
        "",
        *_table(list(Settings.specs())),
        "",
        "## Node only",
        "",
        *_table(list(NodeSettings.specs())),
        "",
        "With `cameras`, one camera can have its own value of these settings:",
        "",
        "| Setting | For the camera NAME |",
        "|---|---|",
        *(f"| `{name}` | `{group}.NAME` |" for group, name in PER_CAMERA.items()),
        "",
    ]
    return "\n".join(lines)


GENERATED = {"config/detector.yaml": parameter_file, "docs/settings.md": reference_page}

if __name__ == "__main__":
    for name, text in GENERATED.items():
        Path(name).write_text(text())
