"""What the store says of a classifier: what it is, and how well it did."""

from typing import Literal

from pydantic import Field

from tvnn.messages import count
from tvnn.schemas.common import Payload

Method = Literal["language model", "random forest", "MLP", "majority class"]
SplitKind = Literal[
    "newest rows", "newest rows of each label", "last series", "whole subjects", "simulations"
]


class Scores(Payload):
    """`auprc` is from probabilities, and is None where only one label was held out."""

    precision: float
    recall: float
    f1: float
    auprc: float | None


class Subjects(Payload):
    """Whole subjects that were held out. `commonest` is how many have their commonest label."""

    held_out: int
    right: int
    commonest: int

    def in_words(self) -> str:
        return (
            f"It named {self.right} of {self.held_out} held-out subjects rightly, where always "
            f"giving one label names {self.commonest}."
        )


class Report(Payload):
    """On segments that share no row with those tuned on. `methods` holds means over the labels."""

    split: SplitKind
    tuned_on: int
    held_out: dict[str, int]
    methods: dict[Method, Scores]
    labels: dict[str, Scores]
    subjects: Subjects | None = None

    @property
    def f1(self) -> float | None:
        """None where only one label was held out, since any score is then perfect or empty."""
        scores = self.methods["language model"]
        return None if scores.auprc is None else scores.f1

    def in_words(self) -> str:
        if self.f1 is None:
            return "Untested: only one label could be held out."
        noun = "new simulation" if self.split == "simulations" else "held-out segment"
        segments = count(sum(self.held_out.values()), noun)
        named = f" {self.subjects.in_words()}" if self.subjects else ""
        return f"Macro-F1 {self.f1:.3f} on {segments}.{named}"


class NewSubjects(Payload):
    """Scores on series of which no row was tuned on, where `Report` has only their later rows."""

    subjects: int
    segments: int
    scores: Scores
    labels: dict[str, Scores]


class Mark(Payload):
    """One feature of a segment that sets a label apart from the others."""

    feature: str
    column: str | None
    higher: bool
    auc: float
    """The chance that this feature alone orders a pair of segments rightly: 0.5 to 1."""


class ClassifierCard(Payload):
    """`refitted` says that the weights were tuned again on every segment, after `report`."""

    labels: list[str]
    base: str
    prompt: Literal["descriptor", "default", "paper"]
    matrix_size: int | None
    columns: list[str] | None = None
    window: int | None = None
    whole: bool = False
    steps: int
    seed: int
    refitted: bool
    report: Report
    new_subjects: NewSubjects | None = None
    summary: str
    marks: dict[str, list[Mark]] = Field(default_factory=dict)

    def f1(self, new_subject: bool) -> float | None:
        return self.new_subjects.scores.f1 if new_subject and self.new_subjects else self.report.f1

    def tested(self, new_subject: bool) -> str:
        """The score that fits an answer, in words, and after it the other one."""
        if (new := self.new_subjects) is None or (later := self.report.f1) is None:
            return self.report.in_words()
        on_new = f"{new.scores.f1:.3f} on new subjects ({new.subjects:,} held out)"
        on_later = f"{later:.3f} on later rows of the subjects that it was tuned on"
        first, second = (on_new, on_later) if new_subject else (on_later, on_new)
        return f"Macro-F1 {first}, and {second}."
