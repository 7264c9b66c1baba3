"""The simplest forecasts, which the combination may also choose: levels and straight lines."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from tvnn_forecast.model.correlation import fading
from tvnn_forecast.model.local import FARTHEST
from tvnn_forecast.weights import STEPS

LINES = (5.0, 24.0)
LEVELS = (40.0, 10.0, 3.0, 1e-3)
"""Memories, in rows. The last of these gives the newest value."""


class PlainForecasts(nn.Module):
    COUNT = len(LINES) + 1 + len(LEVELS)
    weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        past, future = torch.arange(1.0 - STEPS, STEPS + 1).chunk(2)
        parts = []
        for memory in fading(LINES, STEPS):
            memory = memory / memory.sum()
            middle = memory @ past
            slope = memory * (past - middle) / (memory @ (past - middle).square())
            parts.append(memory[:, None] + slope[:, None] * (future - middle))
        parts.append(torch.zeros(STEPS, STEPS))  # The whole context's mean.
        parts += [(each / each.sum())[:, None].expand(-1, STEPS) for each in fading(LEVELS, STEPS)]
        self.register_buffer("weights", torch.cat(parts, dim=1), persistent=False)

    def forward(self, rows: Float[Tensor, "series rows"]) -> Float[Tensor, "series count steps"]:
        made = (rows[:, -STEPS:] @ self.weights).reshape(-1, self.COUNT, STEPS)
        return made.clamp(-3 * FARTHEST, 3 * FARTHEST)
