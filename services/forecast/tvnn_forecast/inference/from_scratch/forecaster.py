"""A forecaster that was trained from scratch: check, scale, run, unscale."""

from collections.abc import Iterator, Mapping

import numpy as np

from tvnn.errors import InputError, TvnnError
from tvnn.schemas.common import ModelRef
from tvnn.series.frame import Frame
from tvnn.series.gaps import gap_notices, runs
from tvnn_forecast.inference.card import (
    FORECAST_GRAPH,
    OPERATOR_GRAPH,
    SERVING_ARRAYS,
    ModelCard,
)
from tvnn_forecast.inference.checks import matched, too_few_rows
from tvnn_forecast.inference.forecaster import CELLS_IN_GROUP, Forecaster, Outcome
from tvnn_forecast.inference.from_scratch.contexts import Context, newest_context
from tvnn_forecast.inference.from_scratch.limits import Limits
from tvnn_forecast.inference.from_scratch.notices import on_question, rescaled
from tvnn_forecast.inference.from_scratch.padding import padded_rows
from tvnn_forecast.inference.from_scratch.rollout import roll_out
from tvnn_forecast.inference.from_scratch.stored_arrays import ServingArrays
from tvnn_forecast.inference.notices import BOUNDED
from tvnn_forecast.inference.operators import Operators, joined, summarise_operators
from tvnn_forecast.inference.prediction import Prediction
from tvnn_forecast.inference.runtime import Graph


class ScratchForecaster(Forecaster):
    card: ModelCard

    def __init__(self, ref: ModelRef, card: ModelCard, files: Mapping[str, bytes]) -> None:
        self.ref, self.card = ref, card
        self.min_rows, self.context, self.segment = card.min_rows, card.context, card.segment
        self.operator_rows, self.graph_steps = card.operator_rows, card.graph_steps
        self._arrays = ServingArrays.load(files[SERVING_ARRAYS])
        self._forecast = Graph(files[FORECAST_GRAPH])
        self._operator = Graph(files[OPERATOR_GRAPH])

    def operators(self, frame: Frame, stride: int | None = None) -> Operators:
        """Counted back from each run's end. Each is what a forecast from its last row reports."""
        card, arrays = self.card, self._arrays
        frame, notices = matched(frame, card.step, card.columns)
        parts, last_rows, longest = [], [], 0
        size = max(1, CELLS_IN_GROUP // (card.context * len(card.columns)))
        for run in runs(frame):
            longest = max(longest, len(run.values))
            ends = np.arange(len(run.values), card.min_rows - 1, -(stride or card.segment))[::-1]
            for at in range(0, len(ends), size):
                given = run.as_known(padded_rows(ends[at : at + size], card.context, card.period))
                given = np.where(np.isnan(given), arrays.summary_center, given)
                rows = Limits.of(given, arrays.scaling).to_model(given[:, -card.operator_rows :])
                [found] = self._operator.run_in_parts(context=arrays.scaling.for_graph(rows))
                segments = arrays.summarised(rows[:, -card.segment :])
                parts.append(summarise_operators(np.nan_to_num(found), segments))
            last_rows.append(run.start + ends - 1)
        if not parts:
            raise too_few_rows(frame, longest, card.min_rows)
        last = np.concatenate(last_rows)
        return Operators(
            **vars(joined(parts)),
            source=self.ref,
            axis=frame.axis,
            first_rows=last - card.segment + 1,
            last_rows=last,
            notices=notices + gap_notices([frame]),
        )

    def _answer(
        self, frames: list[Frame], horizon: int, levels: tuple[float, ...]
    ) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        ready: dict[int, Context] = {}
        for index, frame in enumerate(frames):
            try:
                ready[index] = newest_context(frame, self.card, self._arrays)
            except TvnnError as error:
                outcomes[index] = error
        if ready:
            made = self._run([frames[index] for index in ready], [*ready.values()], horizon, levels)
            outcomes.update(zip(ready, made, strict=True))
        return [outcomes[index] for index in range(len(frames))]

    def _run(
        self, frames: list[Frame], contexts: list[Context], horizon: int, levels: tuple[float, ...]
    ) -> Iterator[Outcome]:
        card = self.card
        given = np.array([context.rows for context in contexts])
        clock = np.array([(context.position, context.known) for context in contexts])
        measured = np.array([context.measured for context in contexts])
        rolled = roll_out(
            self._forecast, card, self._arrays, given, measured, clock, horizon, levels
        )
        shared = on_question(card, self._arrays.errors, horizon, levels)
        for at, (frame, context) in enumerate(zip(frames, contexts, strict=True)):
            if not rolled.finite[at]:
                yield InputError(
                    "The model gives no finite forecast for this series. Shorten the horizon, or "
                    "train a model with the default recipe on data like it.",
                    code="diverged",
                )
                continue
            notices = context.notices + shared + [BOUNDED] * rolled.bounded[at]
            if rolled.foreign is not None and rolled.foreign[at].any():
                notices.append(rescaled(card.columns, rolled.foreign[at]))
            columns, values, quantiles = card.columns, rolled.values[at], rolled.quantiles[at]
            if (kept := context.reported) is not None:
                columns = tuple(columns[each] for each in kept)
                values, quantiles = values[:, kept], quantiles[..., kept]
            koopman = rolled.described.fields(at)
            yield Prediction(
                model=self.ref,
                frame=frame,
                columns=columns,
                values=np.ascontiguousarray(values),
                levels=levels,
                quantiles=np.ascontiguousarray(quantiles),
                segment=card.segment,
                koopman=koopman,
                diagnostics={
                    "spectral_radius": koopman["spectral_radius"],
                    "bounded": rolled.bounded[at],
                    "validation_skill": card.validation.skill,
                    "local_weight": rolled.local_weight[at],
                    "rows_used": context.known,
                },
                notices=notices,
            )
