"""A request to `/classify-pattern` once it is parsed: what it costs, and whom it may ask."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from tvnn.errors import NotFoundError, TooLargeError, quote
from tvnn.messages import option
from tvnn.schemas.common import KoopmanMatrix, ModelRef, Notice
from tvnn.schemas.pattern import MAX_WINDOWS, ClassifyRequest
from tvnn.series.frame import Frame
from tvnn.server import Cost
from tvnn_pattern.classifier import Batch, Classifier

CELL, COLUMN_WINDOW = 4, 100  # What describing each costs, in the server's cells.
ADVICE = "Send fewer rows or columns at a time. The tvnn command takes larger data."


@dataclass(frozen=True, eq=False)
class Query:
    model: str | None
    matrices: Sequence[KoopmanMatrix] = ()
    frame: Frame | None = None
    window: int | None = None
    notices: Sequence[Notice] = ()

    @classmethod
    def of(cls, request: ClassifyRequest) -> Self:
        if request.series is None:
            return cls(request.model, request.matrices or ())
        frame, notices = Frame.from_series(request.series)
        return cls(request.model, (), frame, request.window, notices)

    def cost(self, classifier: Classifier, prompt_cost: int) -> Cost:
        """Refuses a series of too many windows."""
        if self.frame is None:
            return Cost(len(self.matrices) * prompt_cost, "Send fewer matrices at a time.")
        frame, info = self.frame, classifier.info
        length = self.window or info.window or len(frame)
        spans = math.ceil(len(frame) / length) + len(frame.axis.jumps())
        windows = spans * (1 if info.columns else len(frame.columns))
        if windows > MAX_WINDOWS:
            raise TooLargeError(
                f"The series makes about {windows:,} windows, and the limit is {MAX_WINDOWS:,}. "
                "Send fewer rows or columns at a time, or give a longer " + option("window") + ".",
                code="too_many_windows",
            )
        describing = CELL * frame.values.size + COLUMN_WINDOW * spans * len(frame.columns)
        return Cost(describing + windows * prompt_cost, ADVICE)

    def batch(self, classifier: Classifier) -> Batch:
        if self.frame is None:
            return classifier.of_matrices(self.matrices)
        batch = classifier.of_series([self.frame], self.window)
        return replace(batch, notices=[*self.notices, *batch.notices])


def covers(choice: str | None, ref: ModelRef) -> bool:
    return choice in (None, ref.name, str(ref))


def not_served(choice: str | None, served: object) -> NotFoundError:
    return NotFoundError(
        f"This service does not serve {quote(choice, 90)}, only {served}. "
        "Ask for that, or leave `model` out.",
        code="unknown_model",
    )
