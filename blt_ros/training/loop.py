"""The training loop: seeded, resumable, with averaged weights."""

from __future__ import annotations

import copy
import time
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from tqdm import tqdm

from blt_ros.errors import InputError, reading
from blt_ros.training.networks.base import Network
from blt_ros.training.optimiser import Optimiser
from blt_ros.training.samples import Sampler, Tile

_SAVE_EVERY_S = 60
_AVERAGE_EVERY = 8
_AVERAGED_STEPS = 800


def draw_batch(
    sampler: Sampler, network: Network, seed: list[int]
) -> tuple[Tensor, list[list[Tile]]]:
    rng = np.random.default_rng(seed)
    canvases = [sampler.canvas(rng) for _ in range(network.framing.canvases)]
    pixels = np.stack([canvas for canvas, _ in canvases])
    return torch.from_numpy(pixels).permute(0, 3, 1, 2), [tiles for _, tiles in canvases]


class Training:
    """A run in progress. It carries on from `checkpoint` if that exists."""

    def __init__(self, network: Network, sampler: Sampler, checkpoint: Path) -> None:
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._network = network.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # Emulated bfloat16 is many times slower than float32.
        self._bf16 = self._device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
        self._dtype = torch.bfloat16 if self._bf16 else torch.float32
        self._optimiser = Optimiser(network, self._dtype)
        self._sampler, self._checkpoint = sampler, checkpoint
        self.averaged = copy.deepcopy(network).eval()
        self.step = 0
        if checkpoint.exists():
            with reading(checkpoint):
                self._restore()

    def run(self, steps: int, seed: int) -> None:
        saved_at, smoothed = time.monotonic(), None
        self._network.train()
        with tqdm(desc="training", total=steps, initial=self.step, mininterval=2) as progress:
            while self.step < steps:
                pixels, canvases = draw_batch(self._sampler, self._network, [seed, self.step])
                torch.manual_seed(hash((seed, self.step)))  # so that dropout resumes alike
                inputs = self._network.inputs(pixels.to(self._device, self._dtype))
                with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bf16):
                    outputs = self._network(*inputs.values())
                loss, background_scores = self._network.loss(outputs, canvases)
                if not loss.isfinite():
                    raise InputError(f"training diverged at step {self.step}")
                loss.backward()
                for tiles, scores in zip(canvases, background_scores, strict=True):
                    self._sampler.learn(tiles, scores)
                self._optimiser.step(self.step, steps)
                self.step += 1
                if self.step % _AVERAGE_EVERY == 0 or self.step == steps:
                    self._average()
                if time.monotonic() - saved_at > _SAVE_EVERY_S or self.step == steps:
                    self._save()
                    saved_at = time.monotonic()
                smoothed = loss.item() if smoothed is None else 0.99 * smoothed + 0.01 * loss.item()
                progress.set_postfix(loss=f"{smoothed:.3f}", refresh=False)
                progress.update()

    @torch.no_grad()
    def _average(self) -> None:
        share = min(1.0, _AVERAGE_EVERY / min(_AVERAGED_STEPS, self.step / 8))
        current = self._network.state_dict()
        for name, value in self.averaged.state_dict().items():
            if value.is_floating_point():
                value.lerp_(current[name], share)

    def _save(self) -> None:
        parts = {
            "network": self._network.state_dict(),
            "averaged": self.averaged.state_dict(),
            "optimiser": self._optimiser.state(),
            "mined": {str(i): torch.from_numpy(w) for i, w in enumerate(self._sampler.learned())},
            "progress": {"step": torch.tensor(self.step)},
        }
        unfinished = self._checkpoint.with_suffix(".part")
        save_file(
            {
                f"{part}/{k}": v.contiguous()
                for part, state in parts.items()
                for k, v in state.items()
            },
            unfinished,
        )
        unfinished.replace(self._checkpoint)

    def _restore(self) -> None:
        parts: dict[str, dict[str, Tensor]] = {"optimiser": {}, "mined": {}}
        for name, value in load_file(self._checkpoint).items():
            part, key = name.split("/")
            parts.setdefault(part, {})[key] = value
        if set(parts["network"]) != set(self._network.state_dict()):
            raise InputError(f"{self._checkpoint} was started with another --net, --init or option")
        self._network.load_state_dict(parts["network"])
        self.averaged.load_state_dict(parts["averaged"])
        self._optimiser.restore(parts["optimiser"])
        for index, weights in enumerate(self._sampler.learned()):
            saved = parts["mined"].get(str(index), torch.zeros(0))
            if len(saved) == len(weights):  # else the data or the miner has changed
                weights[:] = saved.numpy()
        self.step = int(parts["progress"]["step"])
