"""The stages here box bright patches, so that every expected box and id is known exactly."""

import cv2
import numpy as np
import pytest
from support import finds, street

from blt_ros import Detector
from blt_ros.pipeline.boxes import from_xywh
from blt_ros.stream.batch import run_together
from blt_ros.stream.survey import Geometry

ROAD = cv2.resize(street(), (1280, 960)) // 3
PERIOD_NS = 10**9 // 30


def patches(picture):
    found = cv2.connectedComponentsWithStats((picture[..., 0] > 127).astype(np.uint8))[2][1:]
    boxes = from_xywh(found[:, :4])
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).astype(int).T
    return boxes, picture[y, x, 1] / 255


def scene(*people, shift=0, score=0.9):
    frame = ROAD[:720, 160 - shift : 1120 - shift].copy()
    for x1, y1, x2, y2 in np.round(people).astype(int):
        frame[y1:y2, x1:x2] = 255, round(255 * score), 255
    return frame


def camera(first_stage=patches, **settings):
    return Detector(first_stage=first_stage, second_stage=patches, tracking=True, **settings)


def play(detector, frames, period_ns=PERIOD_NS):
    return [detector(frame, index * period_ns) for index, frame in enumerate(frames)]


def walker(x, y=300, height=100):
    return [x, y, x + 0.4 * height, y + height]


def id_of(result, box):
    assert finds(result.boxes, [box], 0.7)
    return int(result.ids[abs(result.boxes - box).sum(axis=1).argmin()])


@pytest.mark.parametrize("hz", [10, 30])
def test_a_runner_keeps_their_id_past_someone_coming_the_other_way(hz):
    def pair(step):
        return walker(300 + 350 * step / hz), walker(640 - 120 * step / hz, y=405)

    results = play(camera(), [scene(*pair(step)) for step in range(hz)], 10**9 // hz)
    ids = {tuple(id_of(result, box) for box in pair(n)) for n, result in enumerate(results)}
    assert len(ids) == 1
    assert len(set(*ids)) == 2


def test_a_sure_newcomer_is_published_at_once_with_an_id():
    *before, result = play(camera(), [scene()] * 3 + [scene(walker(400))])
    assert [len(each.boxes) for each in before] == [0, 0, 0]
    assert id_of(result, walker(400)) >= 0


@pytest.mark.parametrize(("height", "at_once"), [(100, False), (260, True)])
def test_a_doubtful_newcomer_waits_a_few_frames_unless_near(height, at_once):
    frames = [scene()] + [scene(walker(400, height=height), score=0.6)] * 8
    _, first, *_, last = play(camera(min_score=0.55), frames)
    assert (len(first.boxes), len(last.boxes)) == (at_once, 1)


def test_a_hidden_person_is_not_published_but_keeps_their_id():
    hidden = range(10, 18)
    frames = [scene(*[walker(300 + 3 * n)] * (n not in hidden)) for n in range(24)]
    results = play(camera(), frames)
    assert not any(len(results[n].boxes) for n in hidden)
    assert id_of(results[9], walker(327)) == id_of(results[18], walker(354))


def test_a_faint_box_is_not_published_on_its_tracks_word_and_keeps_one_id():
    scores = [0.9] * 8 + [0.2] * 4
    frames = [scene(walker(300 + 2 * n), score=score) for n, score in enumerate(scores)]
    assert [len(each.boxes) for each in play(camera(), frames)] == [1] * 8 + [0] * 4
    assert len({int(*each.ids) for each in play(camera(min_score=0.1), frames)}) == 1


def tiring():
    """A first stage that falls silent after three calls."""
    calls = []

    def tires(picture):
        calls.append(None)
        return patches(picture) if len(calls) <= 3 else ([], [])

    return tires


def test_a_track_is_checked_without_proposals_but_cannot_keep_itself_alive():
    results = play(camera(tiring()), [scene(walker(300 + 2 * n)) for n in range(40)])
    assert all(len(each.boxes) == 1 for each in results[:10])
    assert not any(len(each.boxes) or len(each.mrois) for each in results[20:])


def test_a_track_follows_the_cameras_jolts_while_the_first_stage_is_silent():
    shifts = [0, 0, 0, 60, -40, 90, 20]
    results = play(camera(tiring()), [scene(walker(400 + each), shift=each) for each in shifts])
    assert len({id_of(r, walker(400 + each)) for r, each in zip(results, shifts, strict=True)}) == 1


def test_min_score_only_filters_the_output():
    frames = [scene(walker(300 + 2 * n), score=s) for n, s in enumerate([0.3] * 4 + [0.9] * 8)]
    low, high = (play(camera(min_score=least), frames) for least in (0.1, 0.7))
    assert (len(low[0].boxes), len(high[0].boxes)) == (1, 0)
    assert (high[-1].ids, high[-1].scores) == (low[0].ids, low[-1].scores)


def test_someone_who_approaches_has_a_time_to_collision():
    def at(seconds_left):
        height = 150 / seconds_left
        return walker(480 - 0.2 * height, 360 - height / 2, height)

    times = np.arange(2.5, 1, -1 / 30)
    results = play(camera(), [scene(at(each), walker(100)) for each in times])
    assert len({id_of(result, at(each)) for result, each in zip(results, times, strict=True)}) == 1
    standing, coming = results[-1].detections[results[-1].boxes[:, 0].argsort()].time_to_collision_s
    assert np.isnan(standing)
    assert coming == pytest.approx(times[-1], rel=0.25)


def test_ids_last_through_dropped_frames():
    detector, arriving = camera(), [0, 1, 2, 3, 5, 6, 10, 11, 18, 19, 22]
    runner = {n: walker(300 + 12 * n) for n in arriving}
    assert len({id_of(detector(scene(box), n * PERIOD_NS), box) for n, box in runner.items()}) == 1


def test_calls_of_a_bare_detector_are_independent():
    detector = Detector(first_stage=patches, second_stage=patches)
    frame = scene(walker(400), score=0.6)
    first, *_, again = play(detector, [frame, scene(walker(400)), frame])
    assert (again.ids, again.scores) == (None, first.scores)


@pytest.mark.parametrize("change", ["stamps jump back", "a cut", "another size"])
def test_tracks_start_afresh_with_unused_ids(change):
    detector, frame = camera(), scene(walker(400))
    before = play(detector, [frame] * 3)[-1]
    other = cv2.flip(scene(), -1)
    other[300:400, 400:440] = frame[300:400, 400:440]
    frame = {"a cut": other, "another size": frame[:600]}.get(change, frame)
    after = detector(frame, 0 if change == "stamps jump back" else 3 * PERIOD_NS)
    assert id_of(after, walker(400)) > id_of(before, walker(400))


def test_cameras_that_wait_together_share_one_call_of_the_second_stage():
    calls = []
    front = Detector(first_stage=patches, second_stage=lambda x: calls.append(0) or patches(x))
    people = walker(100), walker(700, 400, 60)
    cameras = front, front.for_another_camera()
    paths = [
        each.stream.process(scene(box), None, None, 0.0, Geometry())
        for each, box in zip(cameras, people, strict=True)
    ]
    for result, box in zip(run_together(paths), people, strict=True):
        np.testing.assert_allclose(result.boxes, [box], atol=1.5)
    assert len(calls) == 1


def test_an_error_in_a_shared_call_reaches_each_camera():
    def breaks(picture):
        raise RuntimeError("no device")

    def caught(detector):
        try:
            yield from detector.stream.process(scene(walker(100)), None, None, 0.0, Geometry())
        except RuntimeError as error:
            return str(error)

    front = Detector(first_stage=patches, second_stage=breaks)
    assert run_together([caught(front), caught(front.for_another_camera())]) == ["no device"] * 2
