"""Makes one camera's pictures look like many cameras'."""

import cv2
import numpy as np

from blt_ros.pipeline.boxes import Array
from blt_ros.pipeline.thermal import stacked

_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)[:, None]
_NOISE_SIDE = 1024
_NOISE = np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE, 3), np.float32)
_GREY = np.tile([0.114, 0.587, 0.299], (3, 1))


def vary_camera(tile: Array, rng: np.random.Generator) -> Array:
    dark = rng.random() < 0.16 and cv2.mean(tile)[1] > 70
    tile = _vary_exposure(_vary_colour(_vary_sharpness(tile, rng), rng), rng, dark)
    if rng.random() < (0.7 if dark else 0.15):
        tile = _add_noise(tile, rng)
    if rng.random() < 0.3:
        encoded = cv2.imencode(".jpg", tile, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 80))])
        tile = np.asarray(cv2.imdecode(encoded[1], cv2.IMREAD_COLOR))
    return tile


def with_channels(picture: Array, channels: int) -> Array:
    """Leave thermal out, or add it as black."""
    if picture.shape[2] < channels:
        return stacked(picture, np.zeros(picture.shape[:2], np.uint8))
    return np.ascontiguousarray(picture[..., :channels])


def vary_thermal(tile: Array, rng: np.random.Generator) -> Array:
    """Thermal cameras differ most in sharpness and gain, and are never aligned exactly."""
    shift = np.column_stack([np.eye(2), rng.normal(0, 0.8, 2)])
    tile = cv2.warpAffine(tile, shift, tile.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    if rng.random() < 0.35:
        tile = cv2.GaussianBlur(tile, (0, 0), rng.uniform(0.5, 2))
    floor = rng.uniform(0, 0.45) if rng.random() < 0.4 else 0
    curve = _LEVELS ** np.exp(rng.normal(0, 0.3)) * rng.uniform(0.45, 1.2) * (1 - floor) + floor
    tile = cv2.LUT(tile, np.clip(curve * 255 + 0.5, 0, 255).astype(np.uint8))
    return _add_noise(tile, rng) if rng.random() < 0.3 else tile


def _vary_sharpness(tile: Array, rng: np.random.Generator) -> Array:
    choice = rng.random()
    if choice < 0.15:
        return cv2.GaussianBlur(tile, (5, 5), rng.uniform(0.4, 1.3), sigmaY=rng.uniform(0.4, 1.1))
    if choice < 0.35:
        amount = rng.uniform(0.3, 1.5)
        return cv2.addWeighted(tile, 1 + amount, cv2.GaussianBlur(tile, (5, 5), 1.3), -amount, 0)
    if choice < 0.45:  # a camera that turns, or looks out of the side
        return cv2.blur(tile, (int(rng.choice([3, 5, 7])), 1))
    return tile


def _vary_colour(tile: Array, rng: np.random.Generator) -> Array:
    saturation = 0.0 if rng.random() < 0.06 else rng.uniform(0.5, 1.7)
    hue_shift = np.roll(np.eye(3), rng.choice([-1, 1]), axis=1) - np.eye(3)
    mixing = _GREY + saturation * (np.eye(3) - _GREY + hue_shift * rng.random() ** 4 * 0.7)
    return cv2.transform(tile, mixing.astype(np.float32))


def _vary_exposure(tile: Array, rng: np.random.Generator, dark: bool) -> Array:
    gamma = rng.uniform(1.1, 1.9) if dark else np.exp(rng.uniform(-0.45, 0.35))
    gain = rng.uniform(0.3, 0.9) if dark else np.exp(rng.uniform(-0.35, 0.45))
    cast = np.exp(rng.normal(0, 0.14 if dark else 0.06, 3))
    veil = gain * (rng.uniform(0, 0.3) if rng.random() < 0.15 else rng.uniform(-0.05, 0.04))
    if not dark and rng.random() < 0.15:  # shade, haze or a dirty windscreen
        contrast = rng.uniform(0.3, 0.65)
        veil = rng.uniform(0.05, 0.8) * (1 - contrast)
        gain = veil + contrast
    curve = _LEVELS**gamma * (gain - veil) * cast + veil
    return cv2.LUT(tile, np.clip(curve * 255 + 0.5, 0, 255).astype(np.uint8)[None])


def _add_noise(tile: Array, rng: np.random.Generator) -> Array:
    height, width = tile.shape[:2]
    top, left = rng.integers(_NOISE_SIDE - height), rng.integers(_NOISE_SIDE - width)
    noise = _NOISE[top : top + height, left : left + width]
    noise = noise if tile.ndim == 3 else noise[..., 0]
    return cv2.addWeighted(tile, 1.0, noise, rng.uniform(1, 6), 0.0, dtype=cv2.CV_8U)


def set_in(tile: Array, scenery: Array, box: Array, rng: np.random.Generator) -> Array:
    """Keep `tile` around `box`, and fade into `scenery` beyond it."""
    fade = (box[2:] - box[:2]).min() * rng.uniform(0.05, 0.25) + 1
    across, down = (
        np.clip(1 + np.minimum(pixels - box[axis], box[axis + 2] - pixels) / fade, 0, 1)
        for axis, pixels in enumerate(np.arange(side) + 0.5 for side in tile.shape[1::-1])
    )
    kept = np.outer(down, across).astype(np.float32)
    return cv2.blendLinear(tile, scenery, kept, 1 - kept)


def obstruct(
    tile: Array, scenery: Array, boxes: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Put `scenery` in front as a reflection, wall or fence. Returns each box's hidden share."""
    height, width = tile.shape[:2]
    if rng.random() < 0.3:
        share = rng.uniform(0.15, 0.45)
        return cv2.addWeighted(tile, 1 - share, scenery, share, 0), np.zeros(len(boxes))
    ys, xs = np.ogrid[:height, :width]
    edge = height * rng.uniform(0.45, 0.8)
    front = ys > edge + (xs - width / 2) * rng.normal(0, 0.15)
    hidden = np.clip((boxes[:, 3] - edge) / np.maximum(boxes[:, 3] - boxes[:, 1], 1), 0, 1)
    if rng.random() < 0.3:
        period, filled = rng.uniform(5, 14), rng.uniform(0.2, 0.45)
        front = (ys > edge - 0.15 * height) & (
            (xs % period < filled * period) | (abs(ys - edge) < 1.5)
        )
        scenery, hidden = np.full_like(tile, rng.integers(20, 235)), hidden * filled
    return cv2.copyTo(scenery, front.astype(np.uint8), tile), hidden
