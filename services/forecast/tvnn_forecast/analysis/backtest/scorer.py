"""Runs a model and its baselines from each origin, and sums their errors on the same cells."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tvnn.errors import TvnnError
from tvnn.progress import Progress
from tvnn.schemas.backtest import Method, MethodScores, PastForecast, Scores, SeriesScores
from tvnn.series.arrays import Floats, Integers
from tvnn.series.axis import JsonTime
from tvnn.series.frame import Frame, with_nulls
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
from tvnn_forecast.inference.revisions import known_at

CELLS_IN_BATCH = 20_000
"""Forecast cells, each of which has a number for every level."""
ROWS_AS_CELL = 50
"""So many rows of history take the memory of one such cell."""
FromOrigin = tuple[int, dict[Method, Forecast], Frame | None]
"""An origin, each model's forecast from it and, if it has versions, the series as it was then."""


class Subject(NamedTuple):
    """One series of a backtest."""

    frame: Frame
    """The targets, as they are scored."""
    given: Frame
    """What the model is given, with any drivers."""
    origins: tuple[int, ...]
    show: bool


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
        self._places = {name: index for index, name in enumerate(columns)}
        self._shown = np.array([self._places[name] for name in shown], dtype=np.int64)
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

    def score(self, subjects: Sequence[Subject], progress: Progress | None) -> list[list[int]]:
        """For each, the origins that could be scored."""
        scored: list[list[int]] = [[] for _ in subjects]
        shown, done = dict[int, tuple[list[PastForecast], list[SeriesScores]]](), 0
        total = sum(bool(each.origins) for each in subjects)
        for places in self._blocks(subjects):
            for place, own in zip(places, self._add([subjects[at] for at in places]), strict=True):
                scored[place], shown[place] = own[0], own[1:]
            if progress:
                progress((done := done + len(places)) / total, "scoring")
        for _, (forecasts, scores) in sorted(shown.items()):
            self.forecasts += forecasts
            self.by_series += scores
        return scored

    def _blocks(self, subjects: Sequence[Subject]) -> Iterator[list[int]]:
        """The places of complete series with the same times and origins; any other is alone."""
        alike = defaultdict(list)
        for place, (_, given, origins, _) in enumerate(subjects):
            alone = self._known or given.versions or np.isnan(given.values).any()
            if origins:
                alike[place if alone else (given.axis.key, origins)].append(place)
        for places in alike.values():
            rows = max(self._horizon, len(subjects[places[0]].frame) // ROWS_AS_CELL)
            size = max(1, CELLS_IN_BATCH // (rows * len(self._columns)))
            yield from (places[at : at + size] for at in range(0, len(places), size))

    def _add(
        self, block: list[Subject]
    ) -> Iterator[tuple[list[int], list[PastForecast], list[SeriesScores]]]:
        """Its series are scored side by side, as the columns of one frame."""
        first, width = block[0].frame, len(self._columns)
        values = np.hstack([each.frame.values for each in block])
        frame = Frame(first.columns * len(block), values, first.axis)
        baselines = self._baselines(frame)
        # Only a unit for the scores: no forecast sees it, so it may span the whole series.
        ranges = metrics.column_ranges(values)
        shown = self._shown + width * np.arange(len(block))[:, None]
        own = np.zeros((len(self._methods), TERMS, self._horizon, *shown.shape))
        scored, pasts = [list[int]() for _ in block], [list[PastForecast]() for _ in block]
        for origin, made, seen in self._predictions(block):
            if seen is not None:  # The baselines read what the model read.
                baselines = self._baselines(seen)
            sums = np.zeros((len(self._methods), TERMS, len(ranges)))
            for part, terms in self._terms(frame, origin, made, baselines, ranges):
                sums[..., part] = terms.sum(axis=2)
                self._by_horizon += metrics.in_ranges(terms, ranges[part]).sum(axis=3)
                here = (part.start <= shown) & (shown < part.stop)
                own[..., here] += terms[..., shown[here] - part.start]
            by_series = sums.reshape(*sums.shape[:2], len(block), width)
            self._by_column += by_series.sum(axis=2)
            times = first.axis.times(origin - 1, origin + self._horizon)
            for at in np.flatnonzero(by_series[0, -1].any(axis=1)).tolist():
                scored[at].append(origin)
                if block[at].show:
                    truth = values[origin : origin + self._horizon]
                    pasts[at].append(
                        _past(block[at].frame.id, times, made["tvnn"], truth, shown[at])
                    )
            made.clear()  # Or a wide forecast would be held while the next is made.
        for at, each in enumerate(block):
            scores = self._series_scores(each.frame, own[..., at, :]) if each.show else ()
            yield scored[at], pasts[at], [*scores]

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

    def _predictions(self, block: list[Subject]) -> Iterator[FromOrigin]:
        origins = block[0].origins
        size = max(1, CELLS_IN_BATCH // (self._horizon * len(self._columns) * len(block)))
        for first in range(0, len(origins), size):
            yield from self._batch([each.given for each in block], origins[first : first + size])

    def _batch(self, frames: list[Frame], origins: Sequence[int]) -> Iterator[FromOrigin]:
        """NaN for a series that a model refuses, and for a column that it leaves out."""
        queries = [query for origin in origins for query in self._queries(frames, origin)]
        shape = 1 + len(LEVELS), self._horizon, len(queries), len(self._columns)
        grids = {method: np.full(shape, np.nan) for method in self._models}
        errors, nowcasts = dict[int, TvnnError](), dict[int, Nowcast | None]()
        for method, model in self._models.items():
            done = 0
            for batch in pipeline.batches(model, queries):
                for own, made in pipeline.forecast_batch(model, batch):
                    places = np.add(own, done)
                    if isinstance(made, TvnnError):
                        errors = dict.fromkeys(places.tolist(), made) | errors
                        continue
                    columns = [self._places[name] for name in made.columns]
                    grid = made.grid.reshape(*shape[:2], len(own), -1)
                    grids[method][:, :, places[:, None], columns] = grid
                    nowcasts[done + own[0]] = made.nowcast
                done += len(batch)
        self.failures += len(errors)
        self.first_failure = self.first_failure or errors.get(min(errors, default=0))
        for origin, at in zip(origins, range(0, len(queries), len(frames)), strict=True):
            if not all(place in errors for place in range(at, at + len(frames))):
                wide = {
                    m: g[:, :, at : at + len(frames)].reshape(*shape[:2], -1)
                    for m, g in grids.items()
                }
                seen = self._seen(frames[0], origin, nowcasts[at])
                yield origin, {method: (g[0], g[1:]) for method, g in wide.items()}, seen

    def _queries(self, frames: list[Frame], origin: int) -> list[Query]:
        first = frames[0]
        if len(frames) == 1:
            asked = self._horizon, LEVELS, None, self._known, origin
            return [Query(first, *asked, nowcast=self._nowcast)]
        axis = first.axis.slice(0, origin)  # With no later rows, they make a block of the pipeline.
        heads = (Frame(each.columns, each.values[:origin], axis, each.id) for each in frames)
        return [Query(head, self._horizon, LEVELS) for head in heads]

    def _seen(self, frame: Frame, origin: int, nowcast: Nowcast | None) -> Frame | None:
        if frame.versions is None:
            return None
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
        for start in range(0, len(ranges), width):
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


def _past(
    id: str | None, times: list[JsonTime], forecast: Forecast, truth: Floats, columns: Integers
) -> PastForecast:
    """`times` begin with the origin's."""
    values, quantiles = forecast
    bands = (quantiles[level] for level in (*INTERVAL_80, *INTERVAL_95))
    tables = with_nulls(np.array([each[:, columns] for each in (values, *bands, truth)]))
    names = "values", "lower", "upper", "lower_95", "upper_95", "truth"
    fields = {"id": id, "origin": times[0], "time": times[1:]}
    return PastForecast.model_validate(fields | dict(zip(names, tables, strict=True)))


def _each(sums: Floats, method: int) -> list[Scores | None]:
    """`sums` are [methods, TERMS, groups], here and below. The second method is the last value."""
    return list(map(metrics.scores_of, sums[method].T, sums[1].T))


def _together(sums: Floats, method: int) -> Scores | None:
    return metrics.scores_of(sums[method].sum(axis=1), sums[1].sum(axis=1))
