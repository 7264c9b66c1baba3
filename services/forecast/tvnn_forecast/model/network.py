"""The pretrained TVNN, from a table's newest rows to the quantiles of its next ones.

| The paper | Here |
|---|---|
| Eq. 8-10, the Fourier split | `FourierSplit`, within `Observables` |
| Eq. 11 and 19, the global module | `GlobalModule` |
| Eq. 12-17 and 20, the DMD module | `LocalModule` |
| Eq. 18 and 21, their combination | `Combination` |
| Eq. 22-27, the losses | `pinball_loss`, on the combined forecast alone |
"""

from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from tvnn_forecast.model import analogues, local
from tvnn_forecast.model.analogues import AnalogueModule
from tvnn_forecast.model.combination import Combination
from tvnn_forecast.model.correlation import fading
from tvnn_forecast.model.koopman import LATENT, WIDTH, GlobalModule
from tvnn_forecast.model.local import LocalModule
from tvnn_forecast.model.observables import Observables, squashed
from tvnn_forecast.model.relatives import find_relatives
from tvnn_forecast.model.scaling import Context, standardise
from tvnn_forecast.weights import STEPS

OPERATORS = len(local.MEMORIES)
PLAIN = 4
CANDIDATES = OPERATORS + 2 * analogues.HEADS + PLAIN
STRETCHES = (1, 1, 2, 2, 2, 4, 4, 8, 8, 16, 16)
"""The global module sees each other forecast as its means over these numbers of steps."""


class Forecast(NamedTuple):
    quantiles: Float[Tensor, "series steps knots"]
    """On the context's scale."""
    local_weight: Float[Tensor, "series steps"]
    context: Context


class TVNN(nn.Module):
    averaging: Tensor
    levels: Tensor

    def __init__(self, use_global: bool = True, use_local: bool = True) -> None:
        super().__init__()
        self.use_global, self.use_local = use_global, use_local
        self.observables, self.local_module = Observables(), LocalModule()
        self.analogue_module = AnalogueModule()
        outlines = (OPERATORS + 2 * analogues.HEADS) * len(STRETCHES)
        own = Observables.COUNT + LocalModule.EVIDENCE + 2 * 24
        self.global_module = GlobalModule(own, AnalogueModule.EVIDENCE + outlines)
        self.query = nn.Linear(WIDTH, analogues.HIDDEN)
        self.combination = Combination(CANDIDATES, analogues.HEADS, LATENT, WIDTH)
        averaging = torch.block_diag(*(torch.full((n, 1), 1 / n) for n in STRETCHES))  # type: ignore[no-untyped-call]
        levels = fading((64.0, 12.0, 3.0, 1e-3), STEPS)
        self.register_buffer("averaging", averaging, persistent=False)
        self.register_buffer("levels", (levels / levels.sum(1, keepdim=True)).T, persistent=False)

    def forward(
        self,
        values: Float[Tensor, "tables columns rows"],
        calendar: Float[Tensor, "tables 2"],
        steps: Int[Tensor, " steps"],
    ) -> Forecast:
        """`calendar` has the rows in two of a day, a week and a year, or 0. `steps` count from 0.

        Each column of each table is one series of the result.
        """
        _, columns, length = values.shape
        context = standardise(values.reshape(-1, length))
        rows, seen = context.rows, context.seen
        calendar = calendar[:, None].expand(-1, columns, -1).reshape(-1, 2)
        relatives = find_relatives(rows.reshape(values.shape), seen.reshape(values.shape))
        signals = relatives.signals.flatten(0, 1)
        observables, move = self.observables(context, signals, calendar)

        refitted, fit = self.local_module(torch.cat([rows[:, None], signals], dim=1), seen)
        if not self.use_local:
            refitted, fit = refitted * 0, fit * 0
        clues = self.analogue_module.clues(rows, seen, context.begun, calendar, relatives)
        echoes = clues[:, 7:9, -25:-1].flatten(1)
        glance = self.global_module.glance(squashed(torch.cat([observables, fit, echoes], dim=1)))
        query = self.query(glance if self.use_global else glance * 0)
        found = self.analogue_module(rows, context.begun, clues, query)

        forecasts = torch.cat([refitted, found.forecasts, found.forecasts + found.offsets], dim=1)
        outline = (
            torch.cat([forecasts[:, : -analogues.HEADS], found.spreads], dim=1) @ self.averaging
        )
        last, unit = rows[:, None, -1:], move[:, None].sqrt()
        outline = torch.cat(
            [(outline[:, : -analogues.HEADS] - last) / unit, outline[:, -analogues.HEADS :].log()],
            1,
        )
        evidence = squashed(torch.cat([found.evidence, outline.flatten(1)], dim=1))
        state = self.global_module.encode(glance, evidence, relatives)
        latent = self.global_module.advance(state)
        if not self.use_global:
            state, latent = state * 0, latent * 0

        recent = context.begun[:, -STEPS:]
        plain = (rows[:, -STEPS:] * recent) @ self.levels / (recent @ self.levels)
        candidates = torch.cat([forecasts, plain[..., None].expand(-1, -1, STEPS)], dim=1)
        by_step = (
            torch.cat([candidates, found.spreads], dim=1).transpose(1, 2).index_select(1, steps)
        )
        candidates, spreads = by_step.split([CANDIDATES, analogues.HEADS], dim=2)
        quantiles, weights = self.combination(
            candidates, spreads, latent.index_select(1, steps), state, move, steps
        )
        return Forecast(quantiles, weights[..., :OPERATORS].sum(dim=2), context)
