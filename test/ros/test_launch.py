"""Runs wherever the real launch_ros is installed."""

import signal
import subprocess
from contextlib import contextmanager

import pytest
from support import SAMPLE, WALKERS, finds, street

pytest.importorskip("launch_ros")


@contextmanager
def launched(*arguments):
    with subprocess.Popen(["ros2", "launch", "--noninteractive", "blt_ros", *arguments]) as launch:
        try:
            yield launch
        finally:
            launch.send_signal(signal.SIGINT)


def test_detector(bench):
    with launched(
        "detector.launch.py",
        f"namespace:={bench.namespace}",
        "image:=camera/image_raw",
        "class_id:=7",
        "budget_ms:=5000",
    ):
        bench.listen()
        timing = bench.ask(bench.camera("camera/image_raw"), bench.image(street()))
        assert finds(bench.boxes(timing), WALKERS)
        assert bench.heard["detections"][0].detections[0].results[0].hypothesis.class_id == "7"


def test_replay(bench):
    with launched(
        "replay.launch.py", f"namespace:={bench.namespace}", f"bag:={SAMPLE}", "lockstep:=true"
    ) as launch:
        bench.listen()
        bench.until(lambda: launch.poll() is not None, 120)
    assert launch.returncode == 0
    assert bench.heard["timing"][-1].header.stamp.nanosec == 9 * 10**8
    assert not any(each.dropped_frames for each in bench.heard["timing"])


def test_autoware(bench):
    kind = pytest.importorskip("tier4_perception_msgs.msg").DetectedObjectsWithFeature
    heard, topic = [], "/perception/object_recognition/detection/rois3"
    bench.node.create_subscription(kind, topic, heard.append, 1)
    with launched("autoware.launch.py", "camera_id:=3"):
        message = bench.image(street())
        bench.camera("/sensing/camera/camera3/image_rect_color").publish(message)
        assert bench.until(lambda: heard)[0].header == message.header
    assert len(heard[0].feature_objects) >= 4
