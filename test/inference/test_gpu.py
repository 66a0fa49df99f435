"""What can be checked of the GPU's path without a GPU."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from support import SAMPLE, crowd, sample_frames

from blt_ros import Detector, InputError
from blt_ros.inference.cuda_graphs import CudaGraphs
from blt_ros.inference.gpu import GpuModel
from blt_ros.inference.model_file import FIRST_STAGE, SECOND_STAGE, WEIGHTS
from blt_ros.inference.onnx_graph import without_activation_rounding
from blt_ros.inference.runtimes import import_onnxruntime
from blt_ros.pipeline.boxes import ious
from blt_ros.settings import Settings

STAGES = sorted(WEIGHTS.glob("*_stage.onnx"))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.mark.parametrize("device", ["cuda", "tensorrt"])
def test_a_missing_device_is_an_error(device):
    if "CUDAExecutionProvider" in import_onnxruntime().get_available_providers():
        pytest.skip("this machine has a GPU")
    with pytest.raises(InputError, match=f"device {device} needs .* 'cuda' extra"):
        Detector(device=device)


def test_openvino_does_without_onnx_runtime():
    pytest.importorskip("openvino")
    program = f"""
import sys
sys.modules["onnxruntime"] = None
import cv2, blt_ros
print(len(blt_ros.Detector(runtime="openvino")(cv2.VideoCapture({str(SAMPLE)!r}).read()[1]).boxes))
blt_ros.Detector(runtime="onnxruntime")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert int(done.stdout) > 0
    assert "has no ONNX Runtime: install blt_ros with its 'onnxruntime' extra" in done.stderr


def test_float16_on_few_canvases_finds_the_same_people(tmp_path, detector):
    paths = {path.stem: tmp_path / path.name for path in (FIRST_STAGE, SECOND_STAGE)}
    for path in FIRST_STAGE, SECOND_STAGE:
        paths[path.stem].write_bytes(GpuModel(path, "cuda").source)
        weights = onnx.load(paths[path.stem]).graph.initializer
        assert {each.data_type for each in weights if len(each.dims) == 4} == {
            onnx.TensorProto.FLOAT16
        }
    as_on_a_gpu = Detector(runtime="onnxruntime", min_score=0.45, **paths)
    stages = as_on_a_gpu.stages
    stages.second = stages.models[-1].on_crops(Settings(device="cuda"))
    assert len(stages.second.shapes) == 3
    assert stages.second.shapes[-1] == detector.stages.second.shapes[-1]
    overlaps = [
        ious(detector(frame).boxes, as_on_a_gpu(frame).boxes).max(axis=1)
        for frame in (*sample_frames()[::10], crowd()[:500])
    ]
    assert np.mean(np.concatenate(overlaps) > 0.7) > 0.95


@pytest.mark.parametrize("path", STAGES, ids=lambda path: path.stem)
def test_no_activation_can_overflow_float16(path):
    graph = onnx.load(path).graph
    scales = {node.input[1] for node in graph.node if node.op_type == "QuantizeLinear"}
    steps = [onnx.numpy_helper.to_array(each) for each in graph.initializer if each.name in scales]
    assert 255 * max(steps) < np.finfo(np.float16).max / 10


def on_the_cpu(path):
    source = GpuModel(path, "cuda").source
    return import_onnxruntime().InferenceSession(source, providers=["CPUExecutionProvider"])


@pytest.mark.parametrize("path", STAGES, ids=lambda path: path.stem)
def test_each_sensors_picture_is_uploaded_once(path):
    names = [port.name for port in on_the_cpu(path).get_inputs()]
    assert names == ["image", "thermal_image"][: 1 + path.name.startswith("thermal")]


@pytest.mark.parametrize("path", [FIRST_STAGE, SECOND_STAGE], ids=lambda path: path.stem)
def test_one_session_records_every_shape_of_a_shipped_stage(path):
    model = GpuModel(path, "cuda")
    assert model.session_for(((1, 64, 64, 3),)) == model.session_for(((1, 1088, 1920, 3),))
    assert model.providers((), "1.0")[0][1]["enable_cuda_graph"] == "1"
    assert not GpuModel(path, "tensorrt").uses_graphs


def test_bound_buffers_give_each_picture_its_own_answer():
    session, rng = on_the_cpu(FIRST_STAGE), np.random.default_rng(0)
    graphs = CudaGraphs(import_onnxruntime(), session, "cpu")
    for width in [*range(1, 36)] * 2:  # more shapes than get a graph
        feeds = {"image": rng.integers(256, size=(1, 32, 32 * width, 3), dtype=np.uint8)}
        with ThreadPoolExecutor(1) as another_thread:
            (answer,) = another_thread.submit(graphs, feeds).result()
        np.testing.assert_array_equal(answer, session.run(None, feeds)[0])


def tensorrt_options(model, *shapes):
    (_, options), _ = model.providers(model.session_for(shapes), "1.0")
    return options


def test_one_stored_engine_serves_every_size_up_to_1080p():
    model = GpuModel(FIRST_STAGE, "tensorrt")
    small, full, huge = (
        tensorrt_options(model, (1, height, width, 3))
        for width, height in ((32, 32), (1920, 1088), (3840, 2176))
    )
    assert small == full == tensorrt_options(GpuModel(FIRST_STAGE, "tensorrt"))
    assert full["trt_profile_max_shapes"] == "image:1x2048x2048x3"
    assert huge["trt_profile_max_shapes"] == "image:1x4096x4096x3"
    other = tensorrt_options(GpuModel(SECOND_STAGE, "tensorrt"))
    assert len({each["trt_engine_cache_path"] for each in (full, huge, other)}) == 3


def test_a_float_first_stage_has_a_profile_for_its_half_size_input(tmp_path):
    onnx.save(without_activation_rounding(FIRST_STAGE), tmp_path / "float.onnx")
    largest = tensorrt_options(GpuModel(tmp_path / "float.onnx", "tensorrt"))
    assert largest["trt_profile_max_shapes"] == "image:1x2048x2048x3,half:1x1024x1024x3"


@pytest.mark.parametrize("path", [FIRST_STAGE, SECOND_STAGE], ids=lambda path: path.stem)
def test_a_model_takes_the_smallest_shapes_of_its_profile(path):
    smallest = tensorrt_options(GpuModel(path, "tensorrt"))["trt_profile_min_shapes"]
    shapes = {name: text.split("x") for name, text in re.findall(r"(\w+):(\w+)", smallest)}
    feeds = {name: np.zeros([*map(int, shape)], np.uint8) for name, shape in shapes.items()}
    assert all(output.size for output in on_the_cpu(path).run(None, feeds))


def test_a_cache_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(InputError, match="Set XDG_CACHE_HOME"):
        tensorrt_options(GpuModel(SECOND_STAGE, "tensorrt"))
