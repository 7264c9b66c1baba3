"""One forecast, as arrays. Its notices, Koopman matrix and payload are made when asked for."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from tvnn.schemas.common import Notice
from tvnn.schemas.forecast import ForecastResponse, level_key
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.frame import Frame
from tvnn.series.nowcast import Nowcast
from tvnn_forecast.inference import kinds
from tvnn_forecast.inference.context import Arrays, Context
from tvnn_forecast.inference.forecaster import BlockForecaster, Forecaster, Levels
from tvnn_forecast.inference.kinds import Support


@dataclass(frozen=True, eq=False)
class Prediction:
    """Of one series, or of a block. A block's arrays have an axis of series before the columns,
    and all else is of its first series: take one out with `series` to ask for more."""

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
    imposed_kinds: NDArray[np.str_] | None = None
    nowcast: Nowcast | None = None
    block: Sequence[Frame] = ()

    def series(self, at: int) -> "Prediction":
        if not self.block:
            return self
        assert self.mean is not None and self.support is not None
        inputs = {name: each[at] for name, each in self.context.inputs.items()}
        return replace(
            self,
            context=self.context._replace(frame=self.block[at], inputs=inputs),
            outputs={name: each[at] for name, each in self.outputs.items()},
            frame=self.block[at],
            grid=np.ascontiguousarray(self.grid[:, :, at]),
            mean=np.ascontiguousarray(self.mean[:, at]),
            support=self.support.select(at),
            imposed_kinds=None if self.imposed_kinds is None else self.imposed_kinds[at],
            block=(),
        )

    def notices_by_series(self) -> list[list[Notice]]:
        """Series that would get the same notices share one list, which is worded once."""
        if not self.block:
            return [self.notices]
        assert isinstance(self.forecaster, BlockForecaster)
        flags = [self.forecaster.notice_flags(self.context, self.outputs)]
        if self.imposed_kinds is not None:
            flags += [self.imposed_kinds == kind for kind in kinds.MEANINGS]
        packed = np.packbits(np.hstack(flags), axis=1)
        rows = packed.view(f"V{packed.shape[1]}")[:, 0]
        _, firsts, which = np.unique(rows, return_index=True, return_inverse=True)
        worded = [self.series(at).notices for at in firsts.tolist()]
        return [worded[each] for each in which.tolist()]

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
        imposed = self.imposed_kinds
        inferred = [] if imposed is None else kinds.notices(self.columns, imposed.tolist())
        return [*self.extra_notices, *inferred, *self.context.notices, *kept]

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
            "kinds": self.support
            and dict(zip(self.columns, self.support.kinds.tolist(), strict=True)),
            **({"nowcast": self.nowcast.payload(self.levels)} if self.nowcast else {}),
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
