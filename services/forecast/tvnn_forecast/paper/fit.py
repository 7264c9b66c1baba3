"""Trains the paper recipe: min-max scaling, Table 1's settings, and the best validation epoch."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tvnn.errors import InputError, TooLargeError
from tvnn.progress import Progress
from tvnn.schemas.training import TrainSettings
from tvnn_forecast.inference.runners.point_arrays import Scaling
from tvnn_forecast.paper.loss import Examples, losses
from tvnn_forecast.paper.network import TVNN, GlobalModule, LocalModule, PaperConfig

Rows = NDArray[np.float64]

BATCH = 8
LEARNING_RATE = 0.01
STAGES = 6
"""The rate halves between stages: every 50 of the paper's 300 epochs, and sooner with fewer."""
PATIENCE_STAGES = 2
VALIDATION_ORIGINS = 64
MAX_COLUMNS = 256
"""The operators are 2D × 2D, so time, memory and every response grow with the square of D."""


@dataclass(frozen=True)
class PaperFit:
    network: TVNN
    config: PaperConfig
    scaling: Scaling
    """Takes each column's training range to −1 and 1."""
    global_operator: Rows
    best_epoch: int


def fit_paper(
    train: Sequence[Rows],
    validation: Sequence[Rows],
    settings: TrainSettings,
    segment: int,
    progress: Progress | None = None,
) -> PaperFit:
    """Fits on runs of rows without gaps. No window spans two runs.

    A validation run starts with a context's worth of lead-in, which is not scored. If no run is
    longer than that, the training rows choose the epoch.
    """
    config = _configure(train, settings, segment)
    # The authors scale all columns by one minimum and maximum. That would leave a percentage
    # beside a count as rounding noise, so each column has its own.
    usual = Scaling.fit(np.concatenate(train))
    low, high = usual.low / 2, usual.high / 2
    scaling = replace(usual, center=low + high, scale=np.where(high > low, high - low, 1.0))
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

    def scaled(runs: Sequence[Rows]) -> list[Tensor]:
        return [torch.tensor(scaling.apply(run)).float().to(device) for run in runs]

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        network = TVNN(config).to(device)
    modules = network.global_module, network.local_module
    batches = _batches(scaled(train), *modules)
    held_out = _held_out(scaled(validation), config, config.context) or _held_out(
        scaled(train), config, 2 * segment
    )

    optimiser = torch.optim.AdamW(network.parameters(), lr=LEARNING_RATE, fused=True)
    stage = math.ceil(settings.epochs / STAGES)
    schedule = torch.optim.lr_scheduler.StepLR(optimiser, stage, gamma=0.5)
    best_error, best_epoch, best_state = math.inf, 0, copy.deepcopy(network.state_dict())
    for epoch in range(1, settings.epochs + 1):
        for batch in batches:
            optimiser.zero_grad()
            torch.autograd.backward(losses(*modules, batch).total())
            optimiser.step()
        schedule.step()
        error = _error(network, held_out)
        if error < best_error:
            best_error, best_epoch, best_state = error, epoch, copy.deepcopy(network.state_dict())
        if progress is not None:
            progress(epoch / settings.epochs, f"Epoch {epoch} of at most {settings.epochs}")
        if epoch - best_epoch >= PATIENCE_STAGES * stage:
            break
    if best_epoch == 0:
        raise InputError(
            "The paper recipe diverged on the validation rows in every epoch. "
            "Use the default recipe, or try another seed.",
            code="diverged",
        )
    network.load_state_dict(best_state)
    network.cpu().eval()
    operator = modules[0].koopman.detach().double().numpy() * settings.use_global
    return PaperFit(network, config, scaling, operator, best_epoch)


def _configure(train: Sequence[Rows], settings: TrainSettings, segment: int) -> PaperConfig:
    longest = max((len(run) for run in train), default=0)
    if longest < 3 * segment:
        raise InputError(
            f"The paper recipe needs {3 * segment} training rows without a long gap (three "
            f"segments) and found {longest}. Use a shorter segment, or the default recipe.",
            code="too_few_rows",
        )
    columns = train[0].shape[1]
    if columns > MAX_COLUMNS:
        raise TooLargeError(
            f"The paper recipe takes at most {MAX_COLUMNS} columns and found {columns:,}. "
            "Choose fewer columns, or use the default recipe."
        )
    shared = settings.model_dump(include={"horizon", "alpha", "mask", "use_global", "use_local"})
    return PaperConfig(columns=columns, segment=segment, **shared)


def _contexts(run: Tensor, origins: Tensor, rows: int) -> Tensor:
    """The rows before each origin. Before the run's start its first row is held, as in serving."""
    return run[(origins[:, None] + torch.arange(-rows, 0)).clamp(min=0)]


def _batches(
    runs: list[Tensor], global_module: GlobalModule, local_module: LocalModule
) -> list[Examples]:
    """One example for each segment, in time order.

    The authors filter the whole series at once, which lets later rows into every input. Here each
    input is filtered from the context that ends at its origin, exactly as when it is served.
    """
    segment, rows = global_module.config.segment, global_module.config.context
    examples = []
    for run in runs:
        if len(run) >= 3 * segment:
            origins = torch.arange(2 * segment + len(run) % segment, len(run) + 1, segment)
            contexts = _contexts(run, origins, rows)
            slow, fast = global_module.filter @ contexts, local_module.filter @ contexts
            examples.append(Examples(slow[:-1], fast[:-1], slow[1:], fast[1:, segment:]))
    fields = [torch.split(torch.cat(field), BATCH) for field in zip(*examples, strict=True)]
    return [Examples(*batch) for batch in zip(*fields, strict=True)]


def _held_out(runs: list[Tensor], config: PaperConfig, lead_in: int) -> list[Tensor]:
    """Contexts and what follows them, from evenly spread origins; nothing if there is no origin."""
    steps = min(config.horizon, config.steps, max((len(run) for run in runs), default=0) - lead_in)
    if steps < 1:
        return []
    origins = [(run, origin) for run in runs for origin in range(lead_in, len(run) - steps + 1)]
    chosen = origins[:: math.ceil(len(origins) / VALIDATION_ORIGINS)]
    return [
        torch.cat([_contexts(run, torch.tensor([at]), config.context) for run, at in chosen]),
        torch.stack([run[at : at + steps] for run, at in chosen]),
    ]


@torch.no_grad()
def _error(network: TVNN, held_out: list[Tensor]) -> float:
    """The roll-out's mean squared error, so that an epoch that diverges is not chosen."""
    contexts, truth = held_out
    forecast = network(contexts).forecast
    return float((forecast[:, : truth.shape[1]] - truth).double().square().mean())
