"""The pretrained TVNN, from a table's newest rows to the quantiles of its next ones.

| The paper | Here |
|---|---|
| Eq. 8-10, the Fourier split | `FourierSplit`, within `Observables` |
| Eq. 11 and 19, the global module | `GlobalModule` |
| Eq. 12-17 and 20, the DMD module | `LocalModule` |
| Eq. 18 and 21, their combination | `Combination`, and then `Tails` |
| Eq. 22-27, the losses | `pinball_loss`, on the combined forecast alone |
"""

from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from tvnn_forecast.model.analogues import FORECASTS, HEADS, AnalogueModule, Analogues
from tvnn_forecast.model.combination import BaselineForecasts, Combination
from tvnn_forecast.model.cross_column import correlate_columns
from tvnn_forecast.model.koopman import LATENT, WIDTH, GlobalModule, normalised
from tvnn_forecast.model.local import OPERATORS, LocalForecasts, LocalModule
from tvnn_forecast.model.observables import Observables, compress
from tvnn_forecast.model.scaling import Context, standardise
from tvnn_forecast.model.sliding import add_buffers, pad_edge
from tvnn_forecast.model.tails import Tails
from tvnn_forecast.weights import FOLDER, WEIGHTS

CANDIDATES = OPERATORS + 3 * FORECASTS + BaselineForecasts.COUNT
STEP_BINS = (1, 1, 2, 2, 3, 4, 5, 8, 14, 24)
"""The global module reads the others' forecasts, as their means over these numbers of steps."""


class Forecast(NamedTuple):
    quantiles: Float[Tensor, "series steps knots"]
    """On the context's scale."""
    central: Float[Tensor, "series steps central"]
    """The middle ones again, before the floor, and with their gradient."""
    local_weight: Float[Tensor, "series steps"]
    context: Context


class Encoding(NamedTuple):
    """The inputs of the combination module."""

    changes: Float[Tensor, "series steps candidates"]
    """The candidate forecasts, less the newest row. The DMD module's come first."""
    latent: Float[Tensor, "series steps latent"]
    """The global module's outputs, and then the analogues' spreads."""
    state: Float[Tensor, "series width"]
    anchors: Float[Tensor, "series 2"]
    """The newest row, and the logarithm of `Observed.unit`."""


class TVNN(nn.Module):
    averaging: Tensor

    def __init__(self, use_global: bool = True, use_local: bool = True) -> None:
        """For ablations, a module that is switched off gives zeros."""
        super().__init__()
        self.use_global, self.use_local = use_global, use_local
        self.observables, self.baselines = Observables(), BaselineForecasts()
        self.local_module, self.analogue_module = LocalModule(), AnalogueModule(WIDTH)
        self.global_module = GlobalModule(
            observables=Observables.COUNT + LocalModule.DIAGNOSTICS + AnalogueModule.SUMMARY,
            diagnostics=AnalogueModule.DIAGNOSTICS + (OPERATORS + FORECASTS) * len(STEP_BINS),
        )
        self.combination = Combination(CANDIDATES, LATENT + HEADS, WIDTH)
        self.tails = Tails(WIDTH + Observables.SHAPE.stop - Observables.SHAPE.start)
        averaging = torch.block_diag(*(torch.full((n, 1), 1 / n) for n in STEP_BINS))  # type: ignore[no-untyped-call]
        add_buffers(self, averaging=averaging)

    def forward(
        self,
        values: Float[Tensor, "tables columns rows"],
        calendar: Float[Tensor, "tables 2"],
        steps: Int[Tensor, " steps"],
        signed: Bool[Tensor, "series 1"] | None = None,
    ) -> Forecast:
        """`calendar` has the rows in two of a day, a week and a year, or 0. `steps` count from 0.

        Each column of each table is one series of the result. A `signed` one may cross zero, even
        if it has not yet.
        """
        encoding, context, observables = self.encode(values, calendar, steps, signed)
        central, weights = self.combination(*encoding, steps)
        features = torch.cat([encoding.state.detach(), observables[:, Observables.SHAPE]], dim=1)
        # Just under zero, so that rounding cannot lift a quantile off it.
        floor = torch.where(context.scale.floored, -1.001 * context.height, -1e4)
        quantiles = self.tails(central.detach(), features, context.reach, floor, steps)
        return Forecast(quantiles, central, weights[..., :OPERATORS].sum(dim=2), context)

    def encode(
        self,
        values: Float[Tensor, "tables columns rows"],
        calendar: Float[Tensor, "tables 2"],
        steps: Int[Tensor, " steps"],
        signed: Bool[Tensor, "series 1"] | None = None,
    ) -> tuple[Encoding, Context, Float[Tensor, "series observables"]]:
        """Everything before the combination. Training on a file keeps this part frozen."""
        context = standardise(values.flatten(0, 1), signed)
        rows, seen, newest = context.rows[:, None], context.seen[:, None], context.rows[:, -1:]
        courses = torch.cat([rows, rows - pad_edge(rows, 1)[..., :-1]], dim=1) * seen
        cross_column = correlate_columns(context.rows.reshape_as(values), courses)
        periods = cross_column.for_each_column(calendar)
        observed = self.observables(context, courses, cross_column.signals, periods)

        dmd = self.local_module(cross_column.signals, seen)
        if not self.use_local:
            dmd = LocalForecasts(dmd.changes * 0, dmd.diagnostics * 0)

        features, summary = self.analogue_module.resemblance(context, calendar, cross_column)
        observables = compress(torch.cat([observed.features, dmd.diagnostics, summary], dim=1))
        embedding = self.global_module.embed(observables)
        query = normalised(embedding) if self.use_global else embedding * 0
        found = self.analogue_module(context, features, query, cross_column)

        baselines = self.baselines(context.rows, observed.logs, context.height)
        others = torch.cat([*_levelled(found, context), baselines], dim=1) - newest[..., None]
        changes = torch.cat([dmd.changes, others], dim=1)
        binned = (changes[:, : OPERATORS + FORECASTS] @ self.averaging).flatten(1) / observed.unit
        diagnostics = compress(torch.cat([found.diagnostics, binned], dim=1))
        state = self.global_module.encode(embedding, diagnostics, cross_column)
        latent = self.global_module.advance(state)
        if not self.use_global:
            state, latent = state * 0, latent * 0
        latent = torch.cat([latent, found.spreads.transpose(1, 2)], dim=2).index_select(1, steps)

        anchors = torch.cat([newest, observed.unit.log()], dim=1)
        by_step = changes.transpose(1, 2).index_select(1, steps)
        return Encoding(by_step, latent, state, anchors), context, observables


def _levelled(found: Analogues, context: Context) -> list[Tensor]:
    """The analogues shifted to the present level, as they are, and scaled to that level."""
    floor = torch.where(context.scale.floored, 1.1 * context.height, 30.0)[..., None]
    factor = ((found.now + floor) / (found.then + floor).clamp(min=1e-3)).clamp(0.2, 5)
    shifted = found.forecasts + (found.now - found.then)
    return [shifted, found.forecasts, (found.forecasts + floor) * factor - floor]


def load_network(folder: Path = FOLDER) -> TVNN:
    network = TVNN()
    network.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
    return network.eval()
