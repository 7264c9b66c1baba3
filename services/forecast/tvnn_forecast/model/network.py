"""The pretrained TVNN, from a table's newest rows to the quantiles of its next ones.

| The paper | Here |
|---|---|
| Eq. 8-10, the Fourier split | `FourierSplit`, within `Observables` |
| Eq. 11 and 19, the global module | `GlobalModule` |
| Eq. 12-17 and 20, the DMD module | `LocalModule` |
| Eq. 18 and 21, their combination | `Combination` |
| Eq. 22-27, the losses | `pinball_loss`, on the combined forecast alone |
"""

from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from tvnn_forecast.model import analogues, local
from tvnn_forecast.model.analogues import HEADS, AnalogueModule
from tvnn_forecast.model.combination import Combination
from tvnn_forecast.model.koopman import LATENT, WIDTH, GlobalModule
from tvnn_forecast.model.local import LocalModule
from tvnn_forecast.model.observables import Observables, squashed
from tvnn_forecast.model.plain import PlainForecasts
from tvnn_forecast.model.relatives import find_relatives
from tvnn_forecast.model.scaling import Context, standardise
from tvnn_forecast.weights import FOLDER, WEIGHTS

OPERATORS = len(local.MEMORIES)
CANDIDATES = OPERATORS + 2 * HEADS + PlainForecasts.COUNT
ECHOED = 24
"""The lags whose autocorrelations the global module reads."""
STRETCHES = (1, 1, 2, 2, 2, 4, 4, 8, 8, 16, 16)
"""It reads the other modules' forecasts too, as their means over these numbers of steps."""


class Forecast(NamedTuple):
    quantiles: Float[Tensor, "series steps knots"]
    """On the context's scale."""
    local_weight: Float[Tensor, "series steps"]
    context: Context


class Reading(NamedTuple):
    """All that the combination is told of a context."""

    candidates: Float[Tensor, "series steps candidates"]
    spreads: Float[Tensor, "series steps spreads"]
    latent: Float[Tensor, "series steps latent"]
    state: Float[Tensor, "series width"]
    move: Float[Tensor, "series 1"]


class TVNN(nn.Module):
    averaging: Tensor

    def __init__(self, use_global: bool = True, use_local: bool = True) -> None:
        """A module that is not used gives zeros, which shows what it is worth."""
        super().__init__()
        self.use_global, self.use_local = use_global, use_local
        self.observables, self.plain = Observables(), PlainForecasts()
        self.local_module, self.analogue_module = LocalModule(), AnalogueModule()
        self.global_module = GlobalModule(
            observables=Observables.COUNT + LocalModule.EVIDENCE + 2 * ECHOED,
            evidence=AnalogueModule.EVIDENCE + (OPERATORS + 2 * HEADS) * len(STRETCHES),
        )
        self.query = nn.Linear(WIDTH, analogues.HIDDEN)
        self.combination = Combination(CANDIDATES, HEADS, LATENT, WIDTH)
        averaging = torch.block_diag(*(torch.full((n, 1), 1 / n) for n in STRETCHES))  # type: ignore[no-untyped-call]
        self.register_buffer("averaging", averaging, persistent=False)

    def forward(
        self,
        values: Float[Tensor, "tables columns rows"],
        calendar: Float[Tensor, "tables 2"],
        steps: Int[Tensor, " steps"],
    ) -> Forecast:
        """`calendar` has the rows in two of a day, a week and a year, or 0. `steps` count from 0.

        Each column of each table is one series of the result.
        """
        reading, context = self.read(values, calendar, steps)
        quantiles, weights = self.combination(*reading, steps)
        return Forecast(quantiles, weights[..., :OPERATORS].sum(dim=2), context)

    def read(
        self,
        values: Float[Tensor, "tables columns rows"],
        calendar: Float[Tensor, "tables 2"],
        steps: Int[Tensor, " steps"],
    ) -> tuple[Reading, Context]:
        """Everything before the combination. Training on a file leaves this part as it is."""
        context = standardise(values.flatten(0, 1))
        rows, seen, begun = context.rows, context.seen, context.begun
        relatives = find_relatives(rows.reshape(values.shape), seen.reshape(values.shape))
        signals = relatives.signals.flatten(0, 1)
        observed, move = self.observables(context, signals, relatives.for_each_column(calendar))

        refitted, fit = self.local_module(torch.cat([rows[:, None], signals], dim=1), seen)
        if not self.use_local:
            refitted, fit = refitted * 0, fit * 0

        # The global module's first glance at the series steers the search for analogues.
        clues = self.analogue_module.clues(rows, seen, begun, calendar, relatives)
        echoes = clues[:, analogues.ECHOES, -ECHOED - 1 : -1].flatten(1)
        glance = self.global_module.glance(squashed(torch.cat([observed, fit, echoes], dim=1)))
        query = self.query(glance if self.use_global else glance * 0)
        found = self.analogue_module(rows, begun, clues, query)

        forecasts = torch.cat([refitted, found.forecasts], dim=1)
        courses = (forecasts @ self.averaging - rows[:, None, -1:]) / move[:, None].sqrt()
        outline = torch.cat([courses, (found.spreads @ self.averaging).log()], dim=1).flatten(1)
        evidence = squashed(torch.cat([found.evidence, outline], dim=1))
        state = self.global_module.encode(glance, evidence, relatives)
        latent = self.global_module.advance(state).index_select(1, steps)
        if not self.use_global:
            state, latent = state * 0, latent * 0

        offered = [forecasts, found.forecasts + found.offsets, self.plain(rows), found.spreads]
        by_step = torch.cat(offered, dim=1).transpose(1, 2).index_select(1, steps)
        candidates, spreads = torch.split(by_step, [CANDIDATES, HEADS], dim=2)
        return Reading(candidates, spreads, latent, state, move), context


def load_network(folder: Path = FOLDER) -> TVNN:
    network = TVNN()
    network.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
    return network.eval()
