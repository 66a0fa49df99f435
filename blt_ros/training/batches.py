"""Batches of canvases: drawn here or by workers, and kept to be shown again."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from blt_ros.training import centre_targets
from blt_ros.training.samples import Sampler, Tile

_REMEMBERED_BATCHES = 64


@dataclass(frozen=True)
class Batch:
    # Each is canvases x channels x rows x columns: `pixels`, `targets`, and what a teacher adds.
    maps: dict[str, Tensor]
    canvases: list[list[Tile]]  # of the fresh ones, which come first


@dataclass(frozen=True)
class FreshBatches(Dataset[Batch]):
    sampler: Sampler
    stride: int
    canvases: int
    seed: int

    def __getitem__(self, step: int) -> Batch:
        pixels, canvases = self.sampler.draw(self.canvases, [self.seed, step])
        targets = centre_targets.encode(canvases, self.sampler.framing, self.stride)
        return Batch({"pixels": as_tensor(pixels), "targets": targets}, canvases)

    def of(self, steps: range, workers: int) -> Iterator[Batch]:
        # Forked workers share the decoded pictures and the weights of the mined crops.
        context = "fork" if workers else None
        return iter(
            DataLoader(
                self, None, sampler=steps, num_workers=workers, multiprocessing_context=context
            )
        )


def as_tensor(pixels: np.ndarray) -> Tensor:
    return torch.from_numpy(pixels).permute(0, 3, 1, 2)


class Replay:
    """Fills batches up with recent canvases, which cost neither drawing nor a teacher's time."""

    def __init__(self, canvases: int) -> None:
        self._canvases, self._seen = canvases, 0
        self._kept: dict[str, Tensor] = {}

    def filled(self, fresh: dict[str, Tensor], mirror: bool) -> dict[str, Tensor]:
        count, device = len(fresh["pixels"]), fresh["pixels"].device
        room = _REMEMBERED_BATCHES * self._canvases
        places = torch.arange(self._seen, self._seen + count, device=device) % room
        self._seen += count
        old = torch.randint(min(self._seen, room), [self._canvases - count], device=device)
        chosen, maps = torch.cat([places, old]), {}
        for name, values in fresh.items():
            cells = values.movedim(1, 3)
            if name not in self._kept:
                self._kept[name] = cells.new_empty(room, *cells.shape[1:])
            self._kept[name][places] = cells
            maps[name] = self._kept[name][chosen].movedim(3, 1)
        maps["pixels"] = _retinted(maps["pixels"])
        return _mirrored(maps) if mirror else maps


def _retinted(pixels: Tensor) -> Tensor:
    gain, cast = torch.randn(2, *pixels.shape[:2], 1, 1, device=pixels.device)
    return (pixels * (0.1 * gain[:, :1] + 0.03 * cast).exp()).clamp_(max=255)


def _mirrored(maps: dict[str, Tensor]) -> dict[str, Tensor]:
    maps = {name: values.flip(3) for name, values in maps.items()}
    maps["targets"][:, 0].neg_()  # the offsets across
    if "taught" in maps:
        maps["taught"][:, 1].neg_()
    return maps
