"""What the store says of a classifier: what it is, and how well it did."""

from typing import Literal

from tvnn.schemas.common import Payload
from tvnn_pattern.prompt import Form

Method = Literal["language model", "random forest", "MLP", "majority class"]
SplitKind = Literal["newest rows", "newest rows of each label", "last series"]


class Scores(Payload):
    """`auprc` is from probabilities, and is None where only one label was held out."""

    precision: float
    recall: float
    f1: float
    auprc: float | None


class Report(Payload):
    """On segments that share no row with those tuned on. `methods` holds means over the labels."""

    split: SplitKind
    tuned_on: int
    held_out: dict[str, int]
    methods: dict[Method, Scores]
    labels: dict[str, Scores]

    @property
    def f1(self) -> float:
        return self.methods["language model"].f1


class ClassifierCard(Payload):
    """`refitted` says that the weights were tuned again on every segment, after `report`."""

    labels: list[str]
    base: str
    prompt: Form
    matrix_size: int
    steps: int
    seed: int
    refitted: bool
    report: Report
    summary: str
