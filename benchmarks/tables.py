"""Prints Markdown tables row by row, since a row may take minutes to measure."""

from __future__ import annotations


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: object) -> None:
    print()
    print_row(*names)
    print("|---" * len(names) + "|")
