"""Pedestrian detection that looks twice."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

from blt_ros.errors import InputError

if TYPE_CHECKING:
    from blt_ros.detector import Detector
    from blt_ros.pipeline.result import Result

# From the repository's root this folder would otherwise hide the generated blt_ros.msg.
__path__ = extend_path(__path__, __name__)

__all__ = ["Detector", "InputError", "Result"]
__version__ = "0.2.0"

# The launch files and readers of blt_ros.msg run under a Python that may lack numpy and OpenCV.
_LAZY = {"Detector": "blt_ros.detector", "Result": "blt_ros.pipeline.result"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'blt_ros' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
