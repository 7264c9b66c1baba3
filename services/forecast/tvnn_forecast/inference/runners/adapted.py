"""The `quantile-2` interface: as `quantile-1`, and a trained model checks itself on each request.

Its graph has the pretrained head and, after it, any tuned one. So one run gives two forecasts: that
of `tvnn/base`, and that of all the training. Both are made again from a few earlier rows of the
request, and scored on the rows that followed. The training counts as far as it did no worse.
"""

from itertools import compress

import numpy as np

from tvnn.errors import quote_some
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Floats
from tvnn_forecast.inference.context import Arrays, Context
from tvnn_forecast.inference.forecaster import Levels
from tvnn_forecast.inference.runners.quantile import QuantileRunner, Run

LAGS = np.array([2, 6, 16])
LEVELS = 0.1, 0.3, 0.7, 0.9


class AdaptedRunner(QuantileRunner):
    def notices(self, context: Context, outputs: Arrays, levels: Levels) -> list[Notice]:
        found = super().notices(context, outputs, levels)
        if (aside := _set_aside(outputs)).any():
            message = (
                f"On the newest rows of {quote_some(compress(context.columns, aside))}, the model "
                "did worse than the pretrained one that it began as. Its training is set aside "
                "there, and the forecast is mostly or wholly the pretrained model's."
            )
            found.append(Notice(code="training_set_aside", message=message))
        return found

    def notice_flags(self, context: Context, outputs: Arrays) -> Flags:
        return np.column_stack([super().notice_flags(context, outputs), _set_aside(outputs)])

    def _forecast(
        self, columns: tuple[str, ...], inputs: Arrays, steps: int, levels: Levels
    ) -> Run:
        stages = self._stages(columns, inputs, steps, levels)
        base, ours = stages[0], stages[-1]
        if base is ours:
            return base
        trust = inputs["trust"] if "trust" in inputs else self._check(columns, inputs, base.inliers)
        weight = trust[..., None, None]
        return ours._replace(
            quantiles=(1 - weight) * base.quantiles + weight * ours.quantiles,
            local_weight=(1 - trust) * base.local_weight + trust * ours.local_weight,
            bounded=np.where(trust < 0.5, base.bounded, ours.bounded),
            trust=trust,
        )

    def _check(self, columns: tuple[str, ...], inputs: Arrays, inliers: Floats) -> Floats:
        """[series, columns]: the weight of the training."""
        values, least = np.where(inliers, inputs["values"], np.nan), self.spec.min_rows
        series, _, rows = values.shape
        spare = rows - ((values == values).any(axis=1).cumsum(axis=1) < least).sum(axis=1) - 1
        lags, steps = np.minimum(LAGS, spare.clip(min=0)[:, None]), int(LAGS.max())
        padded = np.pad(values, [(0, 0), (0, 0), (steps, steps)], constant_values=np.nan)
        windows = np.lib.stride_tricks.sliding_window_view(padded, rows + steps, axis=2)
        cut = windows[np.arange(series)[:, None], :, steps - lags].reshape(
            -1, len(columns), rows + steps
        )
        past, truth = cut[..., :rows], cut[..., rows:]
        enough = (past == past).sum(axis=2, keepdims=True) >= least
        earlier = {name: np.repeat(each, len(LAGS), axis=0) for name, each in inputs.items()}
        stages = self._stages(
            columns, earlier | {"values": np.where(enough, past, 0)}, steps, LEVELS
        )
        misses = np.where(enough, truth, np.nan)[..., None] - [
            stages[0].quantiles,
            stages[-1].quantiles,
        ]
        losses = np.nansum(misses * ((0.5, *LEVELS) - 1.0 * (misses < 0)), axis=(3, 4))
        base, ours = np.log(losses + 1e-300).reshape(2, series, len(LAGS), -1).mean(axis=2)
        return np.asarray((1.5 + 3 * (base - ours)).clip(0, 1))


def _set_aside(outputs: Arrays) -> Flags:
    return outputs["trust"] < 0.5 if "trust" in outputs else np.zeros_like(outputs["floored"])
