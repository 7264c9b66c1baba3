"""`tvnn.forecast` as an sktime forecaster. It needs the `sktime` extra."""

from collections.abc import Sequence
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd

import tvnn
from tvnn.errors import InputError, all_failed
from tvnn.extras import naming_the_extra
from tvnn.series.arrays import Floats

with naming_the_extra():
    from sktime.forecasting.base import BaseForecaster, ForecastingHorizon

TABLES = ["pd.DataFrame", "pd-multiindex", "pd_multiindex_hier"]
ID, TIME = "tvnn id", "tvnn time"


class TVNNForecaster(BaseForecaster):  # type: ignore[misc]
    """Forecasts with a pretrained or stored model, so `fit` only keeps the history.

    The columns of `X` are drivers whose future is known: `predict` needs them for every step up to
    the last of `fh`. A panel's series are forecast together. If one fails, its error is raised.

    Parameters
    ----------
    model : str or tvnn.Model, optional
        As `tvnn.forecast` takes it. The default is "tvnn/base".
    kinds : dict, optional
        A column's kind of quantity, such as {"spo2": "percent"}, where it should not be inferred.

    Examples
    --------
    >>> import pandas as pd
    >>> from tvnn.sktime import TVNNForecaster
    >>> glucose = pd.Series([90.0, 120.0, 150.0, 110.0] * 24)
    >>> TVNNForecaster().fit(glucose).predict([1, 2, 3]).round(-1).tolist()
    [90.0, 120.0, 150.0]
    """

    _tags: ClassVar = {
        "authors": "tvnn",
        "maintainers": "tvnn",
        "y_inner_mtype": TABLES,
        "X_inner_mtype": TABLES,
        "requires-fh-in-fit": False,
        "capability:multivariate": True,
        "capability:exogenous": True,
        "capability:missing_values": True,
        "capability:pred_int": True,
        "capability:update": True,
        "capability:insample": False,
        "capability:pred_int:insample": False,
        "capability:non_contiguous_X": False,
        "capability:categorical_in_X": False,
    }

    def __init__(self, model: Any = None, kinds: dict[str, Any] | None = None) -> None:
        self.model, self.kinds = model, kinds
        super().__init__()

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        return [{}, {"model": "tvnn/base"}]

    def _fit(self, y: pd.DataFrame, X: pd.DataFrame | None, fh: object) -> "TVNNForecaster":
        self.targets_, self.drivers_ = y, X
        return self

    def _update(
        self, y: pd.DataFrame, X: pd.DataFrame | None = None, update_params: bool = True
    ) -> "TVNNForecaster":
        return self._fit(_joined(self.targets_, y), _joined(self.drivers_, X), None)

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> pd.DataFrame:
        index, values = self._forecast(fh, X, [0.5])
        return pd.DataFrame(values[..., 0], index, self.targets_.columns)

    def _predict_quantiles(
        self, fh: ForecastingHorizon, X: pd.DataFrame | None, alpha: Sequence[float]
    ) -> pd.DataFrame:
        index, values = self._forecast(fh, X, alpha)
        columns = self._get_columns(method="predict_quantiles", alpha=alpha)
        return pd.DataFrame(values.reshape(len(index), -1), index, columns)

    def _forecast(
        self, fh: ForecastingHorizon, X: pd.DataFrame | None, levels: Sequence[float]
    ) -> tuple[pd.Index, Floats]:
        """sktime's index of the forecast, and its values: [rows, columns, levels]."""
        y, steps = self.targets_, fh.to_relative(self.cutoff).to_numpy()
        if self.drivers_ is not None and X is None:
            raise InputError("The forecaster was fitted with drivers. Give their future as `X`.")
        past = y[y.index.get_level_values(-1) <= self.cutoff[0]]
        columns, known = [*map(str, y.columns)], None
        table = past.set_axis(columns, axis=1)
        if self.drivers_ is not None:
            drivers = _joined(self.drivers_, X)
            known = [f"{name} (X)" if str(name) in columns else str(name) for name in drivers]
            table = table.join(drivers.set_axis(known, axis=1), how="outer")
        nested = table.index.nlevels > 1
        outer = table.index.droplevel(-1) if nested else pd.Index([0] * len(table))
        ids, instances = outer.factorize()
        times = table.index.get_level_values(-1)
        table = table.reset_index(drop=True).assign(**{ID: ids, TIME: times})

        # Steps count from the panel's cutoff, and a series may have ended before it.
        moments = times[times <= self.cutoff[0]].unique().sort_values()
        lasts = table.dropna(subset=columns, how="all").groupby(ID)[TIME].max()
        lags = (
            len(moments) - 1 - moments.get_indexer(pd.Index(lasts.reindex(range(len(instances)))))
        )
        values = np.empty((len(instances), len(steps), len(columns), len(levels)))
        for lag in np.unique(lags):
            result = tvnn.forecast(
                table[lags[ids] == lag],
                int(lag + steps.max()),
                model=self.model,
                quantiles=levels,
                kinds=self.kinds,
                progress=False,
                id_column=ID,
                time_column=TIME,
                columns=columns,
                known=known,
                zeros="keep",
            )
            if result.errors:
                raise all_failed(result.errors)
            for at, level in enumerate(levels):
                wide = result.quantiles[level].reindex(columns=columns)
                ends = wide.groupby(level="id") if len(result.ids) > 1 else wide
                newest = ends.tail(steps.max()).to_numpy()
                shape = len(result.ids), -1, len(columns)
                values[lags == lag, ..., at] = newest.reshape(shape)[:, steps - 1]
        index = fh.to_absolute_index(self.cutoff)
        if nested:
            keys = cast(pd.Index, instances).repeat(len(steps)).to_frame(index=False)
            keys[TIME] = index[np.tile(range(len(steps)), len(instances))]
            index = pd.MultiIndex.from_frame(keys)
        return index.set_names(y.index.names), values.reshape(len(index), len(columns), len(levels))


def _joined(old: pd.DataFrame | None, new: pd.DataFrame | None) -> Any:
    """Where both have a row, the new one counts."""
    if old is None or new is None:
        return old
    both = pd.concat([old, new])
    return both[~both.index.duplicated(keep="last")].sort_index()
