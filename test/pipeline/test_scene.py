import cv2
import numpy as np
import pytest
from support import noisy, street

from blt_ros.pipeline.detections import Detections
from blt_ros.pipeline.scene import Mask, is_blank


@pytest.mark.parametrize("sigma", [0, 2, 12])
@pytest.mark.parametrize("level", [0, 20, 128, 255])
def test_a_dead_or_covered_camera_is_blank(level, sigma):
    assert is_blank(noisy(np.full((480, 640, 3), level), sigma))


def test_light_through_a_cover_is_blank():
    glow = cv2.GaussianBlur(street().astype(np.float32)[::8, ::8], (0, 0), 20)
    assert is_blank(noisy(cv2.resize(glow, (640, 480)), 2))


@pytest.mark.parametrize("brightness", [1, 0.2, 0.06])
def test_a_dark_street_is_not_blank(brightness):
    assert not is_blank(noisy(street() * brightness, 2))


def test_a_mask_drops_what_lies_on_the_bonnet_but_not_who_stands_behind_it():
    picture = np.full((100, 200), 255, np.uint8)
    picture[80:] = 0
    boxes = np.array([[900.0, 850, 960, 990], [900, 400, 1100, 950], [10, 10, 40, 80]])
    assert Mask(picture).outside(
        Detections(boxes, np.arange(3.0)), (2000, 1000)
    ).scores.tolist() == [
        1,
        2,
    ]
