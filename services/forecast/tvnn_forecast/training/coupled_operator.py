"""Fits the coupled operator: its linear part in closed form, and its encoder on the residuals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from tvnn.schemas.training import TrainSettings
from tvnn.series.arrays import Floats, Integers
from tvnn.series.frame import Frame
from tvnn_forecast.inference.components import leading_directions
from tvnn_forecast.model.blend import TINY
from tvnn_forecast.model.coupled import RECENT, CoupledOperator
from tvnn_forecast.training.optimiser import minimise
from tvnn_forecast.weights import CONTEXT, STEPS

RANK = 8
RIDGE = 1e-2
MAX_GRADIENT_STEPS = 3000
STEPS_PER_ROW = (300, 900), (1, 3)
"""Rows, and the encoder's steps for each. Many steps overfit a short file."""
LEARNING_RATE = 1e-2
BATCH = 128
MOST_EXAMPLES = 12_000
MOST_CELLS = 300_000
"""Examples times columns."""
REPEATS = 10
"""An origin is used at most this often, each time as if its request began at another row."""


class Table(NamedTuple):
    """All the series end to end, with each missing cell held at the value before it."""

    values: Floats  # [rows, columns]
    measured: Floats  # [rows]: the share of each row's cells that are
    first: Integers  # For each row, the first and last of those that it is joined to by no gap.
    last: Integers

    @classmethod
    def of(cls, frames: Sequence[Frame]) -> "Table":
        spans = [s for f in frames for s in np.split(f.values, f.axis.jumps())]
        lengths = np.array([len(span) for span in spans])
        values = np.concatenate(spans)
        filled = pd.DataFrame(values).groupby(np.arange(len(spans)).repeat(lengths)).ffill()
        stops = lengths.cumsum().repeat(lengths)
        measured = (values == values).mean(axis=1)
        return cls(filled.to_numpy(), measured, stops - lengths.repeat(lengths), stops - 1)

    def sizes(self, origins: Integers, lengths: Integers) -> Floats:
        """[origins, columns]: the root mean square of that many rows up to each origin."""
        squares = pd.DataFrame(self.values**2)
        totals = np.stack(
            [each.groupby(self.first).cumsum() for each in (squares.notna(), squares.fillna(0))]
        )
        before = origins - lengths
        older = totals[:, before.clip(min=0)] * (before >= self.first[origins])[:, None]
        count, total = totals[:, origins] - older
        # The newest row counts in full even if rounding has lost it beside far larger ones.
        total = np.fmax(total, self.values[origins] ** 2)
        return np.asarray(np.sqrt(total / count.clip(min=1)) + TINY)


def fit_coupled(
    frames: Sequence[Frame], step_weights: Tensor, settings: TrainSettings
) -> CoupledOperator | None:
    """On frames without outliers. None if no column varies, or there are too few rows."""
    table, random = Table.of(frames), np.random.default_rng(settings.seed)
    rows = np.arange(len(table.values))
    rows = rows[(rows >= table.first + 3) & (rows < table.last) & (table.measured > 0.5)]
    if len(rows) < RECENT:
        return None
    most = max(64, min(MOST_EXAMPLES, MOST_CELLS // table.values.shape[1]))
    origins = random.permutation(rows.repeat(min(REPEATS, -(-most // len(rows)))))[:most]
    lengths = CONTEXT * 0.125 ** random.random(len(origins))
    sizes = table.sizes(origins, lengths.astype(np.int64))
    newest = pd.DataFrame(table.values[origins] / sizes)
    center, spread = (each.fillna(0).to_numpy() for each in (newest.mean(), newest.std()))
    spread = np.where(spread > 1e-7, spread, 0)
    # Jitter, since a later request's size will differ a little from all of these.
    sizes *= np.exp(0.05 * spread * random.normal(size=sizes.shape))
    standard = np.nan_to_num((newest.to_numpy() - center) / (spread + TINY) * (spread > 0))
    energies, directions = leading_directions(standard, RANK)
    if not energies[0] > 0:
        return None
    components = torch.tensor(directions[:, energies > 1e-6 * energies[0]]).float()
    scales = (torch.tensor(each)[:, None] for each in (center, spread))
    operator = CoupledOperator(*scales, components, settings.alpha)  # type: ignore[call-arg,arg-type]
    steps = int(len(rows) * np.interp(len(rows), *STEPS_PER_ROW))
    steps = min(steps, MAX_GRADIENT_STEPS, settings.most_steps)
    _fit(operator, *_examples(operator, table, origins, sizes), step_weights, steps)
    return operator


def _examples(
    operator: CoupledOperator, table: Table, origins: Integers, sizes: Floats
) -> tuple[Tensor, Tensor, Tensor]:
    """Observables; the components' changes, [examples, rank, steps]; and the measured steps."""
    parts, size = [], max(1, 5000 // table.values.shape[1])
    for at in range(0, len(origins), size):
        some = origins[at : at + size, None]
        wanted = some + np.arange(1 - RECENT, 1 + STEPS)
        rows = wanted.clip(table.first[some], table.last[some])
        values = torch.from_numpy(table.values[rows] / sizes[at : at + size, None]).mT
        past, future = operator.standardised(values).nan_to_num().tensor_split([RECENT], dim=2)
        observed, anchor = operator.observe(past)
        measured = torch.from_numpy((table.measured[rows] > 0.5) & (rows == wanted))[:, RECENT:]
        parts.append((observed, operator.components.T @ (future - anchor), measured))
    observed, changes, measured = map(torch.cat, zip(*parts, strict=True))
    return observed, changes, measured


def _fit(
    operator: CoupledOperator,
    observed: Tensor,
    changes: Tensor,
    measured: Tensor,
    step_weights: Tensor,
    steps: int,
) -> None:
    exact, size = observed.double(), observed.shape[1]
    gram = exact.T @ exact
    penalty = RIDGE * gram.diag().mean() * torch.eye(size)
    for step in range(STEPS):  # Each on the examples that reach it.
        absent, target = exact[~measured[:, step]], changes[..., step] * measured[:, step, None]
        solved = torch.linalg.solve(gram - absent.T @ absent + penalty, exact.T @ target.double())
        operator.linear[:, step::STEPS] = solved
    # Partial whitening: the small differences between neighbouring rows carry the dynamics.
    energies, directions = torch.linalg.eigh(gram / len(exact))
    operator.whitening.copy_(directions * (energies.clamp(min=0) + 1e-6) ** -0.25)
    residuals = changes - (observed @ operator.linear).reshape(changes.shape)
    weights = (measured * step_weights)[:, None] / step_weights.sum()

    def loss() -> Tensor:
        batch = torch.randint(len(residuals), (BATCH,))
        predicted = (operator.lift(observed[batch]) @ operator.head).reshape(BATCH, -1, STEPS)
        errors = functional.smooth_l1_loss(predicted, residuals[batch], reduction="none", beta=0.03)
        return (errors * weights[batch]).sum() / BATCH

    minimise(operator.parameters(), loss, steps, LEARNING_RATE)
    operator.requires_grad_(False)
