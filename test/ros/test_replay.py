import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from support import (
    PERIOD_NS,
    START_NS,
    assert_placed_by_size,
    jpeg_message,
    raw_message,
    read_lines,
    sample_frames,
    video_packets,
    write_bag,
)

from blt_ros.frames.encodings import stamp_ns
from blt_ros.outputs.messages_3d import OUTPUTS
from blt_ros.ros.replay import camera_for


@pytest.mark.parametrize("storage", ["mcap", "ros1"])
def test_live_and_offline_results_on_one_bag_are_identical(bench, blt, tmp_path, storage):
    frames = [*sample_frames()[:5], sample_frames()[5] * 0, *sample_frames()[6:12]]
    messages = [
        jpeg_message(f) if storage == "mcap" else raw_message(f[..., ::-1].copy(), "rgb8")
        for f in frames
    ]
    messages[2].data = messages[2].data[:99]
    path = tmp_path / ("drive.bag" if storage == "ros1" else "drive")
    bag = write_bag(path, {"/cam": messages}, storage, period_ns=10**9 // 30)
    blt("detect", bag, "-o", tmp_path / "offline.jsonl")
    offline = read_lines(tmp_path / "offline.jsonl")
    bench.start("use_sim_time:=true")
    bench.listen()
    bench.replay(bag, "--lockstep")
    timings = bench.heard["timing"]
    assert [stamp_ns(each.header) for each in timings] == [record["stamp_ns"] for record in offline]
    assert [each.detail for each in timings] == [record.get("error", "") for record in offline]
    assert len(bench.heard["detections"]) == 10
    for timing, record in zip(timings, offline, strict=True):
        if "boxes" in record:
            np.testing.assert_allclose(bench.boxes(timing), record["boxes"], atol=0.0051)
    live_ids = [[int(each.id) for each in array.detections] for array in bench.heard["detections"]]
    assert live_ids == [record["ids"] for record in offline if "boxes" in record]
    assert any(len(record.get("scanned", [])) == 1 for record in offline)


def test_plays_at_the_recorded_rate_with_a_clock(bench, tmp_path):
    from rosgraph_msgs.msg import Clock
    from sensor_msgs.msg import CompressedImage

    bag = write_bag(
        tmp_path / "drive", {"/cam": [jpeg_message(each) for each in sample_frames()[:11]]}
    )
    arrivals, clocks = [], []
    bench.node.create_subscription(
        CompressedImage, "image", lambda _: arrivals.append(time.monotonic()), 20
    )
    bench.node.create_subscription(Clock, "/clock", clocks.append, 200)
    bench.replay(bag, "--rate", "0.5")
    assert len(arrivals) == 11
    assert arrivals[-1] - arrivals[0] > 1.5
    assert clocks[-1].clock.sec == START_NS // 10**9 + 1


def test_a_cameras_calibration_is_played_beside_its_frames(bench, tmp_path):
    from sensor_msgs.msg import CameraInfo, CompressedImage

    frames = [jpeg_message(each) for each in sample_frames()[:4]]
    topics = {"/cam/camera_info": [500, 501, 502, 503], "/cam/image_raw/compressed": frames}
    bag, infos = write_bag(tmp_path / "drive", topics), []
    # The player waits to discover only whoever takes the frames, so that must be us.
    bench.node.create_subscription(CompressedImage, "front/image", lambda _: None, 10)
    bench.node.create_subscription(CameraInfo, "front/camera_info", infos.append, 10)
    bench.replay(bag, "--topic=front=/cam/image_raw/compressed")
    bench.until(lambda: len(infos) == 4)
    assert [each.k[0] for each in infos] == [500, 501, 502, 503]


def test_several_cameras_play_in_lockstep_with_their_calibration(bench, tmp_path):
    packets = video_packets(tmp_path, sample_frames()[:6], b_frames=2)
    topics = {
        "/cam_front/camera_info": [500, 501, 502, 503],
        "/cam_front/image_raw/compressed": [jpeg_message(each) for each in sample_frames()[:4]],
        "/cam1/h264": [SimpleNamespace(format="h264", data=each) for each in packets],
    }
    bag = write_bag(tmp_path / "drive", topics)
    bench.start("use_sim_time:=true", "cameras:=[front,rear]")
    bench.listen("front/", "rear/")
    placed = bench.subscribe("front/detections_3d", OUTPUTS["detections_3d"].type)
    front, rear = "--topic=/cam_front/image_raw/compressed", "--topic=rear=/cam1/h264"
    bench.replay(bag, "--lockstep", front, rear)
    for camera, count in ("front", 4), ("rear", 6):
        stamps = [stamp_ns(each.header) for each in bench.heard[f"{camera}/detections"]]
        assert stamps == [START_NS + index * PERIOD_NS for index in range(count)]
    # The player waits for the node and not for us, so only the node can show what arrived.
    first = bench.until(lambda: placed)[0]  # later ranges are smoothed
    depths = [each.bbox.center.position.z for each in first.detections]
    assert_placed_by_size(depths, bench.boxes(first, "front/"), focal=500)

    bench.replay(bag, "--lockstep", front)
    assert len(bench.heard["front/timing"]) == 8

    command = [
        sys.executable,
        "-m",
        "blt_ros.cli",
        "replay",
        bag,
        "--lockstep",
        "--topic=/cam1/h264",
    ]
    command += ["--ros-args", "-r", f"__ns:={bench.namespace}"]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert (refused.returncode, "has the cameras front, rear" in refused.stderr) == (1, True)
    subprocess.run([*command, "-r", "image:=rear/image"], check=True)


@pytest.mark.parametrize(
    ("topic", "camera"),
    [
        ("/sensing/front/image_raw", "front"),
        ("/front_left/image_raw", "front_left"),
        ("/cam_front_left/image", "front_left"),
        ("/frontal/image", None),
        ("/front/rear/image", None),
    ],
)
def test_a_topic_goes_to_the_camera_that_it_names(topic, camera):
    assert camera_for(topic, ["front", "front_left", "rear"]) == camera
