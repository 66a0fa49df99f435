"""Every setting, declared once. ROS parameters, CLI flags and the reference follow from here."""

from __future__ import annotations

import contextlib
import difflib
import math
import numbers
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from blt_ros.errors import InputError

Kind = TypeVar("Kind", bound="Checked")


@dataclass(frozen=True)
class Spec:
    name: str
    default: Any
    help: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    live: bool = False  # may change while the node runs
    count: int = 0  # of numbers, for a setting that holds several as text
    optional: bool = False  # its default stands for "not set", which is None inside the code

    def checked(self, value: Any) -> Any:
        """`value` in the default's type, or an error that names the setting."""
        kind = type(self.default)
        if self.count:
            return self._numbers(value)
        if kind is str and isinstance(value, os.PathLike):
            value = os.fspath(value)
        number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        if number and (kind is float or (kind is int and float(value).is_integer())):
            value = kind(value)
        if kind is tuple and isinstance(value, list):
            value = tuple(value)
        if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
            raise InputError(f"{self.name} must be {self.type_name}, not {value!r}")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            raise InputError(f"{self.name} must be {self.allowed}, not {value!r}")
        if self.choices:
            value = value.lower() if kind is str else value
            if str(value) not in self.choices:
                raise InputError(f"{self.name} must be one of {self.allowed}, not {value!r}")
        return value

    def _numbers(self, value: Any) -> str:
        """Text, since ROS refuses a list that mixes 1 and 1.5. Lists are taken too."""
        text = str(value.tolist() if hasattr(value, "tolist") else value)
        words = re.findall(r"[^\s,;()\[\]]+", text)
        with contextlib.suppress(ValueError):
            if len(words) in (0, self.count) and all(math.isfinite(float(word)) for word in words):
                return " ".join(words)
        raise InputError(f"{self.name} must be {self.count} numbers, not {text!r}")

    @property
    def type_name(self) -> str:
        names = {float: "a number", int: "a whole number", bool: "true or false", tuple: "a list"}
        return names.get(type(self.default), "text")

    @property
    def allowed(self) -> str:
        return "{:g} to {:g}".format(*self.limits) if self.limits else ", ".join(self.choices)


def setting(default: Any, help: str, /, **rules: Any) -> Any:
    return field(default=default, metadata={"help": help, **rules})


def optional(not_set: Any, help: str, **rules: Any) -> Any:
    """ROS parameters cannot be None, so users write `not_set` instead."""
    return setting(not_set, help, optional=True, **rules)


@dataclass(frozen=True)
class Checked:
    def __post_init__(self) -> None:
        for spec in self.specs():
            value = getattr(self, spec.name)
            if value is None and getattr(type(self), spec.name) is None:
                continue  # its default depends on the input
            value = spec.checked(spec.default if value is None else value)
            unset = spec.optional and value == spec.default
            object.__setattr__(self, spec.name, None if unset else value)

    @classmethod
    def of(cls: type[Kind], values: dict[str, Any]) -> Kind:
        """None stands for a setting's default."""
        known = [spec.name for spec in cls.specs()]
        for name in values.keys() - known:
            similar = difflib.get_close_matches(name.lower(), known, 1)
            hint = f": did you mean {similar[0]}?" if similar else ""
            raise InputError(f"there is no setting {name}{hint}")
        return cls(**values)

    @classmethod
    def specs(cls) -> Iterator[Spec]:
        return (
            Spec(each.name, **{"default": each.default, **each.metadata}) for each in fields(cls)
        )


@dataclass(frozen=True)
class Settings(Checked):
    """The detector's settings."""

    min_score: float = setting(0.55, "Lowest score of a detection.", limits=(0, 1), live=True)
    min_proposal_score: float | None = optional(
        0.0,
        "Lowest score of a proposal. Lower misses fewer people and takes longer. "
        "0 is the second stage's own: 0.2 for the shipped ones, and 0.25 with tracking.",
        limits=(0, 1),
        live=True,
    )
    min_height: int = setting(
        34,
        "Size in pixels, along its longer side, under which a proposal is not checked.",
        limits=(0, 16_384),
        live=True,
    )
    budget_ms: float | None = optional(
        0.0,
        "Time for one frame. A crowded frame gives up resolution, then proposals. 0 is off.",
        limits=(0, 10_000),
        live=True,
    )
    frozen_after_s: float = setting(
        2.0,
        "How long a stream may only repeat its pictures. 0 is off, for simulators without noise.",
        limits=(0, 3600),
        live=True,
    )
    tracking: bool | None = setting(
        None,
        "Use the frames before: faster, fewer misses, and ids. Unless it is given, folders of "
        "pictures and a Python Detector do without.",
        default=True,
    )
    rescan_ms: float = setting(
        100.0,
        "With tracking, the longest time between two scans of a place for distant people. "
        "0 scans all of every frame.",
        limits=(0, 400),
        live=True,
    )
    mask: str | None = optional(
        "", "A picture whose black parts, such as the bonnet, are left out."
    )
    rotate: int = setting(
        0,
        "Degrees clockwise that turn the pictures upright. Boxes stay in the source's pixels.",
        choices=("0", "90", "180", "270"),
    )
    calibration: str | None = optional(
        "", "A ROS camera calibration file, for positions. Empty reads `camera_info`."
    )
    projection: str | None = optional(
        "auto",
        "Whether the pictures are rectified. auto takes them as raw, unless the topic's name has "
        "the word rect, rectified or undistorted.",
        choices=("auto", "raw", "rectified"),
    )
    camera_height: float | None = optional(
        0.0,
        "Metres above the ground, which places children and seated people right. 0 is unknown.",
        limits=(0, 100),
    )
    camera_pitch: float | None = optional(
        0.0,
        "Degrees that the camera looks down. 0 starts level, and with camera_height learns it "
        "from the tracks.",
        limits=(-60, 60),
    )
    wide_model: str | None = optional(
        "", "A general detector, whose classes other than people are added to the results."
    )
    weights: str = setting(
        "default",
        "Which shipped pair of models runs. default is for non-commercial use, and open was "
        "trained for companies to use too, but misses more people.",
        choices=("default", "open"),
    )
    first_stage: str | None = optional("", "Model that proposes people. Empty is the shipped one.")
    second_stage: str | None = optional(
        "", "Model that checks the mROIs. Empty is the shipped one."
    )
    thermal_first_stage: str | None = optional(
        "", "The first stage for frames that come with thermal. Empty is the shipped one."
    )
    thermal_second_stage: str | None = optional("", "The second stage for those frames, likewise.")
    thermal_homography: str | None = optional(
        "",
        "Nine numbers, row by row, from thermal to colour pixels. Empty is a plain stretch.",
        count=9,
    )
    thermal_tolerance_ms: float = setting(
        60.0, "How far the stamps of a colour and a thermal frame may differ.", limits=(0, 1000)
    )
    family: str | None = optional(
        "auto",
        "Family of a model whose file does not tell it.",
        choices=("auto", "ultralytics", "yolox", "detr", "rt-detr"),
    )
    person_class: int | None = optional(
        -1, "The model's class for people. -1 asks the file.", limits=(-1, 100_000)
    )
    margin: float | None = optional(
        0.0,
        "Context around a proposal, as a share of its longer side. 0 is the model's own.",
        limits=(0, 3),
    )
    target_height: int | None = optional(
        0,
        "Size in pixels that a person's longer side is scaled to. 0 is the model's own.",
        limits=(0, 4096),
    )
    packing: str | None = optional(
        "auto",
        "Whether mROIs share a canvas or get a call each. auto is the model's own.",
        choices=("auto", "canvas", "separate"),
    )
    full_frame: bool = setting(False, "Run the second stage alone, on the whole frame.")
    max_side: int | None = optional(
        0,
        "Shrink the frame to this longest side for the model that scans all of it. 0 is off.",
        limits=(0, 16_384),
    )
    device: str = setting("cpu", "Where the models run.", choices=("cpu", "cuda", "tensorrt"))
    runtime: str | None = optional(
        "auto",
        "auto takes OpenVINO on an x86-64 CPU, and ONNX Runtime elsewhere.",
        choices=("auto", "openvino", "onnxruntime"),
    )
    threads: int | None = optional(0, "CPU threads. 0 is one a core, up to 4.", limits=(0, 256))


@dataclass(frozen=True)
class NodeSettings(Checked):
    """What the node adds to the detector's settings."""

    cameras: tuple[str, ...] = setting(
        (), "Names of several cameras. Each gets its topics under NAME/. Empty is one camera."
    )
    use_thermal: bool = setting(
        False, "Read the `thermal` topic. Remapping it, or setting a homography, does so too."
    )
    class_id: str = setting("person", "The class_id of people.")
    draw_proposals: bool = setting(
        False, "Also draw proposals and mROIs on the debug image.", live=True
    )
    autoware: bool = setting(False, "Also publish `rois` for Autoware's camera-lidar fusion.")
    autostart: bool = setting(True, "Configure and activate without a lifecycle manager.")
    quiet_after_s: float = setting(
        3.0, "Silence, or time on one frame, that is an error.", limits=(0.1, 3600), live=True
    )
    stale_after_s: float = setting(
        1.0, "Age on arrival at which a frame is stale. 0 is off.", limits=(0, 3600), live=True
    )


def with_absolute_paths(values: dict[str, Any]) -> dict[str, Any]:
    """For settings that another process will read, in another working directory."""
    endings = "_stage", "_model", "mask", "calibration"
    paths = (name for name in values if name.endswith(endings) and values[name])
    return values | {name: os.path.abspath(os.path.expanduser(values[name])) for name in paths}
