<?xml version="1.0"?>
<package format="3">
  <name>blt_ros</name>
  <version>0.2.0</version>
  <description>Finds pedestrians in high-resolution driving video by looking twice.</description>
  <maintainer email="maintainers@blt-ros.invalid">The blt_ros project</maintainer>
  <license>Apache-2.0</license>
  <license>The default and thermal weights: non-commercial, see blt_ros/weights/README.md</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>ament_cmake_python</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>

  <depend>std_msgs</depend>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend version_gte="4.0.0">vision_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <!-- The inference runtimes come from pip, in a virtual environment (docs/install.md). Through
       rosdep's pip keys they could replace the system's numpy, which breaks cv_bridge. -->
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
