"""A trained model as its users hold it: check, scale, run, unscale. Free of torch."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError

from tvnn.errors import DamagedModelError, InputError, TooLargeError, TvnnError, quote_some
from tvnn.schemas.common import ModelRef, Notice
from tvnn.schemas.forecast import DEFAULT_QUANTILES, MAX_HORIZON, MAX_QUANTILES
from tvnn.store import StoredModel
from tvnn.tables.arrays import Flags, Floats
from tvnn.tables.frame import Frame
from tvnn.tables.gaps import gap_notices, runs
from tvnn_forecast.arrays import ServingArrays
from tvnn_forecast.card import FORECAST_GRAPH, OPERATOR_GRAPH, SERVING_ARRAYS, ModelCard
from tvnn_forecast.contexts import Context, matched, newest_context, too_few_rows
from tvnn_forecast.limits import Limits
from tvnn_forecast.operators import Operators, describe
from tvnn_forecast.padding import padded_rows
from tvnn_forecast.prediction import Prediction, level_key
from tvnn_forecast.quantiles import PAST_ROWS
from tvnn_forecast.runtime import Graph

CELLS_IN_GROUP = 1_000_000
MAX_FORECAST_CELLS = 50_000_000


class Query(NamedTuple):
    frame: Frame
    horizon: int
    levels: Sequence[float] = DEFAULT_QUANTILES


class Forecaster:
    """Holds no state between calls, so threads may share one."""

    def __init__(
        self, ref: ModelRef, card: ModelCard, files: Mapping[str, bytes], threads: int = 1
    ) -> None:
        self.ref, self.card = ref, card
        self._arrays = ServingArrays.load(files[SERVING_ARRAYS])
        self._forecast = Graph(files[FORECAST_GRAPH], threads)
        self._operator = Graph(files[OPERATOR_GRAPH], threads)
        self.nbytes = sum(len(files[n]) for n in (SERVING_ARRAYS, FORECAST_GRAPH, OPERATOR_GRAPH))

    @classmethod
    def load(cls, stored: StoredModel, threads: int = 1) -> Self:
        """Reads the version whole, and makes one forecast to prove it."""
        try:
            names = SERVING_ARRAYS, FORECAST_GRAPH, OPERATOR_GRAPH
            files = {name: (stored.path / name).read_bytes() for name in names}
            self = cls(stored.ref, ModelCard.model_validate(stored.meta), files, threads)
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
                [found] = self._operator.run(context=self._scaled(windows))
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

    def _scaled(self, values: Floats) -> np.ndarray:
        scaling = self._arrays.scaling
        scaled = (values - scaling.center) * scaling.gain
        return np.minimum(np.maximum(scaled, -1e6), 1e6, dtype=np.float32)

    def _roll_out(
        self, rows: Floats, clock: Floats, horizon: int, limits: Limits
    ) -> tuple[Floats, Flags, Floats, Floats]:
        """The forecast, where it was bounded, and the first run's operators and local weights."""
        scaling, steps = self._arrays.scaling, self.card.graph_steps
        made, operators, weights, clipped = self._forecast.run(
            context=self._scaled(rows), clock=clock
        )
        parts, last = [scaling.undo(made)], rows[:, -1:]
        for done in range(steps, horizon, steps):
            fed = limits.bound(np.nan_to_num(parts[-1]))[0]
            rows = np.concatenate([rows, fed], axis=1)[:, -self.card.context :]
            later = clock + np.array([done, 0])
            made, _, _, again = self._forecast.run(context=self._scaled(rows), clock=later)
            parts.append(scaling.undo(made))
            clipped = clipped + again
        forecast = np.where(scaling.constant, last, np.concatenate(parts, axis=1)[:, :horizon])
        forecast, acted = limits.bound(forecast)
        return forecast, acted.any(axis=1) | (clipped > 0), operators, weights

    def _answer(
        self, frames: list[Frame], contexts: list[Context], horizon: int, levels: tuple[float, ...]
    ) -> list[Prediction | TvnnError]:
        card, arrays = self.card, self._arrays
        scale = arrays.scaling.scale
        given = np.array([context.rows for context in contexts])
        clock = np.array([(context.position, context.known) for context in contexts])
        limits = Limits.of(given, arrays.scaling)
        rows = limits.to_model(given)
        with np.errstate(all="ignore"):  # Whatever overflows is refused below.
            forecast, bounded, operators, weights = self._roll_out(rows, clock, horizon, limits)
            changes = arrays.errors.scale.changes(rows[:, -PAST_ROWS:] / scale, clock[:, 1])
            bands = arrays.errors.quantiles(changes, forecast / scale, np.array(levels))
            values = limits.to_user(forecast)
            quantiles = limits.to_user(bands.swapaxes(0, 1) * scale).swapaxes(0, 1)
            quantiles = np.where(arrays.scaling.constant, values[:, None], quantiles)
            sums = (
                values.sum(axis=(1, 2)) + quantiles.sum(axis=(1, 2, 3)) + operators.sum(axis=(1, 2))
            )
        sound = np.isfinite(sums)
        operators[~sound] = 0
        described = describe(operators, rows[:, -card.segment :], arrays)
        shared = self._notices(horizon, levels)
        foreign = limits.foreign[:, 0]
        outcomes: list[Prediction | TvnnError] = []
        for at, (frame, context) in enumerate(zip(frames, contexts, strict=True)):
            if not sound[at]:
                outcomes.append(InputError(DIVERGED, code="diverged"))
                continue
            notices = context.notices + shared + [BOUNDED] * bool(bounded[at])
            if foreign[at].any():
                notices.append(_rescaled(card.columns, foreign[at]))
            kept, columns = context.reported, card.columns
            koopman = described.fields(at)
            diagnostics = {
                "spectral_radius": koopman["spectral_radius"],
                "bounded": bool(bounded[at]),
                "validation_skill": card.validation.skill,
                "local_weight": float(weights[at]),
                "rows_used": context.known,
            }
            outcomes.append(
                Prediction(
                    self.ref,
                    frame,
                    columns if kept is None else tuple(columns[each] for each in kept),
                    np.ascontiguousarray(values[at] if kept is None else values[at][:, kept]),
                    levels,
                    np.ascontiguousarray(
                        quantiles[at] if kept is None else quantiles[at][..., kept]
                    ),
                    card.segment,
                    koopman,
                    diagnostics,
                    notices,
                )
            )
        return outcomes

    def _notices(self, horizon: int, levels: tuple[float, ...]) -> list[Notice]:
        notices, measured = [], min(self.card.horizon, self.card.graph_steps)
        if horizon > measured:
            message = (
                f"The model was trained and checked up to {measured} rows ahead. Later rows build "
                "on its own forecasts, and their quantiles are extrapolated."
            )
            notices.append(Notice(code="horizon_extended", message=message))
        if thin := self._arrays.errors.thin_levels(levels):
            message = (
                f"Too few held-out errors lie beyond the levels {', '.join(map(level_key, thin))}, "
                "so those quantiles are rough. More training rows would firm them up."
            )
            notices.append(Notice(code="few_errors", message=message))
        return notices


DIVERGED = (
    "The model gives no finite forecast for this series. Shorten the horizon, or train a model "
    "with the default recipe on data like it."
)
BOUNDED = Notice(
    code="growth_bounded",
    message="The forecast grew far past anything in the data, so its growth was bounded.",
)


def _rescaled(columns: Sequence[str], foreign: Flags) -> Notice:
    names = quote_some(columns[at] for at in np.flatnonzero(foreign))
    message = (
        f"The values of {names} are of a very different size than in training, so they were "
        "rescaled for the model. Check their units."
    )
    return Notice(code="rescaled", message=message)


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
