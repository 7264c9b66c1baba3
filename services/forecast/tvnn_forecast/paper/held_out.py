"""The newest rows, on which the paper recipe is scored and its bands are measured."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tvnn.errors import InputError
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn_forecast.inference.card import Validation
from tvnn_forecast.inference.runners.point_arrays import Scaling
from tvnn_forecast.paper.corpus import Corpus


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The truth at held-out origins, in the user's units."""

    origins: Integers
    truth: Floats  # [origins, steps, columns]
    measured: Flags
    last: Floats  # [origins, 1, columns]
    spread: Floats  # [origins, 1, columns]

    @classmethod
    def after(cls, corpus: Corpus, share: float, steps: int) -> Self:
        """From the origins whose first forecast row lies after that share of their series."""
        later = np.append(corpus.elapsed[1:], 0) > share
        most = int(np.clip(2400 // corpus.values.shape[1], 40, 1000))
        if not len(origins := corpus.origins(most, known=4, ahead=1, where=later)):
            raise InputError(
                "The earlier or the newest rows are too broken by gaps to train on the first and "
                "validate on the rest. Keep a stretch with fewer gaps; `tvnn inspect` shows them.",
                code="too_few_rows",
            )
        scaling = Scaling.fit(corpus.values)
        spread = corpus.spreads(scaling.scale)[corpus.series[origins]][:, None]
        truth, measured = corpus.future(origins, steps)
        return cls(origins, truth, measured & ~scaling.constant, corpus.past(origins, 1), spread)

    @property
    def windows(self) -> int:
        """About how many of the forecasts do not overlap."""
        return len(np.unique(self.origins // self.truth.shape[1]))

    def validation(self, forecast: Floats) -> Validation:
        ours, theirs = self._rmse(forecast), self._rmse(self.last)
        return Validation.of(ours, theirs, len(self.origins))

    def _rmse(self, forecast: Floats) -> float:
        errors = (forecast - self.truth) * self.measured / self.spread
        return float(np.sqrt(np.square(errors).sum() / max(1, self.measured.sum())))
