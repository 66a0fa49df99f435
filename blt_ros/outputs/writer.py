"""What every output format is given, and how a file comes to count as finished."""

from __future__ import annotations

import errno
import shutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from blt_ros.frames.recording import Frame
from blt_ros.pipeline.boxes import Array
from blt_ros.pipeline.outcome import Outcome


@dataclass(frozen=True)
class Processed:
    frame: Frame
    bgr: Array | None
    outcome: Outcome


class Writer(ABC):
    """Writes under another name, and takes the real one only in `finish`."""

    # A format that ends in an index is unreadable unless there is room left to write it.
    bytes_to_close = 0

    def __init__(self, path: Path) -> None:
        self.path = path
        self.unfinished = path.with_name(f"{path.name}.partial")

    def check_room(self) -> None:
        if self.bytes_to_close and self.unfinished.exists():
            needed = self.bytes_to_close + self.unfinished.stat().st_size // 100
            if shutil.disk_usage(self.unfinished).free < needed:
                raise OSError(errno.ENOSPC, "the disk is full", str(self.unfinished))

    @abstractmethod
    def write(self, processed: Processed) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Leave what was written readable."""

    def finish(self) -> None:
        if self.unfinished.exists():
            self.unfinished.replace(self.path)
