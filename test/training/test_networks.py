from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from support import sample_frames, street, write_labels

from blt_ros import Detector
from blt_ros.inference.model_file import SECOND_STAGE
from blt_ros.inference.onnx_graph import load_onnx, without_activation_rounding
from blt_ros.inference.runtimes import import_onnxruntime
from blt_ros.pipeline.boxes import ious
from blt_ros.training import quantise
from blt_ros.training.export import export, load_exported
from blt_ros.training.layers import convs_of
from blt_ros.training.networks import build, network_class

VARIANTS = [
    ("center-scale", {}),
    ("center-scale", {"sensors": "thermal"}),
    ("center-scale", {"sensors": "early"}),
    ("center-scale", {"sensors": "late"}),
    ("center-scale", {"sensors": "score"}),
    ("crop-resnet", {}),
    ("crop-resnet", {"backbone": "resnet-18"}),
    ("dinov2", {}),
    ("crop-resnet", {"sensors": "halfway"}),
    ("cascade-mv2", {"sensors": "halfway"}),
    ("alfnet", {}),
    ("alfnet", {"backbone": "mobilenet-v2", "refinements": 3}),
    ("lsfm", {"backbone": "convmlp-pin"}),
    ("lsfm", {"suppression": True}),
]


def pixels(height=160, width=256):
    bgr = street()[160 : 160 + height, 448 : 448 + width]
    return torch.from_numpy(np.dstack([bgr, 255 - bgr[..., 1]])[None]).permute(0, 3, 1, 2)


def run_onnx(model, inputs):
    session = import_onnxruntime().InferenceSession(model.SerializeToString())
    return session.run(None, {key: x.permute(0, 2, 3, 1).numpy() for key, x in inputs.items()})


@pytest.mark.parametrize(("name", "options"), VARIANTS, ids=str)
def test_onnx_matches_torch_and_loads_back(tmp_path, name, options):
    torch.manual_seed(0)
    network, again = build(name, **options).train(), build(name, **options).eval()
    inputs = network.inputs(pixels())
    floats = [each.float() for each in inputs.values()]
    for conv in convs_of(network).values():
        if conv.norm is not None:
            conv.norm.momentum = 1.0  # the export must fold real batch statistics
    with torch.no_grad():
        network(*floats)
        expected = network.eval()(*floats)
        export(network, tmp_path / "model.onnx")
        load_exported(again, tmp_path / "model.onnx")
        reloaded = again(*floats)
    exported = run_onnx(load_onnx(tmp_path / "model.onnx"), inputs)
    for maps, same, wanted in zip(exported, reloaded, expected, strict=True):
        np.testing.assert_allclose(maps, wanted, atol=2e-3)
        np.testing.assert_allclose(same, wanted, atol=2e-3)


# For two frames of the sample: a window, and everybody in it, model-labelled.
SCENES = {
    10: (
        [480, 192, 768, 432],
        [[537, 222, 569, 323], [611, 272, 650, 374], [649, 307, 693, 418], [711, 225, 743, 320]],
    ),
    20: ([448, 160, 736, 400], [[490, 204, 525, 304], [625, 272, 658, 366], [663, 210, 695, 302]]),
}


@pytest.mark.parametrize(
    ("net", "steps", "options"),
    [("cascade-mv2", 140, []), ("alfnet", 140, []), ("lsfm", 200, ["--suppression"])],
)
def test_overfits_two_real_pictures(train, tmp_path, monkeypatch, net, steps, options):
    kind = network_class(net)
    small = {"canvas_wh": (192, 128), "subject_heights": (64, 104), "min_tile": 48, "canvases": 2}
    monkeypatch.setattr(kind, "framing", replace(kind.framing, **small))
    # The usual pace suits thousands of steps: neither rate nor batch statistics would settle here.
    monkeypatch.setattr("blt_ros.training.optimiser._WARM_UP_STEPS", 10)
    monkeypatch.setattr("blt_ros.training.layers._NORM_MOMENTUM", 0.1)
    monkeypatch.setattr("blt_ros.training.run._CALIBRATION_BATCHES", 3)
    (data := tmp_path / "data").mkdir()
    scenes = []
    for index, ((left, top, right, bottom), boxes) in SCENES.items():
        picture = sample_frames()[index][top:bottom, left:right].copy()
        scenes.append((picture, people := np.array(boxes, float) - [left, top, left, top]))
        cv2.imwrite(str(data / f"{index}.png"), picture)
        write_labels(data / f"{index}.txt", people)
    model = train(data, tmp_path / "run", steps, "--backbone", "mobilenet-v2", *options, net=net)

    staged = {"first_stage" if net == "cascade-mv2" else "second_stage": model}
    alone = {"second_stage": model, "full_frame": True, "runtime": "onnxruntime"}
    for settings in staged, alone:
        detector, overlaps, boxes = Detector(min_score=0.5, **settings), [], 0
        for picture, people in scenes:
            found = detector(picture).boxes
            overlaps += ious(people, found).max(axis=1, initial=0).tolist()
            boxes += len(found)
        assert min(overlaps) > 0.4
        assert np.mean(overlaps) > 0.5
        assert boxes <= len(overlaps) + 4


def test_the_float_form_for_gpus_keeps_mobilenets_cap(tmp_path):
    network = build("cascade-mv2", start=lambda each: each.load_pretrained()).eval()
    export(network, tmp_path / "model.onnx", [pixels()])
    model = without_activation_rounding(tmp_path / "model.onnx")
    assert sum(node.op_type == "Clip" for node in model.graph.node) >= 34
    with torch.no_grad():
        expected = network(pixels()[:, :3].float())[0]
    np.testing.assert_allclose(run_onnx(model, network.inputs(pixels()))[0], expected, atol=0.02)


def test_a_second_step_refines_the_firsts_box_and_multiplies_its_score():
    from blt_ros.inference.anchors import decode

    model = build("alfnet", backbone="mobilenet-v2").description()
    maps = np.full((2, 2, 5, 3, 3), -20.0)  # steps, anchors, values, rows, columns
    maps[:, 0, :, 1, 2] = [[np.log(9), 10, 0, np.log(2) / 0.2, 0], [0, 10, 0, 0, 0]]
    found = decode(model, [maps.reshape(-1, 3, 3)], 0.1)
    # The 16 px anchor at x = 20 moves by its width and doubles, then moves by the new width.
    np.testing.assert_allclose(found.boxes[0, ::2], [20 + 16 + 32 - 16, 20 + 16 + 32 + 16])
    np.testing.assert_allclose(found.scores, [(0.9 * 0.5) ** 0.5])


@pytest.mark.parametrize("rounded_twice", [False, True])
def test_branches_with_equal_filters_load_back_from_int8(tmp_path, monkeypatch, rounded_twice):
    if rounded_twice:  # as in files that users have stored
        monkeypatch.setattr(quantise, "_copy_shared_weights", lambda graph: None)
    options = {"sensors": "halfway", "backbone": "resnet-18", "riders": True}
    network = build("crop-resnet", start=lambda each: load_exported(each, SECOND_STAGE), **options)
    export(network, tmp_path / "model.onnx", [pixels()])
    nodes = load_onnx(tmp_path / "model.onnx").graph.node
    assert (
        any(n.op_type == "QuantizeLinear" and "weight" in n.input[0] for n in nodes)
        == rounded_twice
    )
    load_exported(again := build("crop-resnet", **options), tmp_path / "model.onnx")
    for wanted, loaded in zip(convs_of(network).values(), convs_of(again).values(), strict=True):
        filters = wanted.folded()[0]
        np.testing.assert_allclose(loaded.folded()[0], filters, atol=0.01 * filters.abs().max())
