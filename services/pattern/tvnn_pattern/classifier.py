"""A stored classifier without its weights: inputs to prompts, and label logits to patterns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationError

from tvnn import descriptor
from tvnn.errors import ConflictError, DamagedModelError, InputError, NotFoundError, quote
from tvnn.messages import count, option
from tvnn.schemas.common import KoopmanMatrix, ModelRef, Notice, Payload, Time
from tvnn.schemas.pattern import BUILT_IN, ClassifierInfo, ClassifyResponse, Pattern, Subject
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn.store import Store, StoredModel
from tvnn.store.manifest import MANIFEST, fingerprint, read_version
from tvnn.wording import left_out
from tvnn_pattern.card import ClassifierCard
from tvnn_pattern.novelty import KnownSubjects, NoveltyDetector
from tvnn_pattern.prompt import Format, MatrixFormat, WindowFormat
from tvnn_pattern.windows import Window, cut, unlabelled, whole

BUILT_IN_FOLDER = Path(__file__).parent / "weights"
PROTOCOL_FILE = "protocol.json"
PROBE_TOLERANCE = 0.01
WINDOWS_AT_ONCE = 1024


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

    format: Format = Field(discriminator="form")
    label_tokens: list[int]
    context: int
    probes: list[Probe]
    temperature: float = 1.0
    familiar: NoveltyDetector | None = None
    new_subject_temperature: float | None = None
    known_subjects: KnownSubjects | None = None


class Place(NamedTuple):
    series: int
    start: Time
    end: Time
    column: str | None = None


@dataclass(frozen=True, eq=False)
class Batch:
    """Segments that are ready for an engine, and what their answers will need."""

    encoded: NDArray[Any]
    traits: Floats
    places: list[Place]
    ids: Sequence[str | None] = (None,)
    """Of each series."""
    notices: list[Notice] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Classifier:
    ref: ModelRef
    card: ClassifierCard
    info: ClassifierInfo
    protocol: Protocol

    @classmethod
    def load(cls, stored: StoredModel) -> Self:
        try:
            protocol = Protocol.model_validate_json((stored.path / PROTOCOL_FILE).read_bytes())
        except (OSError, ValidationError) as error:
            raise unreadable(stored) from error
        format = protocol.format
        if isinstance(format, WindowFormat) and format.version != descriptor.VERSION:
            raise unreadable(stored)
        return cls(stored.ref, card_of(stored), describe(stored), protocol)

    def of_matrices(self, matrices: Sequence[KoopmanMatrix]) -> Batch:
        format, needed = self.protocol.format, self.info.forecaster
        if isinstance(format, WindowFormat) and format.columns is not None:
            raise InputError(
                f"The classifier {self.ref} reads windows of the columns that it was tuned on, "
                "which a matrix does not hold. Give it the series itself.",
                code="series_required",
            )
        for index, matrix in enumerate(matrices if needed else ()):
            if matrix.source != needed:
                raise ConflictError(
                    f"matrices[{index}] is from the forecaster {quote(matrix.source, 90)}, and "
                    f"the classifier {self.ref} reads only the coordinates of {needed}. "
                    f'Ask the forecast service for the model "{needed}".',
                    code="forecaster_mismatch",
                )
        numbers, traits = format.of_matrices(matrices)
        return Batch(format.encode(numbers), traits, [Place(0, m.start, m.end) for m in matrices])

    def of_series(self, frames: Sequence[Frame], window: int | None = None) -> Batch:
        """A series that cannot be labelled is left out, unless all of them are."""
        format = self._window_format(window)
        tables: list[Floats] = []
        windows: list[Window] = []
        places: list[Place] = []
        notices: list[Notice] = []
        failures: list[tuple[str | None, InputError]] = []
        for series, frame in enumerate(frames):
            try:
                frame = format.matched(frame)
                own = list(_windows(format, frame, series, window))
                if not own:
                    raise descriptor.too_few_rows(frame, format.least_rows)
            except InputError as error:
                failures.append((frame.id, error))
                own = []
            tables.append(frame.values)
            windows += own
            places += _places(frame, own)
            notices += unlabelled(frame, own) if own else []
        if not windows:
            raise failures[0][1]
        encoded, traits = [], []
        for at in range(0, len(windows), WINDOWS_AT_ONCE):
            features = format.features(tables, windows[at : at + WINDOWS_AT_ONCE])
            encoded.append(format.ranks(features.numbers).astype(np.int8))
            traits.append(features.traits)
        notices = [*dict.fromkeys(notices), *(left_out(*failure) for failure in failures)]
        ids = [frame.id for frame in frames]
        return Batch(np.concatenate(encoded), np.concatenate(traits), places, ids, notices)

    def response(self, batch: Batch, logits: Floats) -> ClassifyResponse:
        if not np.isfinite(logits).all():
            raise DamagedModelError(
                f"The classifier {self.ref} gave a logit that is not finite. Tune it again."
            )
        labels, protocol, new = self.info.labels, self.protocol, self._new_subjects(batch)
        temperatures = [
            (each and protocol.new_subject_temperature) or protocol.temperature for each in new
        ]
        chances = np.exp(log_softmax(logits / np.array(temperatures)[:, None])).tolist()
        unknown: list[bool | None] = [None] * len(logits)
        novel = protocol.familiar.unfamiliar(batch.traits) if protocol.familiar else unknown
        patterns = [
            Pattern(
                label=labels[row.index(max(row))],
                probabilities=dict(zip(labels, row, strict=True)),
                start=place.start,
                end=place.end,
                column=place.column,
                unfamiliar=unfamiliar,
                new_subject=is_new,
            )
            for place, row, unfamiliar, is_new in zip(
                batch.places, chances, novel, new, strict=True
            )
        ]
        return ClassifyResponse(
            model=self.ref,
            patterns=patterns,
            f1=self.card.f1(any(new)),
            tested=self.card.tested(any(new)),
            subject=Subject.of(patterns) if self.info.by_subject else None,
            notices=batch.notices,
        )

    def _window_format(self, window: int | None) -> WindowFormat:
        format = self.protocol.format
        if isinstance(format, MatrixFormat):
            raise InputError(
                f"The classifier {self.ref} reads the matrices of the forecaster "
                f"{self.info.forecaster}, and not a series. Post those that /dynamics returns.",
                code="matrices_required",
            )
        if format.columns is not None and not format.whole and window not in (None, format.window):
            raise InputError(
                f"The classifier {self.ref} was tuned on windows of {count(format.window, 'row')}, "
                "and reads no others. Leave out " + option("window") + ".",
                code="invalid_window",
            )
        return format

    def _new_subjects(self, batch: Batch) -> list[bool | None]:
        """For each segment. None where the classifier has only one score and calibration."""
        known = self.protocol.known_subjects
        if known is None:
            return [None] * len(batch.places)
        found: list[bool | None] = []
        for series, places in groupby(batch.places, lambda place: place.series):
            traits = batch.traits[len(found) : len(found) + len(list(places))]
            found += [not known.includes(batch.ids[series], traits)] * len(traits)
        return found


def _windows(
    format: WindowFormat, frame: Frame, series: int, asked: int | None
) -> Iterator[Window]:
    length = asked or format.window
    if format.whole and asked is None and len(frame) < 2 * length:
        yield from (Window(series, rows.start, rows.stop) for rows in whole(frame))
        return
    for column in (None,) if format.columns else range(len(frame.columns)):
        for rows in cut(frame, length, length, format.least_rows, column):
            yield Window(series, rows.start, rows.stop, column)


def _places(frame: Frame, windows: Sequence[Window]) -> list[Place]:
    rows = [row for window in windows for row in (window.start, window.stop - 1)]
    times = frame.axis.grid.times(frame.axis.ticks[rows]) if rows else []
    return [
        Place(each.series, start, end, None if each.column is None else frame.columns[each.column])
        for each, start, end in zip(windows, times[::2], times[1::2], strict=True)
    ]


@cache
def built_in() -> StoredModel:
    """`tvnn/patterns`: an ordinary classifier that lives in the package."""
    version = f"1-{fingerprint((BUILT_IN_FOLDER / MANIFEST).read_bytes())}"
    ref = ModelRef(name=BUILT_IN, version=version)
    return read_version("classifier", ref, BUILT_IN_FOLDER, verify=True)


def is_built_in(choice: str | None) -> bool:
    if choice is None or choice.partition("@")[0] != BUILT_IN:
        return False
    if choice not in (BUILT_IN, str(built_in().ref)):
        raise NotFoundError(
            f"This release has {built_in().ref}, and not {quote(choice, 90)}.", code="unknown_model"
        )
    return True


def find(store: Store, choice: str | None, *, verify: bool = True) -> StoredModel:
    """With no choice, the store's only classifier or, if it has none, `tvnn/patterns`."""
    if is_built_in(choice) or (choice is None and not store.names("classifier")):
        return built_in()
    return store.read("classifier", store.resolve("classifier", choice)[0], verify=verify)


def default_for(store: Store, matrices: Sequence[KoopmanMatrix]) -> str:
    """The one stored classifier that is bound to their source, or else `tvnn/patterns`."""
    source = matrices[0].source if matrices else None
    bound = [each.ref for each in store.versions("classifier") if source and each.needs == source]
    names = {ref.name for ref in bound}
    if len(names) != 1:
        return BUILT_IN
    current = store.resolve("classifier", names.pop())[0]
    return current.name if current in bound else str(bound[-1])


def card_of(stored: StoredModel) -> ClassifierCard:
    try:
        return ClassifierCard.model_validate(stored.meta)
    except ValidationError as error:
        raise unreadable(stored) from error


def describe(stored: StoredModel) -> ClassifierInfo:
    card = card_of(stored)
    return ClassifierInfo(
        name=stored.ref.name,
        version=stored.ref.version,
        forecaster=stored.needs,
        labels=card.labels,
        base=card.base,
        prompt=card.prompt,
        matrix_size=card.matrix_size,
        columns=card.columns,
        window=card.window,
        f1=card.f1(new_subject=True),
        tested=card.tested(new_subject=True),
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
