"""Targets and loss of the centre-and-scale head.

Each cell predicts a score, the offset of the centre in cells, and the log width and height.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from blt_ros.inference.center_scale import REFERENCE_HEIGHT
from blt_ros.pipeline.boxes import PEDESTRIAN_ASPECT, Array
from blt_ros.training.samples import Framing, People, Tile, people_on

_BOX, _SCORE_WEIGHT, _BOX_WEIGHT, _CORE, _REAL_WIDTH = slice(0, 4), 4, 5, 6, 7
_PERSON_AREA = 256  # every person weighs as much as this many pixels of background
_RING = 1.8  # out to this many core radii, cells learn the box and are free to report it


def _encode(people: People, shape: tuple[int, ...], stride: int) -> Array:
    targets = np.zeros((8, *shape), np.float32)
    targets[_SCORE_WEIGHT] = 1
    for box in people.ignored:
        targets[_SCORE_WEIGHT][_cells(box, stride)] = 0
    nearest = np.full(shape, np.inf)
    for index in range(len(people.boxes)):
        _mark_person(targets, nearest, stride, people, index)
    return targets


def _cells(box: Array, stride: int) -> tuple[slice, slice]:
    left, top, right, bottom = (max(int(side / stride), 0) for side in box.tolist())
    return slice(top, bottom + 1), slice(left, right + 1)


def _mark_person(targets: Array, nearest: Array, stride: int, people: People, index: int) -> None:
    box, part, required = people.boxes[index], people.parts[index], people.required[index]
    centre, size = (part[:2] + part[2:]) / 2, part[2:] - part[:2]
    radius = np.maximum(size * [0.25, 0.13], 0.55 * stride)
    rows, columns = _cells(
        np.concatenate([centre - _RING * radius, centre + _RING * radius]), stride
    )
    ys = (np.arange(nearest.shape[0])[rows, None] + 0.5) * stride
    xs = (np.arange(nearest.shape[1])[None, columns] + 0.5) * stride
    distance = np.maximum(abs(xs - centre[0]) / radius[0], abs(ys - centre[1]) / radius[1])
    mine = (distance <= _RING) & (distance < nearest[rows, columns])
    core = distance <= 1
    weight = _PERSON_AREA / stride**2 / max(int(core.sum()), 2)
    values = np.empty((8, *distance.shape), np.float32)
    values[0] = ((box[0] + box[2]) / 2 - xs) / stride
    values[1] = ((box[1] + box[3]) / 2 - ys) / stride
    values[2:4] = np.log(np.maximum(box[2:] - box[:2], 1) / REFERENCE_HEIGHT)[:, None, None]
    values[_SCORE_WEIGHT] = weight
    values[_BOX_WEIGHT] = np.where(core & required, weight, 0.25 * weight)
    values[_CORE] = core & required
    values[_REAL_WIDTH] = people.real_widths[index]
    np.copyto(targets[:, rows, columns], values, where=mine)
    np.copyto(nearest[rows, columns], distance, where=mine)


def loss(outputs: Tensor, canvases: list[list[Tile]], framing: Framing) -> tuple[Tensor, Array]:
    """The loss, and each canvas's scores on its background."""
    shape, stride = outputs.shape[2:], framing.canvas_wh[1] // outputs.shape[2]
    targets = np.stack([_encode(people_on(tiles, framing), shape, stride) for tiles in canvases])
    background = (targets[:, _SCORE_WEIGHT] > 0) & (targets[:, _BOX_WEIGHT] == 0)
    scores = outputs[:, 0].detach().float().sigmoid().cpu().numpy()
    return _loss(outputs, torch.from_numpy(targets).to(outputs.device), stride), scores * background


def _loss(outputs: Tensor, targets: Tensor, stride: int) -> Tensor:
    """Quality focal loss on the scores, and L1 relative to the person's size on the boxes."""
    outputs, targets = outputs.float().permute(0, 2, 3, 1), targets.permute(0, 2, 3, 1)
    on_person = targets[..., _BOX_WEIGHT] > 0
    predicted, wanted = outputs[on_person], targets[on_person]
    cells_tall = wanted[:, 3:4].exp() * REFERENCE_HEIGHT / stride
    error = predicted[:, 1:] - wanted[:, _BOX]
    shift = error[:, :2] / cells_tall
    box_loss = (
        shift[:, 0].abs() / PEDESTRIAN_ASPECT
        + 1.5 * shift[:, 1].abs()
        + error[:, 3].abs()
        + error[:, 2].abs() * (0.03 + 0.3 * wanted[:, _REAL_WIDTH])
    )
    with torch.no_grad():
        quality = ((_overlap(shift, error[:, 3].clamp(-3, 3).exp()) - 0.2) / 0.5).clamp(0.1, 1)
        not_above_quality = torch.minimum(predicted[:, 0].sigmoid(), quality)
        goal = torch.zeros_like(outputs[..., 0])
        goal[on_person] = torch.where(wanted[:, _CORE] > 0, quality, not_above_quality)
    logits = outputs[..., 0]
    score_loss = functional.binary_cross_entropy_with_logits(logits, goal, reduction="none")
    score_loss = score_loss * (logits.sigmoid() - goal) ** 2 * targets[..., _SCORE_WEIGHT]
    people = (wanted[:, _SCORE_WEIGHT] * wanted[:, _CORE]).sum()
    people = people.clamp(min=8 * _PERSON_AREA / stride**2)
    return (score_loss.sum() + 0.5 * (box_loss * wanted[:, _BOX_WEIGHT]).sum()) / people


def _overlap(shift: Tensor, ratio: Tensor) -> Tensor:
    """IoU at the scoring aspect, from the centre's shift in heights and the ratio of heights."""
    reach, smaller = (1 + ratio) / 2, ratio.clamp(max=1)
    across = torch.minimum(reach - shift[:, 0].abs() / PEDESTRIAN_ASPECT, smaller).clamp(min=0)
    down = torch.minimum(reach - shift[:, 1].abs(), smaller).clamp(min=0)
    return across * down / (1 + ratio**2 - across * down)
