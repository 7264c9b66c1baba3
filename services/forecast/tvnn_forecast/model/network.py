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
from tvnn_forecast.model.combination import BaselineForecasts, Combination
from tvnn_forecast.model.cross_column import correlate_columns
from tvnn_forecast.model.koopman import LATENT, WIDTH, GlobalModule
from tvnn_forecast.model.local import LocalForecasts, LocalModule
from tvnn_forecast.model.observables import Observables, compress
from tvnn_forecast.model.scaling import Context, standardise
from tvnn_forecast.weights import FOLDER, WEIGHTS

OPERATORS = len(local.TIME_CONSTANTS)
CANDIDATES = OPERATORS + 2 * HEADS + BaselineForecasts.COUNT
ACF_LAGS = 24
"""The lags whose autocorrelations the global module reads."""
STEP_BINS = (1, 1, 2, 2, 2, 4, 4, 8, 8, 16, 16)
"""It reads the other modules' forecasts too, as their means over these numbers of steps."""


class Forecast(NamedTuple):
    quantiles: Float[Tensor, "series steps knots"]
    """On the context's scale."""
    local_weight: Float[Tensor, "series steps"]
    context: Context


class Encoding(NamedTuple):
    """The inputs of the combination module."""

    candidates: Float[Tensor, "series steps candidates"]
    spreads: Float[Tensor, "series steps spreads"]
    latent: Float[Tensor, "series steps latent"]
    state: Float[Tensor, "series width"]
    volatility: Float[Tensor, "series 1"]
    """The mean absolute difference between recent rows."""


class TVNN(nn.Module):
    averaging: Tensor

    def __init__(self, use_global: bool = True, use_local: bool = True) -> None:
        """For ablations, a module that is switched off gives zeros."""
        super().__init__()
        self.use_global, self.use_local = use_global, use_local
        self.observables, self.baselines = Observables(), BaselineForecasts()
        self.local_module, self.analogue_module = LocalModule(), AnalogueModule()
        self.global_module = GlobalModule(
            observables=Observables.COUNT + LocalModule.DIAGNOSTICS + 2 * ACF_LAGS,
            diagnostics=AnalogueModule.DIAGNOSTICS + (OPERATORS + 2 * HEADS) * len(STEP_BINS),
        )
        self.query = nn.Linear(WIDTH, analogues.HIDDEN)
        self.combination = Combination(CANDIDATES, HEADS, LATENT, WIDTH)
        averaging = torch.block_diag(*(torch.full((n, 1), 1 / n) for n in STEP_BINS))  # type: ignore[no-untyped-call]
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
        encoding, context = self.encode(values, calendar, steps)
        quantiles, weights = self.combination(*encoding, steps)
        return Forecast(quantiles, weights[..., :OPERATORS].sum(dim=2), context)

    def encode(
        self,
        values: Float[Tensor, "tables columns rows"],
        calendar: Float[Tensor, "tables 2"],
        steps: Int[Tensor, " steps"],
    ) -> tuple[Encoding, Context]:
        """Everything before the combination. Training on a file keeps this part frozen."""
        context = standardise(values.flatten(0, 1))
        rows, seen, started = context.rows, context.seen, context.started
        cross_column = correlate_columns(rows.reshape(values.shape), seen.reshape(values.shape))
        signals = cross_column.signals.flatten(0, 1)
        periods = cross_column.for_each_column(calendar)
        observed, volatility = self.observables(context, signals, periods)

        dmd = self.local_module(torch.cat([rows[:, None], signals], dim=1), seen)
        if not self.use_local:
            dmd = LocalForecasts(dmd.forecasts * 0, dmd.diagnostics * 0)

        # The global module's input embedding is the query of the attention over analogues.
        features = self.analogue_module.features(rows, seen, started, calendar, cross_column)
        acf = features[:, analogues.AUTOCORRELATIONS, -ACF_LAGS - 1 : -1].flatten(1)
        observables = compress(torch.cat([observed, dmd.diagnostics, acf], dim=1))
        embedding = self.global_module.embed_observables(observables)
        query = self.query(embedding if self.use_global else embedding * 0)
        found = self.analogue_module(rows, started, features, query)

        forecasts = torch.cat([dmd.forecasts, found.forecasts], dim=1)
        binned = (forecasts @ self.averaging - rows[:, None, -1:]) / volatility[:, None].sqrt()
        summary = torch.cat([binned, (found.spreads @ self.averaging).log()], dim=1).flatten(1)
        diagnostics = compress(torch.cat([found.diagnostics, summary], dim=1))
        state = self.global_module.encode(embedding, diagnostics, cross_column)
        latent = self.global_module.advance(state).index_select(1, steps)
        if not self.use_global:
            state, latent = state * 0, latent * 0

        stacked = [forecasts, found.forecasts + found.offsets, self.baselines(rows), found.spreads]
        by_step = torch.cat(stacked, dim=1).transpose(1, 2).index_select(1, steps)
        candidates, spreads = torch.split(by_step, [CANDIDATES, HEADS], dim=2)
        return Encoding(candidates, spreads, latent, state, volatility), context


def load_network(folder: Path = FOLDER) -> TVNN:
    network = TVNN()
    network.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
    return network.eval()
