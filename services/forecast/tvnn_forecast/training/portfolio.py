"""The kinds of member that the default recipe tries, on every series alike."""

from tvnn_forecast.training.candidates import Candidate, Search
from tvnn_forecast.training.settings import Progress

HIDDEN = 64
LEAST_NEURAL_WINDOWS = 100
NORMS = ("none", "last", "window")


def propose(search: Search, progress: Progress) -> list[Candidate]:
    neural = (
        search.settings.steps != 0 and len(search.folds[0].train.origins) >= LEAST_NEURAL_WINDOWS
    )
    share = 0.3 if neural else 1.0
    found = _linear(search, lambda done, stage: progress(share * done, stage))
    if neural:
        found += _neural(search, found, lambda done, stage: progress(0.3 + 0.7 * done, stage))
    return found


def _linear(search: Search, progress: Progress) -> list[Candidate]:
    """Per-column and coupled members. The best of each sets the context and season for its kin."""
    found = []
    ranks = (0, search.rank) if search.columns > 1 else (0,)
    for done, rank in enumerate(ranks):
        progress(done / len(ranks), "Fitting linear members")
        kinds = [{"root": root, "norm": norm} for root in search.roots for norm in NORMS]
        first = min((search.linear(search.config(rank=rank, **kind)) for kind in kinds), key=_loss)
        best = search.refine(first.config)
        kin = [search.linear(best.config.model_copy(update=kind)) for kind in kinds]
        other = min((each for each in kin if each.config.norm != best.config.norm), key=_loss)
        found += [*kin, search.refine(other.config)]
    return found


def _neural(search: Search, linear: list[Candidate], progress: Progress) -> list[Candidate]:
    shape = search.shape
    cycles = shape.cycles[-1] if shape.cycles else 0
    kinds = [(2, "window", 128), (1, "last", 128), (4, "window", 64), (4, "last", 64)]
    plans = [
        (
            search.config(
                root=min(root, search.roots[-1]),
                norm=norm,
                context=min(context, shape.contexts[-1]),
                pooled=context == 128 and search.columns > 1,
                cycles=cycles,
                hidden=HIDDEN,
            ),
            True,
        )
        for root, norm, context in kinds
    ]
    rank = search.rank if search.columns > 1 else 0
    plans.append((search.config(norm="none", rank=rank, context=16, hidden=HIDDEN), False))
    found = []
    for done, (config, noisy) in enumerate(plans):
        progress(done / len(plans), f"Training neural member {done + 1} of {len(plans)}")
        found.append(search.neural(config, noisy, 16 * search.settings.seed + done))
    return found


def _loss(candidate: Candidate) -> float:
    return candidate.loss
