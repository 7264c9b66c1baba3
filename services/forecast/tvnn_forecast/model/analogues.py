"""The method of analogues, as attention over a context's earlier rows and what followed them.

This is not in the paper. It finds beats and seasons that are too long for a small operator.
"""

import math
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from tvnn_forecast.model.cross_column import CrossColumn
from tvnn_forecast.model.sliding import average_windows, decay_weights, pad_edge, sliding_dot
from tvnn_forecast.weights import CONTEXT, STEPS

HEADS = 6
"""Attention heads. Each gives one forecast."""
TIME_CONSTANTS = (2.0, 8.0, 36.0)
NEAR = 64
"""The newest rows whose distance from earlier ones is measured, at each time constant."""
FAR = 256
"""The newest rows whose correlation with earlier ones is measured."""
BEFORE = 16
"""The rows before an analogue that show how far its level is off."""
FEATURES = 19
AUTOCORRELATIONS = slice(5, 7)
"""The features that are autocorrelations, of the level and of its changes."""
HIDDEN = 16


class Analogues(NamedTuple):
    forecasts: Float[Tensor, "series heads steps"]
    offsets: Float[Tensor, "series heads 1"]
    """How far the newest rows lie above what led up to those forecasts."""
    spreads: Float[Tensor, "series heads steps"]
    diagnostics: Float[Tensor, "series n"]


class AnalogueModule(nn.Module):
    DIAGNOSTICS = HEADS * (FEATURES + 1 + BEFORE // 2)
    decay: Tensor
    lags: Tensor
    peak_filter: Tensor
    has_future: Tensor
    level_weights: Tensor
    pairing: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(FEATURES, HIDDEN, bias=False)
        self.score = nn.Linear(HIDDEN, HEADS, bias=False)
        # The heads' initial weights: two follow the calendar, and the rest one similarity each.
        start = torch.zeros(HEADS, FEATURES)
        start[range(HEADS), (15, 16, 1, 3, 4, 5)] = torch.tensor([2.0, 2, -1, -1, -1, 1])
        self.direct = nn.Parameter(start)
        decay, lags = decay_weights(TIME_CONSTANTS, NEAR), torch.arange(CONTEXT - 1.0, -1, -1)
        level_weights = decay_weights((6.0, 6.0, 0.5, 1.5, 4.0, 10.0), BEFORE)
        for name, value in {
            "decay": decay / decay.sum(dim=1, keepdim=True),
            "lags": lags,
            "peak_filter": functional.pad(3 * (torch.eye(15)[7:8] - 1 / 15), (1, 0)),
            "has_future": (lags[:, None] >= torch.arange(1, STEPS + 1)).float(),
            "level_weights": level_weights / level_weights.sum(dim=1, keepdim=True),
            "pairing": torch.eye(BEFORE // 2).repeat_interleave(2, dim=0) / 2,
        }.items():
            self.register_buffer(name, value, persistent=False)

    def features(
        self,
        rows: Float[Tensor, "series rows"],
        seen: Float[Tensor, "series rows"],
        started: Float[Tensor, "series rows"],
        calendar: Float[Tensor, "tables 2"],
        cross_column: CrossColumn,
    ) -> Float[Tensor, "series features rows"]:
        """For each row, measures of how much the series there resembles its newest rows."""
        lags, span = self.lags[-rows.shape[1] :], started.sum(dim=1, keepdim=True)
        age, padded = (span - lags).relu(), pad_edge(rows, NEAR)
        distances = self._distances(rows, padded)
        distances = distances - distances @ (started / span)[..., None]

        levels = torch.stack([rows * seen, rows - padded[:, NEAR - 1 : -1]], dim=1)
        levels = functional.pad(levels, (FAR, 0))
        acf = sliding_dot(levels[:, :, None, -FAR:], levels, FAR, block=32)[:, :, 0]
        overlap = (age.clamp(max=FAR) + 12) / (2 * span.clamp(max=FAR))
        acf = (acf / ((acf[..., -1:] + 1e-6) * overlap[:, None])).clamp(-3, 3)
        peak = sliding_dot(self.peak_filter, functional.pad(acf[:, 0], (9, 7)), 16)
        own = torch.cat([distances[:, 1:2], distances[:, 4:], acf[:, :1]], dim=1)
        pooled = cross_column.pool(cross_column.similarity.abs(), own)

        log_lags = ((lags + 1).log() / 2 - 2) * started
        position = torch.stack([seen, age.clamp(max=NEAR) / NEAR, lags / span, log_lags], dim=1)
        phases = cross_column.for_each_column(_calendar_features(calendar, lags))
        return torch.cat([distances, acf, peak, pooled, position, phases], dim=1)

    def _distances(self, rows: Tensor, padded: Tensor) -> Float[Tensor, "series 5 rows"]:
        """Log distances for each time constant, and for the longer two with the means removed."""
        powers = torch.stack([padded, padded * padded])
        means, squares = sliding_dot(self.decay, powers, NEAR).unbind()
        cross = sliding_dot(-2 * self.decay * rows[:, None, -NEAR:], padded, NEAR)
        distances, offsets = squares + squares[..., -1:] + cross, (means - means[..., -1:])[:, 1:]
        distances = torch.cat([distances, distances[:, 1:] - offsets * offsets], dim=1)
        return (distances.relu() + 1e-4).log() / 2

    def forward(
        self,
        rows: Float[Tensor, "series rows"],
        started: Float[Tensor, "series rows"],
        features: Float[Tensor, "series features rows"],
        query: Float[Tensor, "series hidden"],
    ) -> Analogues:
        """`query` describes the whole series, and sets how much each feature counts."""
        weights = torch.cat([self.hidden.weight, self.direct]).expand(rows.shape[0], -1, -1)
        hidden, direct = torch.split(weights @ features, [HIDDEN, HEADS], dim=1)
        score = self.score.weight.expand(rows.shape[0], -1, -1)
        scores = direct + score @ (hidden + query[..., None]).relu()
        allowed = started * self.lags[-rows.shape[1] :].clamp(max=1)
        attention = (2 * scores + 1e4 * (allowed[:, None] - 1)).softmax(dim=2)

        padded = functional.pad(pad_edge(rows, BEFORE - 1), (0, STEPS + 1))
        windows = average_windows(attention, padded, BEFORE + STEPS)
        past, future = torch.split(windows, [BEFORE, STEPS], dim=2)
        squares = average_windows(attention, (padded * padded)[:, BEFORE:], STEPS)
        # An analogue that is only a few rows old has no future for the later steps.
        mass = attention @ self.has_future[-rows.shape[1] :] + 1e-3
        future = future / mass
        spreads = (((squares + 1e-3) / mass - future * future).relu() + 1e-4).sqrt()
        residuals = rows[:, None, -BEFORE:] - past
        concentration = (attention * attention).sum(dim=2, keepdim=True).log() / 3
        attended = attention @ features.transpose(1, 2)
        diagnostics = [attended, concentration, 2 * residuals @ self.pairing]
        offsets = (residuals * self.level_weights).sum(dim=2, keepdim=True)
        return Analogues(future, offsets, spreads, torch.cat(diagnostics, dim=2).flatten(1))


def _calendar_features(
    calendar: Float[Tensor, "tables 2"], lags: Float[Tensor, " rows"]
) -> Float[Tensor, "tables 4 rows"]:
    """How near each row lies to a whole number of each cycle ago: sharply, and as a cosine."""
    period, dated = calendar[..., None].clamp(min=1), calendar[..., None].clamp(max=1)
    cycles = lags / period
    off = (cycles - cycles.round().clamp(min=1)) * (period / (0.7 + 0.015 * period))
    return torch.cat([2 * dated / (1 + off * off), dated * torch.cos(2 * math.pi * cycles)], dim=1)
