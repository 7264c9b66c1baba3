"""The work behind `tvnn.classify`. It needs the `finetune` extra."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tvnn.api import Call
from tvnn.arguments import ModelChoice, name_of
from tvnn.progress import Progress, showing
from tvnn.results import Classification
from tvnn.schemas.common import KoopmanMatrix
from tvnn.schemas.pattern import Pattern
from tvnn.store import StoredModel
from tvnn_library.models import forecaster_of, open_store
from tvnn_library.segments import operators_of
from tvnn_library.tuning import Classifier
from tvnn_pattern.classifier import describe

SEGMENTS_AT_ONCE = 256


def classify_series(call: Call) -> Classification:
    store = _store_of(call.model, call.store)
    stored = open_store(store).open("classifier", name_of(call.model))
    forecaster = forecaster_of(describe(stored).forecaster, store)
    notices = list(call.dataset.notices)
    series = list(operators_of(forecaster, call.frames, None, notices))
    matrices = [matrix for _, operators in series for matrix in operators.koopman()]
    return replace(
        _labelled(stored, matrices, call.progress),
        ids=[frame.id for frame, operators in series for _ in operators.last_rows],
        notices=list(dict.fromkeys(notices)),
        frames=[frame for frame, _ in series],
        like=call.dataset.like,
        with_ids=len(call.dataset.frames) > 1,
    )


def classify_matrices(
    matrices: Sequence[KoopmanMatrix], model: ModelChoice, store: str | Path | None
) -> Classification:
    stored = open_store(_store_of(model, store)).open("classifier", name_of(model))
    return _labelled(stored, list(matrices), progress=False)


def _store_of(model: ModelChoice, store: str | Path | None) -> str | Path | None:
    return store or (model.store.root if isinstance(model, Classifier) else None)


def _labelled(
    stored: StoredModel, matrices: list[KoopmanMatrix], progress: bool | Progress
) -> Classification:
    info = describe(stored)
    patterns: list[Pattern] = []
    with showing("Classifying", progress) as report:
        from tvnn_pattern.engines.embedded import EmbeddedClassifier

        classifier = EmbeddedClassifier.load(stored)
        for start in range(0, len(matrices), SEGMENTS_AT_ONCE):
            patterns += classifier.classify(matrices[start : start + SEGMENTS_AT_ONCE]).patterns
            report(len(patterns) / len(matrices), f"of {len(matrices):,} segments")
    return Classification(
        stored.ref,
        patterns,
        [None] * len(patterns),
        f1=info.f1,
        tested=info.tested,
        by_subject=info.by_subject,
    )
