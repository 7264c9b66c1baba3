"""The DMD module (Eq. 12 to 17 and 20): operators that are fitted anew to every context.

The paper fits one, to an encoding of the high frequencies, where it changes little. Here there
are three, on delays of the whole signal: one with a short memory, one with a long memory, and one
on means of four rows, which reaches further ahead.
"""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from tvnn_forecast.model.correlation import fading, held
from tvnn_forecast.model.dmd import fit_operator
from tvnn_forecast.weights import STEPS

MEMORIES = (20.0, 150.0, 100.0)
STRIDE = 4
PAIRS = 120
MOVES = 6
SIZE = MOVES + 4
"""The observables: the level, its newest changes, the two signals of its relatives, and 1."""
RIDGES = (
    (4.0, 1.0, 3.0, 10.0, 30.0, 60.0, 100.0, 60.0, 60.0, 2.0),
    (2.0, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0, 30.0, 30.0, 2.0),
    (4.0, 1.0, 2.0, 3.0, 5.0, 7.0, 10.0, 60.0, 60.0, 2.0),
)
"""For each operator and observable: 1 over the variance of its effect, before any data."""
FARTHEST = 12.0
"""In standard deviations of the context. An unstable operator's forecast stops there."""


class LocalForecasts(NamedTuple):
    forecasts: Float[Tensor, "series 3 steps"]
    evidence: Float[Tensor, "series n"]
    """What each operator does to the level, and how well it has been doing."""


class LocalModule(nn.Module):
    EVIDENCE = len(MEMORIES) * (SIZE + 3)
    resting: Tensor
    memory: Tensor
    ridge: Tensor
    recency: Tensor
    timing: Tensor

    def __init__(self) -> None:
        super().__init__()
        # In the place of K^r: the operator under which nothing moves, which each fit then corrects.
        resting = torch.eye(SIZE)
        resting[1 : MOVES + 1, 1 : MOVES + 1] = torch.diag(torch.ones(MOVES - 1), 1)
        coarse = (torch.arange(1, STEPS + 1) + (STRIDE - 1) / 2) / STRIDE
        between = (1 - (coarse.clamp(min=1) - torch.arange(1, STEPS + 1)[:, None]).abs()).relu()
        for name, value in {
            "resting": resting,
            "memory": fading(MEMORIES, PAIRS)[:, None],
            "ridge": torch.tensor(RIDGES)[:, None],
            "recency": fading((4.0, 1e9), PAIRS).T.contiguous(),
            "timing": torch.stack([torch.eye(STEPS), torch.eye(STEPS), between]),
        }.items():
            self.register_buffer(name, value, persistent=False)

    def forward(
        self, signals: Float[Tensor, "series 3 rows"], seen: Float[Tensor, "series rows"]
    ) -> LocalForecasts:
        """`signals` are the column's own rows and its relatives' two."""
        length = PAIRS + MOVES + 2
        signals = held(signals, STRIDE * length)[..., -STRIDE * length :]
        seen = functional.pad(seen, (STRIDE * length, 0))[:, None, -STRIDE * length :]
        fine = torch.cat([signals, seen], dim=1)
        coarse = fine.reshape(-1, STRIDE) @ fine.new_full((STRIDE, 1), 1 / STRIDE)
        fine = fine[..., -length:]
        views = torch.stack([fine, fine, coarse.reshape(fine.shape)], dim=1)
        seen = views[:, :, 3:]
        weights = seen[..., -PAIRS:] * seen[..., -PAIRS - 1 : -1] * self.memory
        states, last, unit = self.encode(views[:, :, :3], weights)
        before, after = states[..., :-1], states[..., 1:]

        # Eq. 13. The older changes only shift along and the constant stays, so they need no fit.
        relatives = slice(MOVES + 1, MOVES + 3)
        moves = torch.cat([after[:, :, 1:2], after[:, :, relatives] - before[:, :, relatives]], 2)
        effects = fit_operator(before, moves, weights, self.ridge, SIZE)
        own, others = effects[..., :1], effects[..., 1:]
        shifts = own * own.new_zeros(MOVES - 1)
        operator = self.resting + torch.cat([own, own, shifts, others, own * 0], dim=-1)

        path = roll_out(states[..., -1:].transpose(2, 3), operator)[..., 0]
        path = (path * unit[..., 0] + last[..., 0]).clamp(-FARTHEST, FARTHEST)
        forecasts = (path.transpose(0, 1) @ self.timing).transpose(0, 1)
        misses = moves[:, :, :1] - own.transpose(2, 3) @ before
        errors = (misses * misses * weights) @ self.recency / (weights @ self.recency + 1e-3)
        doubts = (torch.cat([errors, unit * unit], dim=-1) + 1e-4).log() / 3
        return LocalForecasts(
            forecasts, torch.cat([2 * own[..., 0], doubts[:, :, 0]], 2).flatten(1)
        )

    def encode(self, views: Tensor, weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Eq. 12: the observables, counted from the newest row in units of the usual surprise."""
        moves = views[:, :, :1, 1:] - views[:, :, :1, :-1]
        turns = moves[..., -PAIRS:] - moves[..., -PAIRS - 1 : -1]
        total = weights.sum(dim=-1, keepdim=True) + 1e-3
        unit = ((turns * turns * weights).sum(dim=-1, keepdim=True) / (3 * total) + 1e-7).sqrt()
        levels, moves = (views[..., -PAIRS - 1 :] - views[..., -1:]) / unit, moves / unit
        delays = [moves[..., MOVES - age : MOVES - age + PAIRS + 1] for age in range(MOVES)]
        level = levels[:, :, :1]
        states = torch.cat([level, *delays, levels[:, :, 1:], level * 0 + 1], dim=2)
        return states, views[:, :, :1, -1:], unit


def roll_out(
    state: Float[Tensor, "*batch 1 m"], operator: Float[Tensor, "*batch m m"]
) -> Float[Tensor, "*batch steps m"]:
    """Eq. 20. Each squaring of the operator doubles the reach; the clamp keeps float32 finite."""
    path = state @ operator
    for doubling in range(STEPS.bit_length() - 1):
        operator = (operator @ operator).clamp(-1e4, 1e4) if doubling else operator
        path = torch.cat([path, path @ operator], dim=-2)
    return path
