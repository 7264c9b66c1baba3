"""A label for each segment."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from tvnn.messages import count
from tvnn.results.frames import Like
from tvnn.results.result import Names, Report, choose_names
from tvnn.results.text import table_text
from tvnn.schemas.common import ModelRef, Notice, Time
from tvnn.schemas.pattern import UNFAMILIAR, ClassifyResponse, Pattern, Subject
from tvnn.series.frame import Frame
from tvnn.tables.write import csv_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Key = TypeVar("Key", bound=str | None)


class Span(NamedTuple):
    id: str | None
    start: Time
    end: Time
    label: str
    probability: float
    unfamiliar: bool | None = None
    column: str | None = None

    @property
    def shown(self) -> str:
        return UNFAMILIAR if self.unfamiliar else self.label


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Report):
    model: ModelRef
    patterns: list[Pattern]
    """By series and column, oldest first."""
    ids: list[str | None]
    """The series of each pattern."""
    notices: list[Notice] = field(default_factory=list)
    frames: Sequence[Frame] = ()
    like: Like = Like()
    f1: float | None = None
    """The classifier's held-out score. None if it is untested."""
    tested: str = ""
    by_subject: bool = False
    with_ids: bool = False
    """Whether the data had several series."""

    @classmethod
    def of(cls, responses: Sequence[ClassifyResponse], ids: Sequence[str | None] = ()) -> Self:
        """With the lowest of their scores, which is that on new subjects if there are any."""
        patterns = [pattern for response in responses for pattern in response.patterns]
        worst = min(responses, key=lambda response: response.f1 or 0)
        return cls(
            worst.model,
            patterns,
            list(ids) or [None] * len(patterns),
            list(dict.fromkeys(notice for response in responses for notice in response.notices)),
            f1=worst.f1,
            tested=worst.tested,
            by_subject=worst.subject is not None,
        )

    @property
    def by_column(self) -> bool:
        """Whether each column was labelled apart."""
        return self.patterns[0].column is not None

    @property
    def labels(self) -> list[str]:
        return list(self.patterns[0].probabilities)

    def segments(self) -> list[Span]:
        pairs = zip(self.ids, self.patterns, strict=True)
        return [
            Span(id, p.start, p.end, p.label, p.probabilities[p.label], p.unfamiliar, p.column)
            for id, p in pairs
        ]

    def spans(self) -> list[Span]:
        """Neighbouring segments that share a label, joined, with their mean probability."""
        runs = (
            list(run)
            for _, run in groupby(
                self.segments(), lambda s: (s.id, s.column, s.label, s.unfamiliar)
            )
        )
        return [
            run[0]._replace(end=run[-1].end, probability=fmean(s.probability for s in run))
            for run in runs
        ]

    def subjects(self) -> dict[str | None, Subject]:
        """One label for each series, from its familiar segments."""
        runs = groupby(zip(self.ids, self.patterns, strict=True), lambda pair: pair[0])
        return {id: Subject.of([pattern for _, pattern in run]) for id, run in runs}

    def summary(self) -> str:
        segments, spans = count(len(self.patterns), "segment"), count(len(self.spans()), "span")
        said = f"{segments} in {spans}, labelled by {self.model}. {self.tested}".strip()
        if strange := sum(bool(each.unfamiliar) for each in self.patterns):
            said += f" Unlike any that it was tuned on, and so unfamiliar: {strange:,}."
        return said

    def to_frame(self) -> Any:
        """For each segment: `id`, `start`, `end`, `label`, `unfamiliar` and each `p_LABEL`.

        There is a `column` too, where each was labelled apart.
        """
        import pandas as pd

        chances = pd.DataFrame([pattern.probabilities for pattern in self.patterns])
        return self.like.frame(
            self._table(self.segments()).drop(columns="probability").join(chances.add_prefix("p_"))
        )

    def _preview(self) -> "pd.DataFrame":
        if not self.by_subject:
            return self._table(self.spans())
        import pandas as pd

        rows = [
            (id, s.label, s.probabilities[s.label], s.unfamiliar)
            for id, s in self.subjects().items()
        ]
        return pd.DataFrame(rows, columns=["id", "label", "probability", "unfamiliar"])

    def _table(self, spans: list[Span]) -> "pd.DataFrame":
        import pandas as pd

        from tvnn.results.times import time_index

        table = pd.DataFrame(spans).drop(columns=[] if self.by_column else "column")
        return table.assign(
            start=time_index([span.start for span in spans], self.like),
            end=time_index([span.end for span in spans], self.like),
        )

    def to_text(self, columns: Names = None, spans: bool = False) -> str:
        """A line for each segment or, with `spans`, for each run of one label."""
        rows = [
            [*self._keys(s.id, s.column), str(s.start), str(s.end), *_verdict(*s[3:6])]
            for s in (self.spans() if spans else self.segments())
        ]
        text = table_text(
            [*self._keys("id", "column"), "start", "end", "label", "probability"], rows
        )
        if not self.by_subject:
            return text
        rows = [
            [id, *_verdict(each.label, each.probabilities[each.label], each.unfamiliar)]
            for id, each in self.subjects().items()
        ]
        subjects = table_text(["id", "label", "probability"], rows)
        return f"{text}\n\nFor each series as a whole:\n{subjects}"

    def to_csv(self) -> str:
        keys = self._keys("id", "column")
        rows: list[list[object]] = [[*keys, "start", "end", "label"]]
        rows[0] += [*(f"p({each})" for each in self.labels), UNFAMILIAR, "classifier_f1"]
        rows[0] += ["subject_label"] * self.by_subject
        subjects = self.subjects() if self.by_subject else {}
        for id, each in zip(self.ids, self.patterns, strict=True):
            rows.append([*self._keys(id, each.column), each.start, each.end, each.label])
            rows[-1] += [*each.probabilities.values(), each.unfamiliar]
            rows[-1].append("untested" if self.f1 is None else self.f1)
            if self.by_subject:
                rows[-1].append(UNFAMILIAR if subjects[id].unfamiliar else subjects[id].label)
        return csv_text(rows)

    def _keys(self, id: Key, column: Key) -> list[Key]:
        return [id] * self.with_ids + [column] * self.by_column

    def to_payload(self) -> dict[str, object]:
        pairs = zip(self.ids, self.patterns, strict=True)
        patterns = [dict(each) | ({"id": id} if self.with_ids else {}) for id, each in pairs]
        subjects = self.subjects() if self.by_subject else {}
        document = {"model": self.model, "patterns": patterns, "f1": self.f1, "tested": self.tested}
        document["notices"] = self.notices
        if self.with_ids:
            return document | {"subjects": [{"id": id, **dict(s)} for id, s in subjects.items()]}
        return document | {"subject": next(iter(subjects.values()), None)}

    def plot(self, columns: Names = None) -> "Figure":
        """The series shaded by label or, from matrices alone, each label's probability."""
        from tvnn.plots.series import probabilities_figure, series_figure

        if not self.frames:
            return probabilities_figure(self.patterns, self.tested)
        shown = choose_names("`columns`", self.frames[0].columns, columns)
        spans = [(*span[:3], span.shown, span.column) for span in self.spans()]
        return series_figure(self.frames, shown, spans, self.tested)


def _verdict(label: str, probability: float, unfamiliar: bool | None) -> tuple[str, str]:
    if unfamiliar:
        return f"{UNFAMILIAR} (nearest: {label})", "-"
    return label, f"{probability:.3f}"
