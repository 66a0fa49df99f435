"""Arguments that several commands share."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any

from blt_ros.config import read_config
from blt_ros.settings import Settings


def count(text: str) -> int:
    if int(text) < 0:
        raise ArgumentTypeError(f"{text} is negative")
    return int(text)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError(f"{text} is not 1 or more")
    return int(text)


def add_topics(parser: ArgumentParser) -> None:
    text = "an image topic of a bag that has several"
    parser.add_argument("--topic", action="append", default=[], help=text)


def add_thermal(parser: ArgumentParser) -> None:
    text = "a bag's thermal topic, a folder of thermal images named like the others, or a video"
    parser.add_argument("--thermal", default="", metavar="TOPIC|PATH", help=text)


def add_settings(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("detector settings")
    group.add_argument(
        "--config", type=Path, help="a parameter file of the node; flags override it"
    )
    for spec in Settings.specs():
        how: dict[str, Any] = {"type": str if isinstance(spec.default, str) else float}
        if isinstance(spec.default, bool):
            how = {"action": BooleanOptionalAction}
        elif spec.choices:
            how["metavar"] = "|".join(spec.choices)
        default = f" Default: {spec.default}." if spec.default else ""
        group.add_argument(f"--{spec.name.replace('_', '-')}", help=spec.help + default, **how)


def given_settings(arguments: Namespace) -> dict[str, Any]:
    flags = {spec.name: getattr(arguments, spec.name) for spec in Settings.specs()}
    stored = read_config(arguments.config) if arguments.config else {}
    given = stored | {name: value for name, value in flags.items() if value is not None}
    checked = Settings.of(given)
    return {name: getattr(checked, name) for name in given}
