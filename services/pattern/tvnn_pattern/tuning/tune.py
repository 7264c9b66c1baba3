"""Splits, tunes, scores beside the baselines, calibrates and publishes."""

import errno
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError

from tvnn.progress import Progress, between
from tvnn.schemas.common import ModelRef, Notice
from tvnn.series.arrays import Floats, Integers
from tvnn.store import Store, StoredModel
from tvnn_pattern.card import ClassifierCard, NewSubjects, Report, SplitKind
from tvnn_pattern.classifier import PROTOCOL_FILE, Probe, Protocol, log_softmax
from tvnn_pattern.engines.embedded import EmbeddedEngine
from tvnn_pattern.engines.transformers import silence_transformers
from tvnn_pattern.prompt import Format, MatrixFormat, WindowFormat
from tvnn_pattern.tuning import calibration, evaluation
from tvnn_pattern.tuning.classical import (
    MIXTURES,
    TrainingSet,
    baseline_probabilities,
    best_numbers,
    distil,
    mirror_keeps_labels,
)
from tvnn_pattern.tuning.compact import SMALL, CompactModel, Size, tune_compact
from tvnn_pattern.tuning.examples import (
    Example,
    LabelledData,
    Split,
    check_labels,
    check_split,
    split_by_time,
    subject_folds,
    thin,
)
from tvnn_pattern.tuning.pretrained import PretrainedModel, tune_pretrained
from tvnn_pattern.tuning.settings import COMPACT, TuneSettings

MOST_SCORED = 1000
MOST_NUMBERS = 384
MOST_IN_DIGITS = 32  # Each takes three tokens, and a pretrained base's time grows with them.
SUBJECT_FOLDS = 3
PROBES = 3
MIRRORED = Notice(
    code="mirror_images",
    message="Some columns swing evenly about zero, and the labels do not depend on their sign. "
    "Each segment's mirror image was taught too, with the same label.",
)
NO_NEW_SUBJECTS = Notice(
    code="new_subjects_untested",
    message="No series could be held out whole without losing a label, so the scores are on later "
    "rows of the same series. Expect less on new subjects.",
)
NOT_PRETRAINED = Notice(
    code="compact_base",
    message="The compact base has Qwen2's architecture and none of its pretrained weights.",
)

Model = CompactModel | PretrainedModel


@dataclass(frozen=True, eq=False)
class Tuned:
    card: ClassifierCard
    protocol: Protocol
    model: Model
    forecaster: ModelRef | None = None
    notices: Sequence[Notice] = ()

    def publish(
        self, store: Store, name: str, files: Mapping[str, bytes] | None = None
    ) -> StoredModel:
        """`files` are stored beside the weights."""
        meta, write = self.card.model_dump(mode="json"), partial(self._write, files=files or {})
        return store.publish("classifier", name, write, meta, needs=self.forecaster)

    def _write(self, folder: Path, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            (folder / name).write_bytes(content)
        (folder / PROTOCOL_FILE).write_text(self.protocol.model_dump_json(), encoding="utf-8")
        try:
            self.model.save(folder)
        except SafetensorError as error:
            raise OSError(errno.ENOSPC, str(error)) from error
        EmbeddedEngine.load(folder, self.protocol)


def tune_classifier(
    data: LabelledData, settings: TuneSettings, progress: Progress | None = None
) -> Tuned:
    examples, labels = data.examples, check_labels(data.examples)
    split = split_by_time(examples)
    notices = [*data.notices, *check_split(split, labels)]
    compact = settings.base == COMPACT
    refit = compact if settings.refit is None else settings.refit
    folds = subject_folds(split, examples, SUBJECT_FOLDS)[: None if compact else 1]
    if not folds and split.kind.startswith("newest") and len(data.frames) > 1:
        notices.append(NO_NEW_SUBJECTS)
    mirror = mirror_keeps_labels(data, split.tuning)
    fits = 1 + len(folds) + refit

    def training_set(some: Sequence[Example]) -> TrainingSet:
        return TrainingSet.of(some, data.features.numbers, labels, data.mirror_numbers(mirror))

    def fit_to(some: Sequence[Example], done: int, stage: str) -> Model:
        part = between(progress, done / fits, (done + 1) / fits)
        return fit(
            data.format, training_set(some), settings, lambda fraction, _: part(fraction, stage)
        )

    def test_set(some: Sequence[Example]) -> TrainingSet:
        return TrainingSet.of(some, data.features.numbers, labels)

    new_subjects, new_temperature = None, None
    if folds:
        tests = [test_set(thin(fold.held_out, MOST_SCORED)) for fold in folds]
        parts = [
            held_out_logits(fit_to(fold.tuning, done, "tuning, with some subjects held out"), test)
            for done, (fold, test) in enumerate(zip(folds, tests, strict=True))
        ]
        targets = np.concatenate([test.targets for test in tests])
        new_temperature = calibration.temperature(np.concatenate(parts), targets)
        new_subjects = _new_subjects(folds, labels, np.concatenate(parts), targets)

    scored = thin(split.held_out, MOST_SCORED)
    model, held_out = fit_to(split.tuning, len(folds), "tuning"), test_set(scored)
    logits = held_out_logits(model, held_out)
    temperature = calibration.temperature(logits, held_out.targets)
    training = training_set(split.tuning)
    subjects = [each.series for each in scored] if split.kind == "whole subjects" else None
    report = report_on(model, split.kind, training, held_out, logits / temperature, subjects)
    report = report.model_copy(update={"tuned_on": len(split.tuning)})
    if refit:
        del model
        model = fit_to(examples, fits - 1, "tuning again, on every row")

    published = examples if refit else split.tuning
    card = card_for(model, settings, report, labels, refit).model_copy(
        update={"new_subjects": new_subjects, "marks": evaluation.marks(data)}
    )
    protocol = protocol_for(model, training).model_copy(
        update={
            "temperature": temperature,
            "familiar": calibration.novelty_detector(
                data.traits(split.tuning, mirror),
                data.traits(split.held_out, False),
                data.traits(published, mirror),
            ),
            "new_subject_temperature": new_temperature,
            "known_subjects": calibration.known_subjects(data, published) if folds else None,
        }
    )
    notices += [MIRRORED] * mirror + [NOT_PRETRAINED] * compact
    return Tuned(card, protocol, model, data.forecaster, notices)


def fit(
    format: Format,
    data: TrainingSet,
    settings: TuneSettings,
    progress: Progress,
    size: Size = SMALL,
) -> Model:
    """Chooses and ranks the prompt's numbers, tunes adapters on the base, and merges them."""
    silence_transformers()
    progress(0, "tuning")
    compact = settings.base == COMPACT
    if compact or isinstance(format, WindowFormat):
        places = best_numbers(data, MOST_NUMBERS if compact else MOST_IN_DIGITS, settings.seed)
        format = format.ranked(data.numbers, data.weights, places, in_digits=not compact)
    data = TrainingSet(data.labels, format.encode(data.numbers), data.targets)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        if not compact:
            return tune_pretrained(settings.base, format, data, settings.steps, progress)
        ranks, targets, weights = data.numbers, data.one_hot, data.weights
        if len(ranks) < MIXTURES:
            (ranks, targets), weights = distil(data, settings.seed), np.ones(MIXTURES)
        return tune_compact(format, ranks, targets, weights, settings.steps, progress, size)


def held_out_logits(model: Model, data: TrainingSet) -> Floats:
    return model.logits_of(model.format.encode(data.numbers))


def report_on(
    model: Model,
    split: SplitKind,
    training: TrainingSet,
    held_out: TrainingSet,
    logits: Floats,
    subjects: Sequence[int] | None = None,
) -> Report:
    """The baselines get what the prompts say. `subjects` has one for each held-out segment."""
    labels, targets, answers = held_out.labels, held_out.targets, np.exp(log_softmax(logits))
    by_label = evaluation.score_labels(labels, targets, answers)
    encoded = TrainingSet(labels, model.format.encode(training.numbers), training.targets)
    baselines = baseline_probabilities(encoded, model.format.encode(held_out.numbers))
    return Report(
        split=split,
        tuned_on=len(training.targets),
        held_out=Counter(labels[target] for target in sorted(targets)),
        labels=by_label,
        subjects=evaluation.score_subjects(subjects, targets, answers) if subjects else None,
        methods={"language model": evaluation.macro(by_label)}
        | {
            method: evaluation.macro(evaluation.score_labels(labels, targets, guesses))
            for method, guesses in baselines.items()
        },
    )


def card_for(
    model: Model, settings: TuneSettings, report: Report, labels: list[str], refitted: bool
) -> ClassifierCard:
    format, folder = model.format, Path(settings.base).expanduser()
    # `GET /models` shows the base, so a folder keeps only its last name.
    is_folder = settings.base != COMPACT and folder.is_dir()
    return ClassifierCard(
        labels=labels,
        base=f"folder {folder.resolve().name}" if is_folder else settings.base,
        prompt=format.form,
        matrix_size=format.size if isinstance(format, MatrixFormat) else None,
        columns=format.columns if isinstance(format, WindowFormat) else None,
        window=format.window if isinstance(format, WindowFormat) else None,
        whole=isinstance(format, WindowFormat) and format.whole,
        steps=settings.steps,
        seed=settings.seed,
        refitted=refitted,
        report=report,
        summary=evaluation.verdict(report.methods, sum(report.held_out.values())),
    )


def protocol_for(model: Model, data: TrainingSet) -> Protocol:
    """Each probe has numbers from different segments. So no stored prompt is anybody's data, and
    on such unfamiliar input two models that agree on real segments still differ."""
    rows = np.random.default_rng(0).integers(
        len(data.numbers), size=(PROBES, data.numbers.shape[1])
    )
    encoded = model.format.encode(np.take_along_axis(data.numbers, rows, axis=0))
    answers = log_softmax(model.logits_of(encoded)).tolist()
    probes = [
        Probe(prompt=prompt, log_probabilities=answer)
        for prompt, answer in zip(model.format.write(encoded), answers, strict=True)
    ]
    return Protocol(
        format=model.format, label_tokens=model.label_tokens, context=model.context, probes=probes
    )


def _new_subjects(
    folds: Sequence[Split], labels: list[str], logits: Floats, targets: Integers
) -> NewSubjects:
    by_label = evaluation.score_labels(labels, targets, np.exp(log_softmax(logits)))
    return NewSubjects(
        subjects=len({each.series for fold in folds for each in fold.held_out}),
        segments=len(targets),
        scores=evaluation.macro(by_label),
        labels=by_label,
    )
