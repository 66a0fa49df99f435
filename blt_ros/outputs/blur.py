"""Hides people in the pictures that we write. In doubt it hides more."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from blt_ros.outputs.writer import Processed
from blt_ros.pipeline.boxes import Array
from blt_ros.pipeline.outcome import Status

_NEIGHBOURS = 5  # frames before and after, since a person can be missed for a moment
_MARGIN = 0.2  # of a box's longer side
_BLOCKS = 5  # along a hidden region's longer side
_FRAME_BLOCKS = 12  # likewise, for a whole frame
_SAMPLES = 8  # along a block's side. Their mean serves as well as that of all its pixels


def blurred(frames: Iterable[Processed], topics: int) -> Iterator[Processed]:
    """The same frames, a few late. Each hides what it and its neighbours showed."""
    reach = _NEIGHBOURS * topics
    waiting: deque[Processed] = deque()
    regions: deque[tuple[tuple[str, str], Array]] = deque(maxlen=2 * reach + 1)

    def release() -> Processed:
        processed = waiting.popleft()
        if processed.bgr is None:
            return processed
        if not _was_searched(processed):
            return replace(processed, bgr=_mosaic(processed.bgr, _FRAME_BLOCKS))
        boxes = np.concatenate([each for key, each in regions if key == _camera(processed)])
        return replace(processed, bgr=with_hidden(processed.bgr, boxes))

    for processed in frames:
        result = processed.outcome.result
        # Proposals are the first stage's guesses, far below the score of a detection.
        boxes = np.concatenate([result.boxes, result.proposals]) if result else np.zeros((0, 4))
        regions.append((_camera(processed), boxes))
        waiting.append(processed)
        if len(waiting) > reach:
            yield release()
    while waiting:
        yield release()


def _camera(processed: Processed) -> tuple[str, str]:
    return processed.frame.source, processed.frame.topic


def _was_searched(processed: Processed) -> bool:
    result = processed.outcome.result
    return processed.outcome.status == Status.OK and not (result and result.dropped_proposals)


def with_hidden(bgr: Array, boxes: Array) -> Array:
    """A copy in which each box and its surroundings are a few flat blocks."""
    picture = bgr.copy()
    sides = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True)
    grown = (boxes + _MARGIN * sides * [-1, -1, 1, 1]).round().clip(min=0).astype(int)
    # Small ones first, so that their finer blocks show nothing of a larger person.
    for x1, y1, x2, y2 in grown[np.argsort(sides[:, 0])].tolist():
        if (region := picture[y1:y2, x1:x2]).size:
            region[:] = _mosaic(region, _BLOCKS)
    return picture


def _mosaic(picture: Array, blocks: int) -> Array:
    height, width = picture.shape[:2]
    grid = [max(round(blocks * side / max(width, height)), 1) for side in (width, height)]
    samples = cv2.resize(picture, [_SAMPLES * n for n in grid], interpolation=cv2.INTER_NEAREST)
    small = cv2.resize(samples, grid, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, (width, height), interpolation=cv2.INTER_NEAREST)
