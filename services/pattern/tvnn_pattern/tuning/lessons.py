"""What every method learns from: the prompts' numbers, their labels, and a weight for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tvnn.series.arrays import Floats
from tvnn_pattern.prompt import PromptFormat
from tvnn_pattern.tuning.examples import Example, matrices_of


@dataclass(frozen=True, eq=False)
class Lessons:
    labels: list[str]
    numbers: Floats  # [examples, numbers]
    targets: NDArray[np.int64]  # Places in `labels`.

    @classmethod
    def of(
        cls,
        examples: Sequence[Example],
        format: PromptFormat,
        labels: list[str],
        mirror: bool = False,
    ) -> Self:
        targets = np.repeat([labels.index(each.label) for each in examples], 1 + mirror)
        return cls(labels, format.numbers(matrices_of(examples, mirror)), targets)

    @property
    def balanced(self) -> Floats:
        """Weights that give each label the same total."""
        return 1 / np.bincount(self.targets)[self.targets]

    @property
    def weights(self) -> Floats:
        """Halfway to balanced: a rare label is learned, and is not made to look common."""
        weights = np.sqrt(self.balanced)
        return weights / float(weights.mean())
