"""The `detector` executable."""

from __future__ import annotations

import threading

from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.logging import get_logger

from blt_ros.errors import InputError
from blt_ros.ros.node import DetectorNode
from blt_ros.ros.process import ros_context


def main(stop: threading.Event) -> int:
    with ros_context():
        try:
            node = DetectorNode()
        except InputError as error:
            get_logger("detector").fatal(str(error))
            return 1
        if node.settings.autostart:
            if node.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                return 1
            node.trigger_activate()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not stop.is_set():
            executor.spin_once(timeout_sec=0.2)
        node.on_deactivate(None)
    return 0
