"""Scores a forecaster from rolling origins, each forecast seeing only the rows before it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tvnn.errors import InputError, TooLargeError, quote_some
from tvnn.messages import count
from tvnn.progress import Progress
from tvnn.schemas.backtest import BacktestPlan, BacktestResponse, Scores
from tvnn.schemas.common import Notice
from tvnn.series.frame import Frame, targets_of
from tvnn.series.nowcast import settled_values
from tvnn_forecast.analysis.backtest.metrics import choose_season
from tvnn_forecast.analysis.backtest.origins import count_independent, schedule
from tvnn_forecast.analysis.backtest.scorer import Scorer, Subject
from tvnn_forecast.analysis.backtest.split import default_cut, rows_until
from tvnn_forecast.inference.covariates import remembered
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.revisions import known_at

DEFAULT_PLAN = BacktestPlan()
SHOWN_COLUMNS = 12
SHOWN_CELLS = 200_000
MAX_SHOWN_CELLS = 2_000_000
SCORES_AS_CELLS = 16
"""The scores of one column at one step take the memory of about so many forecast cells."""
TIE = 0.03  # Errors this close are called the same.
NO_ERROR = 1e-6  # As a fraction of the range.
MIN_INDEPENDENT = 6
"""Of fewer forecasts, a model with no skill wins or loses every one more than 1 time in 20."""
BASELINES = {"last_value": "repeating the last value", "seasonal": "repeating the last season"}
IN_SAMPLE = {
    "values": "The model was trained on these rows, so the scores flatter it.",
    "dates": "The model may have been trained on these rows, so the scores may flatter it.",
}
BY_DATES = (
    "Which rows it has seen is judged by their dates or row numbers alone, since it was stored "
    "without fingerprints of them. Train it again to be sure."
)
AS_OF = Notice(
    code="as_of_origins",
    message="Each origin saw only the versions that existed then. It is scored against the newest "
    "values, in the rows that have had time to settle.",
)


class PlannedBacktest:
    """A backtest whose origins are chosen, and which has yet to be run.

    `after_training` vouches that the model was trained on these series up to one time.
    """

    def __init__(
        self,
        forecaster: Forecaster,
        frames: Sequence[Frame],
        horizon: int | None = None,
        plan: BacktestPlan = DEFAULT_PLAN,
        after_training: bool = False,
    ) -> None:
        if (card := forecaster.card) is not None:
            for frame in frames:
                card.step.check(frame.axis.step)
            horizon = horizon or card.horizon
        if horizon is None:
            raise InputError(f"Give a horizon: {forecaster.ref.name} was not trained for any one.")
        if not plan.known:
            plan = plan.model_copy(update={"known": [*remembered(forecaster, frames[0])]})
        self.forecaster, self.horizon, self.plan = forecaster, horizon, plan
        self._known = tuple(dict.fromkeys(plan.known))
        columns = [*_target_names(forecaster, frames[0], self._known), *self._known]
        self._given = [frame.select(columns) for frame in frames]
        targets = [targets_of(frame, self._known) for frame in self._given]
        self._after_training = after_training
        self._schedule_at = partial(
            schedule, forecaster, targets, plan=plan, after_training=after_training
        )
        self.schedule = self._schedule_at(horizon)
        self.frames = self.schedule.frames
        self._versioned = any(frame.versions for frame in frames)

    def run(
        self,
        shown_columns: Sequence[str] = (),
        complete: bool = False,
        progress: Progress | None = None,
    ) -> BacktestResponse:
        """With `complete`, the answer shows every series and column, and otherwise what fits."""
        work = list(zip(self.frames, self._given, self.schedule.origins, strict=True))
        histories = [known_at(f, o[0], ()).head(o[0]) for f, _, o in work if len(o)]
        if not histories:
            raise self._too_few_rows()
        season, columns = self.plan.season or choose_season(histories), self.frames[0].columns
        sizes = [self.horizon * (len(o) + SCORES_AS_CELLS) * bool(len(o)) for *_, o in work]
        room = _room(sum(sizes), len(columns), complete)
        shown = _columns_to_show(shown_columns, columns, room // sum(sizes))
        scorer = Scorer(
            self.forecaster, self.horizon, season, columns, shown, self._known, self.plan.nowcast
        )
        subjects, complete = [], len(shown) == len(columns)
        for (frame, given, origins), size in zip(work, sizes, strict=True):
            if frame.versions:
                settled = settled_values(given.select(columns))[: len(frame)]
                frame = replace(frame, values=np.where(np.isnan(settled), np.nan, frame.values))
            subjects.append(Subject(frame, given, tuple(origins.tolist()), show=room > 0))
            complete &= room > 0 or not size
            room -= size * len(shown)
        scored = [*zip(self.frames, scorer.score(subjects, progress), strict=True)]
        if not (methods := scorer.methods()):
            raise scorer.first_failure or self._too_few_rows()

        model, last_value = (scores.overall.rmse for scores in methods[:2])
        unscored = [frame.id for frame, origins in scored if not origins]
        independent = count_independent(scored, self.horizon)
        report = BacktestResponse(
            model=self.forecaster.ref,
            horizon=self.horizon,
            origins=sum(len(origins) for _, origins in scored),
            independent_origins=independent,
            conclusive=independent >= MIN_INDEPENDENT,
            series=len(scored) - len(unscored),
            held_out=self.schedule.held_out,
            judged_by=self.schedule.judged_by,
            season=season,
            skill=1 - model / last_value if last_value > NO_ERROR else None,
            verdict="",
            methods=methods,
            complete=complete,
            forecast_columns=shown,
            by_series=scorer.by_series,
            forecasts=scorer.forecasts,
            notices=[
                *[AS_OF] * self._versioned,
                *self.schedule.notices,
                *_notices(scorer, unscored, season),
            ],
        )
        advice = "" if report.conclusive else self._way_to_verdict()
        return report.model_copy(update={"verdict": verdict(report, advice)})

    def conclusive_horizon(self, held_out: bool) -> int:
        """The longest shorter one that would give a verdict, or 0."""

        def too_long(horizon: int) -> bool:
            other = self._schedule_at(horizon)
            if held_out and not other.held_out:
                return True
            retrained = self._after_training and self.plan.start is None
            cut = default_cut(other.frames, horizon) if retrained else -np.inf
            pairs = zip(other.frames, other.origins, strict=True)
            scored = [(frame, own[own >= rows_until(frame, cut)].tolist()) for frame, own in pairs]
            return count_independent(scored, horizon) < MIN_INDEPENDENT

        return bisect_left(range(1, self.horizon), True, key=too_long)

    def _way_to_verdict(self) -> str:
        if longest := self.conclusive_horizon(self.schedule.held_out):
            return f"A horizon of {count(longest, 'row')} would give that many."
        more = "origins" if self.plan.origins < MIN_INDEPENDENT else "rows to score"
        return f"No horizon would give that many without more {more}."

    def _too_few_rows(self) -> InputError:
        if self._versioned:
            return InputError(
                f"A backtest needs versions that are followed by {count(self.horizon, 'row')}, "
                "which have had time to settle. Add versions, or use a shorter horizon or a wider "
                "window. A file of the newest version alone can be scored, but flatters the model.",
                code="too_few_rows",
            )
        where, more = "at the end of the data", "more rows"
        if self.plan.start is not None or self.plan.end is not None:
            where, more = "in the window", "a wider window"
        return InputError(
            f"A backtest needs {count(self.forecaster.spec.min_rows, 'row')} to forecast from and "
            f"{self.horizon:,} more to compare with, with no long gap, {where}. The longest series "
            f"has {count(max(map(len, self.frames)), 'row')}. Use a shorter horizon or {more}.",
            code="too_few_rows",
        )


def _target_names(forecaster: Forecaster, first: Frame, known: Sequence[str]) -> list[str]:
    drivers = {name.casefold() for name in known}
    return [name for name in forecaster.columns_of(first) if name.casefold() not in drivers]


def _room(cells_in_column: int, columns: int, complete: bool) -> int:
    """The forecast cells that the answer may show."""
    if not complete:
        return SHOWN_CELLS
    if (cells := cells_in_column * columns) > MAX_SHOWN_CELLS:
        raise TooLargeError(
            f"Every series' forecasts and scores would take {cells:,} cells, and the limit is "
            f"{MAX_SHOWN_CELLS:,}. Ask for fewer series, columns or origins at a time."
        )
    return cells


def _columns_to_show(wanted: Sequence[str], columns: Sequence[str], room: int) -> list[str]:
    """Those wanted, then as many others as there is room for."""
    known = set(columns)
    names = [name for name in dict.fromkeys([*wanted, *columns]) if name in known]
    return names[: max(SHOWN_COLUMNS, room)]


def _notices(scorer: Scorer, unscored: list[str | None], season: int | None) -> Iterator[Notice]:
    if unscored:
        message = (
            f"{len(unscored):,} of the series have too few rows to forecast from, or too few "
            f"held-out ones to compare with, and are not scored: {quote_some(unscored)}."
        )
        yield Notice(code="series_not_scored", message=message)
    if scorer.first_failure:
        message = (
            f"Left out {count(scorer.failures, 'origin')} that the model could not forecast "
            "from. The first: " + scorer.first_failure.message
        )
        yield Notice(code="origins_skipped", message=message)
    if not season:
        message = "There is no seasonal baseline, because the earlier rows show no cycle."
        yield Notice(code="no_season", message=message)


def verdict(report: BacktestResponse, advice: str) -> str:
    """From every other field of the report, and `advice` for where it is not conclusive."""
    scores = {each.method: each.overall for each in report.methods}
    model, base = scores["tvnn"], scores.get("base")
    ratios = {
        words: _ratio(model.rmse, scores[method].rmse)
        for method, words in BASELINES.items()
        if method in scores
    }
    kind = "held-out forecast" if report.held_out else "forecast"
    forecasts = f"{count(report.origins, kind)} of {count(report.horizon, 'row')}"
    sentences = []
    if not report.held_out:
        fix = "For a fair test, score later rows, or a model trained on the earlier ones only."
        sentences += [IN_SAMPLE[report.judged_by or "values"], fix]
    if not report.conclusive:
        sentences += [_too_few(report, forecasts), advice]
    else:
        if report.held_out:
            sentences.append(_headline(list(ratios.values()), model, base))
        compared = ", and ".join(f"{_compared(r)} that of {words}" for words, r in ratios.items())
        sentences.append(f"Over {forecasts}, its error (RMSE) is {compared}.")
        if base:
            sentences.append(
                f"Its WIS is {_compared(_ratio(model.wis, base.wis))} that of tvnn/base."
            )
        narrow = ", so it is too narrow here" if model.coverage_80 < 0.7 else ""
        sentences.append(
            f"Its 80% interval held {model.coverage_80:.0%} of the true values{narrow}."
        )
    return " ".join(sentences + [BY_DATES] * (report.judged_by == "dates"))


def _headline(ratios: list[float], model: Scores, base: Scores | None) -> str:
    wins = sum(ratio < 1 - TIE for ratio in ratios)
    if not wins:
        return "The model does not beat a simple baseline."
    if wins < len(ratios):
        return "The model beats only one of the two simple baselines."
    beaten = "both simple baselines" if wins > 1 else "the simple baseline"
    if base is None:
        return f"The model beats {beaten}."
    but = "and" if _ratio(model.wis, base.wis) < 1 - TIE else "but not"
    return f"The model beats {beaten}, {but} the pretrained tvnn/base."


def _too_few(report: BacktestResponse, forecasts: str) -> str:
    independent = report.independent_origins
    found = f"there {'is' if report.origins == 1 else 'are'} only {forecasts}"
    if independent != report.origins:
        found = f"the {forecasts} overlap in time, and amount to {independent}"
    return (
        f"Too few forecasts for a verdict: {found}, and it takes {MIN_INDEPENDENT} that do not "
        "overlap."
    )


def _ratio(error: float, other: float) -> float:
    return max(error, NO_ERROR) / max(other, NO_ERROR)


def _compared(ratio: float) -> str:
    if abs(ratio - 1) <= TIE:
        return "about the same as"
    if ratio < 0.01:
        return "over 99% below"
    if ratio < 1:
        return f"{1 - ratio:.0%} below"
    return f"{ratio - 1:.0%} above" if ratio < 2 else f"{ratio:,.1f} times"
