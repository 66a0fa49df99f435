"""Pedestrian detection that looks twice."""

from pkgutil import extend_path

from blt_ros.detector import Detector
from blt_ros.errors import InputError
from blt_ros.pipeline.result import Result

# From the repository's root this folder would otherwise hide the generated blt_ros.msg.
__path__ = extend_path(__path__, __name__)

__all__ = ["Detector", "InputError", "Result"]
