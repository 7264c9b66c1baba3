"""The default recipe's DMD module (Eq. 12 to 17 and 20), which adapts to each request.

The paper feeds this module only the high frequencies, where it changes little. Here it sees the
leading components whole, and adds the part of its forecast that the global module lacks, as far
as it has just been the better forecaster.
"""

import math
from typing import Literal

import torch
from jaxtyping import Float
from pydantic import BaseModel, ConfigDict
from torch import Tensor

from tvnn_forecast.model.dmd import fit_operator
from tvnn_forecast.paper.network import LocalModule, Output

REACH = 200.0
"""The roll-out stays within this many times the window's largest swing from its mean."""
FORGETTING = 0.56
"""A pair of rows counts this much less for each segment of its age."""
LAST_VALUE_MARGIN = 3.0
"""Beating the last value by less than this factor shows no grasp of the dynamics."""
RAMP = 3.0
"""The weight climbs from 0 to 1 as the module's lead grows by this factor past the threshold."""


class AdaptiveConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: int
    steps: int
    segment: int
    lag: int
    rank: int
    delays: int
    ridge: float = 1e-3
    threshold: float = 1.0
    """How many times smaller its squared error must have been for the module to count."""
    mode: Literal["gated", "alone", "off"] = "gated"

    @property
    def size(self) -> int:
        return self.rank * self.delays

    @property
    def window(self) -> int:
        """The rows behind one operator: four segments of pairs, and their delays."""
        return 4 * self.segment + self.delays

    @property
    def least_rows(self) -> int:
        return 2 * self.segment + self.delays


class AdaptiveLocal(LocalModule):
    components: Tensor
    """The linear encoder. Its transpose is the decoder."""
    residual: Tensor
    """K^r: what the refitted operator got wrong in training, time after time."""
    embedding: Tensor
    memory: Tensor

    def __init__(self, config: AdaptiveConfig) -> None:
        super().__init__()
        self.config = config
        self.register_buffer("components", torch.zeros(config.columns, config.rank))
        self.register_buffer("residual", torch.zeros(config.size, config.size, dtype=torch.float64))
        # For each state, where its coordinates lie in a flattened window: newest row first.
        rows = torch.arange(config.delays - 1, config.window)[:, None] - torch.arange(config.delays)
        cells = (rows[..., None] * config.rank + torch.arange(config.rank)).flatten(1)
        self.register_buffer("embedding", cells, persistent=False)
        ages = torch.arange(4 * config.segment, dtype=torch.float64).flip(0) / config.segment
        self.register_buffer("memory", FORGETTING ** ages[:, None], persistent=False)

    def states(self, window: Float[Tensor, "batch rows columns"]) -> Float[Tensor, "batch n size"]:
        """Eq. 12: delays of the leading components."""
        encoded = window[:, -self.config.window :] @ self.components
        return encoded.double().flatten(1)[:, self.embedding]

    def fit(
        self, states: Float[Tensor, "*batch n size"]
    ) -> tuple[Float[Tensor, "*batch size size"], Tensor, Tensor]:
        """Eq. 13 with a constant observable: y′ = (y − before) · K + after, about the two means."""
        size = self.config.size
        pairs = torch.cat([states[..., :-1, :], states[..., 1:, :]], dim=-1)
        # A short series is padded with its first row. Those pairs say nothing of its dynamics.
        moved = (states[..., :-1, :] - states[..., :1, :]).abs().amax(-1, keepdim=True) > 1e-6
        weights = (moved.double() + 1e-9) * self.memory
        weights = weights / weights.sum(dim=-2, keepdim=True)
        means = weights.transpose(-1, -2) @ pairs
        pairs, weights = (pairs - means).transpose(-1, -2), weights.transpose(-1, -2)
        # The later rows' energy is in the penalty too, so a jump after a flat run gives a finite K.
        energy = (pairs * pairs * weights).sum(dim=(-1, -2), keepdim=True) + 1e-20
        ridge = energy * (self.config.ridge / (2 * size))
        operator = fit_operator(pairs[..., :size, :], pairs[..., size:, :], weights, ridge, size)
        return operator, means[..., :size], means[..., size:]

    def operator(self, window: Float[Tensor, "batch rows columns"]) -> Float[Tensor, "batch m m"]:
        return with_constant(*self.fit(self.states(window)))

    def roll_out(
        self, context: Float[Tensor, "batch rows columns"]
    ) -> tuple[Float[Tensor, "batch 2 steps rank"], Tensor, Float[Tensor, "batch steps 1"]]:
        """Eq. 20 from the newest row and from `lag` rows before; K^l; and how far the first goes,
        in the window's largest swings from its mean."""
        config = self.config
        encoded = (context[:, -config.window - config.lag :] @ self.components).double()
        cells = torch.stack([self.embedding + config.lag * config.rank, self.embedding])
        states = encoded.flatten(1)[:, cells]
        operator, before, after = self.fit(states)
        centred = states - before
        # With a constant coordinate appended, a step is one product, and powers double the reach.
        identity = torch.eye(config.size + 1, dtype=torch.float64)
        widen, one = identity[:-1], identity[-1:]
        power = torch.cat([operator + self.residual, after - before], dim=2) @ widen + one.T @ one
        rolled = (centred[:, :, -1:] @ widen + one) @ power
        for doubling in range(math.ceil(math.log2(config.steps))):
            power = power @ power if doubling else power
            if doubling >= 4:  # Keeps even float64 from overflowing.
                power = power.clamp(-1e30, 1e30)
            rolled = torch.cat([rolled, rolled @ power], dim=2)
        swing = centred.abs().amax(dim=(2, 3), keepdim=True) + 1e-30
        swings = (rolled[:, :, : config.steps, : config.rank] / swing).clamp(-REACH, REACH)
        forecasts = (swings * swing + before[..., : config.rank]).float()
        excursion = swings[:, 0].abs().amax(dim=2, keepdim=True).float()
        return forecasts, with_constant(operator, before, after)[:, 0], excursion

    def lead(
        self,
        context: Float[Tensor, "batch rows columns"],
        local_trial: Float[Tensor, "batch steps rank"],
        global_trial: Float[Tensor, "batch steps rank"],
    ) -> Float[Tensor, " batch"]:
        """On the newest rows: the better of the global module's and the last value's squared
        error, over this module's."""
        lag = self.config.lag
        newest = context[:, -lag - 1 :] @ self.components
        trials = [local_trial[:, :lag], global_trial[:, :lag], newest[:, :1].expand(-1, lag, -1)]
        errors = torch.stack(trials, dim=1) - newest[:, None, 1:]
        squared = (errors * errors).sum(dim=(2, 3)) + 1e-9
        rivals = squared[:, 1:] * squared.new_tensor([1, 1 / LAST_VALUE_MARGIN])
        # Rows that stand still, such as the zeros after a weekly total, show no grasp of anything.
        moved = (newest[:, 1:] - newest[:, -1:]).abs().amax(dim=(1, 2)) > 1e-6
        return rivals.amin(dim=1) / squared[:, 0] * moved.float()

    def forward(
        self,
        context: Float[Tensor, "batch rows columns"],
        global_forecasts: Float[Tensor, "batch origins steps columns"],
    ) -> Output:
        local, operator, excursion = self.roll_out(context)
        seen = global_forecasts @ self.components
        if self.config.mode == "gated":
            weights = gate(self.lead(context, local[:, 1], seen[:, 1]), excursion, self.config)
        else:
            weights = excursion * 0 + float(self.config.mode == "alone")
        correction = ((local - seen)[:, 0] * weights) @ self.components.T
        bounded = ((excursion / REACH).floor() * weights).amax(dim=(1, 2))
        return Output(correction, operator, weights.mean(dim=(1, 2)), bounded)


def gate(
    lead: Float[Tensor, " batch"], excursion: Float[Tensor, "batch steps 1"], config: AdaptiveConfig
) -> Float[Tensor, "batch steps 1"]:
    """The module's weight at each step. It needs more lead the further it goes past its trial,
    and past its window's range: a few rows of steep growth are weak evidence for many more."""
    beyond = (torch.arange(1, config.steps + 1)[:, None] / config.lag).clamp(min=1)
    needed = config.threshold * beyond * excursion.clamp(min=1) ** 3
    return ((lead[:, None, None] / needed).log() / math.log(RAMP)).clamp(0, 1)


def with_constant(
    operator: Float[Tensor, "*batch size size"], before: Tensor, after: Tensor
) -> Float[Tensor, "*batch m m"]:
    """One matrix on (y, 1). The constant is supplied, not forecast, so its own column is zero,
    and no eigenvalue of 1 hides a decay from the spectral radius."""
    affine = torch.cat([operator, after - before @ operator], dim=-2).float()
    return torch.cat([affine, affine[..., :1] * 0], dim=-1)
