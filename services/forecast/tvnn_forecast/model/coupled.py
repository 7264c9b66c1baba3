"""K^g on a file's own columns together (Eq. 11): linear, beside a small encoder.

The paper moves one segment at a time (Eq. 19), so errors compound. This operator takes the newest
rows straight to every row of the horizon.
"""

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn import functional

from tvnn_forecast.model.blend import TINY, Proposal
from tvnn_forecast.model.fourier import recent_basis
from tvnn_forecast.model.scaling import bridged
from tvnn_forecast.weights import STEPS

RECENT = 16
"""The rows that it reads. It also forecasts them from those before, to see if it fits."""
NEWEST = 4
HIDDEN = 64
FARTHEST = 30.0
"""In standard deviations of the training rows."""


class CoupledOperator(nn.Module):
    """It reads each column over its context's root mean square, so units do not matter to it."""

    center: Tensor
    spread: Tensor
    components: Tensor
    basis: Tensor
    whitening: Tensor
    linear: Tensor
    lifted_share: Tensor
    errors: Tensor
    """At each step, in standard deviations."""

    def __init__(
        self,
        center: Float[Tensor, "columns 1"],
        spread: Float[Tensor, "columns 1"],
        components: Float[Tensor, "columns rank"],
        alpha: float,
    ) -> None:
        super().__init__()
        basis, self.rank = recent_basis(RECENT, alpha), components.shape[1]
        size, outputs = self.rank * basis.shape[1] + 1, self.rank * STEPS
        for name, value in {
            "center": center,
            "spread": spread,
            "components": components,
            "basis": basis,
            "whitening": torch.eye(size),
            "linear": torch.zeros(size, outputs),
            "lifted_share": torch.ones(()),
            "errors": torch.ones(STEPS),
        }.items():
            self.register_buffer(name, value)
        self.encoder = nn.Sequential(
            nn.Linear(size, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, HIDDEN), nn.GELU()
        )
        self.lifted = nn.Parameter(torch.zeros(HIDDEN + size, outputs))

    def standardised(
        self, rows: Float[Tensor, "tables columns n"]
    ) -> Float[Tensor, "tables columns n"]:
        return (
            ((rows - self.center) / self.spread.clamp(min=TINY)).clamp(-FARTHEST, FARTHEST).float()
        )

    def observe(
        self, rows: Float[Tensor, "tables columns recent"]
    ) -> tuple[Float[Tensor, "tables size"], Float[Tensor, "tables columns 1"]]:
        """The observables, and the row that moves are counted from.

        What the components do not explain is mostly noise, and stays at its recent mean.
        """
        observed = (self.components.T @ rows @ self.basis).flatten(1)
        usual = rows[..., -NEWEST:].mean(dim=2, keepdim=True)
        anchor = usual + self.components @ (self.components.T @ (rows[..., -1:] - usual))
        return functional.pad(observed, (0, 1), value=1.0), anchor

    def lift(self, observed: Float[Tensor, "tables size"]) -> Float[Tensor, "tables lifted"]:
        white = observed @ self.whitening
        return torch.cat([self.encoder(white), white], dim=1)

    def forward(
        self,
        values: Float[Tensor, "tables columns rows"],
        columns: Int[Tensor, " series"],
        steps: Int[Tensor, " steps"],
    ) -> Proposal:
        """NaN marks a cell that is missing or not believed. `columns` are always training's."""
        given = values == values
        seen, cells = given.double(), torch.where(given, values, values.new_zeros(()))
        rank = seen.cumsum(dim=2)
        count = rank[..., -1:].clamp(min=1)
        unit = ((cells * cells).sum(dim=2, keepdim=True) / count).sqrt().clamp(min=TINY)
        rows = self.standardised(bridged(cells, seen, rank, count)[..., -2 * RECENT :] / unit)

        observed, anchor = self.observe(torch.cat([rows[..., RECENT:], rows[..., :RECENT]]))
        moves = observed @ self.linear + self.lifted_share * self.lift(observed) @ self.lifted
        made = anchor + self.components @ moves.reshape(-1, self.rank, STEPS)
        made = made.clamp(-FARTHEST, FARTHEST).reshape(2, -1, len(self.center), STEPS)
        misses = made[1, ..., :RECENT] - rows[..., RECENT:]
        squares = (misses * misses).mean(dim=2, keepdim=True)
        misfit = ((squares + squares.mean(dim=1, keepdim=True)) / 2).sqrt()

        scale = self.spread * unit
        forecast = self.center * unit + made[0].index_select(2, steps) * scale
        say = seen[..., -NEWEST:].mean(dim=2, keepdim=True).float().expand_as(forecast)
        parts = forecast, self.errors[steps] * scale, misfit * scale, say
        return Proposal(*(part.flatten(0, 1) for part in parts))
