"""The largest frame that is accepted."""

from blt_ros.errors import InputError

MAX_SIDE = 16_384
MAX_PIXELS = 8192 * 8192


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise InputError(f"the frame is empty: {width}x{height}")
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise InputError(
            f"the frame is {width}x{height}; the limit is {MAX_SIDE} a side "
            f"and {MAX_PIXELS // 10**6} megapixels"
        )
