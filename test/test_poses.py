from itertools import product

import numpy as np
from support import WALKERS, finds, street


def cut_out(box, margin):
    left, top, right, bottom = box.astype(int)
    return street()[top - margin : bottom + margin, left - margin : right + margin]


def test_most_people_who_lie_on_the_lawn_are_found(detector):
    found = []
    for walker, turns in product(WALKERS, (1, 3)):
        picture, lying = street().copy(), np.rot90(cut_out(walker, 4), turns)
        height, width = lying.shape[:2]
        picture[420 : 420 + height, 200 : 200 + width] = lying
        found.append(finds(detector(picture).boxes, [[204, 424, 196 + width, 416 + height]], 0.4))
    assert sum(found) >= 6


def test_walkers_are_not_called_riders(detector):
    result = detector(street())
    assert finds(result.boxes, WALKERS)
    assert result.rider.max() < 0.5
