cmake_minimum_required(VERSION 3.16)
project(blt_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME} msg/FrameTiming.msg DEPENDENCIES std_msgs)

# tools/build reaches this folder through links, and install(DIRECTORY) would copy the links.
get_filename_component(root CMakeLists.txt REALPATH)
get_filename_component(root "${root}" DIRECTORY)

# rosidl has claimed the Python package's name, so ament_python_install_package cannot be used.
set(module "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}")
install(DIRECTORY "${root}/blt_ros/" DESTINATION "${module}"
  PATTERN __pycache__ EXCLUDE PATTERN FrameTiming.msg EXCLUDE)
# rosidl also installs an empty __init__.py. Ours must win, under --symlink-install too.
install(CODE "
  set(init \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${module}/__init__.py\")
  file(REMOVE \"\${init}\")
  configure_file(\"${root}/blt_ros/__init__.py\" \"\${init}\" COPYONLY)")
install(FILES msg/FrameTiming.msg DESTINATION "${module}/outputs/schemas/blt_ros")
install(PROGRAMS scripts/blt scripts/detector DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY "${root}/config" "${root}/launch" DESTINATION share/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
