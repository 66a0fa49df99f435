"""ROS image messages to BGR. They may come from rclpy or from a bag: only their fields are read."""

from __future__ import annotations

import re
from typing import Any

import cv2
import numpy as np

from blt_ros.errors import InputError
from blt_ros.frames.files import decode_picture, one_channel, to_8_bits
from blt_ros.frames.limits import check_size
from blt_ros.pipeline.boxes import Array

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"

# Channels, and the conversion to BGR. OpenCV names a Bayer pattern by its second row.
_LAYOUTS: dict[str, tuple[int, int | None]] = {
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "mono": (1, cv2.COLOR_GRAY2BGR),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
    "uyvy": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2BGR_YUY2),
    "nv12": (1, cv2.COLOR_YUV2BGR_NV12),
    "nv21": (1, cv2.COLOR_YUV2BGR_NV21),
}
_ENCODINGS = {
    **{f"{name}{bits}": (name, bits) for name in list(_LAYOUTS)[:9] for bits in (8, 16)},
    **{name: (name, 8) for name in ("uyvy", "yuyv", "nv12", "nv21")},
    "yuv422": ("uyvy", 8),
    "yuv422_yuy2": ("yuyv", 8),
    **{
        f"{bits}u{channels}": (name, bits)
        for channels, name in (("", "mono"), ("c1", "mono"), ("c3", "bgr"), ("c4", "bgra"))
        for bits in (8, 16)
    },
}


def to_bgr(message: Any) -> Array:
    """The result may share the message's memory."""
    return _converted(*_stored(message))


def to_thermal(message: Any) -> Array:
    """One channel, with all of its 8 or 16 bits."""
    pixels, layout = _stored(message)
    if layout != "mono":
        pixels = _converted(pixels, layout)
    return one_channel(pixels.astype(pixels.dtype.newbyteorder("="), copy=False))


def _stored(message: Any) -> tuple[Array, str]:
    """Rows x columns x channels, and their layout."""
    return _decompress(message) if hasattr(message, "format") else _unpack(message)


def stamp_ns(header: Any) -> int:
    return int(header.stamp.sec) * 10**9 + int(header.stamp.nanosec)


def _unpack(message: Any) -> tuple[Array, str]:
    if message.encoding.lower() not in _ENCODINGS:
        raise InputError(f"encoding {message.encoding!r} is not a camera picture that we can read")
    layout, bits = _ENCODINGS[message.encoding.lower()]
    width, height, step = int(message.width), int(message.height), int(message.step)
    check_size(width, height)
    channels, planar = _LAYOUTS[layout][0], layout.startswith("nv")
    if (channels == 2 and width % 2) or (planar and (width % 2 or height % 2)):
        raise InputError(f"{message.encoding} cannot have the odd size {width}x{height}")
    rows, depth = height * 3 // 2 if planar else height, bits // 8
    described = f"{width}x{height} {message.encoding} with step {step}"
    if step < width * channels * depth:
        raise InputError(f"{described}: a row needs {width * channels * depth} bytes")
    if len(message.data) != rows * step:
        raise InputError(f"{described} needs {rows * step} bytes, and {len(message.data)} came")
    dtype = np.dtype(f"{'>' if message.is_bigendian else '<'}u{depth}")
    strides = step, channels * depth, depth
    return np.ndarray((rows, width, channels), dtype, message.data, 0, strides), layout


def _converted(pixels: Array, layout: str) -> Array:
    pixels, conversion = to_8_bits(pixels), _LAYOUTS[layout][1]
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _decompress(message: Any) -> tuple[Array, str]:
    """`format` reads like "rgb8; jpeg compressed bgr8": before compression, codec, payload."""
    before, _, payload = message.format.lower().partition(";")
    if "compresseddepth" in payload:
        raise InputError(f"format {message.format!r} holds depth, not a camera picture")
    pixels = decode_picture(message.data, f"the {message.format!r} frame", cv2.IMREAD_UNCHANGED)
    if pixels.ndim == 2:
        original = _ENCODINGS.get(before.strip(), ("mono", 8))[0]
        return pixels[..., None], original if original.startswith("bayer") else "mono"
    # As compressed_image_transport reads it: colour whose payload is not called bgr is rgb.
    swapped = re.match("rgb|bgr", before) and payload and "compressed bgr" not in payload
    return pixels, ("rgb" if swapped else "bgr") + "a" * (pixels.shape[2] == 4)
