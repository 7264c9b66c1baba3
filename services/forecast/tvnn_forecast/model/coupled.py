"""K^g on a file's own columns together (Eq. 11): linear, beside a small encoder.

The paper moves one segment at a time (Eq. 19), so errors compound. This operator takes the newest
rows straight to every row of the horizon.
"""

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn import functional

from tvnn_forecast.model.blend import TINY, ExpertForecast
from tvnn_forecast.model.fourier import recent_basis
from tvnn_forecast.model.scaling import impute
from tvnn_forecast.weights import STEPS

RECENT = 16
"""The rows that it reads. It also forecasts them from those before, for its recent error."""
NEWEST = 4
HIDDEN = 64
MAX_SD = 30.0
"""In standard deviations of the training rows."""


class CoupledOperator(nn.Module):
    """It reads each column over its context's root mean square, so units do not matter to it."""

    center: Tensor
    spread: Tensor
    components: Tensor
    basis: Tensor
    whitening: Tensor
    linear: Tensor
    encoder_weight: Tensor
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
            "encoder_weight": torch.ones(()),
            "errors": torch.ones(STEPS),
        }.items():
            self.register_buffer(name, value)
        self.encoder = nn.Sequential(
            nn.Linear(size, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, HIDDEN), nn.GELU()
        )
        self.head = nn.Parameter(torch.zeros(HIDDEN + size, outputs))

    def standardised(
        self, rows: Float[Tensor, "tables columns n"]
    ) -> Float[Tensor, "tables columns n"]:
        return ((rows - self.center) / self.spread.clamp(min=TINY)).clamp(-MAX_SD, MAX_SD).float()

    def observe(
        self, rows: Float[Tensor, "tables columns recent"]
    ) -> tuple[Float[Tensor, "tables size"], Float[Tensor, "tables columns 1"]]:
        """The observables, and the row that the predicted changes are added to.

        What the components do not explain is mostly noise, and stays at its recent mean.
        """
        observed = (self.components.T @ rows @ self.basis).flatten(1)
        recent_mean = rows[..., -NEWEST:].mean(dim=2, keepdim=True)
        explained = self.components.T @ (rows[..., -1:] - recent_mean)
        anchor = recent_mean + self.components @ explained
        return functional.pad(observed, (0, 1), value=1.0), anchor

    def lift(self, observed: Float[Tensor, "tables size"]) -> Float[Tensor, "tables lifted"]:
        white = observed @ self.whitening
        return torch.cat([self.encoder(white), white], dim=1)

    def forward(
        self,
        values: Float[Tensor, "tables columns rows"],
        columns: Int[Tensor, " series"],
        steps: Int[Tensor, " steps"],
    ) -> ExpertForecast:
        """NaN marks a cell that is missing or an outlier. `columns` are always training's."""
        present = values == values
        seen, cells = present.double(), torch.where(present, values, values.new_zeros(()))
        rank = seen.cumsum(dim=2)
        count = rank[..., -1:].clamp(min=1)
        unit = ((cells * cells).sum(dim=2, keepdim=True) / count).sqrt().clamp(min=TINY)
        rows = self.standardised(impute(cells, seen, rank, count)[..., -2 * RECENT :] / unit)

        observed, anchor = self.observe(torch.cat([rows[..., RECENT:], rows[..., :RECENT]]))
        changes = observed @ self.linear + self.encoder_weight * self.lift(observed) @ self.head
        predicted = anchor + self.components @ changes.reshape(-1, self.rank, STEPS)
        predicted = predicted.clamp(-MAX_SD, MAX_SD).reshape(2, -1, len(self.center), STEPS)
        residuals = predicted[1, ..., :RECENT] - rows[..., RECENT:]
        squares = (residuals * residuals).mean(dim=2, keepdim=True)
        recent_error = ((squares + squares.mean(dim=1, keepdim=True)) / 2).sqrt()

        scale = self.spread * unit
        forecast = self.center * unit + predicted[0].index_select(2, steps) * scale
        gate_weight = seen[..., -NEWEST:].mean(dim=2, keepdim=True).float().expand_as(forecast)
        parts = forecast, self.errors[steps] * scale, recent_error * scale, gate_weight
        return ExpertForecast(*(part.flatten(0, 1) for part in parts))
