"""The default recipe's global module: a weighted mean of a few members."""

from typing import Literal

import torch
from jaxtyping import Float
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn

from tvnn_forecast.model.adaptive import AdaptiveConfig, AdaptiveLocal
from tvnn_forecast.model.member import Member, MemberConfig
from tvnn_forecast.model.network import TVNN, GlobalModule
from tvnn_forecast.model.observables import Root


class Seat(BaseModel):
    """A member, its weight, and the real rows that a context needs for it to have a say."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    member: MemberConfig
    weight: float
    rows_needed: int


class EnsembleConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["ensemble"] = "ensemble"
    seats: tuple[Seat, ...]
    local: AdaptiveConfig

    @property
    def context(self) -> int:
        return max(self.local.window, *(seat.member.reach for seat in self.seats)) + self.local.lag

    @property
    def steps(self) -> int:
        return self.local.steps


class EnsembleGlobal(GlobalModule):
    weights: Tensor
    rows_needed: Tensor

    def __init__(self, config: EnsembleConfig) -> None:
        super().__init__()
        self.config = config
        seats = config.seats
        self.members = nn.ModuleList(Member(seat.member) for seat in seats)
        degrees = sorted({seat.member.root for seat in seats})
        self.roots = nn.ModuleDict({str(d): Root(d, config.local.columns) for d in degrees})
        # Held in the order in which `forward` gathers the forecasts.
        ordered = sorted(seats, key=lambda seat: seat.member.root)
        weights = torch.tensor([[seat.weight for seat in ordered]])
        needed = torch.tensor([[seat.rows_needed for seat in ordered]], dtype=torch.float64)
        self.register_buffer("weights", weights, persistent=False)
        self.register_buffer("rows_needed", needed, persistent=False)

    def forward(
        self, context: Float[Tensor, "batch rows columns"], clock: Float[Tensor, "batch 2"]
    ) -> Float[Tensor, "batch origins steps columns"]:
        local, seats = self.config.local, self.config.seats
        lag, columns, steps = local.lag, local.columns, local.steps
        rows = context.transpose(1, 2)
        # Each context runs twice, as it is and as it was `lag` rows ago.
        rows = torch.cat([rows[..., lag:], rows[..., :-lag]], dim=1)
        rows = rows.reshape(-1, columns, self.config.context - lag)
        position = (clock[:, :1] - clock.new_tensor([0, lag])).reshape(-1, 1, 1)
        forecasts = []
        for root in self.roots.values():
            assert isinstance(root, Root)
            chosen = [at for at, seat in enumerate(seats) if seat.member.root == root.degree]
            rooted = root(rows[..., -max(seats[at].member.reach for at in chosen) :])
            made = torch.cat([self.members[at](rooted, position) for at in chosen], dim=-1)
            forecasts.append(root.inverse(made))
        weights = self.weights * (clock[:, 1:] >= self.rows_needed)
        weights = weights / weights.sum(dim=1, keepdim=True)
        stacked = torch.cat(forecasts, dim=-1).reshape(-1, 2 * columns, len(seats), steps)
        mean = weights[:, None, None] @ stacked
        return mean.reshape(-1, 2, columns, steps).transpose(2, 3)


def build(config: EnsembleConfig) -> TVNN:
    return TVNN(EnsembleGlobal(config), AdaptiveLocal(config.local)).eval()
