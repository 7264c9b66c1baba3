"""Trains either recipe on one series or a panel, and gathers all that serving needs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import safetensors.torch
import torch

from tvnn.errors import InputError, quote_some
from tvnn.progress import Progress, between
from tvnn.schemas.common import Notice
from tvnn.schemas.training import TrainSettings
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn.series.gaps import gap_notices, usable_columns
from tvnn.wording import count
from tvnn_forecast.inference import seasons
from tvnn_forecast.inference.card import (
    FINGERPRINTS,
    NETWORK_CONFIG,
    NETWORK_WEIGHTS,
    SERVING_ARRAYS,
    ModelCard,
    Validation,
)
from tvnn_forecast.inference.fingerprints import Fingerprints
from tvnn_forecast.inference.stored_arrays import ServingArrays
from tvnn_forecast.training.calibrate import calibrate
from tvnn_forecast.training.corpus import Corpus
from tvnn_forecast.training.default import fit_default
from tvnn_forecast.training.export import export
from tvnn_forecast.training.fitted import Fitted
from tvnn_forecast.training.folds import principal_components
from tvnn_forecast.training.reproduce import fit_as_published
from tvnn_forecast.training.trained import TrainedModel

LEAST_ROWS = 12
SUMMARY_COLUMNS = 8


def train(
    frames: Sequence[Frame], settings: TrainSettings, progress: Progress | None = None
) -> TrainedModel:
    report = between(progress, 0, 1)
    frames, corpus, notices = _gather(frames, settings)
    recipe = fit_default if settings.recipe == "default" else fit_as_published
    with _one_thread():
        fitted = recipe(frames, corpus, settings, report)
        report(0.95, "Exporting and checking the graph")
        origins = corpus.origins(9, known=min(fitted.min_rows, corpus.longest_run), ahead=0)
        past = corpus.past(origins, fitted.config.context, fitted.period, corpus.mean)
        context = torch.tensor(fitted.scaling.apply(past)).float()
        clock = torch.tensor(corpus.clock(origins))
        files = export(fitted.network, context, clock, fitted.operator_rows)
        files[SERVING_ARRAYS] = _serving_arrays(fitted, corpus).dump()
    weights = {name: value.contiguous() for name, value in fitted.network.state_dict().items()}
    files[NETWORK_WEIGHTS] = safetensors.torch.save(weights)
    files[NETWORK_CONFIG] = fitted.config.model_dump_json(indent=1).encode()
    files[FINGERPRINTS] = Fingerprints.of(frames).dump()
    card = ModelCard(
        recipe=settings.recipe,
        summary=fitted.summary,
        columns=frames[0].columns,
        step=max(frames, key=len).axis.step,
        horizon=settings.horizon,
        graph_steps=fitted.config.steps,
        segment=fitted.segment,
        min_rows=fitted.min_rows,
        full_rows=fitted.full_rows,
        context=fitted.config.context,
        operator_rows=fitted.operator_rows,
        operator_size=len(fitted.global_operator),
        period=fitted.period,
        calendar=fitted.calendar,
        settings=settings,
        training_rows=len(corpus.values),
        last_position=float(corpus.position.max()),
        validation=_validation(fitted),
    )
    report(1.0, "Trained")
    return TrainedModel(card, fitted.network, files, notices)


def _gather(
    frames: Sequence[Frame], settings: TrainSettings
) -> tuple[list[Frame], Corpus, list[Notice]]:
    """The frames with their usable columns, once they are known to be enough."""
    columns, notices = usable_columns(frames)
    if not columns:
        raise InputError("No column has any values. Check the file with `tvnn inspect`.")
    least = max(LEAST_ROWS, 3 * (settings.segment or 0))
    frames, longest = [frame.select(columns) for frame in frames], max(frames, key=len)
    if len(longest) >= least and (short := [f.id for f in frames if len(f) < LEAST_ROWS // 2]):
        message = f"Too short to train on, and left out: {quote_some(short)}."
        notices.append(Notice(code="short_series", message=message))
        frames = [frame for frame in frames if len(frame) >= LEAST_ROWS // 2]
    corpus = Corpus.of(frames)
    if corpus.longest_run < least:
        raise InputError(
            f"Training needs at least {least} rows without a long gap, and the longest run has "
            f"{count(corpus.longest_run, 'row')}. Add rows, or check the file with `tvnn inspect`.",
            code="too_few_rows",
        )
    for frame in frames:
        longest.axis.step.check(frame.axis.step)
    return frames, corpus, notices + gap_notices(frames)


@contextmanager
def _one_thread() -> Iterator[None]:
    """These models are too small to gain from threads, whose number would change their sums."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _serving_arrays(fitted: Fitted, corpus: Corpus) -> ServingArrays:
    scaling = fitted.scaling
    scaled = scaling.apply(corpus.values)
    center, spread = scaled.mean(axis=0), np.where(scaling.constant, 1, scaled.std(axis=0))
    if len(center) <= SUMMARY_COLUMNS:
        basis: Floats = np.eye(len(center))
    else:
        sample = (scaled[:: -(-len(scaled) // 1000)] - center) / spread
        basis = principal_components(torch.tensor(sample), SUMMARY_COLUMNS).double().numpy()
        # Components that hold only rounding error are left small, not blown up to size 1.
        basis = basis / np.maximum((sample @ basis).std(axis=0), 0.1)
    return ServingArrays(
        scaling=scaling,
        errors=calibrate(fitted, corpus),
        summary_center=scaling.undo(center),
        summary_basis=basis / (spread * scaling.scale)[:, None],
        season=seasons.template(scaled, corpus.position, fitted.calendar),
        global_operator=fitted.global_operator,
    )


def _validation(fitted: Fitted) -> Validation:
    held = fitted.held
    ours, theirs = held.rmse(fitted.held_forecast), held.rmse(held.last)
    skill = 1 - ours / theirs if theirs > 0 else None
    return Validation(rmse=ours, last_value_rmse=theirs, skill=skill, origins=len(held.origins))
