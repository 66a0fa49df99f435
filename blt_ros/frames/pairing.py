"""Pairs colour and thermal frames by stamp, live and offline, and notices when a stream stops."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from blt_ros.errors import InputError
from blt_ros.pipeline.boxes import Array

PATIENCE_S = 0.25  # for a frame's partner to arrive
_REMEMBERED = 16  # thermal frames, for colour frames that come late

Item = TypeVar("Item")
Pair = tuple[Item | None, Item | None]  # colour and thermal; never both None


@dataclass(frozen=True)
class _Arrived(Generic[Item]):
    item: Item
    stamp_ns: int
    at_s: float


class Pairing(Generic[Item]):
    """Each colour frame comes out once, in order, with the thermal frame nearest in time.

    A thermal frame comes out alone only while colour is missing. No frame waits for a stream
    that has stopped. `now` is in seconds, on any clock that tells when frames arrive.
    """

    def __init__(self, tolerance_ms: float, thermal_expected: bool) -> None:
        self._tolerance_ns = tolerance_ms * 1e6
        self.thermal_flows, self._colour_flows = thermal_expected, True
        self._waiting: deque[_Arrived[Item]] = deque()
        self._recent: deque[_Arrived[Item]] = deque(maxlen=_REMEMBERED)
        self._unclaimed: deque[_Arrived[Item]] = deque()  # thermal, since the last colour frame
        self._last_colour_ns: float = -np.inf

    def colour(self, item: Item, stamp_ns: int, now: float) -> list[Pair[Item]]:
        overdue = self.due(now) if self._waiting else []
        self._colour_flows, self._last_colour_ns = True, stamp_ns
        self._unclaimed.clear()
        self._waiting.append(_Arrived(item, stamp_ns, now))
        return overdue + self.due(now)

    def thermal(self, item: Item, stamp_ns: int, now: float) -> list[Pair[Item]]:
        self.thermal_flows = True
        self._recent.append(_Arrived(item, stamp_ns, now))
        if abs(stamp_ns - self._last_colour_ns) > self._tolerance_ns:
            self._unclaimed.append(self._recent[-1])
        return self.due(now)

    def due(self, now: float) -> list[Pair[Item]]:
        """What need wait no longer."""
        pairs: list[Pair[Item]] = []
        while self._waiting and self._is_settled(self._waiting[0], now):
            colour = self._waiting.popleft()
            pairs.append((colour.item, self._partner(colour.stamp_ns)))
        if self._unclaimed and now - self._unclaimed[0].at_s > PATIENCE_S:
            self._colour_flows = False
        while self._unclaimed and not self._colour_flows:
            pairs.append((None, self._unclaimed.popleft().item))
        return pairs

    def _is_settled(self, colour: _Arrived[Item], now: float) -> bool:
        if now - colour.at_s > PATIENCE_S:
            self.thermal_flows &= bool(self._recent) and self._recent[-1].at_s >= colour.at_s
            return True
        if not self.thermal_flows or not self._recent:
            return not self.thermal_flows
        last = self._recent[-1].stamp_ns
        period = last - self._recent[-2].stamp_ns if len(self._recent) > 1 else 0
        # Up to half a period past the last thermal frame, the next one cannot be nearer.
        return colour.stamp_ns <= last + np.clip(period / 2, 0, self._tolerance_ns)

    def _partner(self, stamp_ns: int) -> Item | None:
        newest_first = reversed(self._recent)  # a looping bag repeats its stamps
        nearest = min(newest_first, key=lambda each: abs(each.stamp_ns - stamp_ns), default=None)
        close = nearest and abs(nearest.stamp_ns - stamp_ns) <= self._tolerance_ns
        return nearest.item if nearest and close else None


Decode = Callable[[], Array]


class Pictures(NamedTuple):
    bgr: Array | None
    thermal: Array | None = None
    trouble: str = ""  # why one of the two could not be decoded


class PairDecoder:
    """Decodes one camera's pairs. It raises an error only when neither frame can be decoded."""

    def __init__(self) -> None:
        self._colour_shape: tuple[int, ...] = ()

    def __call__(self, colour: Decode | None, thermal: Decode | None) -> Pictures:
        (bgr, colour_error), (heat, thermal_error) = _attempt(colour), _attempt(thermal)
        trouble = colour_error or (thermal_error and f"thermal: {thermal_error}")
        if bgr is None and heat is None:
            raise InputError(trouble)
        if bgr is not None:
            self._colour_shape = bgr.shape
        elif self._colour_shape:  # black of that size keeps boxes in the colour camera's pixels
            bgr = np.zeros(self._colour_shape, np.uint8)
        return Pictures(bgr, heat, trouble)


def _attempt(decode: Decode | None) -> tuple[Array | None, str]:
    try:
        return decode() if decode else None, ""
    except (InputError, OSError) as error:
        return None, str(error)
