"""Splits, tunes, scores beside the baselines, and publishes."""

import errno
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError

from tvnn.schemas.common import ModelRef, Notice
from tvnn.store import Store, StoredModel
from tvnn_pattern.card import ClassifierCard, Report
from tvnn_pattern.classifier import PROTOCOL_FILE, Probe, Protocol, log_softmax
from tvnn_pattern.engines.embedded import EmbeddedEngine, silence_transformers
from tvnn_pattern.prompt import PromptFormat
from tvnn_pattern.tuning.baselines import baseline_probabilities
from tvnn_pattern.tuning.checks import check_labels, check_split
from tvnn_pattern.tuning.compact import tune_compact
from tvnn_pattern.tuning.examples import Example, matrices_of, split_by_time, thin
from tvnn_pattern.tuning.lessons import Lessons
from tvnn_pattern.tuning.limits import familiar, temperature
from tvnn_pattern.tuning.lora import Progress
from tvnn_pattern.tuning.mirror import mirror_keeps_labels
from tvnn_pattern.tuning.pretrained import tune_pretrained
from tvnn_pattern.tuning.scores import macro, score_labels, score_subjects, verdict
from tvnn_pattern.tuning.settings import COMPACT, TuneSettings

MOST_SCORED = 1000
PROBES = 3


@dataclass(frozen=True, eq=False)
class Tuned:
    card: ClassifierCard
    notices: list[Notice]
    forecaster: ModelRef
    protocol: Protocol
    engine: EmbeddedEngine

    def publish(self, store: Store, name: str) -> StoredModel:
        meta = self.card.model_dump(mode="json")
        return store.publish("classifier", name, self._write, meta, needs=self.forecaster)

    def _write(self, folder: Path) -> None:
        (folder / PROTOCOL_FILE).write_text(self.protocol.model_dump_json(), encoding="utf-8")
        self.engine.tokenizer.save_pretrained(folder)
        try:
            self.engine.model.save_pretrained(folder)
        except SafetensorError as error:
            raise OSError(errno.ENOSPC, str(error)) from error
        EmbeddedEngine.load(folder, self.protocol)


def tune_classifier(
    examples: Sequence[Example],
    settings: TuneSettings,
    progress: Callable[[float, str], None] | None = None,
) -> Tuned:
    """`examples` are in time order within each series, and from one forecaster."""
    labels = check_labels(examples)
    split = split_by_time(examples)
    notices = check_split(split, labels)
    compact = settings.base == COMPACT
    refit = compact if settings.refit is None else settings.refit
    rounds = 1 + refit

    def stage(title: str, done: int) -> Progress:
        report = progress or (lambda fraction, title: None)
        return lambda fraction: report((done + fraction) / rounds, title)

    plain = PromptFormat.like(examples[0].matrix, settings.prompt or "default")
    mirror = plain.form == "default" and mirror_keeps_labels(split.tuning, plain)
    lessons, scored = (
        Lessons.of(split.tuning, plain, labels, mirror),
        thin(split.held_out, MOST_SCORED),
    )
    held_out = Lessons.of(scored, plain, labels)
    format, engine = _fit(plain, lessons, settings, stage("tuning", 0))
    logits = engine.logits(format.write(held_out.numbers))
    divisor = temperature(logits, held_out.targets) if len(set(held_out.targets)) > 1 else 1.0
    answers = np.exp(log_softmax(logits / divisor))
    by_label = score_labels(labels, held_out.targets, answers)
    report = Report(
        split=split.kind,
        tuned_on=len(split.tuning),
        held_out=Counter(labels[target] for target in sorted(held_out.targets)),
        labels=by_label,
        subjects=score_subjects([each.series for each in scored], held_out.targets, answers)
        if split.kind == "whole subjects"
        else None,
        methods={"language model": macro(by_label)}
        | {
            method: macro(score_labels(labels, held_out.targets, guesses))
            for method, guesses in baseline_probabilities(
                lessons, held_out.numbers, settings.seed
            ).items()
        },
    )
    if refit:
        del engine
        lessons = Lessons.of(examples, plain, labels, mirror)
        format, engine = _fit(plain, lessons, settings, stage("tuning again, on every row", 1))
    if mirror:
        message = (
            "Some columns swing evenly about zero, and the labels do not depend on their sign. "
            "Each segment's mirror image was taught too, with the same label."
        )
        notices.append(Notice(code="mirror_images", message=message))
    if compact:
        message = "The compact base has Qwen2's architecture and none of its pretrained weights."
        notices.append(Notice(code="compact_base", message=message))
    folder = Path(settings.base).expanduser()
    card = ClassifierCard(
        labels=labels,
        # `GET /models` shows this, so a folder keeps only its last name.
        base=f"folder {folder.resolve().name}"
        if folder.is_dir() and not compact
        else settings.base,
        prompt=format.form,
        matrix_size=format.size,
        steps=settings.steps,
        seed=settings.seed,
        refitted=refit,
        report=report,
        summary=verdict(report.methods, len(held_out.targets)),
    )
    protocol = Protocol(
        format=format,
        label_tokens=engine.label_tokens,
        context=engine.context,
        probes=_probes(format, engine, lessons),
        temperature=divisor,
        familiar=familiar(
            matrices_of(split.tuning, mirror),
            matrices_of(split.held_out, False),
            matrices_of(examples if refit else split.tuning, mirror),
        ),
    )
    return Tuned(card, notices, examples[0].matrix.source, protocol, engine)


def _fit(
    format: PromptFormat, lessons: Lessons, settings: TuneSettings, progress: Progress
) -> tuple[PromptFormat, EmbeddedEngine]:
    silence_transformers()
    progress(0)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        if settings.base == COMPACT:
            return tune_compact(format, lessons, settings.steps, progress)
        return tune_pretrained(settings.base, format, lessons, settings.steps, progress)


def _probes(format: PromptFormat, engine: EmbeddedEngine, lessons: Lessons) -> list[Probe]:
    """Numbers drawn from different segments: no stored prompt is anybody's data, and on such
    unfamiliar input two models that agree on real segments still differ."""
    shuffled = np.random.default_rng(0).permuted(lessons.numbers, axis=0)
    prompts = format.write(shuffled[:PROBES])
    answers = log_softmax(engine.logits(prompts)).tolist()
    return [
        Probe(prompt=prompt, log_probabilities=answer)
        for prompt, answer in zip(prompts, answers, strict=True)
    ]
