"""Which files make up a bag, and which bags a folder holds."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from blt_ros.frames.folders import Tree, natural_order, walk

_PART = r"_(0|[1-9]\d{0,3})"  # as recorders number them; drive_007 and drive_20270105 are names
_STORAGE = re.compile(rf"({_PART})?\.((mcap|db3)(\.zstd)?|bag(\.active)?)$", re.IGNORECASE)


def storage_files(path: Path) -> list[Path]:
    """In recorded order, and none if `path` is not a bag. metadata.yaml is not needed."""
    return _storage_among(path.iterdir() if path.is_dir() else [path])


def _storage_among(candidates: Iterable[Path]) -> list[Path]:
    files = [
        file
        for file in candidates
        if _STORAGE.search(file.name) and file.is_file() and not file.name.startswith("._")
    ]
    # Playing a compressed bag leaves an unpacked copy beside each file.
    return sorted((f for f in files if f.with_suffix("") not in files), key=natural_order)


def bags_in(path: Path) -> list[Path]:
    """`path` itself if it is a bag, and otherwise the bags below it, at any depth."""
    return bags_among(path, walk(path))


def bags_among(path: Path, tree: Tree) -> list[Path]:
    """As `bags_in`, for a caller that has walked `path`.

    A folder is one bag if it has metadata.yaml, or holds only the numbered parts of one recording.
    """
    bags = [] if tree else storage_files(path)
    within: dict[Path, list[Path]] = defaultdict(list)
    for folder in reversed(tree):
        files, below = _storage_among(tree[folder]), within[folder]
        is_described = files and folder / "metadata.yaml" in tree[folder]
        is_alone = not below and len({_STORAGE.sub("", file.name) for file in files}) == 1
        bags = [folder] if is_described or is_alone else files + below
        within[folder.parent] += bags
    return sorted(bags, key=natural_order)
