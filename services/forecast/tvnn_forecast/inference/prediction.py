"""One forecast, as arrays. Its notices, Koopman matrix and payload are made when asked for."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson

from tvnn.schemas.common import Notice
from tvnn.schemas.forecast import ForecastResponse, level_key
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.frame import Frame
from tvnn_forecast.inference.context import Arrays, Context
from tvnn_forecast.inference.forecaster import Forecaster, Levels
from tvnn_forecast.inference.kinds import Support


@dataclass(frozen=True, eq=False)
class Prediction:
    forecaster: Forecaster
    context: Context
    outputs: Arrays
    """What the model read and gave, from the earliest origin and without the covariates."""
    frame: Frame
    """The series that it continues."""
    columns: tuple[str, ...]
    levels: Levels
    grid: Floats
    """[1 + levels, horizon, columns], the median first."""
    measured: Integers | None = None
    """Where columns end apart: for each, how many of its first rows are measurements."""
    extra_notices: Sequence[Notice] = ()
    omitted_notices: Collection[str] = ()
    """The codes of those that are true of what the model read, but not of the series."""
    events: dict[str, Any] = field(default_factory=dict)
    mean: Floats | None = None
    support: Support | None = None

    @property
    def values(self) -> Floats:
        return self.grid[0]  # type: ignore[no-any-return]

    @property
    def quantiles(self) -> Floats:
        return self.grid[1:]

    @property
    def is_measured(self) -> Flags:
        """[horizon, columns]: the cells that are no forecast."""
        steps = np.arange(len(self.values))[:, None]
        return steps < (0 if self.measured is None else self.measured)

    @property
    def notices(self) -> list[Notice]:
        own = self.forecaster.notices(self.context, self.outputs, self.levels)
        kept = (notice for notice in own if notice.code not in self.omitted_notices)
        return [*self.extra_notices, *self.context.notices, *kept]

    def payload(self, earlier: Iterable[Notice] = (), koopman: bool = True) -> dict[str, Any]:
        """A ForecastResponse with arrays in it, for orjson: far quicker than the model itself."""
        rows, card = len(self.frame), self.forecaster.card
        operator = self.forecaster.newest_operator(self.context, self.outputs) if koopman else None
        return {
            "model": vars(self.forecaster.ref),
            "forecast": {
                "columns": self.columns,
                "values": self.values,
                "time": self.frame.axis.times(rows, rows + len(self.values)),
                "id": self.frame.id,
            },
            "quantiles": dict(zip(map(level_key, self.levels), self.quantiles, strict=True)),
            "mean": self.mean,
            "kinds": self.support and self.support.kinds,
            **self.events,
            **({"koopman": operator.payload(0)} if operator else {}),
            "diagnostics": {
                "spectral_radius": float(operator.radius[0]) if operator else None,
                "bounded": bool(self.outputs["bounded"]),
                "validation_skill": card.validation.skill if card else None,
                "local_weight": float(self.outputs["local_weight"]),
                "rows_used": self.context.rows_used,
            },
            "notices": [notice.model_dump() for notice in (*earlier, *self.notices)],
        }

    def response(self, earlier: Iterable[Notice] = (), koopman: bool = True) -> ForecastResponse:
        plain = self.payload(earlier, koopman)
        events = {name: plain.pop(name) for name in self.events}
        if "samples" in events:
            events["samples"] = events["samples"].tolist()
        text = orjson.dumps(plain, option=orjson.OPT_SERIALIZE_NUMPY)
        return ForecastResponse.model_validate_json(text).model_copy(update=events)
