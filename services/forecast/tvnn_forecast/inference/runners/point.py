"""The `point-1` interface: models trained from scratch, those of format 1 and the paper recipe's.

The graph takes scaled rows with no gaps, and gives a point forecast. Its quantiles come from the
errors that the model made on held-out rows.
"""

from collections.abc import Mapping
from functools import lru_cache
from itertools import compress

import numpy as np

from tvnn.errors import quote_some
from tvnn.schemas.common import ModelRef, Notice
from tvnn.schemas.forecast import level_key
from tvnn.series.arrays import Floats, Integers
from tvnn.series.frame import Frame
from tvnn.series.gaps import gap_notices, newest_run, runs, usable_columns
from tvnn_forecast.inference import notices
from tvnn_forecast.inference.card import (
    FORECAST_GRAPH,
    OPERATOR_GRAPH,
    SERVING_ARRAYS,
    GraphSpec,
    ModelCard,
)
from tvnn_forecast.inference.context import CELLS_IN_BATCH, Arrays, Context, matched, too_few_rows
from tvnn_forecast.inference.forecaster import Forecaster, Levels
from tvnn_forecast.inference.operators import (
    Operators,
    OperatorSummaries,
    concatenate,
    summarise_operators,
)
from tvnn_forecast.inference.runners.point_arrays import PAST_ROWS, ServingArrays
from tvnn_forecast.inference.runners.point_bounds import Bounds, without_wrong_cells
from tvnn_forecast.inference.runtime import Graph

SEASON_COLUMNS = 8
SEASON_INFERRED = Notice(
    code="season_inferred",
    message="The series has no dates, so its place in the season was judged from its shape.",
)


class PointRunner(Forecaster):
    card: ModelCard

    def __init__(self, ref: ModelRef, spec: GraphSpec, files: Mapping[str, bytes]) -> None:
        super().__init__(ref, spec, files)
        self._arrays = ServingArrays.load(files[SERVING_ARRAYS])
        self._forecast = Graph(files[FORECAST_GRAPH])
        self._operator = Graph(files[OPERATOR_GRAPH])

    def context(self, frame: Frame) -> Context:
        card, arrays = self.card, self._arrays
        read, found = matched(frame, card.step, card.columns)
        read, ignored = without_wrong_cells(read, arrays.scaling)
        run, repairs = newest_run(read, card.context)
        rows, observed, known, columns = run.values, run.observed, len(run.values), card.columns
        if known < card.min_rows:
            gap = "".join(notice.message for notice in repairs if notice.code == "long_gap")
            raise too_few_rows(frame, known, card.min_rows, gap)
        found += ignored + repairs
        if not observed[-1].all():
            rows = np.where(np.isnan(rows), arrays.summary_center, rows)
            columns, left_out = usable_columns([read])
            found += left_out
        if known < card.full_rows:
            found.append(notices.short_context(known, card.full_rows))
        position = 0.0
        if card.calendar and frame.axis.step.kind == "calendar":
            position = float(frame.axis.positions(len(frame) - 1, len(frame))[0])
        elif card.calendar:
            position = _likeliest_position(arrays.scaling.apply(rows), arrays.season, card.calendar)
            found.append(SEASON_INFERRED)
        if known < card.context:
            padding = _padding(known, card.context, card.period)
            rows, observed = rows.take(padding, axis=0), observed.take(padding, axis=0)
        inputs = {"values": rows, "observed": observed, "clock": np.array([position, known])}
        return Context(frame, columns, inputs, known, found)

    @np.errstate(all="ignore")  # Whatever overflows is marked as diverged.
    def run(self, columns: tuple[str, ...], inputs: Arrays, horizon: int, levels: Levels) -> Arrays:
        card, scaling, errors = self.card, self._arrays.scaling, self._arrays.errors
        bounds, clock = Bounds.of(inputs["values"], scaling), inputs["clock"]
        rows = context = bounds.to_model(inputs["values"])
        made, operators, weights, clipped, apart = self._forecast.run_in_parts(
            context=scaling.for_graph(rows), clock=clock
        )
        parts, observed = [scaling.undo(made)], inputs["observed"][:, -PAST_ROWS:]
        past, near = rows[:, -PAST_ROWS:] / scaling.scale, parts[0] / scaling.scale
        error_scales = errors.scale.error_scales(past, observed, clock[:, 1], near, apart)
        for done in range(card.graph_steps, horizon, card.graph_steps):
            fed = bounds.bound(np.nan_to_num(parts[-1]))[0]
            context = np.concatenate([context, fed], axis=1)[:, -card.context :]
            made, _, _, again, _ = self._forecast.run_in_parts(
                context=scaling.for_graph(context), clock=clock + done
            )
            parts.append(scaling.undo(made))
            clipped = clipped + again
        forecast = np.concatenate(parts, axis=1)[:, :horizon]
        # A column that has not moved in a whole season stays put. A shorter rest may be night.
        rested = bounds.flat & (clock[:, 1, None, None] > max(card.period, card.calendar))
        forecast, acted = bounds.bound(np.where(scaling.constant | rested, rows[:, -1:], forecast))

        bands = errors.quantiles(error_scales, forecast / scaling.scale, levels) * scaling.scale
        grid = bounds.to_user(np.concatenate([forecast[None], bands.swapaxes(0, 1)]))
        grid = np.where(scaling.constant, grid[0], grid).swapaxes(0, 1)
        finite = np.isfinite(grid).all(axis=(1, 2, 3)) & np.isfinite(operators).all(axis=(1, 2))
        reported = np.fromiter(map(set(columns).__contains__, card.columns), bool)
        return {
            "quantiles": np.ascontiguousarray(grid[..., reported]),
            "floored": bounds.floor[:, 0, reported] == 0,
            "local_weight": weights,
            "bounded": acted | (clipped > 0),
            "diverged": ~finite,
            "rescaled": bounds.rescaled,
            "operator": operators,
            "segment": rows[:, -card.segment :],
        }

    def notices(self, context: Context, outputs: Arrays, levels: Levels) -> list[Notice]:
        card = self.card
        found = notices.on_horizon(
            outputs["quantiles"].shape[1], min(card.horizon, card.graph_steps)
        )
        if thin := self._arrays.errors.thin_levels(levels):
            message = (
                f"Too few held-out errors lie beyond the levels {', '.join(map(level_key, thin))}, "
                "so those quantiles are rough. More training rows would firm them up."
            )
            found.append(Notice(code="few_errors", message=message))
        if outputs["bounded"]:
            found.append(notices.BOUNDED)
        if rescaled := quote_some(compress(card.columns, outputs["rescaled"])):
            message = (
                f"The values of {rescaled} are of a very different size than in training, so they "
                "were rescaled for the model. Check their units."
            )
            found.append(Notice(code="rescaled", message=message))
        return found

    def newest_operator(self, context: Context, outputs: Arrays) -> Operators:
        segments = self._arrays.summarised(outputs["segment"][None])
        summaries = summarise_operators(outputs["operator"][None], segments)
        return self._placed(summaries, context.frame, np.array([len(context.frame) - 1]), [])

    def operators(self, frame: Frame, stride: int | None = None) -> Operators:
        """Counted back from each run's end. Each is what a forecast from its last row reports."""
        card, arrays = self.card, self._arrays
        frame, found = matched(frame, card.step, card.columns)
        parts, last_rows, longest = [], [], 0
        size = max(1, CELLS_IN_BATCH // (card.context * len(card.columns)))
        for run in runs(frame):
            longest = max(longest, len(run.values))
            ends = np.arange(len(run.values), card.min_rows - 1, -(stride or card.segment))[::-1]
            for at in range(0, len(ends), size):
                given = run.as_known(padded_rows(ends[at : at + size], card.context, card.period))
                given = np.where(np.isnan(given), arrays.summary_center, given)
                rows = Bounds.of(given, arrays.scaling).to_model(given[:, -card.operator_rows :])
                [fitted] = self._operator.run_in_parts(context=arrays.scaling.for_graph(rows))
                segments = arrays.summarised(rows[:, -card.segment :])
                parts.append(summarise_operators(np.nan_to_num(fitted), segments))
            last_rows.append(run.start + ends - 1)
        if not parts:
            raise too_few_rows(frame, longest, card.min_rows)
        found += gap_notices([frame])
        return self._placed(concatenate(parts), frame, np.concatenate(last_rows), found)

    def _placed(
        self, summaries: OperatorSummaries, frame: Frame, last_rows: Integers, found: list[Notice]
    ) -> Operators:
        return Operators(
            **vars(summaries),
            source=self.ref,
            frame=frame,
            first_rows=last_rows - self.card.segment + 1,
            last_rows=last_rows,
            notices=found,
        )


def padded_rows(known: Integers, length: int, period: float) -> Integers:
    """For series of `known` rows, the row to read for each of the last `length`: [series, length].

    A series that holds a whole season repeats it backwards. Any other holds its first row.
    """
    rows = known[:, None] + np.arange(-length, 0)
    if period and rows[:, 0].min() < 0:
        repeated = rows + np.round(np.ceil(-rows / period) * period).astype(np.int64)
        rows = np.where((rows < 0) & (known[:, None] > period + 1), repeated, rows)
    held: Integers = np.maximum(rows, 0)
    return held


@lru_cache(maxsize=256)
def _padding(known: int, length: int, period: float) -> Integers:
    rows: Integers = padded_rows(np.array([known]), length, period)[0]
    return rows


def _likeliest_position(scaled: Floats, means: Floats, period: float) -> float:
    """The position of the last row at which the rows best match `means`: [phases, columns]."""
    rows = scaled[:, :SEASON_COLUMNS] - scaled[:, :SEASON_COLUMNS].mean(axis=0)
    positions = np.arange(len(means)) * (period / len(means))
    expected = means[_bins(positions[:, None] + np.arange(1 - len(rows), 1), period, len(means))]
    expected = expected - expected.mean(axis=1, keepdims=True)
    match = (expected * rows).sum(axis=(1, 2)) / np.sqrt(
        np.square(expected).sum(axis=(1, 2)) + 1e-12
    )
    return float(positions[match.argmax()])


def _bins(position: Floats, period: float, bins: int) -> np.ndarray:
    return np.round(position % period * (bins / period)).astype(np.int64) % bins
