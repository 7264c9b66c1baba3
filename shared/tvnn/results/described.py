"""A result that is one answer of the service, about all of the data's series."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import PrivateAttr

from tvnn.results.choosing import Names, choose_names
from tvnn.results.result import Result
from tvnn.schemas.columns import ColumnAnswer
from tvnn.schemas.common import Notice, Payload, Series
from tvnn.series.clock import in_one_unit
from tvnn.series.frame import Frame

if TYPE_CHECKING:
    import pandas as pd

Answer = TypeVar("Answer", bound=ColumnAnswer)


class Described(Result, Payload):
    _series: Sequence[Frame | Series] = PrivateAttr(())
    _like: "pd.Index | None" = PrivateAttr(None)

    @classmethod
    def of(
        cls,
        response: Payload,
        series: Sequence[Frame | Series],
        notices: Iterable[Notice] = (),
        like: "pd.Index | None" = None,
    ) -> Self:
        fields: dict[str, Any] = dict(response)
        fields["notices"] = list(dict.fromkeys([*notices, *fields["notices"]]))
        self = cls(**fields)
        self._series, self._like = series, like
        return self

    @property
    def frames(self) -> list[Frame]:
        return in_one_unit(
            [
                each if isinstance(each, Frame) else Frame.from_series(each, "mean")[0]
                for each in self._series
            ]
        )

    def _table(
        self, kind: type[Payload], records: Sequence[Payload], times: Sequence[str]
    ) -> "pd.DataFrame":
        from tvnn.results.times import timed_table

        fields = kind.model_fields
        table = timed_table(list(map(dict, records)), times, self._like).reindex(columns=[*fields])
        return table.astype({n: float for n, f in fields.items() if f.annotation == float | None})

    def _panels(self, answers: Sequence[Answer], columns: Names) -> list[tuple[Frame, Answer]]:
        """Each answer about one of `columns`, or about any, with its series."""
        shown = choose_names("`columns`", dict.fromkeys(each.column for each in answers), columns)
        frames = (frame for frame in self.frames for _ in frame.columns)
        pairs = zip(frames, answers, strict=True)
        return [pair for pair in pairs if not shown or pair[1].column in shown]
