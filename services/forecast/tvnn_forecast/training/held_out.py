"""The rows that every choice is judged on, and the scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tvnn.errors import InputError
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn_forecast.inference.scaling import Scaling
from tvnn_forecast.training.corpus import Corpus


def held_origins(corpus: Corpus, start: float, stop: float) -> Integers:
    """Origins whose first forecast row lies in this share of their series."""
    following = np.append(corpus.elapsed[1:], 0)
    most = int(np.clip(2400 // corpus.values.shape[1], 40, 1000))
    inside = (following > start) & (following <= stop)
    return corpus.origins(most, known=4, ahead=1, where=inside)


def scattered_rows() -> InputError:
    return InputError(
        "The earlier or the newest rows are too broken by gaps to train on the first and validate "
        "on the rest. Keep a stretch with fewer gaps; `tvnn inspect` shows them.",
        code="too_few_rows",
    )


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The truth at held-out origins, in the user's units."""

    origins: Integers
    truth: Floats  # [origins, steps, columns]
    measured: Flags
    last: Floats  # [origins, 1, columns]
    spread: Floats  # [origins, 1, columns]

    @classmethod
    def at(cls, corpus: Corpus, origins: Integers, steps: int) -> Self:
        scaling = Scaling.fit(corpus.values)
        spread = corpus.spreads(scaling.scale)[corpus.series[origins]][:, None]
        truth, measured = corpus.future(origins, steps)
        return cls(origins, truth, measured & ~scaling.constant, corpus.past(origins, 1), spread)

    @property
    def windows(self) -> int:
        """About how many of the forecasts do not overlap."""
        return len(np.unique(self.origins // self.truth.shape[1]))

    def rmse(self, forecast: Floats) -> float:
        total = np.square(self._errors(forecast)).sum()
        return float(np.sqrt(total / max(1, self.measured.sum())))

    def window_losses(self, forecast: Floats, steps: int | None = None) -> Floats:
        """[origins, columns]: the RMSE over the first `steps`."""
        errors = self._errors(forecast)[:, :steps]
        losses: Floats = np.sqrt(np.einsum("osc,osc->oc", errors, errors) / errors.shape[1])
        return losses

    def loss(self, forecast: Floats, steps: int | None = None) -> float:
        """The mean of each window's and column's own RMSE, which one outbreak cannot decide."""
        mean = float(self.window_losses(forecast, steps).mean())
        return mean + 1e-6 if np.isfinite(mean) else np.inf

    def _errors(self, forecast: Floats) -> Floats:
        """In units of each series' spread, and 0 where nothing was measured."""
        return (forecast - self.truth) * self.measured / self.spread
