"""A trained model as its users hold it: check, scale, run, unscale. Free of torch."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError

from tvnn.errors import DamagedModelError, InputError, TooLargeError, TvnnError
from tvnn.schemas.common import ModelRef
from tvnn.schemas.forecast import DEFAULT_QUANTILES, MAX_HORIZON, MAX_QUANTILES
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn.series.gaps import gap_notices, runs
from tvnn.store import StoredModel
from tvnn_forecast.inference.card import FORECAST_GRAPH, OPERATOR_GRAPH, SERVING_ARRAYS, ModelCard
from tvnn_forecast.inference.contexts import Context, matched, newest_context, too_few_rows
from tvnn_forecast.inference.notices import BOUNDED, on_question, rescaled
from tvnn_forecast.inference.operators import Operators, describe
from tvnn_forecast.inference.padding import padded_rows
from tvnn_forecast.inference.prediction import Prediction
from tvnn_forecast.inference.rollout import roll_out
from tvnn_forecast.inference.runtime import Graph
from tvnn_forecast.inference.stored_arrays import ServingArrays

SERVED_FILES = SERVING_ARRAYS, FORECAST_GRAPH, OPERATOR_GRAPH
CELLS_IN_GROUP = 1_000_000
MAX_FORECAST_CELLS = 50_000_000


class Query(NamedTuple):
    frame: Frame
    horizon: int
    levels: Sequence[float] = DEFAULT_QUANTILES


class Forecaster:
    """Holds no state between calls, so threads may share one."""

    def __init__(self, ref: ModelRef, card: ModelCard, files: Mapping[str, bytes]) -> None:
        self.ref, self.card = ref, card
        self._arrays = ServingArrays.load(files[SERVING_ARRAYS])
        self._forecast = Graph(files[FORECAST_GRAPH])
        self._operator = Graph(files[OPERATOR_GRAPH])
        self.nbytes = sum(len(files[n]) for n in SERVED_FILES)

    @classmethod
    def load(cls, stored: StoredModel) -> Self:
        """Reads the version whole, and makes one forecast to prove it."""
        try:
            files = {name: (stored.path / name).read_bytes() for name in SERVED_FILES}
            self = cls(stored.ref, ModelCard.model_validate(stored.meta), files)
            rows = np.tile(self._arrays.summary_center, (self.card.min_rows, 1))
            self.predict(Frame.from_values(self.card.columns, rows), 1)
        except (TvnnError, OSError, ValidationError, SafetensorError, LookupError) as error:
            cause = error if isinstance(error, TvnnError) else "its files do not make a model"
            raise DamagedModelError(
                f"The forecaster {stored.ref} is damaged: {cause}. Train it again, or go back to "
                f"an earlier version with `tvnn models rollback {stored.ref.name}`."
            ) from error
        return self

    def global_operator(self) -> Floats:
        """K^g, in the coordinates of the Koopman matrices."""
        return self._arrays.global_operator.T.copy()

    def predict(
        self, frame: Frame, horizon: int, levels: Sequence[float] = DEFAULT_QUANTILES
    ) -> Prediction:
        [outcome] = self.predict_many([Query(frame, horizon, levels)])
        if isinstance(outcome, TvnnError):
            raise outcome
        return outcome

    def predict_many(self, queries: Sequence[Query]) -> list[Prediction | TvnnError]:
        """Queries with the same horizon and levels share graph runs. None affects another."""
        outcomes: dict[int, Prediction | TvnnError] = {}
        groups: dict[tuple[int, tuple[float, ...]], list[int]] = {}
        for index, query in enumerate(queries):
            groups.setdefault((query.horizon, tuple(sorted({*query.levels}))), []).append(index)
        for (horizon, levels), members in groups.items():
            cells = (self.card.context + max(horizon, 0) * (len(levels) + 1)) * len(
                self.card.columns
            )
            size = max(1, CELLS_IN_GROUP // cells)
            for at in range(0, len(members), size):
                ready = {}
                for index in members[at : at + size]:
                    try:
                        _check(horizon, levels, cells)
                        ready[index] = newest_context(queries[index].frame, self.card, self._arrays)
                    except TvnnError as error:
                        outcomes[index] = error
                if ready:
                    frames = [queries[index].frame for index in ready]
                    made = self._answer(frames, list(ready.values()), horizon, levels)
                    outcomes.update(zip(ready, made, strict=True))
        return [outcomes[index] for index in range(len(queries))]

    def operators(self, frame: Frame, stride: int | None = None) -> Operators:
        """One for each segment with enough rows behind it, counted back from each run's end."""
        card, arrays = self.card, self._arrays
        frame, notices = matched(frame, card)
        parts, last_rows, longest = [], [], 0
        size = max(1, CELLS_IN_GROUP // (card.operator_rows * len(card.columns)))
        for run in runs(frame):
            longest = max(longest, len(run.values))
            values = np.where(np.isnan(run.values), arrays.summary_center, run.values)
            ends = np.arange(len(values), card.min_rows - 1, -(stride or card.segment))[::-1]
            for at in range(0, len(ends), size):
                windows = values[padded_rows(ends[at : at + size], card.operator_rows, card.period)]
                [found] = self._operator.run(context=arrays.scaling.for_graph(windows))
                parts.append(describe(np.nan_to_num(found), windows[:, -card.segment :], arrays))
            last_rows.append(run.start + ends - 1)
        if not parts:
            raise too_few_rows(frame, longest, card.min_rows)
        fields = {name: np.concatenate([vars(p)[name] for p in parts]) for name in vars(parts[0])}
        last = np.concatenate(last_rows)
        return Operators(
            **fields,
            source=self.ref,
            axis=frame.axis,
            first_rows=last - card.segment + 1,
            last_rows=last,
            notices=notices + gap_notices([frame]),
        )

    def _answer(
        self, frames: list[Frame], contexts: list[Context], horizon: int, levels: tuple[float, ...]
    ) -> Iterator[Prediction | TvnnError]:
        card = self.card
        given = np.array([context.rows for context in contexts])
        clock = np.array([(context.position, context.known) for context in contexts])
        rolled = roll_out(self._forecast, card, self._arrays, given, clock, horizon, levels)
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


def _check(horizon: int, levels: tuple[float, ...], cells: int) -> None:
    if not 1 <= horizon <= MAX_HORIZON:
        raise InputError(f"The horizon is {horizon}. Choose one from 1 to {MAX_HORIZON}.")
    if len(levels) > MAX_QUANTILES or not all(0 < level < 1 for level in levels):
        raise InputError(f"Give at most {MAX_QUANTILES} quantile levels, each between 0 and 1.")
    if cells > MAX_FORECAST_CELLS:
        raise TooLargeError(
            f"The answer would hold over {MAX_FORECAST_CELLS:,} numbers. "
            "Ask for a shorter horizon or fewer quantiles."
        )
