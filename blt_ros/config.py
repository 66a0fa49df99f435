"""The node's parameter file, as the command line reads and writes it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from blt_ros.errors import InputError, reading
from blt_ros.settings import Settings, check_names


def read_config(path: Path) -> dict[str, Any]:
    """The detector's settings in it. Those that only the node has are left out."""
    with reading(path):
        document = yaml.safe_load(path.read_bytes())
        if not isinstance(document, dict):
            raise InputError(f"{path} holds no parameters")
        nodes = list(_node_sections(document))
        if len(nodes) > 1:
            raise InputError(f"{path} configures {len(nodes)} nodes, and --config takes one")
        values = nodes[0] if nodes else document
        check_names(values)
    ours = {spec.name for spec in Settings.specs()}
    return {name: value for name, value in values.items() if name in ours}


def _node_sections(section: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for name, value in section.items():
        if name == "ros__parameters":
            yield value or {}
        elif isinstance(value, dict):
            yield from _node_sections(value)


def config_text(values: dict[str, Any]) -> str:
    return yaml.safe_dump({"/**": {"ros__parameters": values}}, sort_keys=False)
