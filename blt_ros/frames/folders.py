"""What a folder holds at any depth, through symbolic links too."""

from __future__ import annotations

import logging
import os
import re
from collections import deque
from collections.abc import Container
from functools import cache
from pathlib import Path

log = logging.getLogger(__name__)

Tree = dict[Path, list[Path]]  # each folder's own files; a folder comes before those in it


def natural_order(path: Path) -> list[str]:
    """A sort key that puts frame_2 before frame_10."""
    return [part.zfill(24) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


def walk(top: Path, strict: bool = True) -> Tree:
    """Each folder once, without hidden entries such as macOS's `._x`. Empty if `top` is a file.

    Unless `strict`, a folder that cannot be read is only warned of.
    """
    tree: Tree = {}
    pending = deque([top] if top.is_dir() else [])
    seen = set(top.resolve().parents)  # a link to one of these would bring in top's neighbours
    while pending:
        folder = pending.popleft()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        try:
            tree[folder], folders, links = _entries(folder)
        except PermissionError:
            if strict:
                raise
            _warn_once(f"{folder} is skipped: there is no permission to read it")
            continue
        # Links wait, so that a folder with two names goes by its own.
        pending.extendleft(folders)
        pending.extend(sorted(links, key=natural_order))
    return tree


def _entries(folder: Path) -> tuple[list[Path], list[Path], list[Path]]:
    """Its files, its folders, and its links to folders."""
    files, folders, links = [], [], []
    with os.scandir(folder) as entries:
        for entry in entries:
            path = folder / entry.name
            if entry.name.startswith("."):
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(path)
            elif entry.is_symlink() and path.is_dir():
                links.append(path)
            else:
                files.append(path)
                if entry.is_symlink() and not path.exists():  # perhaps a disk is not mounted
                    _warn_once(f"{path} is a link to {path.readlink()}, which is not there")
    return files, folders, links


@cache
def _warn_once(text: str) -> None:
    log.warning(text)


def files_among(tree: Tree, suffixes: Container[str] | None = None) -> list[Path]:
    files = (file for own in tree.values() for file in own)
    wanted = (file for file in files if suffixes is None or file.suffix.lower() in suffixes)
    return sorted(wanted, key=natural_order)


def files_in(folder: Path, suffixes: Container[str] | None = None) -> list[Path]:
    return files_among(walk(folder, strict=False), suffixes)
