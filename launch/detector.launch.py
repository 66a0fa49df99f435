"""Starts the detector. Every setting is also an argument, which overrides the parameter file."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from blt_ros.settings import NodeSettings, Settings, Spec
from launch import LaunchContext, LaunchDescription

SPECS = [
    *Settings.specs(),
    *NodeSettings.specs(),
    Spec("use_sim_time", False, "Take the time from /clock."),
]
TOPICS = ("image", "thermal", "detections", "timing", "debug_image", "rois")


def detector(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    overrides = {
        # Without a type, launch reads the text as YAML, which would mangle a path.
        spec.name: ParameterValue(
            LaunchConfiguration(spec.name),
            value_type=str if isinstance(spec.default, str) else None,
        )
        for spec in SPECS
        if given[spec.name]
    }
    if not Path(given["config"]).is_file():  # launch_ros would only warn, and use the defaults
        raise FileNotFoundError(f"config: there is no file {given['config']}")
    node = Node(
        package="blt_ros",
        executable="detector",
        namespace=given["namespace"],
        parameters=[given["config"], overrides],
        remappings=[(topic, given[topic]) for topic in TOPICS],
        output="screen",
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    config = Path(get_package_share_directory("blt_ros")) / "config" / "detector.yaml"
    arguments = [
        *((topic, topic, f"The {topic} topic.") for topic in TOPICS),
        ("config", str(config), "The parameter file."),
        ("namespace", "", "The node's namespace."),
        *((spec.name, "", spec.help) for spec in SPECS),
    ]
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, default, text in arguments
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=detector)])
