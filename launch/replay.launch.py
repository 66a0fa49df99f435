"""Plays a bag, video or folder into the detector, and ends when it does.

It also takes the arguments of detector.launch.py.
"""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription


def player(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    lockstep, loop = (given[name].lower() in ("true", "1") for name in ("lockstep", "loop"))
    flags = ["--lockstep" if lockstep else f"--rate={given['rate']}", f"--topic={given['topic']}"]
    flags.append(f"--thermal={given['thermal_topic']}")
    node = Node(
        package="blt_ros",
        executable="blt",
        namespace=given["namespace"],
        arguments=[
            "replay",
            str(Path(given["bag"]).expanduser().absolute()),
            *flags,
            *["--loop"] * loop,
        ],
        remappings=[(topic, given[topic]) for topic in ("image", "thermal", "timing")],
        output="screen",
        on_exit=Shutdown(),
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    detector = PythonLaunchDescriptionSource(str(Path(__file__).with_name("detector.launch.py")))
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A bag, a video or a folder of images."),
            DeclareLaunchArgument("topic", default_value="", description="The bag's image topic."),
            DeclareLaunchArgument("thermal_topic", default_value="", description="And thermal."),
            DeclareLaunchArgument("rate", default_value="1", description="Of the recorded rate."),
            DeclareLaunchArgument("lockstep", default_value="false", description="Lose no frame."),
            DeclareLaunchArgument("loop", default_value="false", description="Play for ever."),
            IncludeLaunchDescription(detector, launch_arguments={"use_sim_time": "true"}.items()),
            OpaqueFunction(function=player),
        ]
    )
