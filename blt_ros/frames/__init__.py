"""Pictures from ROS encodings, bags, videos and folders, without rclpy."""
