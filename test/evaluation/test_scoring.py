import json

import cv2
import numpy as np
import pytest
from support import SAMPLE, WALKERS, data_path, street

from blt_ros.config import read_config
from blt_ros.data.labels.model import Kind, Label, LabelledImage
from blt_ros.evaluation.miss_rate import SUBSETS, curve
from blt_ros.evaluation.scoring import covered_share
from blt_ros.pipeline.boxes import as_boxes
from blt_ros.pipeline.detections import Detections

A, B, ELSEWHERE = [0, 0, 41, 100], [100, 0, 141, 100], [500, 0, 541, 100]


def miss_rate(detections, extra=(), images=1, fix_aspect=False):
    truth = LabelledImage.of("a", [Label(A, Kind.PEDESTRIAN), Label(B, Kind.PEDESTRIAN), *extra])
    found = Detections(as_boxes(detections), np.linspace(0.9, 0.5, len(detections)))
    others = images - 1
    labels, seen = [truth] + [LabelledImage.of("b", [])] * others, [found] + [Detections()] * others
    return curve(labels, seen, SUBSETS["reasonable"], fix_aspect).log_average()


def test_miss_rates_that_can_be_worked_out_by_hand():
    assert miss_rate([]) == pytest.approx(100)
    assert miss_rate([A]) == pytest.approx(50)
    assert miss_rate([A, A, A]) == pytest.approx(50)
    assert miss_rate([A, B]) == 0
    assert miss_rate([ELSEWHERE, A], images=200) == pytest.approx(50)


def test_no_detection_under_a_false_positive_rate_means_all_are_missed():
    assert miss_rate([ELSEWHERE, A]) == pytest.approx(100 * 0.5 ** (1 / 9))


@pytest.mark.parametrize(
    "label",
    [
        Label([400, 0, 900, 300], Kind.IGNORE),
        Label(ELSEWHERE, Kind.OTHER_PERSON),
        Label(ELSEWHERE, Kind.RIDER),
        Label(ELSEWHERE, Kind.PEDESTRIAN, 0.3),
    ],
)
def test_detections_on_ignored_labels_do_not_count(label):
    assert miss_rate([ELSEWHERE, ELSEWHERE, A], [label]) == pytest.approx(50)


def test_the_aspect_can_be_fixed():
    wide = [[-40, 0, 81, 100]]
    assert (miss_rate(wide), miss_rate(wide, fix_aspect=True)) == pytest.approx((100, 50))


def test_coverage_is_of_the_union():
    box = np.array([0.0, 0, 10, 10])
    assert covered_share(box, np.zeros((0, 4))) == 0
    assert covered_share(
        box, np.array([[-5, -5, 6, 20], [4, 0, 9, 10], [50, 50, 60, 60]])
    ) == pytest.approx(0.9)


@pytest.mark.parametrize("labels", ["val_gt.json", "anno_val.mat"])
def test_matches_the_official_citypersons_script(blt, labels):
    pytest.importorskip("scipy")
    folder = data_path("citypersons")
    run = blt(
        "eval", "--truth", folder / labels, "--detections", folder / "csp_detections.json", "--json"
    )
    figures = json.loads(run.out)
    official = {"reasonable": 11.018895, "small": 15.955644, "heavy": 40.578214, "all": 36.514138}
    assert {name: figures[name] for name in official} == pytest.approx(official, abs=0.01)
    low, high = figures["intervals"]["reasonable"]
    assert 8 < low < figures["reasonable"] < high < 14


@pytest.mark.parametrize(
    ("name", "published"), [("MLPD", [7.58, 7.95, 6.95]), ("MBNet", [8.13, 8.28, 7.86])]
)
def test_matches_the_published_kaist_figures(blt, name, published):
    folder = data_path("kaist")
    run = blt(
        "eval",
        "--truth",
        folder / "KAIST_annotation.json",
        "--detections",
        folder / f"{name}_result.txt",
        "--json",
    )
    assert [json.loads(run.out)[key] for key in ("reasonable", "day", "night")] == pytest.approx(
        published, abs=0.05
    )


def test_running_the_detector_and_scoring_its_file_agree(blt, tmp_path):
    pytest.importorskip("matplotlib")
    cv2.imwrite(str(tmp_path / "a.png"), street())
    nobody = [50, 400, 90, 500]
    (tmp_path / "a.txt").write_text(
        "\n".join("person 0 0 0 {} {} {} {}".format(*box) for box in [*WALKERS, nobody])
    )
    blt("detect", tmp_path / "a.png", "-o", tmp_path / "found.jsonl", "--min-score", 0.01)
    ran = json.loads(blt("eval", "--truth", tmp_path, "--json").out)
    read = json.loads(
        blt("eval", "--truth", tmp_path, "--detections", tmp_path / "found.jsonl", "--json").out
    )
    assert ran["missed"]["reasonable"] == pytest.approx(20)
    assert ran["first_stage"]["sensitivity"] == read["first_stage"]["sensitivity"]
    assert ran["reasonable"] == read["reasonable"]
    assert "reasonable" in blt("eval", "--truth", tmp_path, "--plot", tmp_path / "curve.svg").out
    assert "Miss rate" in (tmp_path / "curve.svg").read_text()
    (tmp_path / "other.jsonl").write_text(
        '{"source": "b.png", "frame": 0, "boxes": [], "scores": []}'
    )
    assert (
        "no line for a.png"
        in blt("eval", "--truth", tmp_path, "--detections", tmp_path / "other.jsonl").err
    )


def test_the_shipped_models_on_the_dev_clips(blt):
    flags = "--every", 10, "--no-tracking", "--json"
    figures = json.loads(blt("eval", "--truth", data_path("jaad/dev"), *flags).out)
    assert figures["pedestrians"]["reasonable"] == 456
    # About two points from what the models give, which covers int8 on other processors.
    assert figures["reasonable"] < 26
    assert figures["over_100"] < 12
    assert figures["missed"]["reasonable"] < 26
    assert figures["false_positives_per_image"] < 0.1
    assert figures["first_stage"]["sensitivity"]["all"] > 88
    assert figures["first_stage"]["mean_processed_share"] < 0.04


def test_bench_reports_both_sides(blt):
    pytest.importorskip("openvino")
    ours, baseline = json.loads(blt("bench", SAMPLE, "--frames", 4, "--json").out).values()
    assert ours["frames"] == baseline["frames"] == 4
    assert 1 < ours["mean_gflops"] < baseline["mean_gflops"] / 2
    assert 0 < ours["stages_p50_ms"]["first_stage"] < ours["p50_ms"] <= ours["p99_ms"]
    assert 50 < ours["peak_memory_mb"] < 500


def test_tune_writes_a_parameter_file_and_keeps_what_was_given(blt, tmp_path):
    given = ["--margin", 0.25, "--target-height", 64, "--packing", "canvas"]
    run = blt("tune", SAMPLE, "--frames", 4, "--output", tmp_path / "tuned.yaml", *given)
    tuned = read_config(tmp_path / "tuned.yaml").settings
    assert (run.code, tuned["margin"]) == (0, 0.25)
    assert 0.05 <= tuned["min_proposal_score"] <= 0.4
    assert float(run.out.splitlines()[-1].split("%")[0]) > 80
