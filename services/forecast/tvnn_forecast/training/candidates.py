"""Proposes members of different kinds, and scores each on the held-out rows of every fold."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tvnn.schemas.training import TrainSettings
from tvnn.series.arrays import Floats
from tvnn_forecast.training.folds import Fold
from tvnn_forecast.training.held_out import HeldOut
from tvnn_forecast.training.member import Member, MemberConfig
from tvnn_forecast.training.members import (
    descend,
    held_out_forecasts,
    prepare,
    repeating_operator,
    ridge_path,
    set_operator,
)
from tvnn_forecast.training.variation import Variation

RIDGES = (1e-8, 1e-5, 1e-3, 1e-2, 0.1, 0.5, 3.0)
FIRST_STEPS = 900
MOST_STEPS = 2700


@dataclass(frozen=True, eq=False)
class Candidate:
    """A member's settings, with the forecasts that they gave for rows that it had not seen."""

    config: MemberConfig
    forecast: Floats
    loss: float
    ridge: float = 0
    """Infinite for the two members that are not fitted: last value and last seasons."""
    steps: int = 0
    variation: Variation | None = None
    """Neural members for noisy data have one; the member for a smooth law has none."""
    seed: int = 0
    fitted: dict[Fold, Member] = field(default_factory=dict)

    @property
    def is_last_value(self) -> bool:
        return self.ridge == np.inf and not self.config.cycles

    def fit(self, fold: Fold) -> Member:
        if fold not in self.fitted:
            variation, noisy = self.variation, self.variation is not None
            drawn = variation.draw(fold, self.config.reach, self.seed) if variation else None
            member, examples = prepare(self.config, fold, self.seed, drawn)
            if self.config.hidden:
                descend(member, examples, self.steps, noisy, self.seed)
            elif self.ridge < np.inf:
                set_operator(member, ridge_path(examples, [self.ridge])[0])
            elif self.config.cycles:
                set_operator(member, repeating_operator(member))
            self.fitted[fold] = member
        return self.fitted[fold]


class Search:
    """The work is counted in fits and steps, never in seconds, so a seed gives one result."""

    def __init__(self, folds: Sequence[Fold], held: HeldOut, settings: TrainSettings) -> None:
        self.folds, self.held, self.settings = folds, held, settings
        self.rank = folds[-1].rank()
        self.shape = folds[-1].shape
        scaling = folds[-1].scaling
        self.columns = len(scaling.scale)
        self.roots = (1, 2, 4) if scaling.fades.any() else (1,)
        self.tried: dict[MemberConfig, Candidate] = {}

    def config(self, **choices: Any) -> MemberConfig:
        shape = self.shape
        start = {"context": min(32, shape.contexts[-1]), "calendar": shape.calendars[0]}
        sizes = {"columns": self.columns, "steps": shape.steps, "period": shape.period}
        return MemberConfig(alpha=self.settings.alpha, **sizes, **{**start, **choices})

    def last_value(self) -> Candidate:
        """A member whose operator is zero."""
        forecast = np.broadcast_to(self.held.last, self.held.truth.shape)
        config = self.config(context=1, calendar=0)
        return Candidate(config, forecast, self.held.loss(forecast), ridge=np.inf)

    def last_seasons(self) -> Candidate:
        """A member that repeats earlier cycles. It needs no fitting, so no series is too short."""
        config = self.config(context=1, calendar=0, norm="none", cycles=self.shape.cycles[-1])
        unscored = Candidate(config, np.empty(0), np.inf, ridge=np.inf)
        return self._scored(unscored)

    def _scored(self, trial: Candidate) -> Candidate:
        parts = [held_out_forecasts(trial.fit(fold), fold)[0] for fold in self.folds]
        forecast = np.concatenate(parts)
        return replace(trial, forecast=forecast, loss=self.held.loss(forecast))

    def linear(self, config: MemberConfig) -> Candidate:
        """With the best of the penalties."""
        if config not in self.tried:
            paths = []
            for fold in self.folds:
                member, examples = prepare(config, fold)
                paths.append(held_out_forecasts(member, fold, ridge_path(examples, RIDGES)))
            forecasts = [np.concatenate(parts) for parts in zip(*paths, strict=True)]
            losses = [self.held.loss(forecast) for forecast in forecasts]
            best = int(np.argmin(losses))
            self.tried[config] = Candidate(config, forecasts[best], losses[best], RIDGES[best])
        return self.tried[config]

    def refine(self, config: MemberConfig) -> Candidate:
        """Changes one choice at a time, and keeps a change that lowers the loss."""
        shape = self.shape
        options: dict[str, Sequence[Any]] = {
            "context": shape.contexts,
            "calendar": shape.calendars,
            "cycles": (0, *shape.cycles),
            "pooled": (False, self.columns > 1 and not config.rank),
        }
        best = self.linear(config)
        for name, values in options.items():
            changed = [best.config.model_copy(update={name: value}) for value in values]
            best = min(map(self.linear, changed), key=lambda candidate: candidate.loss)
        return best

    def neural(
        self, config: MemberConfig, variation: Variation | None, seed: int, to_beat: float
    ) -> Candidate:
        """Trains three times as long, again and again, while that pays on the held-out rows."""
        most = self.settings.steps or MOST_STEPS

        def scored(steps: int) -> Candidate:
            trial = Candidate(config, np.empty(0), np.inf, 0, min(steps, most), variation, seed)
            return self._scored(trial)

        best = scored(FIRST_STEPS)
        while best.steps < most and best.loss < 0.85 * to_beat:
            to_beat = best.loss
            best = min(best, scored(3 * best.steps), key=lambda candidate: candidate.loss)
        return best
