"""One forecast, as arrays, and its form on the wire."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import orjson

from tvnn.schemas.common import ModelRef, Notice
from tvnn.schemas.forecast import ForecastResponse
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame


@dataclass(frozen=True, eq=False)
class Prediction:
    model: ModelRef
    frame: Frame
    """The series that it continues."""
    columns: tuple[str, ...]
    values: Floats  # [horizon, columns]
    levels: tuple[float, ...]
    quantiles: Floats  # [levels, horizon, columns]
    segment: int
    koopman: dict[str, Any]
    diagnostics: dict[str, Any]
    notices: list[Notice]
    measured: dict[int, int] = field(default_factory=dict)
    """By a column's place, how many of its first rows are measurements, where columns end apart."""
    events: dict[str, Any] = field(default_factory=dict)

    def payload(self, extra_notices: Iterable[Notice] = ()) -> dict[str, Any]:
        """A ForecastResponse with arrays in it, for orjson: far quicker than the model itself."""
        rows, ref = len(self.frame), {"name": self.model.name, "version": self.model.version}
        times = self.frame.axis.times(rows - self.segment, rows + len(self.values))
        return {
            "model": ref,
            "forecast": {
                "columns": self.columns,
                "values": self.values,
                "time": times[self.segment :],
                "id": self.frame.id,
            },
            "quantiles": dict(zip(map(level_key, self.levels), self.quantiles, strict=True)),
            **self.events,
            "koopman": {
                "source": ref,
                **self.koopman,
                "start": times[0],
                "end": times[self.segment - 1],
            },
            "diagnostics": self.diagnostics,
            "notices": [vars(notice) for notice in (*extra_notices, *self.notices)],
        }

    def response(self, extra_notices: Iterable[Notice] = ()) -> ForecastResponse:
        plain = self.payload(extra_notices)
        events = {name: plain.pop(name) for name in self.events}
        if "samples" in events:
            events["samples"] = events["samples"].tolist()
        text = orjson.dumps(plain, option=orjson.OPT_SERIALIZE_NUMPY)
        return ForecastResponse.model_validate_json(text).model_copy(update=events)


@lru_cache(maxsize=256)
def level_key(level: float) -> str:
    """The shortest exact decimal, never in exponent form."""
    return np.format_float_positional(level)
