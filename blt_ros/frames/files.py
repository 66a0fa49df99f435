"""Pictures from image files, folders and videos."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from blt_ros.documents import MAX_DATA_BYTES, read_bytes
from blt_ros.errors import InputError
from blt_ros.frames import jpeg
from blt_ros.frames.bit_depth import BitDepth
from blt_ros.frames.limits import check_size
from blt_ros.pipeline.boxes import Array

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
VIDEO_SUFFIXES = {".mp4", ".avi", ".mkv", ".mov", ".webm", ".m4v", ".mpg", ".mpeg", ".ts"}

_EXIF_ORIENTATION = 0x0112
_GREY_SPREAD = 6  # between the channels; compression leaves a little


def decode_picture(data: Any, name: object, flags: int) -> Array:
    # Pillow reads only the header, so a picture past the limit is refused before it is unpacked.
    data = bytes(data)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            header = Image.open(io.BytesIO(data))
            check_size(*header.size)
    except (Image.DecompressionBombError, InputError) as error:
        raise InputError(f"{name} is too large: {error}") from error
    except (OSError, ValueError) as error:
        raise InputError(f"{name} is not a picture in a format that we can read") from error
    try:
        picture = _jpeg(data, header, flags) if data.startswith(jpeg.START) else None
        if header.format == "TIFF" and header.info.get("compression") != "raw":
            header.load()  # OpenCV leaves a strip that it cannot unpack black
        if picture is None:
            picture = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except (jpeg.DamagedJpegError, cv2.error, OSError):
        picture = None
    if picture is None:
        raise InputError(f"{name} is damaged or cut short")
    return picture


def _jpeg(data: bytes, header: Image.Image, flags: int) -> Array | None:
    """None leaves a JPEG that is whole to OpenCV, which turns photographs upright."""
    as_stored = flags == cv2.IMREAD_UNCHANGED
    grey = header.mode == "L" if flags & cv2.IMREAD_ANYCOLOR else not flags & cv2.IMREAD_COLOR
    picture = jpeg.decode_jpeg(data, grey)
    turned = not as_stored and header.getexif().get(_EXIF_ORIENTATION, 1) != 1
    return None if turned or header.mode == "CMYK" else picture


def read_stored(path: Path, flags: int) -> Array:
    """With all of its bits."""
    return decode_picture(read_bytes(path, MAX_DATA_BYTES), path, flags | cv2.IMREAD_ANYDEPTH)


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR, depth: BitDepth | None = None) -> Array:
    """`depth` is the camera's, over its frames."""
    return (depth or BitDepth()).to_8_bits(read_stored(path, flags))


def one_channel(thermal: Array, name: object = "the frame") -> Array:
    """Thermal is often saved as three equal channels. False colour cannot be read back."""
    if thermal.ndim == 3 and np.ptp(thermal[::16, ::16, :3], axis=2).mean() > _GREY_SPREAD:
        raise InputError(f"{name} is in colour, and thermal must be grey with hot as white")
    plane = thermal if thermal.ndim == 2 else np.ascontiguousarray(thermal[..., 0])
    if plane.dtype.kind == "u":
        return plane.astype(plane.dtype.newbyteorder("="), copy=False)
    if not np.isfinite(plane).all():
        raise InputError(f"{name} holds NaN or infinity in place of temperatures")
    return cv2.normalize(plane.astype(float), None, 0, 65535, cv2.NORM_MINMAX, cv2.CV_16U)


def read_thermal(path: Path) -> Array:
    return one_channel(read_stored(path, cv2.IMREAD_ANYCOLOR), path)


def read_video_frames(path: Path, indices: list[int]) -> Iterator[Array]:
    """The frames with these ascending indices."""
    from blt_ros.frames.video import open_video  # PyAV is slow to import

    frames, frame = open_video(path, np.asarray).frames(), None
    for index in indices:
        while frame is None or frame.index < index:
            position = frame.index + 1 if frame else 0
            if (frame := next(frames, None)) is None:
                raise InputError(f"{path} ends at frame {position}, before frame {index}")
        try:
            picture = frame.decode()
        except InputError as error:
            raise InputError(f"frame {index} of {path}: {error}") from error
        yield picture
