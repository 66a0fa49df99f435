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
    IMPAIRED = 7

    @property
    def can_say_nobody(self) -> bool:
        return self in {Status.OK, Status.STALE}


@dataclass(frozen=True)
class Outcome:
    status: Status
    detail: str = ""  # as FrameTiming has it: the cause of a status other than OK
    result: Result | None = None
    lack: str | None = None  # which of two sensors it had to do without

    @classmethod
    def of(cls, result: Result, two_sensors: bool = False, trouble: str | None = None) -> Outcome:
        """`trouble` says why one sensor's picture could not be decoded."""
        lack = None
        if two_sensors and len(result.sensors) == 1:
            cause = trouble or result.left_out
            lack = f"on {result.sensors[0]} alone" + f" ({cause})" * bool(cause)
        if result.impaired:
            status = Status.BLANK if result.blank else Status.IMPAIRED
            return cls(status, result.impaired, result, lack)
        if result.frozen:
            return cls(Status.FROZEN, "the stream is frozen: its pictures repeat", result, lack)
        return cls(Status.OK, "", result, lack)

    @property
    def detections(self) -> Result | None:
        """The result to publish, or None. An empty one is withheld if impaired or frozen."""
        result = self.result
        return result if result and (len(result.people) or self.status.can_say_nobody) else None
