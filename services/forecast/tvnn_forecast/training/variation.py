"""Training windows as the future may bring them: larger or smaller, faster or slower."""

from dataclasses import dataclass

import torch

from tvnn_forecast.training.folds import Fold, Windows

MOST_CELLS = 30_000
RECENCY = 2.0
"""The newest windows are drawn e² times as often as the oldest."""


@dataclass(frozen=True)
class Variation:
    """Each is the largest change, as a logarithm."""

    tempo: float = 0
    gain: float = 0

    def draw(self, fold: Fold, reach: int, seed: int) -> Windows:
        """Rows are repeated or skipped, never interpolated, which would smooth their noise away."""
        train, generator = fold.train, torch.Generator().manual_seed(seed)
        windows, columns, rows = train.past.shape
        count = max(64, min(4 * windows, MOST_CELLS // columns))
        odds = torch.tensor(fold.corpus.elapsed[train.origins] * RECENCY).exp()
        chosen = torch.multinomial(odds, count, replacement=True, generator=generator)
        tempo, gain = (2 * torch.rand(2, count, 1, 1, generator=generator) - 1).unbind()
        tempo = (tempo * self.tempo).exp()
        gain = (gain * self.gain).exp().where(torch.tensor(fold.scaling.fades)[:, None], 1)

        back = (rows - 1 + torch.arange(1 - reach, 1) * tempo).round().long().clamp(min=0)
        ahead = (torch.arange(1, fold.shape.steps + 1) * tempo).round().long() - 1
        ahead = ahead.clamp(0, train.future.shape[-1] - 1)
        window, column = chosen[:, None, None], torch.arange(columns)[:, None]
        return Windows(
            train.origins[chosen.numpy()],
            train.past[window, column, back] * gain,
            train.clock[chosen],
            train.future[window, column, ahead] * gain,
            train.measured[window, column, ahead],
        )
