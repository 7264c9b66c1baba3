"""Scores a forecaster from rolling origins, each forecast seeing only the rows before it."""

from collections.abc import Iterator, Sequence

import numpy as np

from tvnn.errors import InputError, TvnnError, quote_some
from tvnn.progress import Progress
from tvnn.schemas.backtest import BacktestResponse, Method, PastForecast
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Floats, Integers
from tvnn.series.frame import Frame
from tvnn.wording import count
from tvnn_forecast.evaluation import split
from tvnn_forecast.evaluation.baselines import Repeater, choose_season
from tvnn_forecast.evaluation.metrics import INTERVAL_80, LEVELS, Tally, column_ranges
from tvnn_forecast.evaluation.verdict import NO_ERROR, verdict
from tvnn_forecast.inference.forecaster import Forecaster, Query
from tvnn_forecast.inference.prediction import Prediction

Forecast = tuple[Floats, Floats]  # Values, and quantiles at `LEVELS`.

DEFAULT_ORIGINS = 30
SHOWN_COLUMNS = 12
SHOWN_CELLS = 100_000
BATCH_CELLS = 100_000


def backtest(
    forecaster: Forecaster,
    frames: Sequence[Frame],
    horizon: int | None = None,
    *,
    origins: int = DEFAULT_ORIGINS,
    season: int | None = None,
    shown_columns: Sequence[str] = (),
    progress: Progress | None = None,
) -> BacktestResponse:
    """Scores up to `origins` forecasts of each series, on rows after the model's training data.

    Where there are no such rows it scores the newest fifth, and `held_out` is false. `tvnn/base`
    has seen no series, and is scored on the newest fifth of each.
    """
    frames, horizon = _matched(forecaster, frames, horizon)
    cuts, held_out = split.choose_cuts(forecaster.card, frames, horizon)
    pairs = list(zip(frames, cuts, strict=True))
    if season is None:
        season = choose_season([frame.head(split.rows_until(frame, cut)) for frame, cut in pairs])

    columns, min_rows = frames[0].columns, forecaster.min_rows
    shown = _columns_to_show(shown_columns, columns, origins * horizon * len(frames))
    scorer = _Scorer(forecaster, horizon, season, columns, shown)
    unscored = []
    for index, (frame, cut) in enumerate(pairs):
        if not scorer.add(frame, split.choose_origins(frame, cut, horizon, min_rows, origins)):
            unscored.append(frame.id)
        if progress:
            progress((index + 1) / len(frames), "scoring")
    methods = [scores for name, tally in scorer.tallies.items() if (scores := tally.scores(name))]
    if not methods:
        raise next(iter(scorer.failures), None) or InputError(
            f"A backtest needs {count(min_rows, 'row')} to forecast from and {horizon:,} more "
            "to compare with, with no long gap, at the end of the data. The longest series has "
            f"{count(max(map(len, frames)), 'row')}. Use a shorter horizon or more rows.",
            code="too_few_rows",
        )

    model, last_value = (scores.overall.rmse for scores in methods[:2])
    return BacktestResponse(
        model=forecaster.ref,
        horizon=horizon,
        origins=scorer.origins,
        series=len(frames) - len(unscored),
        held_out=held_out,
        season=season,
        skill=1 - model / last_value if last_value > NO_ERROR else None,
        verdict=verdict(methods, scorer.origins, horizon, held_out),
        methods=methods,
        forecast_columns=list(scorer.shown),
        forecasts=scorer.forecasts,
        notices=list(_notices(scorer, unscored, season)),
    )


def backtest_if_unseen(
    forecaster: Forecaster,
    frames: Sequence[Frame],
    horizon: int | None = None,
    shown_columns: Sequence[str] = (),
) -> BacktestResponse | None:
    """None where the model may have been trained on all the rows that could be scored."""
    frames, horizon = _matched(forecaster, frames, horizon)
    if not split.choose_cuts(forecaster.card, frames, horizon)[1]:
        return None
    return backtest(forecaster, frames, horizon, shown_columns=shown_columns)


def _matched(
    forecaster: Forecaster, frames: Sequence[Frame], horizon: int | None
) -> tuple[list[Frame], int]:
    """The frames with the model's columns, and the horizon, which is by default its own."""
    if (card := forecaster.card) is not None:
        card.step.check(frames[0].axis.step)
        horizon = horizon or card.horizon
    if horizon is None:
        raise InputError(f"Give a horizon: {forecaster.ref.name} was not trained for any one.")
    return [frame.select((card or frames[0]).columns) for frame in frames], horizon


def _columns_to_show(wanted: Sequence[str], columns: Sequence[str], rows: int) -> list[str]:
    """Whose past forecasts are returned: those wanted, then as many others as there is room for."""
    known, room = set(columns), max(SHOWN_COLUMNS, SHOWN_CELLS // rows)
    return [name for name in dict.fromkeys([*wanted, *columns]) if name in known][:room]


class _Scorer:
    """Scores the model and the baselines on the same cells."""

    def __init__(
        self,
        forecaster: Forecaster,
        horizon: int,
        season: int | None,
        columns: Sequence[str],
        shown: Sequence[str],
    ) -> None:
        self.forecaster, self.horizon, self.shown = forecaster, horizon, shown
        self.lags: dict[Method, int] = {"last_value": 1}
        if season:
            self.lags["seasonal"] = season
        methods: list[Method] = ["tvnn", *self.lags]
        self.tallies = {method: Tally(horizon, columns) for method in methods}
        self.forecasts: list[PastForecast] = []
        self.failures: list[TvnnError] = []
        self.origins = 0

    def add(self, frame: Frame, origins: Integers) -> bool:
        """Whether any forecast of this series could be scored."""
        before = self.origins
        baselines = {method: Repeater(frame, lag) for method, lag in self.lags.items()}
        # Only a unit for the scores: no forecast sees it, so it may span the whole series.
        ranges = column_ranges(frame.values)
        show = len(self.forecasts) * self.horizon * len(self.shown) < SHOWN_CELLS
        for origin, prediction in self._predictions(frame, origins.tolist()):
            truth = frame.values[origin : origin + self.horizon]
            forecasts = {name: each.predict(origin, len(truth)) for name, each in baselines.items()}
            forecasts["tvnn"] = prediction
            scored = np.isfinite(truth + sum(values for values, _ in forecasts.values()))
            usual_change = baselines["last_value"].mean_error(origin)
            for method, forecast in forecasts.items():
                self.tallies[method].add(forecast, truth, scored, ranges, usual_change)
            self.origins += 1
            if show:
                self.forecasts.append(self._past(frame, origin, prediction))
        return self.origins > before

    def _predictions(self, frame: Frame, origins: list[int]) -> Iterator[tuple[int, Forecast]]:
        size = max(1, BATCH_CELLS // (self.horizon * len(frame.columns)))
        for first in range(0, len(origins), size):
            batch = origins[first : first + size]
            queries = [Query(frame.head(origin), self.horizon, LEVELS) for origin in batch]
            for origin, result in zip(batch, self.forecaster.predict_many(queries), strict=True):
                if isinstance(result, TvnnError):
                    self.failures.append(result)
                else:
                    yield origin, _for_every_column(result, frame.columns)

    def _past(self, frame: Frame, origin: int, prediction: Forecast) -> PastForecast:
        forecast, quantiles = prediction
        places = [frame.columns.index(name) for name in self.shown]

        def cells(values: Floats) -> list[list[float | None]]:
            return [[v if v == v else None for v in row] for row in values[:, places].tolist()]

        return PastForecast(
            id=frame.id,
            time=list(frame.axis.times(origin, origin + self.horizon)),
            values=cells(forecast),
            lower=cells(quantiles[INTERVAL_80[0]]),
            upper=cells(quantiles[INTERVAL_80[1]]),
            truth=cells(frame.values[origin : origin + self.horizon]),
        )


def _for_every_column(prediction: Prediction, columns: tuple[str, ...]) -> Forecast:
    """NaN for a column that had stopped being reported, which the model leaves out."""
    if prediction.columns == columns:
        return prediction.values, prediction.quantiles
    answered = np.isin(columns, prediction.columns)
    both = np.full((1 + len(LEVELS), len(prediction.values), len(columns)), np.nan)
    both[0][:, answered], both[1:, :, answered] = prediction.values, prediction.quantiles
    return both[0], both[1:]


def _notices(scorer: _Scorer, unscored: list[str | None], season: int | None) -> Iterator[Notice]:
    if unscored:
        message = (
            f"{len(unscored):,} of the series have too few rows, before or after the time at which "
            f"scoring begins, to be scored: {quote_some(unscored)}."
        )
        yield Notice(code="series_not_scored", message=message)
    if scorer.failures:
        message = (
            f"Left out {count(len(scorer.failures), 'origin')} that the model could not forecast "
            f"from. The first: {scorer.failures[0]}"
        )
        yield Notice(code="origins_skipped", message=message)
    if not season:
        message = "There is no seasonal baseline, because the earlier rows show no cycle."
        yield Notice(code="no_season", message=message)
