import cv2
import numpy as np
import pytest
from support import crowd, noisy, sample_frames, street

from blt_ros.stream.sight import CAUSES, Sight


@pytest.fixture(scope="module", params=[None, "onnxruntime"])
def sight(request):
    return Sight(request.param)


def painted(where, colour):
    picture = street()
    picture[where] = colour
    return picture


def muddy():
    field = cv2.resize(np.random.default_rng(1).random((6, 8)), (768, 576), interpolation=2)
    alpha = cv2.blur((field < 0.65) * 1.0, (25, 25))[..., None]
    return (street() * (1 - alpha) + alpha * (35, 55, 80)).astype(np.uint8)


def glared():
    y, x = np.indices((576, 768))
    return noisy(street() + 450 * np.exp(-((x - 400) ** 2 + (y - 250) ** 2) / 300**2)[..., None], 1)


def card(colour, text, at, size):
    return cv2.putText(painted(np.s_[:], colour), text, at, 0, size, (255, 255, 255), 2)


def bars():
    colours = [[0, 0, 0], [255, 0, 0], [0, 0, 255], [255, 0, 255], [0, 255, 0], [0, 255, 255]]
    return np.uint8([colours]).repeat(480, 0).repeat(110, 1)


IMPAIRED = {
    "soft": (lambda: cv2.GaussianBlur(street(), (0, 0), 8), "blurred"),
    "soft and noisy": (lambda: noisy(cv2.GaussianBlur(street(), (0, 0), 12), 3), "blurred"),
    "mist": (lambda: cv2.blur(street(), (9, 9)) // 5 + 170, "misted"),
    "mud": (muddy, "covered"),
    "burnt": (lambda: cv2.convertScaleAbs(street(), alpha=6), "overexposed"),
    "glare": (glared, "overexposed"),
    "bars": (bars, "artificial"),
    "clock": (lambda: card(0, "12:00:01", (600, 550), 0.8), "artificial"),
    "card": (lambda: card((160, 0, 0), "NO VIDEO", (200, 300), 2), "artificial"),
    "stride": (lambda: np.resize(street(), (576, 752, 3)), "scrambled"),
    "one pixel a row": (lambda: np.resize(street(), (576, 767, 3)), "scrambled"),
    "green bottom": (lambda: painted(np.s_[288:], (0, 135, 0)), "filled"),
    "grey left": (lambda: painted(np.s_[:, :384], 128), "filled"),
    "snow": (lambda: noisy(np.full((480, 640, 3), 128), 70), "noisy"),
}
SOUND = {
    "lawn": lambda: street()[300:, :420],
    "small lawn": lambda: street()[300:500, 100:400],
    "one walker": lambda: street()[160:330, 460:560],
    "strip": lambda: street()[200:248, :640],
    "dark": lambda: noisy(street() // 8, 2),
    "grey": lambda: street()[..., [1, 1, 1]],
    "mirrored view": lambda: street()[:, ::-1],
    "slightly soft": lambda: cv2.GaussianBlur(street(), (0, 0), 1),
    "1080p": lambda: cv2.resize(street(), (1920, 1080)),
    "four times": lambda: cv2.resize(street(), None, fx=4, fy=4),
    "mosaic": crowd,
    "two tiles": lambda: crowd()[:250, :640],
    "letterbox": lambda: np.pad(street(), ((96, 96), (0, 0), (0, 0))),
    "pillarbox": lambda: np.pad(street(), ((0, 0), (128, 128), (0, 0))),
}


@pytest.mark.parametrize("kind", IMPAIRED)
def test_an_impaired_picture_gets_its_cause(sight, kind):
    make, cause = IMPAIRED[kind]
    assert sight.impairment(make()) == CAUSES[cause]


@pytest.mark.parametrize("kind", SOUND)
def test_a_sound_picture_passes(sight, kind):
    assert sight.impairment(SOUND[kind]()) is None


def test_the_whole_sample_is_sound(sight):
    assert {sight.impairment(frame) for frame in sample_frames()} == {None}


def test_only_what_the_mask_keeps_is_judged(sight):
    top_kept = np.uint8([[128], [127]])
    dark_below = painted(np.s_[288:], 0)
    assert sight.impairment(dark_below)
    assert sight.impairment(dark_below, top_kept) is None
    assert sight.impairment(dark_below, top_kept[::-1])
    assert sight.impairment(cv2.GaussianBlur(street(), (0, 0), 10), top_kept)
    assert sight.impairment(dark_below, np.zeros((1, 1), np.uint8)) is None


@pytest.mark.parametrize("shape", [(1, 1), (1, 768), (576, 3)])
def test_a_picture_too_small_for_a_person_says_so(sight, shape):
    assert "too small" in sight.impairment(street()[: shape[0], : shape[1]])
