"""The installed node as a child process that no vehicle can hear, for the demo and the tests."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix

_PRIVATE_DOMAINS = range(60, 100)


def keep_local() -> None:
    """Confine this process and its children to this machine, and to a domain of their own."""
    in_use = os.environ.get("ROS_DOMAIN_ID")
    domains = [str(number) for number in _PRIVATE_DOMAINS if str(number) != in_use]
    os.environ["ROS_DOMAIN_ID"] = domains[os.getpid() % len(domains)]
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for reaching_out in "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER":
        os.environ.pop(reaching_out, None)


@contextmanager
def running_node(
    *parameters: str, ros_arguments: Sequence[str] = (), **options: Any
) -> Iterator[subprocess.Popen[Any]]:
    """`parameters` read `name:=value`. `options` go to Popen."""
    executable = Path(get_package_prefix("blt_ros")) / "lib" / "blt_ros" / "detector"
    flags = [word for parameter in parameters for word in ("-p", parameter)]
    command = [sys.executable, str(executable), "--ros-args", *flags, *ros_arguments]
    with subprocess.Popen(command, **options) as node:
        try:
            yield node
        finally:
            node.terminate()
