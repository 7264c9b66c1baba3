"""What every forecaster answers, whether pretrained or trained on a file. Free of torch."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from tvnn.errors import InputError, TooLargeError, TvnnError
from tvnn.schemas.common import ModelRef
from tvnn.schemas.events import Events
from tvnn.schemas.forecast import DEFAULT_QUANTILES, MAX_HORIZON, MAX_QUANTILES
from tvnn.series.frame import Frame
from tvnn_forecast.inference.card import ModelCard
from tvnn_forecast.inference.fingerprints import Fingerprints
from tvnn_forecast.inference.operators import Operators
from tvnn_forecast.inference.prediction import Prediction

CELLS_IN_GROUP = 1_000_000
"""Work is done in groups of about this many numbers, so that its memory stays small."""
MAX_FORECAST_CELLS = 50_000_000

Outcome = Prediction | TvnnError


class Query(NamedTuple):
    frame: Frame
    horizon: int
    levels: Sequence[float] = DEFAULT_QUANTILES
    events: Events | None = None
    """Answered by `events.answer_queries`, not by the forecaster."""
    known: tuple[str, ...] = ()
    """The columns that are drivers. Likewise not the forecaster's concern."""


class Forecaster(ABC):
    """Holds no state between calls, so threads may share one."""

    ref: ModelRef
    card: ModelCard | None
    """What it was trained on. `tvnn/base` has none: it takes any columns, at any step."""
    fingerprints: Fingerprints | None = None
    """Of its training rows. `tvnn/base` has seen none, and format 1 did not store them."""
    min_rows: int
    context: int
    """The most rows that a forecast reads."""
    segment: int
    operator_rows: int
    graph_steps: int
    nbytes: int

    def columns_of(self, frame: Frame) -> tuple[str, ...]:
        """Those that it would read of this series."""
        return (self.card or frame).columns

    def predict(
        self, frame: Frame, horizon: int, levels: Sequence[float] = DEFAULT_QUANTILES
    ) -> Prediction:
        [outcome] = self.predict_many([Query(frame, horizon, levels)])
        if isinstance(outcome, TvnnError):
            raise outcome
        return outcome

    def predict_many(self, queries: Sequence[Query]) -> list[Outcome]:
        """Queries with the same horizon and levels share graph runs. None affects another."""
        outcomes: dict[int, Outcome] = {}
        groups: dict[tuple[int, tuple[float, ...], int], list[int]] = {}
        for index, (frame, horizon, levels, *_) in enumerate(queries):
            width = len(self.columns_of(frame))
            groups.setdefault((horizon, tuple(sorted({*levels})), width), []).append(index)
        for (horizon, levels, width), members in groups.items():
            cells = horizon * (len(levels) + 1) * width
            if refusal := _refusal(horizon, levels, cells):
                outcomes.update(dict.fromkeys(members, refusal))
                continue
            size = max(1, CELLS_IN_GROUP // (cells + self.context * width))
            for at in range(0, len(members), size):
                part = members[at : at + size]
                made = self._answer([queries[index].frame for index in part], horizon, levels)
                outcomes.update(zip(part, made, strict=True))
        return [outcomes[index] for index in range(len(queries))]

    @abstractmethod
    def operators(self, frame: Frame, stride: int | None = None) -> Operators:
        """One for each segment with enough rows behind it, from those rows and earlier ones."""

    @abstractmethod
    def _answer(
        self, frames: list[Frame], horizon: int, levels: tuple[float, ...]
    ) -> list[Outcome]: ...


def _refusal(horizon: int, levels: tuple[float, ...], cells: int) -> TvnnError | None:
    if not 1 <= horizon <= MAX_HORIZON:
        return InputError(f"The horizon is {horizon}. Choose one from 1 to {MAX_HORIZON}.")
    if len(levels) > MAX_QUANTILES or not all(0 < level < 1 for level in levels):
        return InputError(f"Give at most {MAX_QUANTILES} quantile levels, each between 0 and 1.")
    if cells > MAX_FORECAST_CELLS:
        return TooLargeError(
            f"The answer would hold over {MAX_FORECAST_CELLS:,} numbers. "
            "Ask for a shorter horizon or fewer quantiles."
        )
    return None
