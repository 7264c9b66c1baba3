"""Keeps a file's short runs as analogues for new ones, if that helps on held-out subjects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tvnn.series.frame import Frame
from tvnn_forecast.inference.card import Validation
from tvnn_forecast.inference.context import spaced_rows
from tvnn_forecast.inference.runners.quantile import START_TOLERANCE, rows_after
from tvnn_forecast.model.blend import Blend, ExpertForecast
from tvnn_forecast.model.combination import Combination
from tvnn_forecast.model.related import RelatedRuns
from tvnn_forecast.training.selection import Expert, ModelSelector, blended
from tvnn_forecast.training.validation import ValidationSet
from tvnn_forecast.training.windows import Windows
from tvnn_forecast.weights import CONTEXT, LEAST_ROWS

LEAST_SUBJECTS = 6
MOST_CELLS = 100_000
MOST_RUNS = 256


def are_short_runs(frames: Sequence[Frame]) -> bool:
    """Whether there are enough series or columns, each of which a request could hold whole.

    Dated series of over a year are histories that go on side by side, and no new one will start.
    """
    subjects = len(frames) if len(frames) > 1 else len(frames[0].columns)
    year = frames[0].axis.step.rows_in("year") if frames[0].axis.step.kind == "calendar" else None
    longest = max(_span(frame) for frame in frames)
    return subjects >= LEAST_SUBJECTS and longest <= min(CONTEXT, (year or CONTEXT) + 2)


def shared_span(frames: Sequence[Frame]) -> tuple[float, float] | None:
    """Where runs that start together start and end, so that a row's time gives its run's age."""
    starts = np.array([frame.axis.positions(0, 1)[0] for frame in frames])
    rows = max(map(_span, frames))
    late = (
        rows_after(starts, starts[0] - START_TOLERANCE * rows, frames[0].axis.step)
        - START_TOLERANCE * rows
    )
    together = (abs(late) <= START_TOLERANCE * rows).all()
    return (float(starts[0]), float(starts[0] + rows)) if together else None


def fit_related_runs(
    screened: Sequence[Frame],
    windows: Windows,
    held_out: ValidationSet,
    base: Combination,
    horizon: int,
) -> tuple[RelatedRuns, Blend, Validation] | None:
    """None if it does not help. The scores are of every third subject, forecast from the others."""
    held_out = held_out[held_out.scored.any(dim=1)]
    origins, subjects = windows.origins, torch.unique(held_out.subject)
    runs = [run for run in _runs(screened) if run.subject in subjects]
    if len({run.subject for run in runs}) < LEAST_SUBJECTS:
        return None
    quantiles = held_out.forecast(windows, base)
    contexts = origins.inliers(np.arange(len(origins.frame))).flatten(0, 1)

    def expert_of(library: RelatedRuns, owners: Tensor, subset: ValidationSet) -> Expert:
        def predict(series: Tensor, steps: Tensor) -> ExpertForecast:
            own, excluded = subset.series[series], subset.subject[series, None] == owners
            found: ExpertForecast = library(
                contexts[own, None], windows.column[own], steps, excluded
            )
            return found

        return predict

    def fit(among: Tensor) -> tuple[RelatedRuns, Blend | None, Tensor]:
        library, owners = _library([run for run in runs if run.subject in among])
        part = torch.isin(held_out.subject, among)
        selector = ModelSelector(
            held_out[part], quantiles[part], windows.step_weights, held_out.subject[part]
        )
        predict = expert_of(library, owners, selector.held_out)
        blend = selector.fit_blend(quantiles[part], predict, [library.log_factors])
        return library, blend, owners

    whole, blend, _ = fit(subjects)
    if blend is None:
        return None
    test_subjects = torch.tensor(sorted({run.subject for run in runs})[2::3])
    in_test = torch.isin(held_out.subject, test_subjects)
    others, others_blend, owners = fit(held_out.subject[~in_test])
    test, before = held_out[in_test], quantiles[in_test]
    after = blended(others_blend, test, before, expert_of(others, owners, test))
    scores = test.report(after, before, horizon)
    return whole, blend, scores.model_copy(update={"held_out": "whole runs"})


class Run(NamedTuple):
    values: Tensor
    subject: int
    column: int


def _span(frame: Frame) -> int:
    return int(frame.axis.ticks[-1] - frame.axis.ticks[0]) + 1


def _runs(frames: Sequence[Frame]) -> list[Run]:
    """Evenly chosen ones, from their first value to their last, with straight lines across gaps."""
    width = len(frames[0].columns)
    most = min(MOST_RUNS, MOST_CELLS // max(map(_span, frames)), len(frames) * width)
    chosen, runs = np.linspace(0, len(frames) * width - 1, most).round().astype(int), []
    for index, column in zip(*np.divmod(chosen, width), strict=True):
        frame = frames[index].select([frames[index].columns[column]])
        rows = spaced_rows(frame, np.array([len(frame) - 1]), _span(frame))[0, :, 0]
        values = pd.Series(rows).interpolate(limit_area="inside").dropna().to_numpy()
        if len(values) > LEAST_ROWS and np.ptp(values) > 0:
            subject = int(index if len(frames) > 1 else column)
            runs.append(Run(torch.tensor(values / np.abs(values).max()), subject, column))
    return runs


def _library(runs: Sequence[Run]) -> tuple[RelatedRuns, Tensor]:
    """Also the subject of each of its entries."""
    lengths = torch.tensor([len(run.values) for run in runs])
    rows = torch.arange(int(lengths.max()))
    padded = torch.stack([run.values[rows.clamp(max=len(run.values) - 1)] for run in runs])
    library = RelatedRuns(padded, lengths, torch.tensor([run.column for run in runs]))
    return library, torch.tensor([run.subject for run in runs])
