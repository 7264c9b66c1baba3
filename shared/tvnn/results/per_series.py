"""A result with an answer, or an error, for each series of the data."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Generic, Self, TypeVar

from tvnn.errors import InputError, TvnnError, quote, quote_some
from tvnn.problems import problem_of
from tvnn.results.choosing import place_of
from tvnn.results.result import Result
from tvnn.schemas.common import ModelRef, Notice, Series
from tvnn.schemas.dynamics import DynamicsResponse
from tvnn.schemas.forecast import BatchFailure, ForecastResponse
from tvnn.series.frame import Frame

if TYPE_CHECKING:
    import pandas as pd

Response = TypeVar("Response", ForecastResponse, DynamicsResponse)
LEFT_OUT = "series_left_out"


class PerSeries(Result, Generic[Response]):
    """One series' failure costs the others nothing. If all fail, the first error is raised.

    `shared` are the notices about the data as a whole. `like` is the kind of index that times get.
    """

    def __init__(
        self,
        series: Sequence[Frame | Series],
        outcomes: Sequence[Response | TvnnError],
        shared: Sequence[Notice] = (),
        like: "pd.Index | None" = None,
    ) -> None:
        self._series, self._shared, self._like = series, shared, like
        self._outcomes: Sequence[Response | TvnnError] = outcomes
        self._answers: list[tuple[Frame | Series, Response]] = []
        self.errors: dict[str | None, TvnnError] = {}
        """For each series that has no answer, the reason."""
        for each, outcome in zip(series, outcomes, strict=True):
            if isinstance(outcome, TvnnError):
                self.errors[each.id] = outcome
            else:
                self._answers.append((each, outcome))
        if not self._answers:
            raise next(iter(self.errors.values()))
        self.notices = list(dict.fromkeys([*shared, *self._own_notices()]))

    @property
    def model(self) -> ModelRef:
        return self._answers[0][1].model

    @property
    def ids(self) -> list[str | None]:
        """Of the series that have an answer."""
        return [series.id for series, _ in self._answers]

    @property
    def responses(self) -> list[Response]:
        """For each of `ids`, the answer as the service gives it."""
        return [response for _, response in self._answers]

    @property
    def frames(self) -> list[Frame]:
        """For each of `ids`, the series that was read."""
        given = (series for series, _ in self._answers)
        return [each if isinstance(each, Frame) else Frame.from_series(each)[0] for each in given]

    def __iter__(self) -> Iterator[str | None]:
        return iter(self.ids)

    def __getitem__(self, id: str) -> Self:
        """The result of one series. Raises that series' error if it has none."""
        at = place_of(id, [series.id for series in self._series])
        return type(self)([self._series[at]], [self._outcomes[at]], self._shared, self._like)

    def to_payload(self) -> Response | dict[str, list[Response | BatchFailure]]:
        """What the service returns: for several series, `results`, each an answer or an error."""
        if len(self._outcomes) == 1:
            return self.responses[0]
        return {
            "results": [
                BatchFailure(error=problem_of(each)) if isinstance(each, TvnnError) else each
                for each in self._outcomes
            ]
        }

    def _only(self, wanted: str) -> Response:
        if len(self._series) > 1:
            raise InputError(
                f"The result holds {len(self._series):,} series, each with its own {wanted}. "
                f"Pick one, as in result[{quote(self.ids[0])}].{wanted}"
            )
        return self.responses[0]

    def _own_notices(self) -> Iterator[Notice]:
        """Of several series, one notice for each code, which names those that it concerns."""
        shared = set(self._shared)
        by_code: dict[str, dict[str | None, list[str]]] = {}
        for series, response in self._answers:
            for notice in (each for each in response.notices if each not in shared):
                if len(self._series) == 1:
                    yield notice
                else:
                    said = by_code.setdefault(notice.code, {})
                    said.setdefault(series.id, []).append(notice.message)
        for code, said in by_code.items():
            (first, messages), *others = said.items()
            text = " ".join(messages)
            if any(theirs != messages for _, theirs in others):
                text = f"{quote(first)}: {text} Likewise {quote_some(id for id, _ in others)}."
            elif len(said) < len(self._answers):
                text = f"{quote_some(said)}: {text}"
            yield Notice(code=code, message=text)
        for id, error in self.errors.items():
            yield Notice(code=LEFT_OUT, message=f"No result for {quote(id)}. {error}")
