"""The decoder of our own networks: a score, a centre and a size for each cell."""

from __future__ import annotations

import cv2
import numpy as np

from blt_ros.inference.activations import logit, sigmoid
from blt_ros.inference.feeding import padded
from blt_ros.inference.model_file import Description
from blt_ros.inference.runtimes import Session
from blt_ros.pipeline.boxes import Array, Scored, from_centres, ious, nms, with_aspect
from blt_ros.pipeline.canvas import rounded_up

STRIDE = 8
REFERENCE_HEIGHT = 64

_SAME_PERSON_IOU = 0.5
_VOTER_IOU = 0.6
_MAX_CELLS = 2000
_ABOVE_AND_BELOW = np.ones((3, 1), np.uint8)


class CenterScaleModel:
    def __init__(self, session: Session, description: Description) -> None:
        self._session, self._description = session, description

    def __call__(self, picture: Array, min_score: float) -> Scored:
        width, height = rounded_up(picture.shape[1::-1], self._description.size_multiple)
        feeds = [padded(picture, (width, height))]
        if len(self._session.inputs) > 1:
            feeds.append(cv2.resize(feeds[0], (width // 2, height // 2)))
        maps = self._session([feed[None] for feed in feeds])[0][0]
        return _one_box_a_person(self._decode(maps, min_score))

    def _decode(self, maps: Array, min_score: float) -> Scored:
        cells = maps.reshape(len(maps), -1)
        # People stand side by side, so only cells that lose to one above or below can go unread.
        peaks = cv2.dilate(maps[0], _ABOVE_AND_BELOW) == maps[0]
        firing = np.flatnonzero(peaks & (maps[0] >= logit(min_score)))
        firing = firing[np.argsort(-cells[0, firing], kind="stable")[:_MAX_CELLS]]
        values = cells[:, firing].T.astype(np.float64)
        rows, columns = np.divmod(firing, maps.shape[2])
        centres = (
            np.column_stack([columns, rows]) + 0.5 + values[:, 1:3]
        ) * self._description.stride
        sizes = np.exp(values[:, 3:5].clip(-5, 5)) * REFERENCE_HEIGHT
        return Scored(from_centres(centres, sizes), sigmoid(values[:, 0]))


def _one_box_a_person(cells: Scored) -> Scored:
    """Each person's best score, on the mean box of the cells that agree about them."""
    if not len(cells):
        return cells
    slim = with_aspect(cells.boxes)
    kept = nms(Scored(slim, cells.scores), _SAME_PERSON_IOU)
    votes = (ious(slim[kept], slim) > _VOTER_IOU) * cells.scores**2
    # Not a matrix product, which would wake the BLAS threads.
    boxes = np.einsum("kc,cb->kb", votes, cells.boxes) / votes.sum(axis=1, keepdims=True)
    return Scored(boxes, cells.scores[kept])
