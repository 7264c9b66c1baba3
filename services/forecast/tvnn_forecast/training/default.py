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
from tvnn_forecast.training import stages
from tvnn_forecast.training.coordinates import choose_segment
from tvnn_forecast.training.export import network_graph, proposal_graph
from tvnn_forecast.training.relating import are_short_runs, relate, shared_span
from tvnn_forecast.training.stages import Choice, Tried
from tvnn_forecast.training.trials import Trial
from tvnn_forecast.training.tuning import between, switched, tune
from tvnn_forecast.training.windows import Origins, Windows

CUTS = (0.6, 0.8, 1.0)
"""Shares of the rows. A stage is fitted up to one cut, and tried up to the next."""
FULL_ROWS = 64


def adapt(
    frames: Sequence[Frame], coordinates: Coordinates, settings: TrainSettings, progress: Progress
) -> Fitted:
    progress(0.0, "Reading windows with tvnn/base")
    network, horizon = load_network(), min(settings.horizon, weights.STEPS)
    origins = Origins.of(frames, np.random.default_rng(settings.seed))
    windows = Windows.read(network, origins, horizon)
    trial, start = Trial.of(windows), switched(network.combination, settings)
    measured = [f.axis.positions()[(f.values == f.values).any(axis=1)] for f in frames]
    cuts = np.quantile(np.concatenate(measured), CUTS, method="lower").tolist()
    choice, validation = _choose(windows, trial, cuts, network.combination, settings, progress)

    progress(0.7, "Fitting on all rows")
    share = stages.SHARES[choice.share]
    tuned = between(start, tune(start, windows, cuts[-1], settings), share) if share else start
    files = {
        card.FORECAST_GRAPH: network_graph(tuned),
        card.OPERATOR_GRAPH: (weights.FOLDER / weights.OPERATOR_GRAPH).read_bytes(),
        card.SERVING_ARRAYS: coordinates.dump(),
    }
    kept, rank, runs = [f"its weights, tuned {share:.0%} of the way"] * bool(share), 0, 0
    if not (settings.use_local and settings.use_global):
        kept.insert(0, f"its {'global' if settings.use_local else 'DMD'} module switched off")
    if choice.blend and (operator := stages.fit_operator_until(windows, cuts[-1], settings)):
        operator, rank = stages.with_share(operator, choice.lifted_share), operator.rank
        operator.errors.copy_(choice.errors)
        files[card.COUPLED_GRAPH] = proposal_graph(operator, choice.blend, origins)
        kept.append(f"an operator on the file's own columns, at rank {rank}")

    progress(0.9, "Trying related runs")
    short, on_columns = settings.use_global and are_short_runs(frames), None
    if short and (found := relate(windows, trial, network.combination, horizon)):
        related, blend, on_runs = found
        files[card.RELATED_GRAPH], runs = proposal_graph(related, blend, origins), len(related.runs)
        kept.append(f"{runs} runs as analogues for new ones")
        if len(frames) > 1:
            validation = on_runs
        else:  # Columns may as well go on in time, so later rows keep the main score.
            on_columns = on_runs.gain or 0
            kept[-1] += f", which gain {on_columns:.0%} on held-out columns"

    segment = settings.segment or choose_segment(frames, coordinates)
    return Fitted(
        files,
        {
            "summary": f"tvnn/base with {'; '.join(kept)}." if kept else "tvnn/base, unchanged.",
            "interface": load_base().spec.interface,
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
    trial: Trial,
    cuts: Sequence[float],
    base: Combination,
    settings: TrainSettings,
    progress: Progress,
) -> tuple[Choice, Validation]:
    """Nothing changes where held-out rows can show nothing, as in a constant series."""
    trials, tried = [trial.between(*span) for span in pairwise(cuts)], []
    if not all(len(each.series) for each in trials):
        return Choice(), Validation.of(0, 0, 0)
    start, horizon = switched(base, settings), min(settings.horizon, weights.STEPS)
    for stage, (cut, later) in enumerate(zip(cuts, trials, strict=False)):
        progress(0.2 + 0.25 * stage, f"Tuning on the first {CUTS[stage]:.0%} of the rows")
        tried.append(stages.try_after(cut, windows, later, start, settings))
    choice = Tried.joined(tried).choose(windows.emphasis, horizon, cautious=True)
    # The newest rows score the older ones' best guess, since half a trial is seldom sure.
    earlier = (
        tried[0].choose(windows.emphasis, horizon, cautious=False) if choice.changes else Choice()
    )
    ours, theirs = tried[1].forecast(earlier), trials[1].forecast(windows, base)
    return choice, trials[1].validation(ours, theirs, horizon)
