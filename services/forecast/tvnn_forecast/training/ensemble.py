"""The default recipe's global module: a weighted mean of a few members."""

from typing import Literal

import torch
from jaxtyping import Float
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn

from tvnn_forecast.paper.network import TVNN, GlobalModule
from tvnn_forecast.training.adaptive import AdaptiveConfig, AdaptiveLocal
from tvnn_forecast.training.member import Member, MemberConfig
from tvnn_forecast.training.observables import Root


class Tier(BaseModel):
    """The members' weights for a context with at least this many real rows."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    rows: int
    weights: tuple[float, ...]


class EnsembleConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["ensemble"] = "ensemble"
    members: tuple[MemberConfig, ...]
    """In order of their roots."""
    tiers: tuple[Tier, ...]
    """Fewest rows first."""
    local: AdaptiveConfig

    @property
    def context(self) -> int:
        return max(self.local.window, *(member.reach for member in self.members)) + self.local.lag

    @property
    def steps(self) -> int:
        return self.local.steps


class EnsembleGlobal(GlobalModule):
    weights: Tensor
    tier_starts: Tensor

    def __init__(self, config: EnsembleConfig) -> None:
        super().__init__()
        self.config = config
        self.members = nn.ModuleList(Member(member) for member in config.members)
        degrees = sorted({member.root for member in config.members})
        self.roots = nn.ModuleDict({str(d): Root(d, config.local.columns) for d in degrees})
        weights = torch.tensor([tier.weights for tier in config.tiers])[:, None, None]
        starts = torch.tensor([tier.rows for tier in config.tiers[1:]], dtype=torch.float64)
        self.register_buffer("weights", weights, persistent=False)
        self.register_buffer("tier_starts", starts, persistent=False)

    def forward(
        self, context: Float[Tensor, "batch rows columns"], clock: Float[Tensor, "batch 2"]
    ) -> Float[Tensor, "batch origins steps columns"]:
        return self.with_disagreement(context, clock)[0]

    def with_disagreement(
        self, context: Float[Tensor, "batch rows columns"], clock: Float[Tensor, "batch 2"]
    ) -> tuple[Float[Tensor, "batch origins steps columns"], Float[Tensor, "batch steps columns"]]:
        local, members = self.config.local, self.config.members
        lag, columns, steps = local.lag, local.columns, local.steps
        rows = context.transpose(1, 2)
        position = (clock[:, :1] - clock.new_tensor([0, lag])).reshape(-1, 1, 1)
        forecasts = []
        for root in self.roots.values():
            assert isinstance(root, Root)
            chosen = [at for at, member in enumerate(members) if member.root == root.degree]
            reach = max(members[at].reach for at in chosen)
            rooted = root(rows[..., -reach - lag :])
            # Each context runs twice, as it is and as it was `lag` rows ago.
            rooted = torch.cat([rooted[..., lag:], rooted[..., :-lag]], dim=1)
            rooted = rooted.reshape(-1, columns, reach)
            made = torch.cat([self.members[at](rooted, position) for at in chosen], dim=-1)
            forecasts.append(root.inverse(made))
        weights = self.weights
        if len(self.config.tiers) > 1:
            weights = weights[(clock[:, 1:] >= self.tier_starts).sum(dim=1)]
        stacked = torch.cat(forecasts, dim=-1).reshape(-1, 2 * columns, len(members), steps)
        mean = weights @ stacked
        # With the full context's weights, which are those that the bands were calibrated on.
        apart = self.weights[-1:] @ (stacked - mean)[:, :columns].abs()
        both = mean.reshape(-1, 2, columns, steps).transpose(2, 3)
        return both, apart.reshape(-1, columns, steps).transpose(1, 2)


def build(config: EnsembleConfig) -> TVNN:
    return TVNN(EnsembleGlobal(config), AdaptiveLocal(config.local)).eval()
