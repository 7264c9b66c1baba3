"""A forecaster of the default recipe: the pretrained network as tuned, and what its file adds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tvnn.errors import InputError
from tvnn.schemas.common import ModelRef
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn_forecast.inference import notices
from tvnn_forecast.inference.base import BaseForecaster, load_base
from tvnn_forecast.inference.base_runs import Run, normal_scores
from tvnn_forecast.inference.card import (
    COUPLED_GRAPH,
    FORECAST_GRAPH,
    OPERATOR_GRAPH,
    RELATED_GRAPH,
    SERVING_ARRAYS,
    ModelCard,
)
from tvnn_forecast.inference.checks import matched
from tvnn_forecast.inference.operators import Operators
from tvnn_forecast.inference.run_starts import MIDWAY, starts_midway
from tvnn_forecast.inference.runtime import Graph
from tvnn_forecast.inference.segments import Coordinates, Describer
from tvnn_forecast.inference.windows import Window, newest_window


class AdaptedForecaster(BaseForecaster):
    card: ModelCard

    def __init__(self, ref: ModelRef, card: ModelCard, files: Mapping[str, bytes]) -> None:
        self.ref, self.card = ref, card
        self.segment, self.operator_rows = card.segment, card.operator_rows
        self._forecast = Graph(files[FORECAST_GRAPH], keep_memory=True)
        coordinates = Coordinates.load(files[SERVING_ARRAYS])
        self._describer = Describer(Graph(files[OPERATOR_GRAPH]), card.segment, coordinates)
        self._coupled = Graph(files[COUPLED_GRAPH]) if card.coupled_rank else None
        self._related = Graph(files[RELATED_GRAPH]) if card.related_runs else None
        self._places = {name.casefold(): place for place, name in enumerate(card.columns)}

    def columns_of(self, frame: Frame) -> tuple[str, ...]:
        """With related runs it takes any: another plate's wells may have other names."""
        trained = self.card.columns
        if self._related and {*map(str.casefold, frame.columns)} != self._places.keys():
            return frame.columns
        return trained

    def operators(self, frame: Frame, stride: int | None = None) -> Operators:
        frame, said = matched(frame, self.card.step, self.card.columns)
        operators = super().operators(frame, stride)
        operators.notices.extend(said)
        return operators

    def _window(self, frame: Frame) -> Window:
        frame, said = matched(frame, self.card.step, self.columns_of(frame))
        window = newest_window(frame)
        if window.rows_used < self.card.full_rows:
            said.append(notices.short_context(window.rows_used, self.card.full_rows))
        said += [MIDWAY] * starts_midway(frame, self.card)
        return window._replace(notices=[*said, *window.notices])

    def _run(
        self, windows: Sequence[Window], values: Floats, steps: int, levels: tuple[float, ...]
    ) -> Run:
        columns = windows[0].columns
        coupled = self._coupled if columns == self.card.columns else None
        if not (graphs := [graph for graph in (coupled, self._related) if graph]):
            return super()._run(windows, values, steps, levels)
        levels = (*levels, 0.1, 0.9)
        run = super()._run(windows, values, steps, levels)
        places = [self._places.get(name.casefold(), -1) for name in columns]
        asked = {
            "values": values,
            "seen": run.seen.reshape(-1, values.shape[2]),
            "floored": run.floored.reshape(-1, 1),
            "steps": np.arange(steps, dtype=np.int64),
            "scores": normal_scores(levels),
            "columns": np.array(places * len(values), dtype=np.int64),
        }
        quantiles, local_weight = (
            run.quantiles.reshape(-1, steps, 1 + len(levels)),
            run.local_weight,
        )
        for graph in graphs:
            blended, weights = graph.run(quantiles=quantiles, **asked)
            unused = [graph is self._related and MIDWAY in each.notices for each in windows]
            used = ~np.repeat(unused, len(columns))[:, None]
            quantiles, weights = np.where(used[..., None], blended, quantiles), weights * used
            local_weight = local_weight * (1 - weights.mean(axis=1)).reshape(local_weight.shape)
        quantiles = quantiles.reshape(run.quantiles.shape)[..., :-2]
        return run._replace(quantiles=quantiles, local_weight=local_weight)

    def _koopman(self, frame: Frame) -> dict[str, Any]:
        try:
            return super()._koopman(frame.select(self.card.columns))
        except InputError:  # Other columns have no place in this model's coordinates.
            base = load_base()
            return {**base._koopman(frame), "source": base.ref.model_dump()}
