"""What the launch files share. It runs under the system's Python, which has only ROS's packages."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.substitutions import LaunchConfiguration
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from blt_ros.config import NODE_NAME, SPECS, near_miss, own_spec, read_config
from blt_ros.errors import InputError
from blt_ros.parameter_file import parse_value, read_sections
from blt_ros.ros.topics import TOPICS
from blt_ros.settings import Spec
from launch import LaunchContext, LaunchDescription

_PARAMETERS = SPECS | {"use_sim_time": Spec("use_sim_time", False, "Take the time from /clock.")}
_READ_BY_LAUNCH = (
    "launch-prefix",
    "launch-prefix-filter",
    "emulate_tty",
    "sigterm_timeout",
    "sigkill_timeout",
)


def describe(
    start: Callable[[LaunchContext], list[Node]],
    own_arguments: Iterable[tuple[str, Any, str]] = (),
    **defaults: Any,
) -> LaunchDescription:
    """Declares a file's own arguments (name, default, help) and the detector's, then starts."""
    arguments = [
        *own_arguments,
        *((topic, topic, f"The {topic} topic.") for topic in TOPICS),
        ("config", _shipped("detector.yaml"), "The parameter file."),
        ("namespace", "", "The node's namespace."),
        ("rviz", "false", "Also start RViz, which shows the first camera."),
        ("rviz_frame", "camera", "RViz's fixed frame, such as the frame_id of the images."),
        *((spec.name, "", spec.help) for spec in _PARAMETERS.values()),
    ]
    declared = [
        DeclareLaunchArgument(name, default_value=defaults.get(name, default), description=text)
        for name, default, text in arguments
    ]
    check = OpaqueFunction(function=_refuse_misspelt, args=[{name for name, *_ in arguments}])
    # An error leaves running whatever has started. So RViz, which may be missing, goes first.
    starts = OpaqueFunction(function=lambda context: [*_rviz(context), *start(context)])
    # The group keeps our defaults from becoming the arguments of what a stack starts next.
    return LaunchDescription([GroupAction([check, *declared, starts])])


def _shipped(name: str) -> str:
    return str(Path(get_package_share_directory("blt_ros")) / "config" / name)


def is_on(context: LaunchContext, name: str) -> bool:
    value = parse_value(context.launch_configurations[name].lower())
    return bool(value if value in (0, 1) else Spec(name, False, "").checked(value))


def _rviz(context: LaunchContext) -> list[Node]:
    if not is_on(context, "rviz"):
        return []
    given = context.launch_configurations
    if given["cameras"]:
        cameras = SPECS["cameras"].checked(parse_value(given["cameras"]))
    else:
        node = f"{given['namespace'].strip('/')}/{NODE_NAME}"
        cameras = read_config(Path(given["config"]).expanduser(), node).cameras
    prefix = f"{cameras[0]}/" if cameras else ""
    shown = "markers", "obstacles", "debug_image"
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=given["namespace"],
        arguments=["-d", _shipped("detector.rviz"), "-f", given["rviz_frame"]],
        parameters=[{"use_sim_time": is_on(context, "use_sim_time")}]
        if given["use_sim_time"]
        else None,
        remappings=[(topic, given.get(prefix + topic, prefix + topic)) for topic in shown],
    )
    return [rviz]


def detector_node(context: LaunchContext, **options: Any) -> Node:
    given = context.launch_configurations
    config = Path(given["config"]).expanduser()
    read_sections(config)  # launch_ros would only warn of a missing file, and use the defaults
    specs = _PARAMETERS | {name: spec for name in given if (spec := own_spec(name))}
    overrides = {
        # Without a type, launch reads the text as YAML, which would mangle a path.
        name: ParameterValue(
            LaunchConfiguration(name), value_type=str if isinstance(spec.default, str) else None
        )
        for name, spec in specs.items()
        if given[name]
    }
    return Node(
        package="blt_ros",
        executable="detector",
        namespace=given["namespace"],
        parameters=[str(config), overrides] if overrides else [str(config)],
        remappings=remappings(context),
        output="screen",
        **options,
    )


def remappings(context: LaunchContext) -> list[tuple[str, str]]:
    given = context.launch_configurations
    return [(name, given[name]) for name in given if _is_topic(name) and given[name] != name]


def _is_topic(name: str) -> bool:
    """Also one camera's, such as front/image."""
    camera, _, topic = name.rpartition("/")
    return topic in TOPICS and (not camera or camera.isidentifier())


def _refuse_misspelt(context: LaunchContext, known: set[str]) -> None:
    """Started by itself, a file takes only its own arguments. In a stack, near misses count."""
    includes = _enclosing_includes()
    typed = {word.partition(":=")[0] for word in context.argv}
    # An include that a timer or an event handler starts has none around it either.
    alone = len(includes) == 1 and hasattr(context.locals.event, "launch_description")
    passed = {
        perform_substitutions(context, normalize_to_list_of_substitutions(name))
        for include in includes[:1]
        for name, _ in include.launch_arguments
    }
    for name in sorted((passed | typed) - known):
        if name in _READ_BY_LAUNCH or own_spec(name) or _is_topic(name):
            continue
        is_ours = alone and name in typed
        similar = near_miss(name, known, 0.6 if is_ours else 0.8)
        if is_ours or (similar and (name in passed or _is_undeclared(name, includes))):
            hint = f": did you mean {similar}?" if similar else ""
            raise InputError(f"there is no launch argument {name}{hint}")


def _enclosing_includes() -> list[IncludeLaunchDescription]:
    """Innermost first. launch pools the arguments of all files, so only its call stack tells."""
    values = [value for frame in inspect.stack(0) for value in frame.frame.f_locals.values()]
    return list(dict.fromkeys(v for v in values if isinstance(v, IncludeLaunchDescription)))


def _is_undeclared(name: str, includes: list[IncludeLaunchDescription]) -> bool:
    stack = LaunchDescription(includes[1:])
    return len(includes) > 1 and all(each.name != name for each in stack.get_launch_arguments())
