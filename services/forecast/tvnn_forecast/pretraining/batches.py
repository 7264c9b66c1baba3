"""The batches of one optimiser step: one each of short, medium and long contexts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tvnn_forecast.model.loss import pinball_loss
from tvnn_forecast.model.network import TVNN
from tvnn_forecast.pretraining.corpus import FAMILIES, Family, Pool
from tvnn_forecast.weights import CONTEXT, STEPS

COLUMNS = (1, 1, 2, 2, 4, 4, 8, 8)
STRATA = np.array([0, 1, 2, 3, 4, 6, 8, 10, 13, 16, 20, 25, 31, 38, 46, 55, STEPS])
"""A batch scores one step from between each two of these."""


class LengthBucket(NamedTuple):
    series: int
    """In each batch."""
    tables: int
    """Simulated for each batch. Several contexts are cut from each of their columns."""
    lengths: tuple[tuple[int, int], ...]
    """The ranges of context length, of which each batch takes one."""


BUCKETS = (
    LengthBucket(128, 5, ((4, 12), (8, 32), (20, 64), (32, 64))),
    LengthBucket(168, 4, ((64, 128), (128, 256))),
    LengthBucket(104, 2, ((256, 512), (256, 512), (384, CONTEXT), (CONTEXT, CONTEXT))),
)


class Batch(NamedTuple):
    context: Tensor
    calendar: Tensor
    steps: Tensor
    signed: Tensor
    future: Tensor
    weights: Tensor

    def loss(self, network: TVNN) -> tuple[Tensor, Tensor]:
        forecast = network(self.context, self.calendar, self.steps, self.signed)
        truth = forecast.context.scale, self.future, self.weights
        central, score = pinball_loss(forecast.central, *truth)
        return central + pinball_loss(forecast.quantiles, *truth)[0], score


def batches(
    rng: np.random.Generator, count: int, device: str = "cpu", families: Sequence[Family] = FAMILIES
) -> Iterator[list[Batch]]:
    """For each of `count` steps, one batch from each bucket, on newly simulated tables."""
    pools = [Pool(rng, count * each.tables, each.lengths[-1][1], families) for each in BUCKETS]
    for _ in range(count):
        yield [_batch(rng, *each, device) for each in zip(pools, BUCKETS, strict=True)]


def _batch(rng: np.random.Generator, pool: Pool, bucket: LengthBucket, device: str) -> Batch:
    columns, (shortest, longest) = rng.choice(COLUMNS), rng.choice(bucket.lengths)
    context, calendar, signed, future = pool.sample(
        rng, bucket.series // columns, columns, shortest, longest
    )
    padding = (0, 0), (0, 0), (-longest % STEPS, 0)
    context = np.pad(context, padding, constant_values=np.nan)
    steps = rng.integers(STRATA[:-1], STRATA[1:])
    # Near steps count most, and steps far beyond the context's own length least.
    weights = np.diff(STRATA) / (steps + 8) / (1 + (steps / (0.5 * longest + 2)) ** 2)
    future = future.reshape(-1, STEPS)[:, steps]
    weights = np.tile(weights.astype(np.float32), (len(future), 1))
    parts = context, calendar, steps, signed.reshape(-1, 1), future, weights
    return Batch(*(torch.from_numpy(part).to(device) for part in parts))
