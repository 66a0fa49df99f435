"""Feeds Autoware's camera-lidar fusion from one of its cameras.

It also takes the arguments of detector.launch.py.
"""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    number = LaunchConfiguration("camera_id")
    defaults = {
        "camera_id": "0",
        "image": ["/sensing/camera/camera", number, "/image_rect_color"],
        "rois": ["/perception/object_recognition/detection/rois", number],
        "namespace": ["/perception/object_recognition/detection/blt_ros", number],
        "autoware": "true",
    }
    detector = PythonLaunchDescriptionSource(str(Path(__file__).with_name("detector.launch.py")))
    declared = [
        DeclareLaunchArgument(name, default_value=value) for name, value in defaults.items()
    ]
    # The group keeps one camera's defaults from becoming the next one's arguments.
    return LaunchDescription([GroupAction([*declared, IncludeLaunchDescription(detector)])])
