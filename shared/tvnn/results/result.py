"""What all results share: how they print, and how one series or some columns are picked."""

import html
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast

from pydantic import PrivateAttr

from tvnn.errors import InputError, TvnnError, all_failed, quote, quote_some
from tvnn.messages import Message, join, option
from tvnn.problems import problem_of
from tvnn.results.frames import Like, pandas_of
from tvnn.results.text import records_text, with_interval
from tvnn.schemas.common import ColumnAnswer, ModelRef, Notice, Payload
from tvnn.schemas.dynamics import DynamicsResponse
from tvnn.schemas.experiment import ExperimentResponse
from tvnn.schemas.forecast import BatchFailure, ForecastResponse
from tvnn.series.clock import in_one_unit
from tvnn.series.frame import Frame
from tvnn.tables.write import columns_csv
from tvnn.wording import LEFT_OUT, for_python

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


ROWS_SHOWN = 12
TABLE_ROWS = 100
FAILURES_NAMED = 20
DIFFERENCES_CUT = "Only the surest differences are shown. Save all with -o FILE.csv."

Names = str | Sequence[str] | None
Response = TypeVar("Response", ForecastResponse, DynamicsResponse)
Outline = Sequence[tuple[str | None, Sequence[Notice] | TvnnError]]
"""Each series' id, with its notices or its error."""
T = TypeVar("T")
Answer = TypeVar("Answer", bound=ColumnAnswer)


def choose_names(argument: str, known: Collection[str], wanted: Names) -> list[str]:
    """`wanted` without repeats; empty if it was left out. An error calls it `argument`."""
    if wanted is None:
        return []
    several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
    names = list(dict.fromkeys(map(str, wanted if several else [wanted])))
    if unknown := [each for each in names if each not in known]:
        found = f" names {quote_some(unknown)}. Choose from {quote_some(known)}."
        raise InputError(argument + found)
    return names


def place_of(id: object, ids: Sequence[str | None]) -> int:
    id = id if id is None else str(id)
    if id not in ids:
        known = quote_some(each for each in ids if each is not None) or "one series with no id"
        raise InputError(f"There is no series {quote_some([id])}. The data holds {known}.")
    return ids.index(id)


def columns_cut(shown: int, total: int) -> Message:
    """The note under a table that leaves some columns out."""
    advice = "Choose others with " + option("show") + ", or save all with -o FILE.csv."
    return Message(f"This shows {shown} of {total:,} columns. ", advice)


class Result(ABC):
    """In Python it prints as a sentence, the start and end of a table, and the notices."""

    notices: list[Notice]

    @abstractmethod
    def summary(self) -> str:
        """The result in a sentence or two."""

    @abstractmethod
    def to_frame(self) -> Any:
        """The result as a tidy table, in the library of the data, with ids of their own type."""

    def _preview(self) -> "pd.DataFrame":
        return pandas_of(self.to_frame())

    def _shown(self) -> "pd.DataFrame":
        return self._preview().dropna(axis="columns", how="all")

    def __repr__(self) -> str:
        table = self._shown()
        lines = [] if table.empty else [table.to_string(index=False, max_rows=ROWS_SHOWN)]
        return "\n".join([self.summary(), *lines, *(f"note: {n.message}" for n in self.notices)])

    __str__ = __repr__

    def _repr_html_(self) -> str:
        table = self._shown()
        cells = "" if table.empty else table.to_html(index=False, max_rows=ROWS_SHOWN, max_cols=20)
        notes = "".join(f"<li>{html.escape(notice.message)}</li>" for notice in self.notices)
        return f"<p>{html.escape(self.summary())}</p>{cells}{notes and f'<ul>{notes}</ul>'}"


class Report(Result):
    """A result that a command prints, saves and plots. `columns` picks the ones to show."""

    @abstractmethod
    def to_text(self, columns: Names = None) -> str:
        """What its command prints."""

    def footnotes(self, columns: Names = None) -> list[str]:
        """What that text leaves out, and why."""
        return []

    @abstractmethod
    def to_csv(self) -> str:
        """What its command saves as CSV."""

    def to_payload(self) -> object:
        """What its command prints as JSON."""
        return self

    @abstractmethod
    def plot(self, columns: Names = None) -> "Figure":
        """What its command saves as PNG."""


class Lazy(Sequence[T]):
    """Each item is made when it is first asked for."""

    def __init__(self, length: int, make: Callable[[int], T]) -> None:
        self._places, self._make = range(length), cache(make)

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, at: Any) -> Any:
        return self._make(self._places[at])

    def __reduce__(self) -> tuple[Any, ...]:
        return list, ([*self],)


class PerSeries(Report, Generic[Response]):
    """One series' failure costs the others nothing. If all fail, the first error is raised.

    `shared` are the notices about the data as a whole. Given an `outline`, it looks at `series`
    and `outcomes` only when it must, so they may be `Lazy`. It ends with any series that
    could not be read, which they lack.
    """

    def __init__(
        self,
        series: Sequence[Frame],
        outcomes: Sequence[Response | TvnnError],
        shared: Sequence[Notice] = (),
        like: Like = Like(),
        outline: Outline = (),
    ) -> None:
        self._series: Sequence[Frame] = series
        self._outcomes: Sequence[Response | TvnnError] = outcomes
        self._shared: Sequence[Notice] = shared
        self._like: Like = like
        outline = outline or outline_of(series, outcomes)
        self._outline: Outline = outline
        self.errors: dict[str | None, TvnnError] = errors_in(outline)
        """For each series that has no answer, the reason."""
        self._answered: list[int] = [
            at for at, (_, said) in enumerate(outline) if not isinstance(said, TvnnError)
        ]
        if not self._answered:
            raise all_failed(self.errors)
        own: list[Notice] = [*series_notices(outline, shared), *failure_notices(self.errors)]
        self.notices = list(dict.fromkeys([*shared, *own]))

    @property
    def model(self) -> ModelRef:
        return self._response(self._answered[0]).model

    @property
    def ids(self) -> list[str | None]:
        """Of the series that have an answer, as text."""
        return [self._outline[at][0] for at in self._answered]

    @property
    def responses(self) -> list[Response]:
        """For each of `ids`, the answer as the service gives it."""
        return [self._response(at) for at in self._answered]

    @property
    def frames(self) -> list[Frame]:
        """For each of `ids`, the series that was read."""
        return [self._series[at] for at in self._answered]

    def __iter__(self) -> Iterator[str | None]:
        return iter(self.ids)

    def __getitem__(self, id: object) -> Self:
        """The result of one series. Raises that series' error if it has none."""
        return self._one(place_of(id, [id for id, _ in self._outline]))

    def by_series(self) -> "dict[str | None, Self | TvnnError]":
        """For each id, in the data's order, that series' result or its error."""
        return {
            id: own if isinstance(own, TvnnError) else self._one(at)
            for at, (id, own) in enumerate(self._outline)
        }

    @for_python
    def _one(self, at: int) -> Self:
        response = self._response(at)
        return type(self)([self._series[at]], [response], self._shared, self._like)

    def _response(self, at: int) -> Response:
        if isinstance(error := self._outline[at][1], TvnnError):
            raise error
        return cast(Response, self._outcomes[at])

    def to_payload(self) -> Response | dict[str, list[Response | BatchFailure]]:
        """What the service returns: for several series, `results`, each an answer or an error."""
        if len(self._outline) == 1:
            return self._response(0)
        return {
            "results": [
                BatchFailure(error=problem_of(own))
                if isinstance(own, TvnnError)
                else self._response(at)
                for at, (_, own) in enumerate(self._outline)
            ]
        }

    def _only(self, wanted: str) -> Response:
        if len(self._outline) > 1:
            raise InputError(
                f"The result holds {len(self._outline):,} series, each with its own {wanted}. "
                f"Pick one, as in result[{quote(self.ids[0])}].{wanted}"
            )
        return self.responses[0]


def outline_of(series: Sequence[Frame], outcomes: Sequence[Response | TvnnError]) -> Outline:
    return [
        (frame.id, each if isinstance(each, TvnnError) else each.notices)
        for frame, each in zip(series, outcomes, strict=True)
    ]


def errors_in(outline: Outline) -> dict[str | None, TvnnError]:
    return {id: own for id, own in outline if isinstance(own, TvnnError)}


def series_notices(outline: Outline, shared: Iterable[Notice] = ()) -> Iterator[Notice]:
    """Of several series, one notice for each code, which names a few and counts the rest."""
    said, answered = set(shared), 0
    by_code: dict[str, dict[str | None, list[str]]] = {}
    for id, own in outline:
        if isinstance(own, TvnnError):
            continue
        answered += 1
        for notice in (each for each in own if each not in said) if own else ():
            if len(outline) == 1:
                yield notice
            else:
                by_code.setdefault(notice.code, {}).setdefault(id, []).append(notice.text)
    for code, of_id in by_code.items():
        (first, messages), *others = of_id.items()
        text = join(" ", messages)
        if any(theirs != messages for _, theirs in others):
            text = f"{quote(first)}: " + text + f" Likewise {quote_some(dict(others))}."
        elif len(of_id) < answered:
            text = f"{quote_some(of_id)}: " + text
        yield Notice(code=code, message=text)


def failure_notices(errors: Mapping[str | None, TvnnError]) -> Iterator[Notice]:
    for id, error in islice(errors.items(), FAILURES_NAMED):
        name = "the rows with no id" if id is None else quote(id)
        yield Notice(code=LEFT_OUT, message=f"No result for {name}. " + error.message)
    if rest := [*errors][FAILURES_NAMED:]:
        yield Notice(code=LEFT_OUT, message=f"No result for {quote_some(rest)}.")


class Analysis(Report, Payload):
    """One answer of the service about all of the data's series, with each of its fields."""

    _frames: Sequence[Frame] = PrivateAttr(())
    _like: Like = PrivateAttr(Like())

    @classmethod
    def of(
        cls,
        response: Payload,
        frames: Sequence[Frame],
        notices: Iterable[Notice] = (),
        like: Like = Like(),
    ) -> Self:
        fields: dict[str, Any] = dict(response)
        fields["notices"] = list(dict.fromkeys([*notices, *fields["notices"]]))
        self = cls(**fields)
        self._frames, self._like = frames, like
        return self

    @property
    def frames(self) -> list[Frame]:
        return in_one_unit(self._frames)

    def _table(
        self, kind: type[Payload], records: Sequence[Payload], times: Sequence[str]
    ) -> "pd.DataFrame":
        from tvnn.results.times import timed_table

        fields = kind.model_fields
        table = timed_table(list(map(vars, records)), times, self._like).reindex(columns=[*fields])
        return table.astype({n: float for n, f in fields.items() if f.annotation == float | None})


class Experiment(Analysis, ExperimentResponse):
    """Growth or rhythms. Each of its tables names the unit of time, in its last column."""

    @abstractmethod
    def csv_tables(self) -> dict[str, str]:
        """The tables of groups that its command saves beside the main one, by name."""

    def _table(
        self, kind: type[Payload], records: Sequence[Payload], times: Sequence[str] = ()
    ) -> "pd.DataFrame":
        return super()._table(kind, records, times).assign(time_unit=self.time_unit)

    def _csv(self, kind: type[Payload], records: Sequence[Payload]) -> str:
        """A pair's groups, and a group's levels, get a column each."""
        columns: dict[str, Sequence[object]] = {}
        for name in kind.model_fields:
            column = list(map(attrgetter(name), records))
            parts = {"groups": ["first_group", "second_group"], "levels": self.by}.get(name)
            if parts is None:
                columns[name] = column
            else:
                columns |= {part: [row[at] for row in column] for at, part in enumerate(parts)}
        return columns_csv(columns | {"time_unit": [self.time_unit] * len(records)})


def columns_text(answers: Sequence[ColumnAnswer], fields: Sequence[str], columns: Names) -> str:
    """A line for each series and column, with these fields and their intervals."""
    return records_text(
        [
            {"id": each.id, "column": each.column}
            | {name: with_interval(each, name) for name in fields}
            for each in _about(answers, columns)[:TABLE_ROWS]
        ]
    )


def columns_footnotes(answers: Sequence[ColumnAnswer], columns: Names) -> list[str]:
    """For `columns_text`: each reason for a missing estimate, with the columns that it is of."""
    answers = _about(answers, columns)
    names: dict[str, list[str]] = {}
    for each in answers:
        if reason := getattr(each, "reason", None):
            name = each.column if each.id is None else f"{each.id}: {each.column}"
            names.setdefault(reason, []).append(name)
    notes = [f"{quote_some(own)}. {reason}" for reason, own in names.items()]
    return [*notes, columns_cut(TABLE_ROWS, len(answers))] if len(answers) > TABLE_ROWS else notes


def _about(answers: Sequence[Answer], columns: Names) -> list[Answer]:
    shown = choose_names("`columns`", dict.fromkeys(each.column for each in answers), columns)
    return [each for each in answers if not shown or each.column in shown]
