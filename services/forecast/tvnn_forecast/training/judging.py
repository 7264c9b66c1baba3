"""How far held-out forecasts support a change to the pretrained model."""

from collections.abc import Callable, Sequence

import torch
from scipy.special import stdtrit
from torch import Tensor, nn

from tvnn_forecast.model.blend import Blend, Proposal, band, misfit, vagueness
from tvnn_forecast.training.descent import descend
from tvnn_forecast.training.trials import SCORES, Quantiles, Trial
from tvnn_forecast.weights import STEPS

Propose = Callable[[Tensor, Tensor], Proposal]
"""For some of a trial's series, at some steps."""

SURE = 2.0
"""A proposal is kept only if it gains this many standard errors."""
LEAST_GAIN = 0.005
CONFIDENCE = 0.92
LEAST_BLOCKS = 4
PRIOR = 0.03
BATCH = 192
SCORED_STEPS = 8


class Judge:
    def __init__(self, trial: Trial, base: Quantiles, emphasis: Tensor, blocks: Tensor) -> None:
        """Forecasts in one of the `blocks` may err together. The blocks are independent."""
        self.trial, self.blocks = trial, torch.unique(blocks, return_inverse=True)[1]
        self.count = int(self.blocks.max()) + 1
        counted = trial.scored * emphasis
        self.often = counted.sum(dim=0)
        widths = (band(base) * counted).sum(dim=1) / counted.sum(dim=1) / trial.spread[:, 0]
        # Halfway between absolute and relative errors, so that one outbreak does not decide.
        self.weights = (widths + 0.02)[:, None] ** -0.5 * emphasis

    def losses(self, quantiles: Quantiles) -> Tensor:
        """For each block."""
        own = (self.trial.losses(quantiles) * self.weights).sum(dim=1)
        return own.new_zeros(self.count).index_add(0, self.blocks, own)

    def best(self, forecasts: Sequence[Quantiles]) -> int:
        return int(torch.stack([self.losses(each).sum() for each in forecasts]).argmin())

    def supported(self, forecasts: Sequence[Quantiles], cautious: bool) -> int:
        """The one that gains most over the first, or by the highest lower bound, and that lasts."""
        before, bounds = forecasts[0], [0.0] * len(forecasts)
        if cautious and self.count < LEAST_BLOCKS:
            return 0
        for at, after in enumerate(forecasts):
            if self.lasts(before, after):
                gains = self.losses(before) - self.losses(after)
                bounds[at] = float(gains.mean())
                if cautious:
                    error = float(gains.std()) / self.count**0.5
                    bounds[at] -= stdtrit(self.count - 1, CONFIDENCE) * error
        return bounds.index(max(bounds))

    def lasts(self, before: Quantiles, after: Quantiles) -> bool:
        """Whether the later half of the blocks gains too. One season's lesson may fail the next."""
        was, now = (self.losses(each)[self.count // 2 :].sum() for each in (before, after))
        return bool(now < (1 - LEAST_GAIN) * was)

    def sureness(self, before: Quantiles, after: Quantiles) -> float:
        gains = self.losses(before) - self.losses(after)
        return float(gains.sum() / (gains.square().sum().sqrt() + 1e-300))

    def blend(
        self, quantiles: Quantiles, propose: Propose, also: Sequence[nn.Parameter] = ()
    ) -> Blend | None:
        """The blend of a proposal with those quantiles, and `also` its own settings, if it pays."""
        trial, blend = self.trial, Blend()
        with torch.no_grad():
            tried = in_parts(propose, len(quantiles)), band(quantiles)
            blend.usual.copy_(misfit(*tried).quantile(0.8).clamp(min=1e-9))
            blend.vaguest.copy_(vagueness(*tried).quantile(0.98).clamp(min=1e-9))
        parameters = [*blend.parameters(), *also]

        def loss() -> Tensor:
            series = torch.randint(len(quantiles), (BATCH,))
            steps = self.often.multinomial(SCORED_STEPS, replacement=True)
            steps[0], some = 0, trial[series]  # A blend reads the first step's band.
            before = quantiles[series[:, None], steps]
            after = blend(before, propose(series, steps), some.floored, steps, SCORES)[0]
            weights = self.weights[series, :1] * (torch.arange(SCORED_STEPS) > 0)
            was, now = ((some.losses(q, steps) * weights).sum() + 1e-300 for q in (before, after))
            doubt = sum(each.square().sum() for each in parameters) * PRIOR / self.count
            return (now / was).log() + doubt

        descend(parameters, loss, 150, 0.2)
        after = blended(blend, trial, quantiles, propose)
        return blend if self.sureness(quantiles, after) > SURE else None


@torch.no_grad()
def in_parts(propose: Propose, count: int) -> Proposal:
    parts = [
        propose(series, torch.arange(STEPS)) for series in torch.split(torch.arange(count), 256)
    ]
    return Proposal.joined(parts)


@torch.no_grad()
def blended(blend: Blend | None, trial: Trial, quantiles: Quantiles, propose: Propose) -> Quantiles:
    if blend is None:
        return quantiles
    proposal = in_parts(propose, len(quantiles))
    after: Quantiles = blend(quantiles, proposal, trial.floored, torch.arange(STEPS), SCORES)[0]
    return after
