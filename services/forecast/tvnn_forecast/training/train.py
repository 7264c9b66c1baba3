"""Trains either recipe on one series or a panel, and gathers all that serving needs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from tvnn.errors import InputError, quote_some
from tvnn.messages import command, count
from tvnn.progress import Progress, between
from tvnn.schemas.common import ModelRef, Notice
from tvnn.schemas.training import TrainSettings
from tvnn.series.frame import Frame
from tvnn.series.gaps import gap_notices, runs, usable_columns
from tvnn.series.nowcast import corrected
from tvnn.store import Store, StoredModel
from tvnn_forecast.inference.card import FINGERPRINTS, ModelCard
from tvnn_forecast.inference.fingerprints import Fingerprints
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.loading import forecaster_from
from tvnn_forecast.paper.recipe import fit_as_published
from tvnn_forecast.training.coordinates import fit_coordinates
from tvnn_forecast.training.default import adapt
from tvnn_forecast.training.windows import without_outliers

UNSTORED = ModelRef(name="unsaved", version="0")
LEAST_ROWS = 12


@dataclass(frozen=True, eq=False)
class TrainedModel:
    card: ModelCard
    files: dict[str, bytes]
    notices: list[Notice]

    def forecaster(self) -> Forecaster:
        return forecaster_from(UNSTORED, self.card, self.files)

    def publish(
        self, store: Store, name: str, new_name_only: bool = False, source: str | None = None
    ) -> StoredModel:
        def write(folder: Path) -> None:
            for file, data in self.files.items():
                (folder / file).write_bytes(data)

        meta = self.card.model_dump(mode="json") | {"source": source}
        return store.publish("forecaster", name, write, meta, new_name_only=new_name_only)


def train(
    frames: Sequence[Frame],
    settings: TrainSettings,
    progress: Progress | None = None,
    known: Sequence[str] = (),
) -> TrainedModel:
    """`frames` hold the targets alone. Their drivers, `known`, are only noted on the card."""
    report = between(progress, 0, 1)
    reported, notices = _gather(frames, settings)
    frames = corrected(reported)[0]
    screened = [without_outliers(frame) for frame in frames]
    with _repeatable(settings.seed):
        coordinates = fit_coordinates(screened)
        if settings.recipe == "default":
            files, fields = adapt(frames, screened, coordinates, settings, report)
        else:
            files, fields = fit_as_published(frames, coordinates, settings, report)
    files[FINGERPRINTS] = Fingerprints.of(reported).dump()
    card = ModelCard(
        recipe=settings.recipe,
        columns=frames[0].columns,
        known=tuple(known),
        step=max(frames, key=len).axis.step,
        horizon=settings.horizon,
        settings=settings,
        training_rows=sum(map(len, frames)),
        last_position=max(float(frame.axis.positions(len(frame) - 1)[0]) for frame in frames),
        **fields,
    )
    if settings.horizon > card.graph_steps:
        message = (
            f"The model is trained and checked on the first {card.graph_steps} of the "
            f"{settings.horizon} rows ahead. Later ones will be extrapolated from those."
        )
        notices.append(Notice(code="horizon_extended", message=message))
    report(1.0, "Trained")
    return TrainedModel(card, files, notices)


def _gather(frames: Sequence[Frame], settings: TrainSettings) -> tuple[list[Frame], list[Notice]]:
    """The frames with their usable columns, once they are known to be enough."""
    columns, notices = usable_columns(frames)
    if not columns:
        raise InputError(
            "No column has any values. Check the file with " + command("inspect") + "."
        )
    least = max(LEAST_ROWS, 3 * (settings.segment or 0))
    frames, longest = [frame.select(columns) for frame in frames], max(frames, key=len)
    if len(longest) >= least and (short := [f.id for f in frames if len(f) < LEAST_ROWS // 2]):
        message = f"Too short to train on, and left out: {quote_some(short)}."
        notices.append(Notice(code="short_series", message=message))
        frames = [frame for frame in frames if len(frame) >= LEAST_ROWS // 2]
    rows = max((len(run.values) for frame in frames for run in runs(frame)), default=0)
    if rows < least:
        raise InputError(
            f"Training needs at least {least} rows without a long gap, and the longest run has "
            f"{count(rows, 'row')}. Add rows, or check the file with " + command("inspect") + ".",
            code="too_few_rows",
        )
    for frame in frames:
        longest.axis.step.check(frame.axis.step)
    return frames, notices + gap_notices(frames)


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    """These models are too small to gain from threads, whose number would change their sums."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)
