"""The paper recipe's two modules. Their encoders act on each time step; operators move a segment.

Eq. 19 and 20 raise an operator to a power, but training only ever sees one step ahead, so nothing
keeps a latent state valid after that. The roll-out therefore decodes and encodes at each segment.
"""

from typing import Literal

import torch
from jaxtyping import Float
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from tvnn_forecast.model.dmd import ridge_operator
from tvnn_forecast.model.fourier import Mask, low_pass

CONTEXT_SEGMENTS = 8
"""The filter reads this many segments, all before the origin."""
GRAPH_SEGMENTS = 12
"""The most segments that one run of the graph rolls out."""
RIDGE = 1e-2
"""Stands in for the pseudo-inverse of Eq. 13, which does not export."""

Segment = Float[Tensor, "batch segment columns"]
Latent = Float[Tensor, "batch segment m"]


class StepwiseConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["stepwise"] = "stepwise"
    columns: int = Field(ge=1)
    segment: int = Field(ge=2)
    horizon: int = Field(ge=1)
    alpha: float = Field(default=0.3, gt=0, lt=1)
    mask: Mask = "original"
    use_global: bool = True
    use_local: bool = True

    @property
    def context(self) -> int:
        return CONTEXT_SEGMENTS * self.segment

    @property
    def steps(self) -> int:
        return min(-(-self.horizon // self.segment), GRAPH_SEGMENTS) * self.segment

    @property
    def operator_size(self) -> int:
        return 2 * self.columns


class Autoencoder(nn.Module):
    """D → 3D → 2D on each row, and back."""

    def __init__(self, columns: int) -> None:
        super().__init__()
        hidden, latent = 3 * columns, 2 * columns
        self.encode = nn.Sequential(
            nn.Linear(columns, hidden), nn.ReLU(), nn.Linear(hidden, latent)
        )
        self.decode = nn.Sequential(
            nn.Linear(latent, hidden), nn.ReLU(), nn.Linear(hidden, columns)
        )


class StepwiseGlobal(nn.Module):
    part: Tensor
    """Takes a context to the global part of its last segment."""

    def __init__(self, config: StepwiseConfig) -> None:
        super().__init__()
        self.config = config
        self.register_buffer("part", _global_filter(config)[-config.segment :].clone())
        self.coder = Autoencoder(config.columns)
        self.koopman = _orthogonal(config.operator_size)

    def advance(self, latent: Latent) -> Segment:
        """Eq. 11."""
        following: Tensor = self.coder.decode(latent @ self.koopman)
        return following

    def forward(
        self, context: Float[Tensor, "batch rows columns"]
    ) -> Float[Tensor, "batch steps columns"]:
        if not self.config.use_global:
            return _zeros(context, self.config.steps)
        rolled = [self.part @ context]
        for _ in range(self.config.steps // self.config.segment):
            rolled.append(self.advance(self.coder.encode(rolled[-1])))
        return torch.cat(rolled[1:], dim=1)


class StepwiseLocal(nn.Module):
    part: Tensor
    """Takes a context to the local part of its last two segments."""

    def __init__(self, config: StepwiseConfig) -> None:
        super().__init__()
        self.config = config
        local_filter = torch.eye(config.context) - _global_filter(config)
        self.register_buffer("part", local_filter[-2 * config.segment :].clone())
        self.coder = Autoencoder(config.columns)
        self.residual = _orthogonal(config.operator_size)

    def fit(self, previous: Latent, current: Latent) -> Float[Tensor, "batch m m"]:
        """Eq. 13."""
        config = self.config
        return ridge_operator(
            previous, current, RIDGE, pairs=config.segment, size=config.operator_size
        )

    def advance(self, previous: Latent, current: Latent) -> Segment:
        """Eq. 17."""
        operator = self.fit(previous, current) + self.residual
        following: Tensor = self.coder.decode(current @ operator)
        return following

    def encode_pair(self, local_part: Float[Tensor, "batch pair columns"]) -> tuple[Latent, Latent]:
        """Eq. 12, for two segments in a row."""
        latent = self.coder.encode(local_part)
        return latent[:, : self.config.segment], latent[:, self.config.segment :]

    def operator(self, window: Float[Tensor, "batch rows columns"]) -> Float[Tensor, "batch m m"]:
        operator = self.fit(*self.encode_pair(self.part @ window))
        return operator if self.config.use_local else torch.zeros_like(operator)

    def forward(
        self, context: Float[Tensor, "batch rows columns"]
    ) -> tuple[Float[Tensor, "batch steps columns"], Float[Tensor, "batch m m"]]:
        """The forecast, and K^l. States are rows, so y′ = y · K."""
        if not self.config.use_local:
            return _zeros(context, self.config.steps), self.operator(context)
        previous, current = self.encode_pair(self.part @ context)
        operator = self.fit(previous, current)
        rolled = [self.coder.decode(current @ (operator + self.residual))]
        for _ in range(self.config.steps // self.config.segment - 1):
            previous, current = current, self.coder.encode(rolled[-1])
            rolled.append(self.advance(previous, current))
        return torch.cat(rolled, dim=1), operator


def _global_filter(config: StepwiseConfig) -> Float[Tensor, "rows rows"]:
    """With one module off, the other gets the whole signal: nothing else could forecast it."""
    if config.use_global and config.use_local:
        return low_pass(config.context, config.alpha, config.mask)
    return torch.eye(config.context) * config.use_global


def _orthogonal(size: int) -> nn.Parameter:
    return nn.Parameter(nn.init.orthogonal_(torch.empty(size, size)))


def _zeros(
    context: Float[Tensor, "batch rows columns"], steps: int
) -> Float[Tensor, "batch steps columns"]:
    return torch.zeros_like(context[:, :1]).expand(-1, steps, -1)
