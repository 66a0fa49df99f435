"""Geometry and the two-stage flow: numpy and OpenCV only."""
