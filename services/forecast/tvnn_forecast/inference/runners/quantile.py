"""The `quantile-1` interface: `tvnn/base`, and the models that the default recipe adapts from it.

The graph takes values in the user's units, with NaN where they are missing, and gives quantiles.
Scaling, the screen for wrong cells, floors and bounds are all inside it. A trained model may have
two more graphs, each of which blends its own forecast into those quantiles.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import compress, pairwise
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from tvnn.errors import InputError, quote_some
from tvnn.messages import count
from tvnn.schemas.common import ModelRef, Notice
from tvnn.schemas.forecast import level_key
from tvnn.series.arrays import Flags, Floats
from tvnn.series.frame import Frame
from tvnn.series.gaps import SHORT_GAP, usable_columns
from tvnn.series.marks import MARKS, marked_cells
from tvnn.series.step import DAY, Step
from tvnn_forecast.inference import notices
from tvnn_forecast.inference.card import (
    COUPLED_GRAPH,
    FORECAST_GRAPH,
    OPERATOR_GRAPH,
    RELATED_GRAPH,
    SERVING_ARRAYS,
    GraphSpec,
    ModelCard,
)
from tvnn_forecast.inference.context import Arrays, Context, matched, spaced_rows, too_few_rows
from tvnn_forecast.inference.forecaster import BlockForecaster, Levels
from tvnn_forecast.inference.operators import Operators
from tvnn_forecast.inference.runners.quantile_operators import SEGMENT, Coordinates, OperatorFit
from tvnn_forecast.inference.runtime import Graph

GROUP_COLUMNS = 32
"""A wider table is forecast in even groups of neighbouring columns, so its cost stays linear."""
MAX_OUTLIERS = 3
"""The graph takes up to this many negative cells for errors."""
BAND = 0.1, 0.9
"""Blending and extrapolation read this band, from the last two levels of a run."""
START_TOLERANCE = 0.1
"""Related runs start together if they do so within this share of their length."""
RUNS_UNUSED = Notice(
    code="runs_unused",
    message="The series starts later than the training runs did, so they are not used as "
    "analogues. Send it from the first row of its run.",
)


class Run(NamedTuple):
    """The graph's outputs, each [series, columns, ...]."""

    quantiles: Floats  # [..., steps, 1 + levels], the median first
    local_weight: Floats
    bounded: Floats
    inliers: Floats  # [..., rows]: 0 where a cell is missing, or was taken for an error
    floored: Flags  # [..., 1]: no value is negative
    trust: Floats | None = None  # The weight of a model's training, where that is checked


OUTPUTS = 5
"""The fields of a `Run` that the graph gives, once for each of its heads."""


class QuantileRunner(BlockForecaster):
    learned_levels = 0.005, 0.995

    def __init__(self, ref: ModelRef, spec: GraphSpec, files: Mapping[str, bytes]) -> None:
        super().__init__(ref, spec, files)
        card = self.card
        self._network = Graph(files[FORECAST_GRAPH], keep_memory=True)
        self._coupled = Graph(files[COUPLED_GRAPH]) if card and card.coupled_rank else None
        self._related = Graph(files[RELATED_GRAPH]) if card and card.related_runs else None
        self._trained_columns = card.columns if card else ()
        self._places = {name.casefold(): at for at, name in enumerate(self._trained_columns)}
        coordinates = Coordinates.load(files[SERVING_ARRAYS]) if card else None
        self._fit = OperatorFit(ref, Graph(files[OPERATOR_GRAPH]), spec.segment, coordinates)

    def columns_of(self, frame: Frame) -> tuple[str, ...]:
        """With related runs it takes any: another plate's wells may have other names."""
        if self._related and {*map(str.casefold, frame.columns)} != self._places.keys():
            return frame.columns
        return super().columns_of(frame)

    def context(self, frame: Frame) -> Context:
        card, read, found, midway = self.card, frame, list[Notice](), False
        if card:
            read, found = matched(frame, card.step, self.columns_of(frame))
        columns, values, rows_used, left_out = _newest_rows(read, self.spec)
        if card and rows_used < card.full_rows:
            found.append(notices.short_context(rows_used, card.full_rows))
        if card and (midway := _starts_midway(frame, card)):
            found.append(RUNS_UNUSED)
        calendar = np.array(calendar_of(frame, self.spec.context), dtype=np.float32)
        inputs: Arrays = {"values": values, "calendar": calendar, "aligned": np.array(not midway)}
        return Context(frame, columns, inputs, rows_used, found + left_out)

    def block_inputs(self, context: Context, past: Floats) -> Arrays:
        inputs = {name: np.repeat(a[None], len(past), axis=0) for name, a in context.inputs.items()}
        inputs["values"][..., -context.rows_used :] = past[:, -context.rows_used :].swapaxes(1, 2)
        return inputs

    def run(self, columns: tuple[str, ...], inputs: Arrays, horizon: int, levels: Levels) -> Arrays:
        steps = self.spec.graph_steps
        if (marked := marked_cells(inputs["values"])) is not None:
            inputs = inputs | {"values": np.where(marked, np.nan, inputs["values"])}
        if horizon <= steps:
            run = self._forecast(columns, inputs, horizon, levels)
        else:  # The medians are fed back in.
            run = self._forecast(columns, inputs, steps, (*levels, *BAND))
            values, medians, bounded = inputs["values"], [run.quantiles[..., 0]], run.bounded
            checked = {} if run.trust is None else {"trust": run.trust}
            for _ in range(steps, horizon, steps):
                values = np.concatenate([values, medians[-1]], axis=2)[..., -self.spec.context :]
                later = self._forecast(columns, inputs | checked | {"values": values}, steps, ())
                medians.append(later.quantiles[..., 0])
                bounded = bounded + later.bounded
            beyond = _with_bands(np.concatenate(medians[1:], axis=2)[..., : horizon - steps], run)
            quantiles = np.concatenate([run.quantiles, beyond], axis=2)[..., : -len(BAND)]
            run = run._replace(quantiles=quantiles, bounded=bounded)
        return {
            "quantiles": np.ascontiguousarray(run.quantiles.transpose(0, 3, 2, 1)),
            "local_weight": run.local_weight.sum(axis=1).astype(np.float64) / len(columns),
            "bounded": run.bounded.any(axis=1),
            "diverged": np.zeros(len(run.bounded), dtype=bool),
            "floored": run.floored[..., 0],
            "inliers": run.inliers,
            **({} if run.trust is None else {"trust": run.trust}),
        }

    def notices(self, context: Context, outputs: Arrays, levels: Levels) -> list[Notice]:
        columns, values, steps = context.columns, context.inputs["values"], self.spec.graph_steps
        learned = min(self.card.horizon, steps) if self.card else steps
        return [
            *notices.on_horizon(outputs["quantiles"].shape[1], learned),
            *_on_outer_levels(levels, *self.learned_levels),
            *_on_missing_cells(columns, values),
            *self._on_outliers(context, outputs),
            *_on_constant_columns(columns, values),
            *[notices.BOUNDED] * bool(outputs["bounded"]),
        ]

    def notice_flags(self, context: Context, outputs: Arrays) -> Flags:
        values, bounded = context.inputs["values"], outputs["bounded"]
        outlying = (values == values) > outputs["inliers"]
        flags = [outlying.reshape(len(values), -1), _constant(values), bounded]
        if outlying.any():  # What is said of one depends on its value.
            series, marks = outlying.nonzero()[0], np.zeros((len(values), len(MARKS)), dtype=bool)
            np.logical_or.at(marks, series, values[outlying][:, None] == MARKS)
            flags += [marks, (outlying & (values < 0)).reshape(len(values), -1), outputs["floored"]]
        return np.column_stack(flags)

    def _on_outliers(self, context: Context, outputs: Arrays) -> list[Notice]:
        values = context.inputs["values"]
        if not (cells := (values == values) > outputs["inliers"]).any():
            return []
        if (marked := marked_cells(values)) is None:
            return self._on_lone_cells(context, outputs, cells)
        found = notices.on_marks(context.frame, context.columns, marked, values)
        return found + self._on_lone_cells(context, outputs, cells & ~marked)

    def _on_lone_cells(self, context: Context, outputs: Arrays, cells: Flags) -> list[Notice]:
        return notices.on_ignored_cells(context.frame, context.columns, cells)

    def newest_operator(self, context: Context, outputs: Arrays) -> Operators:
        frame, fit = context.frame, self._fit
        if self.card:
            try:
                frame = frame.select(self.card.columns)
            except InputError:  # Other columns have no place in this model's coordinates.
                fit = OperatorFit(self.card.adapted_from or self.ref, fit.graph, SEGMENT)
        return fit.at(frame, np.array([len(frame) - 1]))

    def operators(self, frame: Frame, stride: int | None = None) -> Operators:
        """Counted back from the last row. Each is what a forecast from its last row reports."""
        spec, found = self.spec, list[Notice]()
        if self.card:
            frame, found = matched(frame, self.card.step, self.card.columns)
        measured = np.append(0, (frame.values == frame.values).any(axis=1).cumsum())
        if measured[-1] < spec.min_rows:
            raise too_few_rows(frame, int(measured[-1]), spec.min_rows)
        least = min(2 * spec.segment, measured[-1])
        last = np.arange(len(frame) - 1, -1, -(stride or spec.segment))[::-1]
        read = frame.axis.ticks.searchsorted(frame.axis.ticks[last] - spec.operator_rows + 1)
        behind = measured[last + 1] - measured[read]
        # Just after a long gap there is too little to fit. Sparse rows throughout are no gap.
        kept = (measured[last + 1] >= least) & (behind >= min(least, behind.max() / 2))
        kept &= measured[last + 1] > measured[self._fit.first_rows(frame, last)]
        if not kept.any():
            raise too_few_rows(frame, 0, spec.min_rows, "Its newest rows are empty.")
        return replace(self._fit.at(frame, last[kept]), notices=found)

    def _forecast(
        self, columns: tuple[str, ...], inputs: Arrays, steps: int, levels: Levels
    ) -> Run:
        return self._stages(columns, inputs, steps, levels)[-1]

    def _stages(
        self, columns: tuple[str, ...], inputs: Arrays, steps: int, levels: Levels
    ) -> list[Run]:
        """The run of each of the network's heads, and then of a trained model's other graphs."""
        values, aligned = inputs["values"], inputs["aligned"]
        graphs = []
        if self._coupled and columns == self._trained_columns:
            graphs.append((self._coupled, np.ones_like(aligned)))
        if self._related and aligned.any():
            graphs.append((self._related, aligned))
        if not graphs:
            return self._run_network(inputs, steps, levels)
        levels = (*levels, *BAND)
        heads = self._run_network(inputs, steps, levels)
        run, places = heads[-1], [self._places.get(name.casefold(), -1) for name in columns]
        shared = {
            "values": values,
            "seen": run.inliers.reshape(-1, values.shape[2]),
            "floored": run.floored.reshape(-1, 1),
            "steps": np.arange(steps, dtype=np.int64),
            "scores": _normal_scores(levels),
            "columns": np.array(places * len(values), dtype=np.int64),
        }
        quantiles, weight = run.quantiles.reshape(-1, steps, 1 + len(levels)), run.local_weight
        for graph, applies in graphs:
            blended, shares = graph.run(quantiles=quantiles, **shared)
            used = np.repeat(applies, len(columns))[:, None]
            quantiles = np.where(used[..., None], blended, quantiles)
            weight = weight * (1 - (shares * used).mean(axis=1)).reshape(weight.shape)
        run = run._replace(quantiles=quantiles.reshape(run.quantiles.shape), local_weight=weight)
        return [
            each._replace(quantiles=each.quantiles[..., : -len(BAND)]) for each in (*heads, run)
        ]

    def _run_network(self, inputs: Arrays, steps: int, levels: Levels) -> list[Run]:
        if not inputs["signed"].any():
            return self._run_graph(inputs, steps, levels)
        # This graph floors a column at zero unless it has negative values, so give it some.
        values = inputs["values"]
        low, high = np.fmin.reduce(values, axis=2), np.fmax.reduce(values, axis=2)
        near_zero = inputs["signed"] & (low < high / 2) & ((values < 0).sum(axis=2) <= MAX_OUTLIERS)
        shift = np.where(near_zero, high, 0)[..., None]
        runs = self._run_graph(inputs | {"values": values - shift}, steps, levels)
        return [run._replace(quantiles=run.quantiles + shift[..., None]) for run in runs]

    def _run_graph(self, inputs: Arrays, steps: int, levels: Levels) -> list[Run]:
        values, calendar, signed = inputs["values"], inputs["calendar"], inputs["signed"]
        series, columns, _ = values.shape
        shared = {"steps": np.arange(steps, dtype=np.int64), "scores": _normal_scores(levels)}
        groups, size = -(-columns // GROUP_COLUMNS), max(1, GROUP_COLUMNS // columns)
        edges = [columns * group // groups for group in range(groups + 1)]
        parts = [
            self._network.run(
                values=values[at : at + size, start:stop],
                calendar=calendar[at : at + size],
                signed=signed[at : at + size, start:stop].reshape(-1, 1),
                **shared,
            )
            for at in range(0, series, size)
            for start, stop in pairwise(edges)
        ]
        outputs = map(np.concatenate, zip(*parts, strict=True)) if parts[1:] else parts[0]
        arrays = [each.reshape(series, columns, *each.shape[1:]) for each in outputs]
        return [Run(*arrays[at : at + OUTPUTS]) for at in range(0, len(arrays), OUTPUTS)]


def calendar_of(frame: Frame, context: int) -> tuple[float, ...]:
    """The rows in two of a day, a week and a year, or 0."""
    periods = [period for period in frame.axis.step.periods() if period <= context]
    return (*periods, 0, 0)[:2]


def rows_after(positions: Floats, start: float, step: Step) -> Floats:
    """Dates count round the year, as seasons do."""
    if step.kind == "calendar" and (step.seconds or 0) >= DAY and (year := step.rows_in("year")):
        return np.mod(positions - start, year)
    return positions - start


def _starts_midway(frame: Frame, card: ModelCard) -> bool:
    """Related runs are lined up at their first rows, so a series must begin where they did."""
    if card.runs_span is None or frame.axis.step.kind != card.step.kind:
        return False
    start, end = card.runs_span
    slack = START_TOLERANCE * (end - start)
    late = rows_after(frame.axis.positions(0, 1), start - slack, card.step)[0] - slack
    return bool(slack < late < end - start)


def _newest_rows(
    frame: Frame, spec: GraphSpec
) -> tuple[tuple[str, ...], Floats, int, list[Notice]]:
    """The columns that can be forecast; their values [columns, a multiple of the graph's steps],
    evenly spaced; how many of those rows were measured; and notices of the columns left out."""
    least, steps, ticks = spec.min_rows, spec.graph_steps, frame.axis.ticks
    if len(frame) < least:
        raise too_few_rows(frame, len(frame), least)
    length = min(spec.context, (int(ticks[-1] - ticks[0]) // steps + 1) * steps)
    values = np.ascontiguousarray(spaced_rows(frame, np.array([len(frame) - 1]), length)[0].T)
    observed = values == values
    counts, measured = observed.sum(axis=1), observed.any(axis=0)
    if not measured[-SHORT_GAP - 1 :].any():
        why = f"The series ends in more than {SHORT_GAP} rows with no values."
        raise too_few_rows(frame, 0, least, why)
    columns, found = usable_columns([frame])
    if columns != frame.columns or counts.min() < least:
        names = np.array(frame.columns, dtype=object)
        reported = np.fromiter(map(set(columns).__contains__, frame.columns), bool)
        kept = reported & (counts >= least)
        if not kept.any():
            raise too_few_rows(frame, int(counts[reported].max(initial=0)), least)
        if len(short := names[reported & ~kept]):
            message = f"Left out {count(len(short), 'column')} with under {least} values: "
            found.append(Notice(code="short_column", message=f"{message}{quote_some(short)}."))
        columns, values = tuple(names[kept]), values[kept]
    return columns, values, int(measured.sum()), found


@lru_cache(maxsize=256)
def _normal_scores(levels: Levels) -> Floats:
    """The median's first."""
    return np.array([NormalDist().inv_cdf(level) for level in (0.5, *levels)])


def _with_bands(medians: Floats, first: Run) -> Floats:
    """Later medians with the first run's bands, widened by a power of the step.

    The exponent is the one by which that run's `BAND` widened, clipped to between 0 and a random
    walk's 0.5. A later run's own bands would be too narrow: it takes smooth medians for data.
    """
    floored, steps = first.floored[..., None], first.quantiles.shape[2]

    def roots(values: Floats) -> Floats:
        return np.where(floored, np.sqrt(np.abs(values)), values)

    learned = roots(first.quantiles)
    offsets = learned - learned[..., :1]
    early, late = (offsets[:, :, n : 2 * n].mean(axis=2) for n in (steps // 4, steps // 2))
    with np.errstate(all="ignore"):
        widening = np.diff(late[..., -2:]) / np.diff(early[..., -2:])
        pace = np.nan_to_num(np.log2(widening)).clip(0, 0.5)
    # `late` is the mean over the run's second half, and so stands at 0.75 of its steps.
    ahead = np.arange(steps + 1, steps + 1 + medians.shape[2]) / (0.75 * steps)
    bands = roots(medians[..., None]) + late[:, :, None] * ahead[:, None] ** pace[:, :, None]
    return np.asarray(np.where(floored, np.square(bands.clip(min=0)), bands))


def _on_outer_levels(levels: Levels, low: float, high: float) -> list[Notice]:
    if not (outer := [level for level in levels if not low <= level <= high]):
        return []
    message = (
        f"The model learned the levels from {low} to {high}, so the quantiles at "
        f"{', '.join(map(level_key, outer))} are extrapolated, and rough."
    )
    return [Notice(code="few_errors", message=message)]


def _on_missing_cells(columns: tuple[str, ...], values: Floats) -> list[Notice]:
    """Those after a column's first value, in a window of [columns, rows]."""
    observed = values == values
    missing = values.shape[1] - observed.argmax(axis=1) - observed.sum(axis=1)
    if not missing.any():
        return []
    message = (
        f"Bridged {count(int(missing.sum()), 'missing value')} in "
        f"{quote_some(compress(columns, missing))}. The model knows which they are."
    )
    return [Notice(code="gap_filled", message=message)]


def _constant(values: Floats) -> Flags:
    return np.asarray(np.fmax.reduce(values, axis=-1) == np.fmin.reduce(values, axis=-1))


def _on_constant_columns(columns: tuple[str, ...], values: Floats) -> list[Notice]:
    if not (flat := _constant(values)).any():
        return []
    message = (
        f"Nothing has changed in {quote_some(compress(columns, flat))}, so the forecast stays "
        "there, with bands of no width."
    )
    return [Notice(code="constant_column", message=message)]
