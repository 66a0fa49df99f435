"""Muon for the filters of our own layers, and AdamW for everything else."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from blt_ros.training.layers import convs_of
from blt_ros.training.networks.base import Network

_SCRATCH_RATE = 2e-3
_RATE_GROWTH = 0.25  # the power by which rates follow a batch larger than the network's own
_WARM_UP_STEPS = 150
_DECAY_SHARE = 0.5
_LARGEST_MUON_FILTERS = 300_000
_MUON_MOMENTUM, _MUON_DECAY = 0.95, 0.1
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315


class _Muon(torch.optim.Optimizer):
    """Torch's own always works in bfloat16, which doubles a step's time where it is emulated."""

    def __init__(self, groups: list[dict[str, Any]], dtype: torch.dtype) -> None:
        super().__init__(groups, {})
        self._dtype = dtype

    def step(self) -> None:  # type: ignore[override]
        rates = ((each, group["lr"]) for group in self.param_groups for each in group["params"])
        for matrix, rate in rates:
            if matrix.grad is None:
                continue
            if not self.state[matrix]:
                self.state[matrix]["momentum_buffer"] = torch.zeros_like(matrix)
            momentum = self.state[matrix]["momentum_buffer"]
            momentum.lerp_(matrix.grad, 1 - _MUON_MOMENTUM)
            update = _orthogonal(matrix.grad.lerp(momentum, _MUON_MOMENTUM).to(self._dtype))
            like_adamw = 0.2 * max(matrix.shape) ** 0.5
            matrix.mul_(1 - rate * _MUON_DECAY).sub_(update, alpha=rate * like_adamw)


def _orthogonal(matrix: Tensor) -> Tensor:
    """The same directions, with every singular value near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(
            gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix


class Optimiser:
    def __init__(self, network: Network, dtype: torch.dtype, canvases: int) -> None:
        convs, growth = convs_of(network), canvases / network.framing.canvases
        scratch = [conv for conv in convs.values() if not conv.pretrained]
        ours = convs.values() if network.tunes_with_muon else scratch
        ours = [conv for conv in ours if _suits_muon(conv.weight, growth)]
        self._filters = [conv.weight for conv in ours]
        # Muon takes matrices. These share their memory with the channels-last filters.
        self._matrices = [_as_matrix(weight.detach()) for weight in self._filters]
        folded = [c for name, c in convs.items() if c.pretrained and name != "head"]
        taken = {id(p) for p in self._filters}
        pretrained = [
            p for c in folded for p in c.parameters() if p.requires_grad and id(p) not in taken
        ]
        taken |= {id(p) for p in pretrained}
        rest = [p for p in network.parameters() if p.requires_grad and id(p) not in taken]
        rate = _SCRATCH_RATE if scratch else network.tuning_rate
        groups = [
            {"params": rest, "lr": rate, "weight_decay": 0},
            {"params": pretrained, "lr": network.tuning_rate, "weight_decay": 0.02},
        ]
        self._network = network
        self.parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, fused=True)]
        if self._matrices:
            groups = [
                {"params": [matrix], "lr": network.tuning_rate if conv.pretrained else rate}
                for matrix, conv in zip(self._matrices, ours, strict=True)
            ]
            self.parts.append(_Muon(groups, dtype))
        self._groups = [
            (group, group["lr"] * growth**_RATE_GROWTH)
            for part in self.parts
            for group in part.param_groups
        ]

    def step(self, number: int, total: int) -> None:
        """The rate warms up, holds, and falls to zero over the last half."""
        factor = min((number + 1) / _WARM_UP_STEPS, 1, (total - number) / (_DECAY_SHARE * total))
        for group, rate in self._groups:
            group["lr"] = rate * factor
        nn.utils.clip_grad_norm_(self._network.parameters(), 5.0)
        for matrix, weight in zip(self._matrices, self._filters, strict=True):
            matrix.grad = None if weight.grad is None else _as_matrix(weight.grad)
        for part in self.parts:
            part.step()
        self._network.zero_grad()

    def state(self) -> dict[str, Tensor]:
        return {
            f"{name}:{key}": value
            for name, (part, parameter) in self._named().items()
            for key, value in part.state.get(parameter, {}).items()
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        """Another batch size can move a layer between AdamW and Muon, where it starts afresh."""
        named = self._named()
        for stored, value in state.items():
            name, _, key = stored.rpartition(":")
            if name in named:
                part, parameter = named[name]
                # Fused AdamW needs its state in the parameter's memory layout.
                like = torch.empty_like(parameter if value.ndim else value, device=parameter.device)
                part.state[parameter][key] = like.copy_(value)

    def _named(self) -> dict[str, tuple[torch.optim.Optimizer, Tensor]]:
        """A matrix has the name of the filters whose memory it shares."""
        names = {each.data_ptr(): name for name, each in self._network.named_parameters()}
        return {
            f"{type(part).__name__}:{names[parameter.data_ptr()]}": (part, parameter)
            for part in self.parts
            for group in part.param_groups
            for parameter in group["params"]
        }


def _suits_muon(filters: Tensor, growth: float) -> bool:
    """Not a first, last or depthwise layer, nor one so large that its step would cost too much."""
    return min(filters.shape[:2]) >= 16 and filters.numel() <= _LARGEST_MUON_FILTERS * growth


def _as_matrix(filters: Tensor) -> Tensor:
    return filters.permute(0, 2, 3, 1).flatten(1)
