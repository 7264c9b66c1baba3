"""The recipe's fits on the rows up to one time, their trial on later rows, and the choice."""

from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from tvnn.schemas.training import TrainSettings
from tvnn_forecast.analysis.backtest.split import rows_until
from tvnn_forecast.model.blend import Blend, Proposal
from tvnn_forecast.model.combination import Combination
from tvnn_forecast.model.coupled import CoupledOperator
from tvnn_forecast.training.coupling import fit_coupled
from tvnn_forecast.training.judging import Judge, Propose, blended
from tvnn_forecast.training.trials import Quantiles, Trial
from tvnn_forecast.training.tuning import between, tune
from tvnn_forecast.training.windows import Windows
from tvnn_forecast.weights import STEPS

SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)
"""Of the way from the pretrained weights to the tuned ones."""
LIFTED_SHARES = (0.0, 0.3, 1.0)
"""Of the coupled operator's encoder, beside its linear part."""


class Choice(NamedTuple):
    share: int = 0
    lifted_share: int = 0
    """Both are places among the shares."""
    errors: Tensor = torch.ones(STEPS)
    blend: Blend | None = None

    @property
    def changes(self) -> bool:
        return bool(self.share or self.blend)


class Tried(NamedTuple):
    """What each share of the fits forecast for a trial."""

    trial: Trial
    quantiles: list[Quantiles]
    proposals: list[Proposal]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        quantiles = zip(*(part.quantiles for part in parts), strict=True)
        proposals = zip(*(part.proposals for part in parts), strict=True)
        return cls(
            Trial.joined(*(part.trial for part in parts)),
            [*map(torch.cat, quantiles)],
            [Proposal.joined(each) for each in proposals],
        )

    def choose(self, emphasis: Tensor, horizon: int, cautious: bool) -> Choice:
        trial = self.trial
        blocks = trial.position[:, 0] // min(horizon, STEPS)
        judge = Judge(trial, self.quantiles[0], emphasis, blocks)
        share = judge.supported(self.quantiles, cautious)
        lifted = judge.best([each.forecast[..., None] for each in self.proposals])
        proposal = self.proposals[lifted]
        counted = trial.scored & (proposal.say > 0)
        if not counted.any():
            return Choice(share)
        misses = (
            ((proposal.forecast - trial.truth) / proposal.spread).abs().where(counted, torch.nan)
        )
        errors = 1.5 * misses.nanmedian(dim=0).values.nan_to_num().cummax(dim=0).values
        choice = Choice(share, lifted, errors)
        choice = choice._replace(blend=judge.blend(self.quantiles[share], self._proposing(choice)))
        return (
            choice if judge.lasts(self.quantiles[share], self.forecast(choice)) else Choice(share)
        )

    def forecast(self, choice: Choice) -> Quantiles:
        quantiles = self.quantiles[choice.share]
        return blended(choice.blend, self.trial, quantiles, self._proposing(choice))

    def _proposing(self, choice: Choice) -> Propose:
        forecast, scale, misfit, say = self.proposals[choice.lifted_share]

        def propose(series: Tensor, steps: Tensor) -> Proposal:
            cells = series[:, None], steps
            spread = scale[cells] * choice.errors[steps]
            return Proposal(forecast[cells], spread, misfit[series], say[cells])

        return propose


def fit_operator_until(
    windows: Windows, position: float, settings: TrainSettings
) -> CoupledOperator | None:
    heads = [frame.head(rows_until(frame, position)) for frame in windows.origins.frames]
    heads = [head for head in heads if len(head)]
    return fit_coupled(heads, windows.emphasis, settings) if settings.use_global else None


def try_after(
    position: float, windows: Windows, trial: Trial, start: Combination, settings: TrainSettings
) -> Tried:
    """Fits on the rows up to `position`, and forecasts a trial that lies after it."""
    tuned = tune(start, windows, position, settings)
    quantiles = [trial.forecast(windows, between(start, tuned, share)) for share in SHARES]
    operator = fit_operator_until(windows, position, settings)
    return Tried(trial, quantiles, _proposals(operator, windows, trial))


def with_share(operator: CoupledOperator, lifted_share: int) -> CoupledOperator:
    operator = deepcopy(operator)
    operator.lifted_share.fill_(LIFTED_SHARES[lifted_share])
    return operator


@torch.no_grad()
def _proposals(operator: CoupledOperator | None, windows: Windows, trial: Trial) -> list[Proposal]:
    """With no operator, they have no say."""
    if operator is None:
        nothing = torch.zeros_like(trial.truth)
        return [Proposal(nothing, nothing, nothing[:, :1], nothing.float())] * len(LIFTED_SHARES)
    variants = [with_share(operator, at) for at in range(len(LIFTED_SHARES))]
    origins, columns, parts = windows.origins, len(operator.center), []
    for batch in origins.batches(np.unique(trial.window), columns):
        values = origins.believed(batch, every_column=True)
        inside = torch.isin(trial.window, torch.from_numpy(batch))
        table = torch.searchsorted(torch.from_numpy(batch), trial.window[inside])
        wanted = table * columns + windows.column[trial.series[inside]]
        made = (each(values, wanted, torch.arange(STEPS)) for each in variants)
        parts.append([Proposal(*(field[wanted] for field in each)) for each in made])
    return [Proposal.joined(each) for each in zip(*parts, strict=True)]
