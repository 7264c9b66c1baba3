"""A stored classifier without its weights: matrices to prompts, and label logits to patterns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import ValidationError

from tvnn.errors import ConflictError, DamagedModelError, quote
from tvnn.schemas.common import KoopmanMatrix, ModelRef, Payload
from tvnn.schemas.pattern import ClassifierInfo, ClassifyResponse, Pattern, Subject
from tvnn.series.arrays import Floats
from tvnn.store import StoredModel
from tvnn_pattern.card import ClassifierCard
from tvnn_pattern.familiar import Familiar
from tvnn_pattern.prompt import PromptFormat

PROTOCOL_FILE = "protocol.json"
PROBE_TOLERANCE = 0.01


class Probe(Payload):
    """A prompt, and what the weights said to it when they were tuned."""

    prompt: str
    log_probabilities: list[float]

    def agrees(self, logits: Floats) -> bool:
        """Compared as logarithms, since any two sure models give nearly the same probability."""
        error = np.abs(log_softmax(logits) - self.log_probabilities)
        return bool((error <= PROBE_TOLERANCE).all())


class Protocol(Payload):
    """How to talk to the weights beside it. `context` counts the answer's token too."""

    format: PromptFormat
    label_tokens: list[int]
    context: int
    probes: list[Probe]
    temperature: float = 1.0
    familiar: Familiar | None = None


@dataclass(frozen=True, eq=False)
class Classifier:
    ref: ModelRef
    info: ClassifierInfo
    protocol: Protocol

    @classmethod
    def load(cls, stored: StoredModel) -> Self:
        try:
            protocol = Protocol.model_validate_json((stored.path / PROTOCOL_FILE).read_bytes())
        except (OSError, ValidationError) as error:
            raise unreadable(stored) from error
        return cls(stored.ref, describe(stored), protocol)

    def prompts(self, matrices: Sequence[KoopmanMatrix]) -> list[str]:
        needed = self.info.forecaster
        for index, matrix in enumerate(matrices):
            if matrix.source != needed:
                raise ConflictError(
                    f"matrices[{index}] is from the forecaster {quote(matrix.source, 90)}, and "
                    f"the classifier {self.ref} reads only the coordinates of {needed}. "
                    f'Ask the forecast service for the model "{needed}".',
                    code="forecaster_mismatch",
                )
        return self.protocol.format.write(self.protocol.format.numbers(matrices))

    def response(self, matrices: Sequence[KoopmanMatrix], logits: Floats) -> ClassifyResponse:
        if not np.isfinite(logits).all():
            raise DamagedModelError(
                f"The classifier {self.ref} gave a logit that is not finite. Tune it again."
            )
        labels, familiar = self.info.labels, self.protocol.familiar
        chances = np.exp(log_softmax(logits / self.protocol.temperature)).tolist()
        unknown: list[bool | None] = [None] * len(matrices)
        strange = familiar.unfamiliar(matrices) if familiar else unknown
        patterns = [
            Pattern(
                label=labels[row.index(max(row))],
                probabilities=dict(zip(labels, row, strict=True)),
                start=matrix.start,
                end=matrix.end,
                unfamiliar=unfamiliar,
            )
            for matrix, row, unfamiliar in zip(matrices, chances, strange, strict=True)
        ]
        return ClassifyResponse(
            model=self.ref,
            patterns=patterns,
            f1=self.info.f1,
            tested=self.info.tested,
            subject=Subject.of(patterns) if self.info.by_subject else None,
        )


def describe(stored: StoredModel) -> ClassifierInfo:
    try:
        card = ClassifierCard.model_validate(stored.meta)
    except ValidationError as error:
        raise unreadable(stored) from error
    if stored.needs is None:
        raise unreadable(stored)
    return ClassifierInfo(
        name=stored.ref.name,
        version=stored.ref.version,
        forecaster=stored.needs,
        labels=card.labels,
        base=card.base,
        prompt=card.prompt,
        matrix_size=card.matrix_size,
        f1=card.report.f1,
        tested=card.report.in_words(),
        by_subject=card.report.subjects is not None,
        summary=card.summary,
    )


def unreadable(stored: StoredModel) -> DamagedModelError:
    return DamagedModelError(
        f"The classifier {stored.ref} is not in a form that this release reads. "
        "Upgrade tvnn, or tune it again."
    )


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    normalised: Floats = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return normalised
