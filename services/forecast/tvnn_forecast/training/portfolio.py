"""The kinds of member that the default recipe tries, on every series alike."""

from tvnn.progress import Progress
from tvnn_forecast.training.candidates import Candidate, Search
from tvnn_forecast.training.variation import Variation

HIDDEN = 64
LEAST_NEURAL_WINDOWS = 100
NORMS = ("none", "last", "window")
CLEAN = 0.5
"""Series whose linear loss is under this share of the last value's may follow a smooth law."""
NEURAL_KINDS = (
    # Root, norm, context, and what varies in training.
    (2, "last", 128, Variation(gain=0.7)),
    (4, "last", 64, Variation(gain=0.7)),
    (2, "window", 128, Variation(tempo=0.2)),
    (1, "window", 128, Variation(tempo=0.2)),
    (1, "last", 128, Variation(tempo=0.2, gain=0.5)),
)


def propose(search: Search, progress: Progress) -> list[Candidate]:
    windows = min(len(fold.train.origins) for fold in search.folds)
    if search.settings.steps == 0 or windows < LEAST_NEURAL_WINDOWS:
        return _linear(search, progress)
    found = _linear(search, lambda done, stage: progress(0.3 * done, stage))
    return found + _neural(search, found, lambda done, stage: progress(0.3 + 0.7 * done, stage))


def _linear(search: Search, progress: Progress) -> list[Candidate]:
    """Per-column and coupled members. The best of each sets the context and season for its kin."""
    found = [search.last_seasons()] if search.shape.cycles else []
    ranks = (0, search.rank) if search.columns > 1 else (0,)
    for done, rank in enumerate(ranks):
        progress(done / len(ranks), "Fitting linear members")
        kinds = [{"root": root, "norm": norm} for root in search.roots for norm in NORMS]
        first = min((search.linear(search.config(rank=rank, **kind)) for kind in kinds), key=_loss)
        best = search.refine(first.config)
        found += [search.linear(best.config.model_copy(update=kind)) for kind in kinds]
    return found


def _neural(search: Search, linear: list[Candidate], progress: Progress) -> list[Candidate]:
    shape, seed = search.shape, 16 * search.settings.seed
    found = []
    if min(map(_loss, linear)) < CLEAN * search.last_value().loss:
        progress(0, "Training a neural member on the coupled columns")
        rank = search.rank if search.columns > 1 else 0
        config = search.config(
            norm="none", rank=rank, context=min(16, shape.contexts[-1]), calendar=0, hidden=HIDDEN
        )
        found.append(search.neural(config, None, seed, to_beat=min(map(_loss, linear))))
        if found[0].loss < CLEAN * min(map(_loss, linear)):
            return found  # It found the law. Members made for noisy data have nothing to add.
    for done, (root, norm, context, variation) in enumerate(NEURAL_KINDS, start=1):
        progress(done / 6, f"Training neural member {done} of {len(NEURAL_KINDS)}")
        if shape.calendars[0]:  # The calendar keeps its own time; any other rhythm may drift.
            variation = Variation(gain=variation.gain)
        config = search.config(
            root=min(root, search.roots[-1]),
            norm=norm,
            context=min(context, shape.contexts[-1]),
            pooled=context > 64 and search.columns > 1,
            cycles=max(shape.cycles, default=0) if not variation.tempo else 0,
            hidden=HIDDEN,
        )
        found.append(search.neural(config, variation, seed + done, min(map(_loss, linear))))
    return found


def _loss(candidate: Candidate) -> float:
    return candidate.loss
