"""The default recipe: search, blend and gate on held-out rows, then fit once more on all rows."""

from collections.abc import Sequence

import numpy as np
import torch

from tvnn.tables.frame import Frame
from tvnn_forecast.model.adaptive import AdaptiveConfig
from tvnn_forecast.model.ensemble import EnsembleConfig, EnsembleGlobal, Seat
from tvnn_forecast.model.network import TVNN
from tvnn_forecast.training.blend import blend
from tvnn_forecast.training.candidates import Candidate, Search
from tvnn_forecast.training.corpus import Corpus
from tvnn_forecast.training.fitted import Fitted
from tvnn_forecast.training.folds import CUTS, Fold
from tvnn_forecast.training.held_out import HeldOut, held_origins
from tvnn_forecast.training.local import (
    LocalChoice,
    choose_shape_of_local,
    choose_threshold,
    whole_series_operator,
)
from tvnn_forecast.training.members import rows_needed
from tvnn_forecast.training.portfolio import propose
from tvnn_forecast.training.settings import Progress, TrainSettings
from tvnn_forecast.training.shape import choose_shape

LOCAL_RANK = 3
STANDBY_WEIGHT = 1e-6


def fit_default(
    frames: Sequence[Frame], corpus: Corpus, settings: TrainSettings, progress: Progress
) -> Fitted:
    progress(0.0, "Cutting windows")
    periods = frames[0].axis.step.periods()
    shape = choose_shape(corpus, settings.horizon, settings.segment, periods)
    spans = [
        (cut, held_origins(corpus, cut, end)) for cut, end in zip(CUTS, CUTS[1:], strict=False)
    ]
    folds = [Fold(frames, corpus, cut, origins, shape) for cut, origins in spans if len(origins)]
    origins = np.concatenate([fold.held.origins for fold in folds])
    held = HeldOut.at(corpus, origins, shape.steps)
    final = Fold(frames, corpus, 1.0, origins[-8:], shape)

    search = Search(folds, held, settings)
    last_value = search.last_value()
    weights = {last_value: 1.0}
    if settings.use_global:
        weights = blend(
            propose(search, lambda done, stage: progress(0.8 * done, stage)), last_value, held
        )

    progress(0.8, "Fitting the DMD module")
    start = AdaptiveConfig(
        columns=search.columns,
        steps=shape.steps,
        segment=shape.segment,
        lag=shape.lag,
        rank=min(search.rank, LOCAL_RANK),
        delays=1,
        mode="off" if not settings.use_local else "gated" if settings.use_global else "alone",
    )
    local = choose_shape_of_local(folds, held, start)
    # A request may be too short for every member. One that reads few rows stands by for it.
    least = local.config.window
    if all(rows_needed(each.config, final) > least for each in weights):
        short = [each for each in search.tried.values() if each.config.reach <= least]
        weights[min([*short, last_value], key=lambda each: each.loss)] = STANDBY_WEIGHT

    modules = [_global_module(weights, local, fold) for fold in folds]
    with torch.no_grad():
        contexts = [
            fold.held.past.mT[:, -module.config.context :]
            for fold, module in zip(folds, modules, strict=True)
        ]
        runs = list(zip(folds, modules, contexts, strict=True))
        if start.mode == "gated":
            made = [module(context, fold.held.clock) for fold, module, context in runs]
            local = choose_threshold(folds, held, local, made)
        forecasts = [
            fold.in_units(TVNN(module, local.fit(fold))(context, fold.held.clock).forecast.mT)
            for fold, module, context in runs
        ]

    progress(0.87, "Refitting on all rows")
    global_module, local_module = _global_module(weights, local, final), local.fit(final)
    config = global_module.config
    calendars = [seat.member.calendar for seat in config.seats]
    return Fitted(
        network=TVNN(global_module, local_module).eval(),
        config=config,
        scaling=final.scaling,
        segment=shape.segment,
        min_rows=least,
        full_rows=max(least, *(seat.rows_needed for seat in config.seats)),
        operator_rows=least,
        period=shape.period,
        calendar=max(calendars),
        global_operator=whole_series_operator(local_module, final),
        held=held,
        held_forecast=np.concatenate(forecasts),
        summary=_summary(config),
    )


def _global_module(
    weights: dict[Candidate, float], local: LocalChoice, fold: Fold
) -> EnsembleGlobal:
    needs = [rows_needed(each.config, fold) for each in weights]
    needs[int(np.argmin(needs))] = 0
    seats = [
        Seat(member=each.config, weight=weight, rows_needed=rows)
        for (each, weight), rows in zip(weights.items(), needs, strict=True)
    ]
    with torch.random.fork_rng(devices=[]):
        module = EnsembleGlobal(EnsembleConfig(seats=tuple(seats), local=local.config))
    for member, each in zip(module.members, weights, strict=True):
        member.load_state_dict(each.fit(fold).state_dict())
    for degree, root in module.roots.items():
        root.load_state_dict(fold.roots[int(degree)].state_dict())
    return module


def _summary(config: EnsembleConfig) -> str:
    members = [seat.member for seat in config.seats if seat.weight > STANDBY_WEIGHT]
    neural = sum(member.hidden > 0 for member in members)
    parts = [f"{len(members) - neural} linear and {neural} neural"]
    if rank := max(member.rank for member in members):
        parts.append(f"columns coupled at rank {rank}")
    if any(member.root > 1 for member in members):
        parts.append("on roots of the values")
    seasons = {member.calendar for member in members} | {m.period for m in members if m.cycles}
    parts += [f"a season of {period:.4g} rows" for period in sorted(seasons - {0})]
    size = config.local.size + 1
    return (
        f"Global members: {', '.join(parts)}. Reads up to {config.context} rows. "
        f"DMD: {size} × {size}, on segments of {config.local.segment} rows."
    )
