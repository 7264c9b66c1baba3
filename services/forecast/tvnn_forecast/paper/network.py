"""The TVNN: a global Koopman module, a local DMD module, and their sum (Eq. 18 and 21)."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn


class Output(NamedTuple):
    """What the local module gives."""

    forecast: Float[Tensor, "batch steps columns"]
    operator: Float[Tensor, "batch m m"]
    local_weight: Float[Tensor, " batch"]
    bounded: Float[Tensor, " batch"]


class Result(NamedTuple):
    """What one run of the network gives: its graph's outputs."""

    forecast: Float[Tensor, "batch steps columns"]
    operator: Float[Tensor, "batch m m"]
    local_weight: Float[Tensor, " batch"]
    bounded: Float[Tensor, " batch"]
    disagreement: Float[Tensor, "batch steps columns"]


class GlobalModule(nn.Module):
    """Forecasts with an operator that training fixed (Eq. 11 and 19)."""

    def forward(
        self, context: Float[Tensor, "batch rows columns"], clock: Float[Tensor, "batch 2"]
    ) -> Float[Tensor, "batch origins steps columns"]:
        """Origin 0 is the context's end. Any others are earlier, for the local module to judge.

        `clock` holds, in float64, the steps from a fixed epoch to the context's last row, and how
        many of the context's rows are real rather than padding.
        """
        raise NotImplementedError

    def with_disagreement(
        self, context: Float[Tensor, "batch rows columns"], clock: Float[Tensor, "batch 2"]
    ) -> tuple[Float[Tensor, "batch origins steps columns"], Float[Tensor, "batch steps columns"]]:
        """Also how far apart the module's members are, if it has several."""
        forecasts = self(context, clock)
        return forecasts, torch.zeros_like(forecasts[:, 0])


class LocalModule(nn.Module):
    """Forecasts with an operator that is refitted on every context (Eq. 12 to 17 and 20)."""

    def forward(
        self,
        context: Float[Tensor, "batch rows columns"],
        global_forecasts: Float[Tensor, "batch origins steps columns"],
    ) -> Output:
        """The `forecast` is the term to add to the global module's."""
        raise NotImplementedError

    def operator(self, window: Float[Tensor, "batch rows columns"]) -> Float[Tensor, "batch m m"]:
        """K^l for the segment that ends the window. States are rows, so y′ = y · K."""
        raise NotImplementedError


class TVNN(nn.Module):
    """One class for both recipes. They differ in the modules that they give it."""

    def __init__(self, global_module: GlobalModule, local_module: LocalModule) -> None:
        super().__init__()
        self.global_module = global_module
        self.local_module = local_module

    def forward(
        self, context: Float[Tensor, "batch rows columns"], clock: Float[Tensor, "batch 2"]
    ) -> Result:
        global_forecasts, disagreement = self.global_module.with_disagreement(context, clock)
        local: Output = self.local_module(context, global_forecasts)
        return Result(global_forecasts[:, 0] + local.forecast, *local[1:], disagreement)
