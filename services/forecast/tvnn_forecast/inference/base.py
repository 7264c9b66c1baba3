"""`tvnn/base`, the pretrained forecaster that every install has."""

import hashlib
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from tvnn.errors import TvnnError
from tvnn.schemas.common import ModelRef, Notice
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.frame import Frame
from tvnn_forecast import weights
from tvnn_forecast.inference import notices, segments
from tvnn_forecast.inference.base_runs import Run, run_network, run_to_horizon
from tvnn_forecast.inference.card import ModelCard
from tvnn_forecast.inference.checks import too_few_rows
from tvnn_forecast.inference.forecaster import Forecaster, Outcome
from tvnn_forecast.inference.operators import Operators
from tvnn_forecast.inference.prediction import Prediction
from tvnn_forecast.inference.runtime import Graph
from tvnn_forecast.inference.windows import Window, newest_window

BASE = "tvnn/base"


@cache
def load_base() -> "BaseForecaster":
    return BaseForecaster(weights.FOLDER)


class BaseForecaster(Forecaster):
    card: ModelCard | None = None
    min_rows, context, graph_steps = weights.LEAST_ROWS, weights.CONTEXT, weights.STEPS
    segment, operator_rows = segments.SEGMENT, segments.rows_behind(segments.SEGMENT)

    def __init__(self, folder: Path) -> None:
        """From the files that `tvnn pretrain` wrote there."""
        graphs = [(folder / name).read_bytes() for name in (weights.GRAPH, weights.OPERATOR_GRAPH)]
        self.ref = ModelRef(name=BASE, version=hashlib.sha256(b"".join(graphs)).hexdigest()[:8])
        self._forecast = Graph(graphs[0], keep_memory=True)
        self._describer = segments.Describer(Graph(graphs[1]), self.segment)
        self.nbytes = sum(map(len, graphs))

    def operators(self, frame: Frame, stride: int | None = None) -> Operators:
        """Counted back from the last row. Each is what a forecast from its last row reports."""
        measured = np.append(0, (frame.values == frame.values).any(axis=1).cumsum())
        if measured[-1] < self.min_rows:
            raise too_few_rows(frame, int(measured[-1]), self.min_rows)
        least = min(2 * self.segment, measured[-1])
        last = np.arange(len(frame) - 1, -1, -(stride or self.segment))[::-1]
        first = self._first_rows(frame, last)
        read = frame.axis.ticks.searchsorted(frame.axis.ticks[last] - self.operator_rows + 1)
        behind = measured[last + 1] - measured[read]
        # Just after a long gap there is too little to fit. Sparse rows throughout are no gap.
        kept = (measured[last + 1] >= least) & (behind >= min(least, behind.max() / 2))
        kept &= measured[last + 1] > measured[first]
        if not kept.any():
            raise too_few_rows(frame, 0, self.min_rows, "Its newest rows are empty.")
        return Operators(
            **vars(self._describer.describe(frame, last[kept])),
            source=self.ref,
            axis=frame.axis,
            first_rows=first[kept],
            last_rows=last[kept],
            notices=[],
        )

    def believed(self, values: Floats) -> Flags:
        """Which cells it would take for measurements, of [columns, a multiple of `graph_steps`]."""
        return np.asarray(
            run_network(self._forecast, values[None], np.zeros((1, 2)), 1, ()).seen[0] > 0
        )

    def _first_rows(self, frame: Frame, last_rows: Integers) -> Integers:
        ticks = frame.axis.ticks
        return ticks.searchsorted(ticks[last_rows] - self.segment + 1)

    def _answer(
        self, frames: list[Frame], horizon: int, levels: tuple[float, ...]
    ) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        alike: dict[tuple[tuple[str, ...], int], dict[int, Window]] = {}
        for index, frame in enumerate(frames):
            try:
                window = self._window(frame)
                alike.setdefault((window.columns, window.values.shape[1]), {})[index] = window
            except TvnnError as error:
                outcomes[index] = error
        for windows in alike.values():
            values = np.array([window.values for window in windows.values()])
            made = run_to_horizon(partial(self._run, [*windows.values()]), values, horizon, levels)
            for (index, window), *own in zip(windows.items(), *made, strict=True):
                outcomes[index] = self._prediction(frames[index], window, Run(*own), levels)
        return [outcomes[index] for index in range(len(frames))]

    def _window(self, frame: Frame) -> Window:
        return newest_window(frame)

    def _run(
        self, windows: Sequence[Window], values: Floats, steps: int, levels: tuple[float, ...]
    ) -> Run:
        """`values` are the windows', and then any forecasts that have been fed back."""
        calendar = np.array([window.calendar for window in windows])
        return run_network(self._forecast, values, calendar, steps, levels)

    def _koopman(self, frame: Frame) -> dict[str, Any]:
        return self._describer.describe(frame, np.array([len(frame) - 1])).fields(0)

    def _prediction(
        self, frame: Frame, window: Window, run: Run, levels: tuple[float, ...]
    ) -> Prediction:
        card, last, koopman = self.card, np.array([len(frame) - 1]), self._koopman(frame)
        learned = card.horizon if card else self.graph_steps
        quantiles, bounded = np.ascontiguousarray(run.quantiles.T), bool(run.bounded.any())
        said: list[Notice] = [
            *window.notices,
            *notices.on_base_question(quantiles.shape[1], learned, levels),
            *notices.on_missing_cells(window.columns, window.values),
            *notices.on_ignored_cells(frame, window.columns, window.values, run.seen),
            *notices.on_constant_columns(window.columns, window.values),
            *[notices.BOUNDED] * bounded,
        ]
        return Prediction(
            model=self.ref,
            frame=frame,
            columns=window.columns,
            values=quantiles[0],
            levels=levels,
            quantiles=quantiles[1:],
            segment=len(frame) - int(self._first_rows(frame, last)[0]),
            koopman=koopman,
            diagnostics={
                "spectral_radius": koopman["spectral_radius"],
                "bounded": bounded,
                "validation_skill": card.validation.skill if card else None,
                "local_weight": float(run.local_weight.sum()) / len(window.columns),
                "rows_used": window.rows_used,
            },
            notices=said,
        )
