"""Which files make up a bag."""

from __future__ import annotations

from pathlib import Path

from blt_ros.frames.files import natural_order

_STORAGE_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd", ".bag", ".bag.active")


def storage_files(path: Path) -> list[Path]:
    """In recorded order, and none if `path` is not a bag. metadata.yaml is not needed."""
    candidates = path.iterdir() if path.is_dir() else [path]
    files = [
        file
        for file in candidates
        if file.name.lower().endswith(_STORAGE_SUFFIXES)
        and file.is_file()
        and not file.name.startswith("._")
    ]
    # Playing a compressed bag leaves an unpacked copy beside each file.
    return sorted((f for f in files if f.with_suffix("") not in files), key=natural_order)
