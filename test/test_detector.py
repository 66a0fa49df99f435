import os
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import onnx
import pytest
from support import ROOT, WALKERS, crowd, finds, sample_frames, street

from blt_ros import Detector, InputError
from blt_ros.evaluation.flops import FlopCounter
from blt_ros.inference.model_file import SECOND_STAGE, WEIGHTS, describe
from blt_ros.inference.onnx_graph import metadata
from blt_ros.pipeline.boxes import clip, heights, widths


def enlarged_walker(height, x=960, y=540):
    """A 1080p frame with the second walker at this height, and their box."""
    zoom = height / heights(WALKERS[1])
    shift = np.array([x, y]) - (WALKERS[1, :2] + WALKERS[1, 2:]) / 2 * zoom
    warp = np.column_stack([np.eye(2) * zoom, shift])
    frame = cv2.warpAffine(street(), warp, (1920, 1080), flags=cv2.INTER_CUBIC)
    return frame, clip(WALKERS[1:2] * zoom + np.tile(shift, 2), (1920, 1080))


@pytest.mark.parametrize("runtime", ["auto", "onnxruntime"])
def test_finds_the_people_in_a_real_picture(runtime):
    result = Detector(runtime=runtime)(street())
    assert finds(result.boxes, WALKERS, 0.6)
    assert len(result.boxes) <= 7
    assert (np.diff(result.scores) <= 0).all()
    assert len(result.proposals) >= len(result.mrois) > 0
    assert 0 < result.processed_share < 0.5
    assert result.timing_ms["total"] == pytest.approx(sum(result.timing_ms.values()) / 2)


@pytest.mark.parametrize("height", [40, 60, 100, 150, 220, 350, 600, 900, 1300])
def test_finds_people_of_every_height(detector, height):
    frame, person = enlarged_walker(height)
    assert finds(detector(frame).boxes, person)


def test_finds_someone_cut_by_the_frames_edge(detector):
    frame, person = enlarged_walker(500, x=1870, y=950)
    assert finds(detector(frame).boxes, person)


@pytest.mark.parametrize("share", [0.6, 0.45, 0.4, 0.35])
def test_a_near_person_with_an_undersized_proposal_is_still_found(share):
    frame, person = enlarged_walker(700)
    middle = np.tile((person[:, :2] + person[:, 2:]) / 2, 2)
    detector = Detector(first_stage=lambda _: (middle + (person - middle) * share, [0.6]))
    assert finds(detector(frame).boxes, person, 0.6)


@pytest.mark.parametrize(
    "size", [(1, 1), (64, 64), (65, 2000), (3001, 67), (641, 479), (7680, 4320)]
)
def test_any_size_gives_sound_boxes(size):
    result = Detector(min_score=0, min_proposal_score=0.02)(cv2.resize(street(), size))
    assert result.boxes.shape == (len(result.scores), 4)
    assert (widths(result.boxes) >= 1).all()
    assert (heights(result.boxes) >= 1).all()
    np.testing.assert_array_equal(result.boxes, clip(result.boxes, size))
    assert ((result.scores > 0) & (result.scores <= 1)).all()


def test_calls_are_independent_and_leave_the_frame_alone(detector):
    frame = street()
    frame.flags.writeable = False
    first = detector(frame)
    kept = first.boxes.copy()
    detector(crowd())
    np.testing.assert_array_equal(first.boxes, kept)
    np.testing.assert_array_equal(detector(np.asfortranarray(frame)).boxes, kept)


def test_a_blank_frame_is_told_from_an_empty_street(detector):
    assert detector(np.zeros((480, 640, 3), np.uint8)).blank
    lawn = detector(street()[300:, :420])
    assert (lawn.boxes.shape, lawn.blank) == ((0, 4), False)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (None, "numpy array"),
        (np.zeros((64, 64), np.uint8), "x 3 uint8"),
        (np.zeros((64, 64, 3)), "float64"),
        (np.zeros((0, 64, 3), np.uint8), "empty"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000, 3)), "limit"),
    ],
)
def test_a_wrong_frame_is_refused_with_its_cause(detector, frame, cause):
    with pytest.raises(InputError, match=cause):
        detector(frame)


def test_a_mask_leaves_people_out(tmp_path):
    mask = np.full((57, 76), 255, np.uint8)
    mask[:, :38] = 0
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    boxes = Detector(mask=tmp_path / "mask.png")(street()).boxes
    assert finds(boxes, WALKERS[1:])
    assert not finds(boxes, WALKERS[:1])


def test_a_budget_cuts_a_crowd_and_says_so(detector):
    free = detector(crowd())
    tight = Detector(budget_ms=1)
    tight.warm_up()
    cut = tight(crowd())
    assert len(free.boxes) > 40
    assert cut.resolution < 1
    assert cut.dropped_proposals > free.dropped_proposals
    assert 0 < len(cut.mrois) < len(free.mrois)


def test_any_function_can_be_the_second_stage():
    whole = Detector(full_frame=True)

    def theirs(picture):
        result = whole(picture)
        return result.boxes.tolist(), result.scores.tolist()

    assert finds(Detector(second_stage=theirs)(street()).boxes, WALKERS)


def test_only_live_settings_change(detector):
    other = detector.for_another_camera()
    other.change(min_score=1)
    assert not len(other(street()).boxes)
    assert len(detector(street()).boxes)
    with pytest.raises(InputError, match="second_stage"):
        other.change(second_stage="other.onnx")


def test_the_shipped_models_keep_their_limits(detector):
    pytest.importorskip("openvino")
    counter = FlopCounter(detector)
    with counter:
        detector(cv2.resize(street(), (2048, 1024)))
    assert 4e9 < counter.flops()[0] <= 5e9
    for prefix in "", "open_", "thermal_":
        stages = (WEIGHTS / f"{prefix}{stage}_stage.onnx" for stage in ("first", "second"))
        assert sum(path.stat().st_size for path in stages) < 20e6


def test_detecting_imports_no_ros_torch_or_telemetry():
    program = (
        "import sys, numpy, blt_ros.cli; blt_ros.Detector()(numpy.zeros((64, 64, 3), 'uint8'));"
        "print([m for m in ('rclpy', 'torch', 'openvino_telemetry') if sys.modules.get(m)])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True) == "[]\n"


@pytest.mark.parametrize("runtime", ["auto", "onnxruntime"])
def test_no_thread_spins_between_frames(runtime):
    program = (
        "import time, blt_ros, support;"
        f"blt_ros.Detector(runtime='{runtime}')(support.street()); time.sleep(0.02);"
        "used = time.process_time(); time.sleep(0.5); print(time.process_time() - used)"
    )
    paths = {"PYTHONPATH": f"{ROOT}:{ROOT / 'test'}"}
    assert (
        float(subprocess.check_output([sys.executable, "-c", program], env=os.environ | paths))
        < 0.05
    )


def test_the_second_stage_sees_only_sizes_that_were_warmed_up():
    seen = []

    def nobody(picture):
        seen.append(picture.shape)
        return [], []

    detector = Detector(second_stage=nobody)
    detector.warm_up()
    warmed = set(seen)
    for frame in street(), crowd(), enlarged_walker(900)[0]:
        detector(frame)
    assert len(seen) >= len(warmed) + 4
    assert set(seen) == warmed


def test_a_python_without_our_dependencies_is_named():
    run = subprocess.run(
        [sys.executable, "-S", ROOT / "scripts" / "detector"],
        env={"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert run.stderr.startswith(f"{sys.executable} cannot import ")


def test_the_proposal_score_is_the_second_stages_own_unless_given(tmp_path):
    def proposals(**keywords):
        return len(Detector(**keywords)(street()).proposals)

    model, lenient = onnx.load(SECOND_STAGE), tmp_path / "lenient.onnx"
    description = describe(metadata(model), SECOND_STAGE)
    cropping = replace(description.cropping, min_proposal_score=0.1)
    onnx.helper.set_model_props(model, replace(description, cropping=cropping).as_metadata())
    onnx.save(model, lenient)
    strict = proposals(second_stage=lenient, min_proposal_score=0.2)
    assert proposals(second_stage=lenient) == proposals(min_proposal_score=0.1) > strict
    assert proposals(second_stage=lambda _: ([], [])) == strict


def test_the_values_that_users_write_for_not_set_are_none_inside():
    written = {"min_proposal_score": 0, "budget_ms": 0, "mask": "", "person_class": -1}
    settings = Detector(packing="AUTO", **written).settings
    assert [getattr(settings, name) for name in (*written, "packing")] == [None] * 5


def test_nobody_in_a_huge_crowd_is_dropped(detector):
    tile = street()[192:384, 480:704]
    three = len(detector(tile).boxes)
    result = detector(np.tile(tile, (11, 17, 1)))
    assert (three, result.dropped_proposals, result.resolution) == (3, 0, 1)
    assert len(result.boxes) >= 0.98 * three * 11 * 17


def test_nobody_in_the_sample_gets_an_oversized_box(detector):
    for index in 6, 11, 24, 25, 30, 31:
        boxes = detector(sample_frames()[index]).boxes
        # On this flat ground, a person's height follows from the row of their feet.
        assert (heights(boxes) < 0.42 * boxes[:, 3]).all()
