"""The TVNN as published. Its encoders act on each row, and its operators advance a segment.

Eq. 19 and 20 raise an operator to a power, but training only ever sees one step ahead, so nothing
keeps a latent state valid after that. The roll-out therefore decodes and encodes at each segment.
"""

from typing import NamedTuple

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


class PaperConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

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


class GlobalModule(nn.Module):
    filter: Tensor
    """Takes a context to the global part of its last segment (Eq. 8)."""

    def __init__(self, config: PaperConfig) -> None:
        super().__init__()
        self.config = config
        self.register_buffer("filter", _global_filter(config)[-config.segment :].clone())
        self.autoencoder = Autoencoder(config.columns)
        self.koopman = _orthogonal(config.operator_size)  # K^g

    def advance(self, latent: Latent) -> Segment:
        """Eq. 11."""
        following: Tensor = self.autoencoder.decode(latent @ self.koopman)
        return following

    def forward(
        self, context: Float[Tensor, "batch rows columns"]
    ) -> Float[Tensor, "batch steps columns"]:
        if not self.config.use_global:
            return _zeros(context, self.config.steps)
        rolled = [self.filter @ context]
        for _ in range(self.config.steps // self.config.segment):
            rolled.append(self.advance(self.autoencoder.encode(rolled[-1])))
        return torch.cat(rolled[1:], dim=1)


class LocalModule(nn.Module):
    filter: Tensor
    """Takes a context to the local part of its last two segments (Eq. 9)."""

    def __init__(self, config: PaperConfig) -> None:
        super().__init__()
        self.config = config
        local_filter = torch.eye(config.context) - _global_filter(config)
        self.register_buffer("filter", local_filter[-2 * config.segment :].clone())
        self.autoencoder = Autoencoder(config.columns)
        self.residual = _orthogonal(config.operator_size)  # K^r (Eq. 15)

    def fit(self, previous: Latent, current: Latent) -> Float[Tensor, "batch m m"]:
        """Eq. 13."""
        config = self.config
        return ridge_operator(
            previous, current, RIDGE, pairs=config.segment, size=config.operator_size
        )

    def advance(self, previous: Latent, current: Latent) -> Segment:
        """Eq. 17."""
        operator = self.fit(previous, current) + self.residual
        following: Tensor = self.autoencoder.decode(current @ operator)
        return following

    def encode_pair(self, local_part: Float[Tensor, "batch pair columns"]) -> tuple[Latent, Latent]:
        """Eq. 12, for two segments in a row."""
        latent = self.autoencoder.encode(local_part)
        return latent[:, : self.config.segment], latent[:, self.config.segment :]

    def operator(self, window: Float[Tensor, "batch rows columns"]) -> Float[Tensor, "batch m m"]:
        operator = self.fit(*self.encode_pair(self.filter @ window))
        return operator if self.config.use_local else torch.zeros_like(operator)

    def forward(
        self, context: Float[Tensor, "batch rows columns"]
    ) -> tuple[Float[Tensor, "batch steps columns"], Float[Tensor, "batch m m"]]:
        """The forecast, and K^l. States are rows, so y′ = y · K."""
        if not self.config.use_local:
            return _zeros(context, self.config.steps), self.operator(context)
        previous, current = self.encode_pair(self.filter @ context)
        operator = self.fit(previous, current)
        rolled = [self.autoencoder.decode(current @ (operator + self.residual))]
        for _ in range(self.config.steps // self.config.segment - 1):
            previous, current = current, self.autoencoder.encode(rolled[-1])
            rolled.append(self.advance(previous, current))
        return torch.cat(rolled, dim=1), operator


class Result(NamedTuple):
    """The outputs of any graph that was trained from scratch. The last two are 0 in this one."""

    forecast: Float[Tensor, "batch steps columns"]
    operator: Float[Tensor, "batch m m"]
    local_weight: Float[Tensor, " batch"]
    bounded: Float[Tensor, " batch"]
    disagreement: Float[Tensor, "batch steps columns"]


class TVNN(nn.Module):
    """The sum of the two modules' forecasts (Eq. 18 and 21)."""

    def __init__(self, config: PaperConfig) -> None:
        super().__init__()
        self.config = config
        self.global_module, self.local_module = GlobalModule(config), LocalModule(config)

    def forward(self, context: Float[Tensor, "batch rows columns"]) -> Result:
        local, operator = self.local_module(context)
        forecast, zero = self.global_module(context) + local, torch.zeros_like(context[:, 0, 0])
        weight = zero + float(self.config.use_local)
        return Result(forecast, operator, weight, zero, torch.zeros_like(forecast))


def _global_filter(config: PaperConfig) -> Float[Tensor, "rows rows"]:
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
