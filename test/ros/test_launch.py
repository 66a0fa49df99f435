"""Runs wherever the real launch_ros is installed."""

import signal
import subprocess
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
import yaml
from rcl_interfaces.srv import GetParameters
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from support import (
    SAMPLE,
    WALKERS,
    calibration_file,
    finds,
    jpeg_message,
    raw_message,
    street,
    warm,
    write_bag,
)

pytest.importorskip("launch_ros")

DETECTION = "/perception/object_recognition/detection"
FUSION_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


@contextmanager
def launched(*arguments):
    # A shell's background job ignores SIGINT, and its children would too.
    heed_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = ["ros2", "launch", "--noninteractive", *arguments]
    with subprocess.Popen(command, preexec_fn=heed_sigint) as launch:
        try:
            yield launch
        finally:
            launch.send_signal(signal.SIGINT)


def test_detector(bench, tmp_path):
    (tmp_path / "c.yaml").write_text(
        "/**:\n  ros__parameters: {threads: 1}\n/**/detector:\n  ros__parameters: {class_id: file}"
    )
    with launched(
        "blt_ros",
        "detector.launch.py",
        f"namespace:={bench.namespace}",
        "image:=camera/image_raw",
        f"config:={tmp_path / 'c.yaml'}",
        "class_id:=7",
        "budget_ms:=5000",
    ):
        bench.listen()
        timing = bench.ask(bench.camera("camera/image_raw"), bench.image(street()))
        assert finds(bench.boxes(timing), WALKERS)
        assert bench.heard["detections"][0].detections[0].results[0].hypothesis.class_id == "7"


def test_replay(bench):
    with launched(
        "blt_ros",
        "replay.launch.py",
        f"namespace:={bench.namespace}",
        f"bag:={SAMPLE}",
        "lockstep:=true",
    ) as launch:
        bench.listen()
        bench.until(lambda: launch.poll() is not None, 120)
    assert launch.returncode == 0
    assert bench.heard["timing"][-1].header.stamp.nanosec == 9 * 10**8
    assert not any(each.dropped_frames for each in bench.heard["timing"])


def test_replaying_a_thermal_topic_makes_the_node_read_it(bench, tmp_path):
    topics = {"/cam": [jpeg_message(street())], "/ir": [raw_message(warm(street()), "mono8")]}
    bag = write_bag(tmp_path / "drive", topics)
    arguments = f"namespace:={bench.namespace}", f"bag:={bag}", "thermal_topic:=/ir", "loop:=true"
    with launched("blt_ros", "replay.launch.py", *arguments):
        bench.until(lambda: bench.node.count_subscribers(f"{bench.namespace}/image"))
        assert (
            bench.call(GetParameters, "get_parameters", names=["use_thermal"]).values[0].bool_value
        )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["detector.launch.py", "min_scor:=0.9"], "did you mean min_score"),
        (["detector.launch.py", "confidence:=0.9"], "no launch argument confidence"),
        (["detector.launch.py", "config:=missing.yaml"], "missing.yaml"),
        (["autoware.launch.py", "cameraid:=1"], "did you mean camera_id"),
        (["replay.launch.py", "bag:=a", "lock_step:=true"], "did you mean lockstep"),
        (["replay.launch.py", "bag:=a", "loop:=ture"], "loop must be true or false"),
    ],
)
def test_a_wrong_argument_stops_the_start(ros, arguments, cause):
    assert cause in refusal("blt_ros", *arguments)


def refusal(*arguments):
    done = subprocess.run(
        ["ros2", "launch", *arguments], capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, "process started" in done.stdout) == (1, False)
    return done.stdout + done.stderr


def stack(folder, passed):
    """`image0` and `camera` are its own, though they look like ours."""
    arguments = "".join(f'<arg name="{name}" value="{value}"/>' for name, value in passed.items())
    (folder / "stack.launch.xml").write_text(
        '<launch><arg name="vehicle"/><arg name="camera"/><let name="image0" value="x"/>'
        '<include file="$(find-pkg-share blt_ros)/launch/detector.launch.py">'
        f"{arguments}</include></launch>"
    )
    return str(folder / "stack.launch.xml"), "vehicle:=bus", "camera:=wide"


def test_a_stack_keeps_its_own_arguments(bench, tmp_path):
    passed = {"namespace": bench.namespace, "log_level": "info", "cameras": "[a]", "a/image": "in"}
    with launched(*stack(tmp_path, passed), "map:=town"):
        bench.listen("a/")
        timing = bench.ask(bench.camera("in"), bench.image(street()), "a/")
        assert finds(bench.boxes(timing, "a/"), WALKERS)


def test_a_stack_cannot_misspell_ours(ros, tmp_path):
    assert "did you mean min_score" in refusal(*stack(tmp_path, {"minscore": 0.9}))
    assert "did you mean min_score" in refusal(*stack(tmp_path, {}), "minscore:=0.9")


@pytest.fixture
def rois_type():
    return pytest.importorskip("tier4_perception_msgs.msg").DetectedObjectsWithFeature


def test_autoware_gets_our_people_beside_its_own_detectors_topic(bench, rois_type):
    heard, topic = [], f"{DETECTION}/blt_ros3/rois"
    bench.node.create_subscription(rois_type, topic, heard.append, FUSION_QOS)
    with launched("blt_ros", "autoware.launch.py", "camera_id:=3"):
        camera = bench.camera("/sensing/camera/camera3/image_rect_color")
        message = bench.image(street())
        camera.publish(message)
        assert bench.until(lambda: heard)[0].header == message.header
        assert not bench.node.count_publishers(f"{DETECTION}/rois3")
    assert len(heard[0].feature_objects) >= 4


def test_autowares_detector_is_never_talked_over(bench, rois_type):
    heard, topic = [], f"{DETECTION}/rois0"
    theirs = bench.node.create_publisher(rois_type, topic, 1)
    bench.node.create_subscription(rois_type, topic, heard.append, FUSION_QOS)
    arguments = f"rois:={topic}", "image:=image", f"namespace:={bench.namespace}"
    with launched("blt_ros", "autoware.launch.py", *arguments):
        bench.listen()
        camera = bench.camera()
        assert bench.ask(camera, bench.image(street())).detections >= 4
        bench.node.destroy_publisher(theirs)
        destroyed_at = bench.node.get_clock().now()
        bench.until(lambda: bench.ask(camera, bench.image(street())) and heard)
    assert Time.from_msg(heard[0].header.stamp) > destroyed_at


def test_each_camera_has_its_own_topics_and_mounting(bench, tmp_path):
    calibration = calibration_file(tmp_path)
    with launched(
        "blt_ros",
        "detector.launch.py",
        f"namespace:={bench.namespace}",
        "cameras:=[front, rear]",
        "rear/image:=cam1/image_raw",
        "rear/markers:=behind",
        "rotate:=90",
        "rotations.rear:=180",
        "camera_heights.rear:=2",
        f"calibrations.rear:={calibration}",
    ):
        bench.listen("rear/")
        markers = bench.subscribe("behind", "visualization_msgs/msg/MarkerArray")
        image = bench.image(street()[::-1, ::-1])
        timing = bench.ask(bench.camera("cam1/image_raw"), image, "rear/")
        assert finds(bench.boxes(timing, "rear/"), [768, 576] * 2 - WALKERS[:, [2, 3, 0, 1]])
        assert len(bench.until(lambda: markers)[0].markers) == 1 + 2 * timing.detections


def test_rviz_gets_our_view_of_the_first_camera():
    from blt_ros.ros.launching import describe
    from launch import LaunchContext

    context = LaunchContext()
    given = {"rviz": "true", "rviz_frame": "eye", "cameras": "[a, b]", "a/markers": "ahead"}
    context.launch_configurations.update(given)
    group = describe(lambda _: ["the detector"]).entities[0]
    *_, (rviz, second) = filter(None, [each.visit(context) for each in group.visit(context)])
    assert second == "the detector"  # which a missing RViz must not leave running
    words = ["".join(part.text for part in word) for word in rviz.cmd[1:5]]
    assert words[::2] + words[3:] == ["-d", "-f", "eye"]
    displays = yaml.safe_load(Path(words[1]).read_text())["Visualization Manager"]["Displays"]
    rviz._perform_substitutions(context)
    topics = dict(rviz.expanded_remapping_rules)
    shown = [topics[each["Topic"]["Value"]] for each in displays if "Topic" in each]
    assert shown == ["ahead", "a/obstacles", "a/debug_image"]
