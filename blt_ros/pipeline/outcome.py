"""What became of a frame, decided the same way live and offline."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

from blt_ros.pipeline.result import Result


class Status(IntEnum):
    """The constants of msg/FrameTiming.msg."""

    OK = 0
    BROKEN = 1
    BLANK = 2
    FAILED = 3
    FROZEN = 4
    STALE = 5
    STUCK = 6


@dataclass(frozen=True)
class Outcome:
    status: Status
    detail: str = ""
    result: Result | None = None
    lack: str = ""  # which of two sensors it had to do without

    @classmethod
    def of(cls, result: Result, has_thermal: bool = False, trouble: str = "") -> Outcome:
        if result.blank:
            return cls(Status.BLANK, "the frame is blank: is the camera covered or dead?", result)
        if not has_thermal or len(result.sensors) > 1:
            return cls(Status.OK, "", result)
        lack = f"on {result.sensors[0]} alone" + f" ({trouble})" * bool(trouble)
        return cls(Status.OK, "", result, lack)

    @property
    def detections(self) -> Result | None:
        """None unless the detector really looked, since no boxes would mean "nobody there"."""
        return None if self.status == Status.BLANK else self.result
