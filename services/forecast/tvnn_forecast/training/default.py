"""The default recipe: search, blend and gate on held-out rows, then fit once more on all rows."""

from collections.abc import Sequence
from itertools import compress, pairwise

import numpy as np
import torch

from tvnn.progress import Progress
from tvnn.schemas.training import TrainSettings
from tvnn.series.frame import Frame
from tvnn_forecast.paper.network import TVNN
from tvnn_forecast.training.adaptive import AdaptiveConfig
from tvnn_forecast.training.blend import blend
from tvnn_forecast.training.candidates import Candidate, Search
from tvnn_forecast.training.corpus import Corpus
from tvnn_forecast.training.ensemble import EnsembleConfig, EnsembleGlobal, Tier
from tvnn_forecast.training.fitted import Fitted
from tvnn_forecast.training.folds import CUTS, Fold
from tvnn_forecast.training.held_out import HeldOut, held_origins, scattered_rows
from tvnn_forecast.training.local import (
    LocalChoice,
    choose_shape_of_local,
    choose_threshold,
    whole_series_operator,
)
from tvnn_forecast.training.portfolio import propose
from tvnn_forecast.training.shape import choose_shape
from tvnn_forecast.training.tiers import choose_tiers

LOCAL_RANK = 3


def fit_default(
    frames: Sequence[Frame], corpus: Corpus, settings: TrainSettings, progress: Progress
) -> Fitted:
    progress(0.0, "Cutting windows")
    periods = frames[0].axis.step.periods()
    shape = choose_shape(corpus, settings.horizon, settings.segment, periods)
    spans = [(cut, held_origins(corpus, cut, end)) for cut, end in pairwise(CUTS)]
    folds = [Fold(frames, corpus, cut, origins, shape) for cut, origins in spans if len(origins)]
    if not (folds := [fold for fold in folds if len(fold.train.origins)]):
        raise scattered_rows()
    origins = np.concatenate([fold.held.origins for fold in folds])
    held = HeldOut.at(corpus, origins, shape.steps)
    final = Fold(frames, corpus, 1.0, origins[-8:], shape)

    search = Search(folds, held, settings)
    last_value = search.last_value()
    weights = {last_value: 1.0}
    if settings.use_global:
        found = propose(search, lambda done, stage: progress(0.8 * done, stage))
        weights = blend(found, last_value, held, shape.few_seasons)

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
    least = local.config.least_rows
    if min(each.config.reach for each in weights) > least:
        # A request may be too short for every member. One that reads few rows stands by for it.
        short = [each for each in search.tried.values() if each.config.reach <= least]
        weights[min([*short, last_value], key=lambda each: each.loss)] = 0
    weights = dict(sorted(weights.items(), key=lambda item: item[0].config.root))
    members, tiers = _in_use(list(weights), choose_tiers(weights, folds, held, least))

    modules = [_global_module(members, tiers, local, fold) for fold in folds]
    with torch.no_grad():
        contexts = [
            fold.held.past.mT[:, -module.config.context :]
            for fold, module in zip(folds, modules, strict=True)
        ]
        runs = list(zip(folds, modules, contexts, strict=True))
        if start.mode == "gated":
            made = [module(context, fold.held.clock) for fold, module, context in runs]
            local = choose_threshold(folds, held, local, made)
        results = [
            (fold, TVNN(module, local.fit(fold))(context, fold.held.clock))
            for fold, module, context in runs
        ]

    progress(0.87, "Refitting on all rows")
    global_module, local_module = _global_module(members, tiers, local, final), local.fit(final)
    config = global_module.config
    return Fitted(
        network=TVNN(global_module, local_module).eval(),
        config=config,
        scaling=final.scaling,
        segment=shape.segment,
        min_rows=least,
        full_rows=max(tiers[-1].rows, min(config.context, corpus.longest_run) // 2),
        operator_rows=local.config.window,
        period=shape.period,
        calendar=max(member.calendar for member in config.members),
        global_operator=whole_series_operator(local_module, final),
        held=held,
        held_forecast=np.concatenate([fold.in_units(r.forecast.mT) for fold, r in results]),
        held_disagreement=np.concatenate(
            [r.disagreement.numpy() * fold.scaling.scale for fold, r in results]
        ),
        summary=_summary(config),
    )


def _in_use(members: list[Candidate], tiers: list[Tier]) -> tuple[list[Candidate], list[Tier]]:
    used = np.flatnonzero(np.any([tier.weights for tier in tiers], axis=0)).tolist()
    kept = [Tier(rows=tier.rows, weights=tuple(tier.weights[at] for at in used)) for tier in tiers]
    return [members[at] for at in used], kept


def _global_module(
    members: list[Candidate], tiers: list[Tier], local: LocalChoice, fold: Fold
) -> EnsembleGlobal:
    configs = tuple(each.config for each in members)
    config = EnsembleConfig(members=configs, tiers=tuple(tiers), local=local.config)
    with torch.random.fork_rng(devices=[]):
        module = EnsembleGlobal(config)
    for member, each in zip(module.members, members, strict=True):
        member.load_state_dict(each.fit(fold).state_dict())
    for degree, root in module.roots.items():
        root.load_state_dict(fold.roots[int(degree)].state_dict())
    return module


def _summary(config: EnsembleConfig) -> str:
    members = list(compress(config.members, config.tiers[-1].weights))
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
