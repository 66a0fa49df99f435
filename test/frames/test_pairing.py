import math

import numpy as np
import pytest

from blt_ros.frames.pairing import PATIENCE_S, Pairing

MS = 10**6


def play(colour, thermal, lag_ms=0, expected=True):
    """From stamps in ms to (colour, thermal, ms waited). Thermal arrives `lag_ms` late."""
    pairing, pairs = Pairing(60, expected), []
    events = [(at, "colour", at) for at in colour] + [
        (at + lag_ms, "thermal", at) for at in thermal
    ]
    for now, kind, stamp in sorted(events):
        due = getattr(pairing, kind)(stamp, stamp * MS, now / 1e3)
        pairs += [(c, t, now - (t if c is None else c)) for c, t in due]
    return pairs + [(c, t, math.inf) for c, t in pairing.due(math.inf)]


@pytest.mark.parametrize("seed", range(40))
def test_every_colour_frame_gets_the_nearest_thermal_frame_within_the_tolerance(seed):
    rng = np.random.default_rng(seed)
    periods, offset, lag = rng.choice([16, 33, 50, 111], 2), rng.integers(30), rng.integers(-90, 90)
    colour, thermal = list(range(0, 2000, periods[0])), list(range(offset, 2100, periods[1]))
    pairs = [pair for pair in play(colour, thermal, lag) if pair[0] is not None]
    assert [pair[0] for pair in pairs] == colour
    for stamp, partner, _ in pairs:
        assert abs(partner - stamp) == min(abs(each - stamp) for each in thermal)


def test_a_camera_without_thermal_never_waits():
    assert play([0, 33, 66], [], expected=False) == [(0, None, 0), (33, None, 0), (66, None, 0)]


@pytest.mark.parametrize("stopped", [0, 1])
def test_one_stream_carries_on_at_once_while_the_other_is_stopped_and_pairs_again(stopped):
    stamps = list(range(0, 3000, 100))
    streams = [stamps, stamps]
    streams[stopped] = stamps[:10] + stamps[20:]
    pairs = play(*streams)
    assert sorted({pair[1 - stopped] for pair in pairs} - {None}) == stamps
    alone = {pair[1 - stopped]: pair[2] for pair in pairs if pair[stopped] is None}
    assert set(stamps[10:20]) <= set(alone) <= set(stamps[10:21])
    assert max(alone.values()) <= PATIENCE_S * 1e3 + 100
    assert [alone[stamp] for stamp in stamps[14:20]] == [0] * 6
    assert pairs[-1][:2] == (2900, 2900)


@pytest.mark.parametrize(("stamp", "answered"), [(50, [(0, None)]), (70, [(0, None), (None, 70)])])
def test_an_instant_that_colour_has_answered_is_not_answered_again(stamp, answered):
    assert [pair[:2] for pair in play([0], [stamp], expected=False)] == answered


def test_slow_streams_and_a_looping_bag_pair_too():
    assert [pair[:2] for pair in play([0, 1000], [0, 1000], 20)] == [(0, 0), (1000, 1000)]
    pairing = Pairing(60, True)
    for now, stamp in enumerate([0, 100, 200] * 8):
        due = pairing.thermal(now, stamp * MS, now / 10) + pairing.colour(now, stamp * MS, now / 10)
        assert due == [(now, now)]
