"""Runs a model and its baselines from each origin, and sums their errors on the same cells."""

from collections.abc import Iterator, Sequence

import numpy as np

from tvnn.errors import TvnnError
from tvnn.schemas.backtest import Method, MethodScores, PastForecast, Scores, SeriesScores
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn.series.nowcast import Nowcast
from tvnn_forecast.analysis.backtest import metrics
from tvnn_forecast.analysis.backtest.metrics import (
    INTERVAL_80,
    INTERVAL_95,
    LEVELS,
    TERMS,
    Forecast,
    SeasonalNaive,
)
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.inference.pipeline import Query
from tvnn_forecast.inference.prediction import Prediction
from tvnn_forecast.inference.revisions import known_at

CELLS_IN_BATCH = 20_000
"""Forecast cells, each of which has a number for every level."""
FromOrigin = tuple[int, dict[Method, Forecast], Frame]
"""An origin, each model's forecast from it, and the series as it was then."""


class Scorer:
    """Beyond what is shown, its memory grows with neither the origins nor the series."""

    def __init__(
        self,
        forecaster: Forecaster,
        horizon: int,
        season: int | None,
        columns: Sequence[str],
        shown: Sequence[str],
        known: tuple[str, ...],
        nowcast: bool,
    ) -> None:
        self._horizon, self._columns, self._known = horizon, columns, known
        self._nowcast = nowcast
        place = {name: index for index, name in enumerate(columns)}
        self._shown = np.array([place[name] for name in shown], dtype=np.int64)
        self._models: dict[Method, Forecaster] = {"tvnn": forecaster}
        if forecaster.card is not None:
            self._models["base"] = load_base()
        self._lags: dict[Method, int] = {"last_value": 1}
        if season:
            self._lags["seasonal"] = season
        self._methods: list[Method] = ["tvnn", *self._lags, *list(self._models)[1:]]
        self._by_horizon = np.zeros((len(self._methods), TERMS, horizon))
        self._by_column = np.zeros((len(self._methods), TERMS, len(columns)))
        self.forecasts: list[PastForecast] = []
        self.by_series: list[SeriesScores] = []
        self.failures = 0
        self.first_failure: TvnnError | None = None

    def add(self, frame: Frame, given: Frame, origins: list[int], show: bool) -> list[int]:
        """`given` is the frame with its drivers. Gives the origins that could be scored."""
        if not origins:
            return []
        baselines = self._baselines(frame)
        # Only a unit for the scores: no forecast sees it, so it may span the whole series.
        ranges = metrics.column_ranges(frame.values)
        own = np.zeros((len(self._methods), TERMS, self._horizon, len(self._shown)))
        scored = []
        for origin, made, seen in self._predictions(given, origins):
            if frame.versions:  # The baselines read what the model read.
                baselines = self._baselines(seen)
            cells = 0
            for part, terms in self._terms(frame, origin, made, baselines, ranges):
                self._by_column[..., part] += terms.sum(axis=2)
                self._by_horizon += metrics.in_ranges(terms, ranges[part]).sum(axis=3)
                here = (part.start <= self._shown) & (self._shown < part.stop)
                own[..., here] += terms[..., self._shown[here] - part.start]
                cells += terms[0, -1].sum()
            if cells:
                scored.append(origin)
            if cells and show:
                self.forecasts.append(self._past(frame, origin, made["tvnn"]))
            made.clear()  # Or a wide forecast would be held while the next is made.
        if show:
            self.by_series += self._series_scores(frame, own)
        return scored

    def methods(self) -> list[MethodScores]:
        """Empty if nothing was scored."""
        return [
            MethodScores(
                method=method,
                overall=overall,
                by_horizon=_each(self._by_horizon, at),
                by_column=dict(zip(self._columns, _each(self._by_column, at), strict=True)),
            )
            for at, method in enumerate(self._methods)
            if (overall := _together(self._by_horizon, at))
        ]

    def _baselines(self, frame: Frame) -> dict[Method, SeasonalNaive]:
        return {method: SeasonalNaive(frame, lag) for method, lag in self._lags.items()}

    def _predictions(self, frame: Frame, origins: list[int]) -> Iterator[FromOrigin]:
        size = max(1, CELLS_IN_BATCH // (self._horizon * len(self._columns)))
        for first in range(0, len(origins), size):
            yield from self._batch(frame, origins[first : first + size])

    def _batch(self, frame: Frame, origins: list[int]) -> list[FromOrigin]:
        """Less any origin that one of the models refuses."""
        queries = [
            Query(frame, self._horizon, LEVELS, None, self._known, origin, nowcast=self._nowcast)
            for origin in origins
        ]
        nowcasts: dict[int, Nowcast | None] = {}
        made: dict[int, dict[Method, Forecast]] = {origin: {} for origin in origins}
        for method, model in self._models.items():
            outcomes = pipeline.forecast(model, queries)
            for origin, outcome in zip(origins, outcomes, strict=True):
                if origin in made and isinstance(outcome, TvnnError):
                    self.failures += 1
                    self.first_failure = self.first_failure or outcome
                    del made[origin]
                elif origin in made and isinstance(outcome, Prediction):
                    made[origin][method] = _for_every_column(outcome, self._columns)
                    nowcasts[origin] = outcome.nowcast
        return [(o, own, self._seen(frame, o, nowcasts[o])) for o, own in made.items()]

    def _seen(self, frame: Frame, origin: int, nowcast: Nowcast | None) -> Frame:
        if frame.versions is None:
            return frame
        seen = nowcast.frame() if nowcast else known_at(frame, origin, self._known)
        return seen.select(self._columns)

    def _terms(
        self,
        frame: Frame,
        origin: int,
        made: dict[Method, Forecast],
        baselines: dict[Method, SeasonalNaive],
        ranges: Floats,
    ) -> Iterator[tuple[slice, Floats]]:
        """[methods, TERMS, horizon, columns], for some of the columns at a time."""
        width = max(1, CELLS_IN_BATCH // self._horizon)
        for start in range(0, len(self._columns), width):
            part = slice(start, start + width)
            truth = frame.values[origin : origin + self._horizon, part]
            forecasts = {name: (v[:, part], q[..., part]) for name, (v, q) in made.items()}
            forecasts |= {
                n: each.predict(origin, len(truth), part) for n, each in baselines.items()
            }
            scored = np.isfinite(truth + sum(values for values, _ in forecasts.values()))
            scales = ranges[part], baselines["last_value"].mean_error(origin, part)
            terms = [
                metrics.error_terms(forecasts[m], truth, scored, *scales) for m in self._methods
            ]
            yield part, np.stack(terms)

    def _series_scores(self, frame: Frame, sums: Floats) -> Iterator[SeriesScores]:
        for place, own in zip(self._shown, np.moveaxis(sums, -1, 0), strict=True):
            for at, method in enumerate(self._methods):
                if overall := _together(own, at):
                    yield SeriesScores(
                        method=method,
                        id=frame.id,
                        column=self._columns[place],
                        overall=overall,
                        by_horizon=_each(own, at),
                    )

    def _past(self, frame: Frame, origin: int, forecast: Forecast) -> PastForecast:
        values, quantiles = forecast

        def cells(table: Floats) -> list[list[float | None]]:
            return [[v if v == v else None for v in row] for row in table[:, self._shown].tolist()]

        return PastForecast(
            id=frame.id,
            origin=frame.axis.time(origin - 1),
            time=frame.axis.times(origin, origin + self._horizon),
            values=cells(values),
            lower=cells(quantiles[INTERVAL_80[0]]),
            upper=cells(quantiles[INTERVAL_80[1]]),
            lower_95=cells(quantiles[INTERVAL_95[0]]),
            upper_95=cells(quantiles[INTERVAL_95[1]]),
            truth=cells(frame.values[origin : origin + self._horizon]),
        )


def _each(sums: Floats, method: int) -> list[Scores | None]:
    """`sums` are [methods, TERMS, groups], here and below. The second method is the last value."""
    return list(map(metrics.scores_of, sums[method].T, sums[1].T))


def _together(sums: Floats, method: int) -> Scores | None:
    return metrics.scores_of(sums[method].sum(axis=1), sums[1].sum(axis=1))


def _for_every_column(prediction: Prediction, columns: Sequence[str]) -> Forecast:
    """NaN for a column that had stopped being reported, which the model leaves out."""
    if prediction.columns == columns:
        return prediction.values, prediction.quantiles
    answered = np.fromiter(map(set(prediction.columns).__contains__, columns), bool)
    both = np.full((1 + len(LEVELS), len(prediction.values), len(columns)), np.nan)
    both[0][:, answered], both[1:, :, answered] = prediction.values, prediction.quantiles
    return both[0], both[1:]
