"""Declares the settings as ROS parameters."""

from __future__ import annotations

import difflib
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from blt_ros.errors import InputError
from blt_ros.settings import Checked, Spec


def declare(node: Node, spec: Spec) -> Any:
    override = node._parameter_overrides.get(spec.name)
    value = spec.default if override is None or override.value is None else override.value
    value = spec.checked(value)
    # Dynamic typing lets a user write 1 for 1.0; `Spec.checked` holds the real rules.
    descriptor = ParameterDescriptor(
        description=spec.help,
        read_only=not spec.live,
        dynamic_typing=True,
        additional_constraints=", ".join(spec.choices),
    )
    if spec.limits and isinstance(value, float):
        low, high = map(float, spec.limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    elif spec.limits:
        descriptor.integer_range = [
            IntegerRange(from_value=spec.limits[0], to_value=spec.limits[1])
        ]
    declared = list(value) if isinstance(value, tuple) else value
    node.declare_parameter(spec.name, declared, descriptor, ignore_override=True)
    return value


def declare_all(node: Node, kind: type[Checked]) -> dict[str, Any]:
    return {spec.name: declare(node, spec) for spec in kind.specs()}


def check_leftovers(node: Node, declared: list[str]) -> None:
    """Stacks hand some parameters to every node, so only a near miss counts as a misspelling."""
    for name in node._parameter_overrides:
        if node.has_parameter(name) or name.startswith("qos_overrides"):
            continue
        if similar := difflib.get_close_matches(name.lower(), declared, 1, cutoff=0.8):
            raise InputError(f"there is no parameter {name}: did you mean {similar[0]}?")
        node.get_logger().warning(f"parameter {name} is not one of this node's, and has no effect")
