"""Real rclpy on both sides: the installed node in one process, and a Bench in this one."""

import importlib.util
import itertools
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack

import pytest
from support import ROOT

if importlib.util.find_spec("rclpy"):
    from blt_ros.ros.local import keep_local

    keep_local()  # before a test's module imports rclpy
else:
    needing_ros = "node*", "demo", "launch", "local", "messages", "replay"
    collect_ignore_glob = [f"test_{name}.py" for name in needing_ros]

NAMESPACES = (f"/test{number}" for number in itertools.count())


class Bench:
    def __init__(self, stack, folder):
        import rclpy
        from diagnostic_msgs.msg import DiagnosticArray
        from rclpy.executors import SingleThreadedExecutor

        self.stack, self.namespace, self.log_file = stack, next(NAMESPACES), folder / "node.log"
        self.node = rclpy.create_node("bench", namespace=self.namespace)
        stack.callback(self.node.destroy_node)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.heard, self.statuses = defaultdict(list), {}
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._note, 10)

    def _note(self, array):
        prefix = f"{self.namespace[1:]}/detector: "
        self.statuses |= {
            each.name.removeprefix(prefix): each
            for each in array.status
            if each.name.startswith(prefix)
        }

    def start(self, *parameters, ros_arguments=()):
        from blt_ros.ros.local import running_node

        log = self.stack.enter_context(self.log_file.open("w"))
        arguments = ["-r", f"__ns:={self.namespace}", *ros_arguments]
        node = running_node(
            *parameters, ros_arguments=arguments, stdout=log, stderr=subprocess.STDOUT
        )
        self.process = self.stack.enter_context(node)

    def camera_in_this_process(self, quiet_after_s, **keywords):
        """Start a node whose stages may be functions, and return its one Camera."""
        from rclpy.parameter import Parameter

        from blt_ros import Detector
        from blt_ros.ros.node import DetectorNode

        overrides = [Parameter("quiet_after_s", value=quiet_after_s)]
        node = DetectorNode(namespace=self.namespace, parameter_overrides=overrides)
        self.stack.callback(node.destroy_node)
        self.executor.add_node(node)
        node.trigger_configure()
        (camera,) = node._cameras
        camera.detector = Detector(**keywords)
        node.trigger_activate()
        self.stack.callback(node.trigger_deactivate)
        return camera

    @property
    def log(self):
        return self.log_file.read_text() if self.log_file.exists() else ""

    def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, f"timed out; the node said:\n{self.log}"
            self.executor.spin_once(timeout_sec=0.02)
        return value

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def listen(self, *cameras, debug=False):
        from blt_ros.msg import FrameTiming
        from sensor_msgs.msg import Image
        from vision_msgs.msg import Detection2DArray

        kinds = {"detections": Detection2DArray, "timing": FrameTiming} | (
            {"debug_image": Image} if debug else {}
        )
        for prefix, (name, kind) in itertools.product(cameras or [""], kinds.items()):
            subscription = self.node.create_subscription(
                kind, prefix + name, self.heard[prefix + name].append, 100
            )
            self.until(lambda topic=subscription.topic_name: self.node.count_publishers(topic))
        self.pause(0.5)

    def subscribe(self, topic, kind):
        """The list that the topic's messages will be added to."""
        from blt_ros.ros.conversions import message_type

        heard = self.heard[topic]
        subscription = self.node.create_subscription(message_type(kind), topic, heard.append, 100)
        self.until(lambda: self.node.count_publishers(subscription.topic_name))
        self.pause(0.5)
        return heard

    def camera(self, topic="image", kind=None, qos=10):
        from sensor_msgs.msg import Image

        publisher = self.node.create_publisher(kind or Image, topic, qos)
        self.until(publisher.get_subscription_count)
        self.pause(0.5)
        return publisher

    def image(self, bgr, stamp=None):
        from std_msgs.msg import Header

        from blt_ros.ros.conversions import image_message

        return image_message(
            Header(stamp=stamp or self.node.get_clock().now().to_msg(), frame_id="front"), bgr
        )

    def ask(self, publisher, message, prefix=""):
        """Publish a frame, and return its timing message."""
        timings = self.heard[prefix + "timing"]
        before = len(timings)
        publisher.publish(message)
        return self.until(lambda: timings[before:])[0]

    def boxes(self, timing, prefix=""):
        heard = self.heard[prefix + "detections"]
        array = self.until(lambda: [each for each in heard if each.header == timing.header])[-1]
        sizes = [
            (d.bbox.center.position, d.bbox.size_x / 2, d.bbox.size_y / 2) for d in array.detections
        ]
        return [[c.x - w, c.y - h, c.x + w, c.y + h] for c, w, h in sizes]

    def diagnosis(self, text, part="stream"):
        """Wait for a status with this text, and return its level and figures."""
        self.statuses.pop(part, None)
        self.until(lambda: part in self.statuses and text in self.statuses[part].message)
        return self.statuses[part].level[0], {
            each.key: each.value for each in self.statuses[part].values
        }

    def replay(self, *arguments):
        command = [sys.executable, "-m", "blt_ros.cli", "replay", *arguments]
        command += ["--ros-args", "-r", f"__ns:={self.namespace}"]
        with subprocess.Popen(command, cwd=ROOT) as player:
            self.until(lambda: player.poll() is not None, 120)
        assert player.returncode == 0

    def call(self, kind, service, **fields):
        client = self.node.create_client(kind, f"detector/{service}")
        self.until(client.service_is_ready)
        self.pause(0.3)
        answer = client.call_async(kind.Request(**fields))
        self.until(answer.done)
        return answer.result()


@pytest.fixture(scope="session")
def ros():
    from blt_ros.ros.process import ros_context

    with ros_context([]):
        yield


@pytest.fixture
def bench(ros, tmp_path):
    with ExitStack() as stack:
        yield Bench(stack, tmp_path)
