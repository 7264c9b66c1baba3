"""The `quantile-2` interface: as `quantile-1`, and a trained model checks itself on each request.

Its graph has the pretrained head and, after it, any tuned one. So one run gives two forecasts: the
pretrained model's, and that of all the training. Both are made again from a few earlier rows of the
request, and scored on the rows that followed. The answer lies between the two, by those scores.
"""

from itertools import compress

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvnn.errors import quote_some
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Floats
from tvnn_forecast.inference import notices
from tvnn_forecast.inference.context import Arrays, Context
from tvnn_forecast.inference.covariate_effects import QUICK
from tvnn_forecast.inference.forecaster import Levels
from tvnn_forecast.inference.runners.quantile import BAND, QuantileRunner, Run

LAGS = 2, 8, 32
"""The checks forecast this many of the newest rows, from the rows before them."""
LEVELS = 0.3, 0.7, *BAND
USUAL_LOSS = 0.24
"""In widths of the `BAND`: twice the mean loss of calibrated quantiles at those levels."""
LEAST_WIDTH = 0.0015
"""Of a band, as a share of the past's range. One that rests on a floor has none."""
SURPRISE = 0.35
"""A check's gain falls by this share of the log of how far the loss exceeds the usual."""
MOST_GAIN = 0.05
"""Of one check, so that an older success cannot hide a newer failure."""
FEW_ROWS = 4
"""With fewer to score, the checks count in proportion."""
TRUST_RAMP = -0.32, -0.2
"""The mean gains at which the training has no weight, and all of it. Three checks are noisy, so a
small loss is no evidence against a gain that validation has shown."""
COLUMNS_IN_BATCH = 2000
TINY = 1e-300


class AdaptedRunner(QuantileRunner):
    learned_levels = 0.001, 0.999
    covariate_solver = QUICK

    @property
    def checks(self) -> int:
        return len(LAGS) if self.card and not self.card.unchanged else 0

    def notices(self, context: Context, outputs: Arrays, levels: Levels) -> list[Notice]:
        found = super().notices(context, outputs, levels)
        if (aside := _set_aside(outputs)).any():
            message = (
                f"The training did not help on the newest rows of "
                f"{quote_some(compress(context.columns, aside))}, so it is set aside there, and "
                "the forecast is that of the pretrained model, or near it."
            )
            found.append(Notice(code="training_set_aside", message=message))
        return found

    def notice_flags(self, context: Context, outputs: Arrays) -> Flags:
        return np.column_stack([super().notice_flags(context, outputs), _set_aside(outputs)])

    def _on_lone_cells(self, context: Context, outputs: Arrays, cells: Flags) -> list[Notice]:
        """This graph ignores only what is impossible."""
        wrong = cells & (context.inputs["values"] < 0) & outputs["floored"][:, None]
        return [
            *notices.on_ignored_cells(context.frame, context.columns, wrong),
            *notices.on_unusual_values(context.frame, context.columns, cells & ~wrong),
        ]

    def _run_network(self, inputs: Arrays, steps: int, levels: Levels) -> list[Run]:
        """This graph is told which columns are signed."""
        return self._run_graph(inputs, steps, levels)

    def _forecast(
        self, columns: tuple[str, ...], inputs: Arrays, steps: int, levels: Levels
    ) -> Run:
        stages = self._stages(columns, inputs, steps, levels)
        base, trained = stages[0], stages[-1]
        if base is trained:
            return base
        trust = inputs["trust"] if "trust" in inputs else self._check(columns, inputs, base.inliers)
        weight = trust[..., None, None]
        return trained._replace(
            quantiles=(1 - weight) * base.quantiles + weight * trained.quantiles,
            local_weight=(1 - trust) * base.local_weight + trust * trained.local_weight,
            bounded=np.where(trust < 0.5, base.bounded, trained.bounded),
            trust=trust,
        )

    def _check(self, columns: tuple[str, ...], inputs: Arrays, inliers: Floats) -> Floats:
        """[series, columns]: the weight of the training."""
        values = np.where(inliers, inputs["values"], np.nan)
        past, truth, ranges = _earlier_origins(values, self.spec.min_rows)
        gains, size = np.empty(truth.shape[:2]), max(1, COLUMNS_IN_BATCH // len(columns))
        for part in np.split(np.arange(len(past)), range(size, len(past), size)):
            earlier = {name: each[part // len(LAGS)] for name, each in inputs.items()}
            stages = self._stages(columns, earlier | {"values": past[part]}, max(LAGS), LEVELS)
            gains[part] = _gains(truth[part], ranges[part], stages[0], stages[-1])
        shape = len(values), len(LAGS), -1
        rows = (truth == truth).sum(axis=2).reshape(shape).max(axis=1)
        mean = gains.reshape(shape).mean(axis=1) * np.minimum(rows / FEW_ROWS, 1)
        return np.asarray(np.interp(mean, TRUST_RAMP, (0, 1)))


def _earlier_origins(values: Floats, least: int) -> tuple[Floats, Floats, Floats]:
    """For each series and lag: [columns, rows] up to that origin, those after it, and the range.

    A short series goes back only as far as leaves `least` rows. A column with fewer is not scored,
    nor is one that had not yet moved, whose bands have no width.
    """
    (series, columns, rows), steps = values.shape, max(LAGS)
    measured = (values == values).any(axis=1).cumsum(axis=1)
    lags = np.minimum(LAGS, (measured >= least).sum(axis=1, keepdims=True).clip(min=1) - 1)
    padded = np.full((series, columns, rows + 2 * steps), np.nan)
    padded[..., steps:-steps] = values
    windows = sliding_window_view(padded, rows + steps, axis=2)
    cut = windows[np.arange(series)[:, None], :, steps - lags].reshape(-1, columns, rows + steps)
    past, truth = cut[..., :rows], cut[..., rows:]
    enough = (past == past).sum(axis=2, keepdims=True) >= least
    ranges = (np.fmax.reduce(past, axis=2) - np.fmin.reduce(past, axis=2))[..., None]
    return np.where(enough, past, 0), np.where(enough & (ranges > 0), truth, np.nan), ranges


def _gains(truth: Floats, ranges: Floats, base: Run, trained: Run) -> Floats:
    """The log of the ratio of their pinball losses. 0 where nothing is scored.

    Just after a jump both miss alike, and only the size of the miss shows that the series has left
    what training saw. So a loss beyond what the trained bands allow counts against the training.
    """
    scored = truth == truth
    misses = truth[..., None] - np.stack([base.quantiles, trained.quantiles])
    by_step = (misses * (np.array((0.5, *LEVELS)) - (misses < 0))).mean(axis=-1)
    theirs, ours = np.log(by_step.sum(axis=-1, where=scored) + TINY)
    widths = trained.quantiles[..., -1] - trained.quantiles[..., -2] + LEAST_WIDTH * ranges
    usual = USUAL_LOSS * np.abs(widths).sum(axis=-1, where=scored)
    surprise = (ours - np.log(usual + TINY)).clip(min=0)
    return np.asarray(np.minimum(theirs - ours - SURPRISE * surprise, MOST_GAIN))


def _set_aside(outputs: Arrays) -> Flags:
    return outputs["trust"] < 0.5 if "trust" in outputs else np.zeros_like(outputs["floored"])
