"""The node: the only code that imports rclpy."""
