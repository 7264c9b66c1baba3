"""The TVNN as published: the sum of a global and a local module's forecasts (Eq. 18 and 21)."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from tvnn_forecast.paper.stepwise import StepwiseConfig, StepwiseGlobal, StepwiseLocal


class Result(NamedTuple):
    """The outputs of any graph that was trained from scratch. The last two are 0 in this one."""

    forecast: Float[Tensor, "batch steps columns"]
    operator: Float[Tensor, "batch m m"]
    local_weight: Float[Tensor, " batch"]
    bounded: Float[Tensor, " batch"]
    disagreement: Float[Tensor, "batch steps columns"]


class TVNN(nn.Module):
    def __init__(self, config: StepwiseConfig) -> None:
        super().__init__()
        self.config = config
        self.global_module, self.local_module = StepwiseGlobal(config), StepwiseLocal(config)

    def forward(self, context: Float[Tensor, "batch rows columns"]) -> Result:
        local, operator = self.local_module(context)
        forecast, zero = self.global_module(context) + local, torch.zeros_like(context[:, 0, 0])
        weight = zero + float(self.config.use_local)
        return Result(forecast, operator, weight, zero, torch.zeros_like(forecast))
