"""Fine-tunes the network's combination module, about 2% of its weights, on a file."""

from copy import deepcopy

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils import parameters_to_vector

from tvnn.schemas.training import TrainSettings
from tvnn_forecast.model.combination import Combination
from tvnn_forecast.model.local import OPERATORS
from tvnn_forecast.model.loss import pinball_loss
from tvnn_forecast.model.network import CANDIDATES
from tvnn_forecast.training.optimiser import minimise
from tvnn_forecast.training.windows import Windows

GRADIENT_STEPS = 200
LEARNING_RATE = 2e-3
BATCH = 128
SCORED_STEPS = 7
DROPOUT = 0.2
PENALTY = 50.0
"""The L2 penalty on the distance from the pretrained weights, divided by the number of series."""
RECENCY = 1.0
"""The newest windows are drawn e times as often as the oldest."""


def tune(
    start: Combination, windows: Windows, until: float, settings: TrainSettings
) -> Combination:
    """On the rows up to the position `until`."""
    tuned, measured = deepcopy(start), windows.measured_until(until)
    usable = measured.any(dim=1) & (windows.scale.spread[:, 0] > 0)
    if not usable.any():
        return tuned
    position = windows.position[usable, 0]
    age = (position.max() - position) / (position.max() - position.min() + 1)
    pool, odds = usable.nonzero()[:, 0], (-RECENCY * age).exp()
    step_odds = windows.step_weights * measured.any(dim=0)
    pretrained = parameters_to_vector(start.parameters()).detach()

    def loss() -> Tensor:
        series = pool[odds.multinomial(BATCH, replacement=True)]
        steps = step_odds.multinomial(SCORED_STEPS, replacement=True)
        encoding, scale = windows.subset(series, steps)
        encoding = encoding._replace(state=functional.dropout(encoding.state, DROPOUT))
        cells = series[:, None], steps
        future, weights = windows.future[cells].nan_to_num(), measured[cells].float()
        error = pinball_loss(tuned(*encoding, steps)[0], scale, future, weights)[0]
        moved = parameters_to_vector(tuned.parameters()) - pretrained
        return error.log() + PENALTY / len(pool) * moved.square().sum()

    minimise(tuned.parameters(), loss, min(GRADIENT_STEPS, settings.most_steps), LEARNING_RATE)
    return tuned


def interpolate(start: Combination, tuned: Combination, fraction: float) -> Combination:
    """The weights that lie that fraction of the way from the pretrained to the tuned ones."""
    mixed, first = deepcopy(start), start.state_dict()
    mixed.load_state_dict(
        {n: first[n].lerp(each, fraction) for n, each in tuned.state_dict().items()}
    )
    return mixed


@torch.no_grad()
def ablated(combination: Combination, settings: TrainSettings) -> Combination:
    """With no weight on the DMD module's forecasts, or on any others, if a module is off."""
    combination = deepcopy(combination)
    if not settings.use_local:
        combination.output.bias[:OPERATORS] = -1e4
    if not settings.use_global:
        combination.output.bias[OPERATORS:CANDIDATES] = -1e4
    return combination
