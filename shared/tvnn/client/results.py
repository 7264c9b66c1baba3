"""The services' answers as DataFrames."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from tvnn.schemas.common import KoopmanMatrix, ModelRef, Notice
from tvnn.schemas.forecast import Diagnostics, ForecastResponse
from tvnn.schemas.pattern import Pattern

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Forecast:
    """What `/forecast` returns, with its tables indexed by time."""

    model: ModelRef
    forecast: "pd.DataFrame"
    quantiles: "dict[float, pd.DataFrame]"
    koopman: KoopmanMatrix
    diagnostics: Diagnostics
    notices: list[Notice]

    @classmethod
    def of(cls, response: ForecastResponse, data: object, notices: list[Notice]) -> Self:
        import pandas as pd

        from tvnn.client.frames import time_index

        series = response.forecast
        index = None if series.time is None else time_index(series.time, like=data)
        return cls(
            model=response.model,
            forecast=pd.DataFrame(series.values, index, series.columns),
            quantiles={
                float(level): pd.DataFrame(values, index, series.columns)
                for level, values in response.quantiles.items()
            },
            koopman=response.koopman,
            diagnostics=response.diagnostics,
            notices=list(dict.fromkeys([*notices, *response.notices])),
        )


def regime_table(patterns: list[Pattern], data: object) -> "pd.DataFrame":
    """One row for each segment: start, end, label, and `p_LABEL` for each label."""
    import pandas as pd

    from tvnn.client.frames import time_index

    table = pd.DataFrame([pattern.probabilities for pattern in patterns]).add_prefix("p_")
    table.insert(0, "label", [pattern.label for pattern in patterns])
    table.insert(0, "end", time_index([pattern.end for pattern in patterns], like=data))
    table.insert(0, "start", time_index([pattern.start for pattern in patterns], like=data))
    return table
