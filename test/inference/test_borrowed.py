"""Each decoder against its makers' own pre- and post-processing."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from support import WALKERS, data_path, finds, street

from blt_ros import Detector, InputError
from blt_ros.inference.borrowed import recognise
from blt_ros.inference.runtimes import Target, import_onnxruntime, import_openvino
from blt_ros.pipeline.detections import Detections

torch = pytest.importorskip("torch")


def assert_same(model, picture, boxes, scores, min_score, tolerance=0.01, **settings):
    theirs = Detections(np.asarray(boxes, float), np.asarray(scores, float)).clipped(
        picture.shape[1::-1]
    )
    settings.setdefault("runtime", "onnxruntime")
    ours = Detector(second_stage=model, full_frame=True, min_score=min_score, **settings)(picture)
    assert len(theirs) >= 3
    np.testing.assert_allclose(ours.scores, theirs.best_first().scores, atol=tolerance / 10)
    distances = np.abs(theirs.boxes[:, None] - ours.boxes).max(axis=2)
    assert distances.min(axis=1).max() < 10 * tolerance


def enliven(network, picture, scale):
    """A fresh network's outputs depend on a picture only once its batch statistics fit it."""
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        network.train()(
            torch.from_numpy(picture[None, ..., ::-1].copy()).permute(0, 3, 1, 2) * scale
        )
    return network.eval()


def real_weights(name):
    return data_path(name, "BLT_TEST_MODELS")


@pytest.fixture
def ultralytics(tmp_path, monkeypatch):
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    import_openvino()
    return pytest.importorskip("ultralytics")


@pytest.mark.parametrize(
    ("name", "dynamic"),
    [("yolov8n", False), ("yolo11n", False), ("yolo11n", True), ("yolo26n", False)],
)
def test_ultralytics_on_a_random_export(ultralytics, name, dynamic):
    torch.manual_seed(0)
    model = ultralytics.YOLO(f"{name}.yaml")
    model.model.names = {index: "person" if index == 2 else f"thing{index}" for index in range(80)}
    head = model.model.model[-1]
    for branch in [*head.cv3, *(getattr(head, "one2one_cv3", None) or [])]:
        branch[-1].bias.data.fill_(-20)[2] = -1.5
    picture = street()[160:384, 448:768] if dynamic else street()
    letterboxed = cv2.copyMakeBorder(
        cv2.resize(picture, (320, 240)), 40, 40, 0, 0, 0, value=[114] * 3
    )
    enliven(model.model, picture if dynamic else letterboxed, 1 / 255)
    options = {"nms": False} if name == "yolo26n" else {}
    path = model.export(format="onnx", imgsz=320, dynamic=dynamic, simplify=False, **options)
    predict = ultralytics.YOLO(path, task="detect").predict
    threshold = (
        float(
            predict(picture, classes=[2], imgsz=320, iou=0.5, conf=0.01, verbose=False)[
                0
            ].boxes.conf[8]
        )
        - 1e-5
    )
    theirs = predict(picture, classes=[2], imgsz=320, iou=0.5, conf=threshold, verbose=False)[
        0
    ].boxes
    assert_same(path, picture, theirs.xyxy, theirs.conf, threshold)
    assert len(Detector(second_stage=path, min_score=0.01)(street()).boxes)


def test_ultralytics_rt_detr_on_a_random_export(ultralytics):
    torch.manual_seed(0)
    Path("rtdetr-small.yaml").write_text(
        "nc: 3\n"
        "backbone: [[-1, 1, Conv, [16, 8, 8, 0]], [-1, 1, Conv, [32, 3, 2]],"
        " [-1, 1, Conv, [32, 3, 2]]]\n"
        "head: [[[0, 1, 2], 1, RTDETRDecoder, [nc, 64, 100, 4, 8, 1]]]"
    )
    model = ultralytics.RTDETR("rtdetr-small.yaml")
    model.model.names = {0: "car", 1: "person", 2: "dog"}
    model.model.model[-1].dec_score_head[-1].bias.data[:] = torch.tensor([-9, 0, -9])
    path = model.export(format="onnx", imgsz=320, simplify=False)
    theirs = ultralytics.YOLO(path, task="detect").predict(street(), conf=0.01, imgsz=320)[0].boxes
    threshold = float(theirs.conf[7:9].mean())
    assert_same(path, street(), theirs.xyxy[:8], theirs.conf[:8], threshold)


def test_ultralytics_on_real_openvino_weights(ultralytics, tmp_path):
    folder = shutil.copytree(
        real_weights("yolo11n_int8_openvino_model"), tmp_path / "y_openvino_model"
    )
    theirs = (
        ultralytics.YOLO(folder, task="detect")
        .predict(street(), classes=[0], iou=0.5, conf=0.4, device="intel:cpu")[0]
        .boxes
    )
    assert_same(folder, street(), theirs.xyxy, theirs.conf, 0.4, tolerance=0.3, runtime="openvino")
    assert finds(Detector(second_stage=folder)(street()).boxes, WALKERS)
    (folder / "metadata.yaml").unlink()
    path = folder / "yolo11n.xml"
    model = recognise(Target().open(path, few_shapes=True), path, None, None)
    found = model.all_classes(street(), 0.25)
    assert {"person", "car"} <= {model.names[each] for each in found.classes}
    assert finds(found.boxes[found.classes == 0], WALKERS)


def assert_same_as_yolox(path, decoded, min_score=None, **settings):
    from yolox.data.data_augment import preproc
    from yolox.utils import demo_postprocess, multiclass_nms

    tensor, zoom = preproc(street(), (416, 416))
    session = import_onnxruntime().InferenceSession(str(path))
    output = session.run(None, {session.get_inputs()[0].name: tensor[None]})[0]
    rows = (output if decoded else demo_postprocess(output, (416, 416)))[0]
    corners = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2])
    scores = rows[:, 4:5] * rows[:, 5:6]
    min_score = min_score or float(np.sort(scores[:, 0])[-9:-7].mean())
    kept = multiclass_nms(corners / zoom, scores, 0.5, min_score)
    assert_same(path, street(), kept[:, :4], kept[:, 4], min_score, **settings)


@pytest.mark.parametrize("decoded", [False, True])
def test_yolox_on_a_random_export(tmp_path, decoded):
    models = pytest.importorskip("yolox.models")
    from blt_ros.training.export import trace

    torch.manual_seed(0)
    network = enliven(models.YOLOPAFPN(0.33, 0.25), cv2.resize(street(), (320, 320)), 1.0)
    network = models.YOLOX(network, models.YOLOXHead(3, 0.25)).eval()
    for layer in [*network.head.cls_preds, *network.head.obj_preds]:
        layer.weight.data *= 30
    network.head.decode_in_inference = decoded
    trace(network, {"images": torch.zeros(1, 3, 416, 416)}, ["output"], {}, tmp_path / "yolox.onnx")
    assert_same_as_yolox(tmp_path / "yolox.onnx", decoded, person_class=0)


def test_yolox_on_real_weights():
    pytest.importorskip("yolox")
    assert_same_as_yolox(real_weights("yolox_nano.onnx"), False, 0.3)
    assert finds(Detector(second_stage=real_weights("yolox_nano.onnx"))(street()).boxes, WALKERS)


def assert_same_as_transformers(blt, name, folder, picture, person, min_score=None, **options):
    import transformers

    assert blt("export", name, "--output", folder).code == 0
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    model = transformers.AutoModelForObjectDetection.from_pretrained(name)
    with torch.no_grad():
        outputs = model(
            **processor(images=picture[..., ::-1].copy(), return_tensors="pt", **options)
        )
    (found,) = processor.post_process_object_detection(
        outputs, threshold=0, target_sizes=[picture.shape[:2]]
    )
    people = Detections(found["boxes"].numpy(), found["scores"].numpy())[
        found["labels"].numpy() == person
    ].best_first()
    min_score = min_score or float(people.scores[5:7].mean())
    people = people[people.scores > min_score]
    assert_same(folder, picture, people.boxes, people.scores, min_score)


def test_detr_on_real_weights(blt, tmp_path):
    pytest.importorskip("transformers")
    from huggingface_hub import try_to_load_from_cache

    name = "facebook/detr-resnet-50"
    if not try_to_load_from_cache(name, "model.safetensors"):
        pytest.skip(f"needs {name} in the Hugging Face cache")
    assert_same_as_transformers(blt, name, tmp_path, street(), 1, 0.6, do_resize=False)
    assert finds(Detector(second_stage=tmp_path, full_frame=True)(street()).boxes, WALKERS)
    (tmp_path / "config.json").unlink()
    with pytest.raises(InputError, match="set family"):
        Detector(second_stage=tmp_path)
    assert finds(
        Detector(second_stage=tmp_path, family="detr", full_frame=True)(street()).boxes, WALKERS
    )


@pytest.mark.parametrize("kind", ["RTDetr", "DFine"])
def test_rt_detr_and_d_fine_on_a_random_export(blt, tmp_path, kind):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = getattr(transformers, f"{kind}Config")(
        id2label={0: "car", 1: "person"},
        decoder_layers=2,
        num_queries=30,
        freeze_backbone_batch_norms=False,
        initializer_range=0.05,
    )
    picture = cv2.resize(street(), (256, 256))
    enliven(
        getattr(transformers, f"{kind}ForObjectDetection")(config), picture, 1 / 255
    ).save_pretrained(tmp_path / "hub")
    transformers.RTDetrImageProcessor(size={"height": 256, "width": 256}).save_pretrained(
        tmp_path / "hub"
    )
    assert_same_as_transformers(blt, tmp_path / "hub", tmp_path / "onnx", picture, 1)
