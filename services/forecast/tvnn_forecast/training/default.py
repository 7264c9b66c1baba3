"""The default recipe: adapts `tvnn/base` to a file, as far as held-out rows and runs support it."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tvnn.progress import Progress
from tvnn.schemas.training import TrainSettings
from tvnn.series.frame import Frame
from tvnn_forecast import weights
from tvnn_forecast.inference import card
from tvnn_forecast.inference.card import Fitted, Validation
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.inference.runners.quantile_operators import Coordinates, matrix_size, rows_behind
from tvnn_forecast.model.combination import Combination
from tvnn_forecast.model.network import load_network
from tvnn_forecast.training import folds
from tvnn_forecast.training.coordinates import choose_segment
from tvnn_forecast.training.export import expert_graph, network_graph
from tvnn_forecast.training.folds import Choice, FoldForecasts
from tvnn_forecast.training.related_runs import are_short_runs, fit_related_runs, shared_span
from tvnn_forecast.training.tuning import ablated, interpolate, tune
from tvnn_forecast.training.validation import ValidationSet
from tvnn_forecast.training.windows import Origins, Windows

CUTS = (0.6, 0.8, 1.0)
"""Shares of the rows. A fold is fitted up to one cut, and validated up to the next."""
FULL_ROWS = 64


def adapt(
    frames: Sequence[Frame],
    screened: Sequence[Frame],
    coordinates: Coordinates,
    settings: TrainSettings,
    progress: Progress,
) -> Fitted:
    """`screened` are the frames without their outliers. The network reads the frames as given."""
    progress(0.0, "Reading windows with tvnn/base")
    network, horizon = load_network(), min(settings.horizon, weights.STEPS)
    origins = Origins.of(frames, np.random.default_rng(settings.seed))
    windows = Windows.encode(network, origins, horizon)
    base = network.combination
    held_out, start = ValidationSet.of(windows, screened), ablated(base, settings)
    measured = [f.axis.positions()[(f.values == f.values).any(axis=1)] for f in frames]
    cuts = np.quantile(np.concatenate(measured), CUTS, method="lower").tolist()
    choice, validation = _choose(windows, held_out, cuts, base, settings, progress)

    progress(0.7, "Fitting on all rows")
    fraction = folds.TUNED_FRACTIONS[choice.fraction_index]
    tuned = None
    if fraction:
        tuned = interpolate(start, tune(start, windows, cuts[-1], settings), fraction)
    files = {
        card.FORECAST_GRAPH: network_graph(start, tuned),
        card.OPERATOR_GRAPH: (weights.FOLDER / weights.OPERATOR_GRAPH).read_bytes(),
        card.SERVING_ARRAYS: coordinates.dump(),
    }
    kept, rank, runs = [], 0, 0
    if not (settings.use_local and settings.use_global):
        kept.append(f"its {'global' if settings.use_local else 'DMD'} module switched off")
    if fraction:
        kept.append(f"its weights, tuned {fraction:.0%} of the way")
    if choice.blend and (operator := folds.fit_operator_until(windows, cuts[-1], settings)):
        operator, rank = folds.with_encoder_weight(operator, choice.encoder_index), operator.rank
        operator.errors.copy_(choice.errors)
        files[card.COUPLED_GRAPH] = expert_graph(operator, choice.blend, origins)
        kept.append(f"an operator on the file's own columns, at rank {rank}")

    progress(0.9, "Trying related runs")
    short, on_columns = settings.use_global and are_short_runs(frames), None
    if short and (found := fit_related_runs(screened, windows, held_out, base, horizon)):
        related, blend, on_runs = found
        files[card.RELATED_GRAPH], runs = expert_graph(related, blend, origins), len(related.runs)
        kept.append(f"{runs} runs as analogues for new ones")
        if len(frames) > 1:
            validation = on_runs
        else:  # Columns may as well go on in time, so later rows keep the main score.
            on_columns = on_runs.gain or 0
            kept[-1] += f", which gain {on_columns:.0%} on held-out columns"

    segment = settings.segment or choose_segment(screened, coordinates)
    return Fitted(
        files,
        {
            "summary": f"tvnn/base with {'; '.join(kept)}." if kept else "tvnn/base, unchanged.",
            "interface": "quantile-2",
            "graph_steps": weights.STEPS,
            "segment": segment,
            "min_rows": weights.LEAST_ROWS,
            "full_rows": weights.LEAST_ROWS if runs else min(FULL_ROWS, max(map(len, frames)) // 2),
            "context": weights.CONTEXT,
            "operator_rows": rows_behind(segment),
            "operator_size": matrix_size(coordinates.components.shape[1]),
            "validation": validation,
            "adapted_from": load_base().ref,
            "unchanged": not kept,
            "gain_on_columns": on_columns,
            "coupled_rank": rank,
            "related_runs": runs,
            "runs_span": shared_span(frames) if runs else None,
        },
    )


def _choose(
    windows: Windows,
    held_out: ValidationSet,
    cuts: Sequence[float],
    base: Combination,
    settings: TrainSettings,
    progress: Progress,
) -> tuple[Choice, Validation]:
    """Nothing changes where held-out rows can show nothing, as in a constant series."""
    validation_sets, results = [held_out.between(*span) for span in pairwise(cuts)], []
    if not all(len(each.series) for each in validation_sets):
        return Choice(), Validation.of(0, 0, 0)
    start, horizon = ablated(base, settings), min(settings.horizon, weights.STEPS)
    for index, (cut, later) in enumerate(zip(cuts, validation_sets, strict=False)):
        progress(0.2 + 0.25 * index, f"Tuning on the first {CUTS[index]:.0%} of the rows")
        results.append(folds.run_fold(cut, windows, later, start, settings))
    choice = FoldForecasts.joined(results).choose(windows.step_weights, horizon, cautious=True)
    # The reported score is nested: the last fold scores what the first alone would choose. That
    # choice is by mean gain, since one fold seldom has a lower bound above 0.
    earlier = Choice()
    if choice.changes:
        earlier = results[0].choose(windows.step_weights, horizon, cautious=False)
    ours, theirs = results[1].forecast(earlier), validation_sets[1].forecast(windows, base)
    return choice, validation_sets[1].report(ours, theirs, horizon)
