"""Held-out windows with their true futures, and the scores of forecasts on them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from statistics import NormalDist
from typing import Self

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from tvnn.series.frame import Frame
from tvnn_forecast.inference.card import Validation
from tvnn_forecast.model.combination import Combination
from tvnn_forecast.model.scaling import BOUND
from tvnn_forecast.training.windows import Windows
from tvnn_forecast.weights import CENTRAL, STEPS

LEVELS = (0.5, 0.025, 0.2, 0.35, 0.65, 0.8, 0.975, 0.1, 0.9)
"""In the order that a blend needs."""
SCORES = torch.tensor([NormalDist().inv_cdf(level) for level in LEVELS], dtype=torch.float64)
LEVEL_WEIGHTS = (
    torch.tensor([1.3, 0.3, 1.3, 1.5, 1.5, 1.3, 0.3, 0.9, 0.9], dtype=torch.float64) / 9.3
)
"""Each level's weight in the loss is about the range of levels that it stands for."""

Quantiles = Float[Tensor, "series steps levels"]


@dataclass(frozen=True, eq=False)
class ValidationSet:
    """Some of the series in `Windows`. Indexing it selects series."""

    series: Int[Tensor, " series"]
    window: Int[Tensor, " series"]
    position: Float[Tensor, "series 1"]
    truth: Float[Tensor, "series steps"]
    scored: Bool[Tensor, "series steps"]
    last: Float[Tensor, "series 1"]
    spread: Float[Tensor, "series 1"]
    """The standard deviation of its own column and subject, so that small ones count too."""
    floored: Bool[Tensor, "series 1"]
    whole: Bool[Tensor, " series"]
    """Its window was not cut short."""
    subject: Int[Tensor, " series"]
    """Its series, or its column if there is only one series."""

    @classmethod
    def of(cls, windows: Windows, frames: Sequence[Frame]) -> Self:
        """The truth is taken from `frames`, which are the windows' own without their outliers."""
        origins, window = windows.origins, windows.window
        around = origins.rows(frames, np.arange(len(origins.frame)), STEPS + 1, STEPS)
        last, truth = torch.from_numpy(around).flatten(0, 1).tensor_split([1], dim=1)
        spreads = np.array([np.ma.masked_invalid(f.values).std(axis=0).filled(0) for f in frames])
        spreads = np.maximum(spreads, np.median(spreads, axis=0) / 4)
        frame = torch.from_numpy(origins.frame)[window]
        spread = torch.from_numpy(spreads)[frame, windows.column, None]
        scored = ~(truth + windows.future).isnan() & (spread > 0)
        return cls(
            torch.arange(len(window)),
            window,
            windows.position,
            truth.nan_to_num(),
            scored,
            last,
            spread.where(spread > 0, 1),
            windows.scale.floored,
            torch.from_numpy(origins.whole)[window],
            frame if len(frames) > 1 else windows.column,
        )

    def __getitem__(self, which: Tensor) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    def between(self, start: float, stop: float) -> Self:
        """The forecasts of rows after the position `start`, scored as far as `stop`."""
        scored = self.scored & (self.position + torch.arange(1, STEPS + 1) < stop + 0.5)
        return replace(self, scored=scored)[scored.any(dim=1) & (self.position[:, 0] > start - 0.5)]

    @classmethod
    def joined(cls, *parts: Self) -> Self:
        return cls(*(torch.cat([getattr(p, field.name) for p in parts]) for field in fields(cls)))

    @torch.no_grad()
    def forecast(self, windows: Windows, combination: Combination) -> Quantiles:
        parts, steps = [], torch.arange(STEPS)
        for series in torch.split(self.series, 256):
            encoding, scale = windows.subset(series, steps)
            scaled = combination(*encoding, steps)[0] @ _to_levels()
            parts.append(scale.undo(scaled.clamp(-BOUND, BOUND).flatten(1)).reshape(scaled.shape))
        return torch.cat(parts)

    def losses(self, quantiles: Quantiles, steps: Tensor | slice = slice(None)) -> Tensor:
        """[series, steps]: the pinball loss, and 0 where nothing is scored."""
        miss = self.truth[:, steps, None] - quantiles
        loss = (miss * miss.new_tensor(LEVELS) + (-miss).relu()) @ LEVEL_WEIGHTS
        return loss * self.scored[:, steps] / self.spread

    def report(self, quantiles: Quantiles, base: Quantiles, horizon: int) -> Validation:
        counted = self.scored & self.whole[:, None] & (torch.arange(STEPS) < horizon)
        ours, theirs = (float(self.losses(each)[counted].sum()) for each in (quantiles, base))
        counted = counted & ~self.last.isnan()
        rmse, last_value = (
            float(((each - self.truth) / self.spread)[counted].square().mean().sqrt().nan_to_num())
            for each in (quantiles[..., 0], self.last)
        )
        origins = len(torch.unique(self.window[counted.any(dim=1)]))
        return Validation.of(rmse, last_value, origins, 1 - ours / theirs if theirs > 0 else None)


def _to_levels() -> Float[Tensor, "central levels"]:
    """Training leaves the tails alone, so here the outer levels only extend the central band."""
    own = dict(zip(CENTRAL, torch.eye(len(CENTRAL)), strict=True))
    stretch = NormalDist().inv_cdf(0.975) / NormalDist().inv_cdf(0.9)
    own |= {far: own[0.5].lerp(own[near], stretch) for far, near in ((0.025, 0.1), (0.975, 0.9))}
    return torch.stack([own[level] for level in LEVELS], dim=1)
