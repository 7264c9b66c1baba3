"""The work behind `tvnn.classify`. Only a pretrained base, or an older classifier, needs torch."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from tvnn.api import Call
from tvnn.arguments import ModelChoice, name_of
from tvnn.errors import InputError
from tvnn.progress import Progress, showing
from tvnn.results import Classification
from tvnn.schemas.common import KoopmanMatrix
from tvnn.schemas.pattern import BUILT_IN, ClassifierInfo, ClassifyResponse, Pattern
from tvnn.series.frame import Frame
from tvnn.store import Store
from tvnn_library.models import open_store
from tvnn_library.tuning import Classifier
from tvnn_pattern.classifier import Batch, default_for, describe, find
from tvnn_pattern.engines.embedded import EmbeddedClassifier

SEGMENTS_AT_ONCE = 256


def choose_classifier(call: Call) -> tuple[Call, ClassifierInfo]:
    store = _store_of(call.model, call.store)
    stored = find(store, name_of(call.model) or BUILT_IN, verify=False)
    return replace(call, model=stored.ref, store=store.root), describe(stored)


def classify_series(call: Call, window: int | None) -> Classification:
    with showing("Classifying", call.progress) as report:
        loaded = _load(_store_of(call.model, call.store).root, name_of(call.model))
        batch = loaded.classifier.of_series(call.frames, window)
        response = _answer(loaded, batch, report)
    return Classification.of([response], [batch.ids[place.series] for place in batch.places])


def classify_matrices(
    matrices: Sequence[KoopmanMatrix], model: ModelChoice, store: str | Path | None
) -> Classification:
    if not matrices:
        raise InputError("The list of matrices is empty.")
    models = _store_of(model, store)
    stored = find(models, name_of(model) or default_for(models, matrices), verify=False)
    loaded = _load(models.root, str(stored.ref))
    return Classification.of([loaded.answer(loaded.classifier.of_matrices(matrices))])


def classify_columns(frame: Frame) -> list[Pattern]:
    """By `tvnn/patterns`, each as one window."""
    loaded = _load(open_store(None).root, BUILT_IN)
    return loaded.answer(loaded.classifier.of_series([frame], len(frame))).patterns


def _store_of(model: ModelChoice, store: str | Path | None) -> Store:
    return model.store if store is None and isinstance(model, Classifier) else open_store(store)


@lru_cache(maxsize=2)
def _load(root: Path, version: str | None) -> EmbeddedClassifier:
    """A version never changes, so the newest ones in use are kept."""
    return EmbeddedClassifier.load(find(Store(root), version))


def _answer(loaded: EmbeddedClassifier, batch: Batch, progress: Progress) -> ClassifyResponse:
    parts, total = [], len(batch.places)
    for start in range(0, total, SEGMENTS_AT_ONCE):
        progress(start / total, f"of {total:,} segments")
        parts.append(loaded.engine.logits(batch.encoded[start : start + SEGMENTS_AT_ONCE]))
    return loaded.classifier.response(batch, np.concatenate(parts))
