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
from tvnn_forecast.model.scaling import Context
from tvnn_forecast.model.sliding import (
    add_buffers,
    average_windows,
    decay_weights,
    pad_edge,
    sliding_dot,
)
from tvnn_forecast.weights import CONTEXT, STEPS

HEADS = 5
"""Attention heads. Each gives one forecast."""
POOLED = 2
"""The first heads' forecasts are also averaged over similar columns."""
FORECASTS = HEADS + POOLED
BINS = (12, 9, 7, 5, 4, 3, 3, 2, 2, 1, 1, 1, 1, 1)
"""A row's key is the means over these numbers of rows up to it, and two means of those."""
FAR = 256
"""The newest rows whose correlation with earlier ones is measured."""
SMOOTHING = 7
"""They are correlated as they are, less a triangular mean of this half-width, and as changes."""
BEFORE = 16
"""The rows before an analogue that show how far its level is off."""
FEATURES = 22
ACF_LAGS = 24


class Resemblance(NamedTuple):
    features: Float[Tensor, "series features rows"]
    """For each row, measures of how much the series there resembles its newest rows."""
    summary: Float[Tensor, "series n"]
    """The first autocorrelations, and how far the later ones follow the calendar."""


class Analogues(NamedTuple):
    forecasts: Float[Tensor, "series forecasts steps"]
    then: Float[Tensor, "series forecasts 1"]
    """The level that led up to each."""
    now: Float[Tensor, "series forecasts 1"]
    """The newest rows' level, measured alike."""
    spreads: Float[Tensor, "series heads steps"]
    """Logarithms, of how far each head's analogues disagree."""
    diagnostics: Float[Tensor, "series n"]


class AnalogueModule(nn.Module):
    SUMMARY = 3 * (ACF_LAGS + 4)
    DIAGNOSTICS = HEADS * (FEATURES + 1) + FORECASTS * BEFORE // 2
    keys: Tensor
    metrics: Tensor
    filters: Tensor
    lags: Tensor
    no_future: Tensor
    level_weights: Tensor
    pairing: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, HEADS * FEATURES)
        self.query.weight.data *= 0.3
        # The heads' initial weights: two follow the calendar, and the rest one similarity each.
        start = self.query.bias.data.zero_().view(HEADS, FEATURES)
        start[range(HEADS), (18, 19, 1, 3, 5)] = torch.tensor([2.0, 2, -1, -1, 1])
        start[:2, 4] = 0.7
        keys, metrics = _keys()
        centre = torch.eye(2 * SMOOTHING + 1)[SMOOTHING]
        triangle = SMOOTHING + 1 - torch.arange(-SMOOTHING, SMOOTHING + 1).abs()
        changes = 2 * centre - centre.roll(1) - centre.roll(-1)
        lags = torch.arange(CONTEXT - 1.0, -1, -1)
        level_weights = decay_weights((6.0, 2.0, 0.5, 1.5, 6.0, 3.0, 10.0), BEFORE)
        add_buffers(
            self,
            keys=keys[:, None, None],
            metrics=metrics,
            filters=torch.stack([centre, centre - triangle / triangle.sum(), changes])[:, None],
            lags=torch.stack([lags, (lags + 1).log() / 2 - 2, lags.clamp(max=1)]),
            no_future=(lags[-STEPS:, None] < torch.arange(1, STEPS + 1)).float(),
            level_weights=level_weights / level_weights.sum(dim=1, keepdim=True),
            pairing=torch.eye(BEFORE // 2).repeat_interleave(2, dim=0),
        )

    def resemblance(
        self, context: Context, calendar: Float[Tensor, "tables 2"], cross_column: CrossColumn
    ) -> Resemblance:
        rows, seen, rank = context.rows[:, None], context.seen[:, None], context.rank[:, None]
        lags, log_lags, _ = torch.split(self.lags[:, -rows.shape[2] :], 1)
        keys = functional.conv2d(pad_edge(rows, sum(BINS) - 1)[:, None], self.keys).flatten(2)
        apart = keys - keys[..., -1:]
        distances = ((self.metrics @ (apart * apart)).relu() + 1e-4).log() / 2

        padded = functional.pad(rows * seen, (FAR, 0))
        newest = functional.pad(padded[..., -FAR:], (SMOOTHING, SMOOTHING), mode="replicate")
        kernels = functional.conv1d(newest, self.filters)
        kernels = kernels - kernels.mean(dim=2, keepdim=True)
        acf = sliding_dot(kernels, padded[:, 0], FAR) / (rank.clamp(max=FAR) + 12)
        acf = (acf / (acf[..., -1:].abs() / 2 + 1e-9)).clamp(-3, 3)
        own = torch.cat([distances, acf], dim=1)
        pooled = cross_column.pool(cross_column.closeness, own)

        known = rank[..., -1:]
        position = [seen, rank.clamp(max=32) / 32, (lags / known).clamp(max=2), log_lags * seen]
        phases = cross_column.for_each_column(_calendar_features(calendar[..., None], lags))
        following = (acf @ phases.transpose(1, 2)) / (known / 4)
        summary = torch.cat([acf[..., -ACF_LAGS - 1 : -1], following], dim=2).flatten(1)
        return Resemblance(torch.cat([own, pooled, *position, phases], dim=1), summary)

    def forward(
        self,
        context: Context,
        features: Float[Tensor, "series features rows"],
        state: Float[Tensor, "series width"],
        cross_column: CrossColumn,
    ) -> Analogues:
        """`state` describes the whole series, and sets how much each feature counts."""
        rows = context.rows
        earlier = torch.split(self.lags[:, -rows.shape[1] :], 1)[2]
        allowed = 1e4 * (torch.minimum(context.rank[:, None], earlier) - 1)
        weights = 2 * self.query(state).reshape(-1, HEADS, FEATURES)
        attention = (weights @ features + allowed).softmax(dim=2)

        padded = functional.pad(pad_edge(rows[:, None], BEFORE - 1), (0, STEPS + 1))
        powers = average_windows(attention, torch.cat([padded, padded * padded], 1), BEFORE + STEPS)
        past, future, _, squares = torch.split(powers, [BEFORE, STEPS] * 2, dim=2)
        # An analogue that is only a few rows old has no future for the later steps.
        mass = 1.001 - attention[..., -STEPS:] @ self.no_future
        future = future / mass
        spreads = (((squares + 1e-3) / mass - future * future).relu() + 1e-4).log() / 4
        windows = torch.cat([past, future], dim=2)
        pooled = cross_column.pool(cross_column.similarity, windows[:, :POOLED])
        past, future = torch.split(torch.cat([windows, pooled], dim=1), [BEFORE, STEPS], dim=2)
        newest = rows[:, None, -BEFORE:]
        then, now = ((each * self.level_weights).sum(2, keepdim=True) for each in (past, newest))
        concentration = attention.amax(dim=2).log() / 3
        attended = attention @ features.transpose(1, 2)
        residuals = (newest - past) @ self.pairing
        diagnostics = torch.cat([attended.flatten(1), concentration, residuals.flatten(1)], dim=1)
        return Analogues(future, then, now, spreads, diagnostics)


def _keys() -> tuple[Float[Tensor, "keys rows"], Float[Tensor, "4 keys"]]:
    """The keys' filters; and the weights of their squared differences in four distances: a short
    and a long one, and two that are free of the level."""
    bins = torch.block_diag(*(torch.full((1, n), 1 / n) for n in BINS))  # type: ignore[no-untyped-call]
    shares = decay_weights((2.0, 24.0, 6.0, 24.0), sum(BINS)) @ (bins > 0).float().T
    shares = shares / shares.sum(dim=1, keepdim=True)
    means = torch.cat([torch.zeros(2, 2), -torch.eye(2)])
    return torch.cat([bins, shares[2:] @ bins]), torch.cat([shares, means], dim=1)


def _calendar_features(
    periods: Float[Tensor, "tables 2 1"], lags: Float[Tensor, "1 rows"]
) -> Float[Tensor, "tables 4 rows"]:
    """How near each row lies to a whole number of each cycle ago: sharply, and as a cosine."""
    angles = lags * (periods * (2 * math.pi) / (periods * periods + 1e-9))
    cosines, past_first = angles.cos(), (angles / math.pi).clamp(0.5, 1.5) - 0.5
    sharpness = periods / (3.1 + 0.067 * periods)
    near = (past_first + past_first) / (1 + sharpness * sharpness * (1 - cosines))
    return torch.cat([near, cosines * past_first], dim=1)
