"""`tvnn.classify`."""

from typing import Annotated, Unpack

from pydantic import Field

from tvnn.results import Classification
from tvnn.schemas.common import ModelRef
from tvnn.schemas.pattern import Pattern
from tvnn_library.arguments import ShowProgress, StoreFolder, checked
from tvnn_library.models import forecaster_of, open_store
from tvnn_library.progress import showing
from tvnn_library.reading import Data, Reading, dataset_of
from tvnn_library.segments import operators_of
from tvnn_library.tuning import Classifier
from tvnn_pattern.classifier import describe

SEGMENTS_AT_ONCE = 256

ClassifierChoice = Annotated[
    str | ModelRef | Classifier | None,
    Field(description="a classifier's name, or a classifier from tvnn.finetune"),
]


@checked
def classify(
    data: Data,
    model: ClassifierChoice = None,
    *,
    store: StoreFolder = None,
    progress: ShowProgress = True,
    **options: Unpack[Reading],
) -> Classification:
    """Labels each segment with its regime. It needs the `finetune` extra.

    `model` may be left out where the store has one classifier.

    >>> tvnn.classify(table, "phases").spans()
    """
    if isinstance(model, Classifier):
        store, model = store or model.store.root, model.ref
    stored = open_store(store).open("classifier", None if model is None else str(model))
    forecaster = forecaster_of((info := describe(stored)).forecaster, store)
    dataset = dataset_of(data, options)
    notices = list(dataset.notices)
    series = list(operators_of(forecaster, dataset.frames, None, notices))
    matrices = [matrix for _, operators in series for matrix in operators.koopman()]
    patterns: list[Pattern] = []
    with showing("Classifying", progress) as report:
        from tvnn_pattern.engines.embedded import EmbeddedClassifier

        classifier = EmbeddedClassifier.load(stored)
        for start in range(0, len(matrices), SEGMENTS_AT_ONCE):
            patterns += classifier.classify(matrices[start : start + SEGMENTS_AT_ONCE]).patterns
            report(len(patterns) / len(matrices), f"of {len(matrices):,} segments")
    return Classification(
        model=stored.ref,
        patterns=patterns,
        ids=[frame.id for frame, operators in series for _ in operators.last_rows],
        notices=list(dict.fromkeys(notices)),
        frames=[frame for frame, _ in series],
        like=dataset.like,
        f1=info.f1,
        tested=info.tested,
        by_subject=info.by_subject,
    )
