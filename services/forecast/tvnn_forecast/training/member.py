"""One member of the default recipe's global module: encoder, K^g and decoder (Eq. 11).

The paper moves one segment at a time (Eq. 19), so errors compound and can diverge. Here K^g takes
the observables of a long context straight to every row of the horizon.
"""

from functools import reduce
from typing import Literal, NamedTuple

import torch
from jaxtyping import Float
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn

from tvnn_forecast.model.fourier import cosines
from tvnn_forecast.training.observables import earlier_cycles, fourier_basis, phase_waves

SPREAD_FLOOR = 0.1
POOLED_FEATURES = 23
"""Those of the newest 32 rows."""
PROFILE_WAVES = 24
GAIN_WAVES = 4
MOST_EMBEDDED_COLUMNS = 32


class MemberConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: int
    steps: int
    context: int
    alpha: float = 0.3
    root: Literal[1, 2, 4] = 1
    norm: Literal["none", "last", "window"] = "last"
    """What each window is measured from: training's mean, its last row, or its mean and spread."""
    rank: int = 0
    """Above 0, the columns are coupled through this many principal components."""
    pooled: bool = False
    """Each column also sees the mean of all."""
    calendar: float = 0
    """The calendar cycle, in rows, whose phase is an observable."""
    period: float = 0
    cycles: int = 0
    """How many earlier cycles of `period` rows make the seasonal profile."""
    hidden: int = 0
    """The width of the neural encoder. With none, the member is linear."""

    @property
    def profile_lead(self) -> int:
        return min(self.steps, 32)

    @property
    def reach(self) -> int:
        """How many rows the member reads."""
        seasons = round(self.cycles * self.period) + self.profile_lead if self.cycles else 0
        return max(self.context, seasons)


class Observed(NamedTuple):
    """A window's observables. A unit is a column, or the coupled columns together."""

    features: Float[Tensor, "batch units features"]
    profiles: Float[Tensor, "batch units profile"] | None
    """Earlier cycles' mean, their peak and the last of them, over the horizon."""
    anchor: Float[Tensor, "batch columns 1"]
    spread: Float[Tensor, "batch columns 1"] | None


class Member(nn.Module):
    center: Tensor
    low: Tensor
    high: Tensor
    components: Tensor
    basis: Tensor
    waves: Tensor
    profile_basis: Tensor
    gain_basis: Tensor
    sum_of_kinds: Tensor

    def __init__(self, config: MemberConfig) -> None:
        super().__init__()
        self.config = config
        steps, lead = config.steps, config.profile_lead
        for name in ("center", "low", "high"):
            self.register_buffer(name, torch.zeros(config.columns, 1))
        self.register_buffer("components", torch.zeros(config.columns, config.rank))
        fixed = {
            "basis": fourier_basis(config.context, config.alpha),
            "waves": phase_waves(config.calendar),
            "sum_of_kinds": torch.eye(steps).repeat(3, 1),
            "profile_basis": cosines(lead + steps, PROFILE_WAVES)
            * min(1, PROFILE_WAVES / (lead + steps)) ** 0.25,
            "gain_basis": torch.block_diag(*[cosines(steps, GAIN_WAVES).T * steps**0.5 / 2] * 3),  # type: ignore[no-untyped-call]
        }
        for name, value in fixed.items():
            self.register_buffer(name, value, persistent=False)

        example = self.observe(torch.zeros(1, config.columns, config.reach), torch.zeros(1, 1, 1))
        _, units, features = example.features.shape
        outputs = steps * max(config.rank, 1)
        self.koopman = nn.Linear(features, outputs)
        if config.hidden:
            self.encoder = nn.Linear(features, config.hidden)
            embedded = units if units <= MOST_EMBEDDED_COLUMNS else 1
            self.embedding = nn.Parameter(torch.randn(embedded, config.hidden) * 0.1)
            self.deeper = nn.Linear(config.hidden, config.hidden)
            self.lifted_koopman = nn.Linear(config.hidden, outputs)
            if example.profiles is not None:
                self.gains = nn.Linear(config.hidden, len(self.gain_basis))

    def observe(
        self, rows: Float[Tensor, "batch columns n"], position: Float[Tensor, "batch 1 1"]
    ) -> Observed:
        """The fixed part of the encoder."""
        config = self.config
        window, last = rows[..., -config.context :], rows[..., -1:]
        if config.norm == "none":
            # A series that has left training's range takes its mean along: it may not come back.
            center = self.center + (last - last.maximum(self.low).minimum(self.high))
        else:
            center = last if config.norm == "last" else window.mean(dim=-1, keepdim=True)
        window, spread = window - center, None
        if config.norm == "window":
            spread = (window * window).mean(dim=-1, keepdim=True).sqrt() + SPREAD_FLOOR

        def scaled(part: Tensor) -> Tensor:
            return part if spread is None else part / spread

        parts, profiles = [scaled(window @ self.basis)], None
        if config.cycles:
            lead = config.profile_lead
            cycles = earlier_cycles(rows, config.period, config.cycles, lead, config.steps)

            def shifted(cycle: Tensor) -> Tensor:
                return cycle - (cycle[..., lead - 1 : lead] if config.norm == "last" else center)

            typical = shifted(reduce(torch.add, cycles) / config.cycles)
            parts.append(scaled(typical @ self.profile_basis))
            if config.hidden and not config.rank:
                kinds = typical, reduce(torch.maximum, cycles) - center, shifted(cycles[0])
                profiles = scaled(torch.cat([kind[..., lead:] for kind in kinds], dim=-1))
        if config.rank:
            parts = [(self.components.T @ part).flatten(1)[:, None] for part in parts]
        shared = []
        if config.pooled:
            shared.append(parts[0][..., -POOLED_FEATURES:].mean(dim=1, keepdim=True))
        if config.calendar:
            shared.append(torch.sin(position * self.waves[0] + self.waves[1]).float())
        if shared and not config.rank:
            blank = last * 0  # Broadcasts over the columns in fewer graph nodes than expand().
            shared = [part + blank for part in shared]
        features = torch.cat(parts + shared, dim=-1) if parts[1:] or shared else parts[0]
        # What no component explains has no forecast of its own, and falls back on the anchor.
        return Observed(features, profiles, center if config.rank else last, spread)

    def advance(
        self,
        features: Float[Tensor, "batch units features"],
        profiles: Float[Tensor, "batch units profile"] | None,
        dropped: Float[Tensor, "batch units hidden"] | None = None,
    ) -> Float[Tensor, "batch units outputs"]:
        """The learned part of the encoder, and K^g. `dropped` is training's dropout mask."""
        moved: Tensor = self.koopman(features)
        if not self.config.hidden:
            return moved
        lifted = nn.functional.gelu(self.encoder(features) + self.embedding)
        lifted = nn.functional.gelu(self.deeper(lifted if dropped is None else lifted * dropped))
        moved = torch.add(moved, self.lifted_koopman(lifted))
        if profiles is not None:
            # The state sets how much of each seasonal profile comes back: a dull day, a bad year.
            gains: Tensor = self.gains(lifted) @ self.gain_basis
            moved = moved + (gains * profiles) @ self.sum_of_kinds
        return moved

    def decode(
        self, moved: Float[Tensor, "batch units outputs"], observed: Observed
    ) -> Float[Tensor, "batch columns steps"]:
        if self.config.rank:
            moved = self.components @ moved.reshape(-1, self.config.rank, self.config.steps)
        return observed.anchor + (moved if observed.spread is None else moved * observed.spread)

    def target(
        self, future: Float[Tensor, "batch columns steps"], observed: Observed
    ) -> Float[Tensor, "batch units outputs"]:
        """What `advance` should give for `decode` to give `future`."""
        moved = future - observed.anchor
        moved = moved if observed.spread is None else moved / observed.spread
        return (self.components.T @ moved).flatten(1)[:, None] if self.config.rank else moved

    def forward(
        self, rows: Float[Tensor, "batch columns n"], position: Float[Tensor, "batch 1 1"]
    ) -> Float[Tensor, "batch columns steps"]:
        observed = self.observe(rows, position)
        return self.decode(self.advance(observed.features, observed.profiles), observed)
