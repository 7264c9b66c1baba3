"""Local operators with what they cannot show themselves: level, amplitude and direction."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from tvnn.schemas.common import KoopmanMatrix, ModelRef, Notice
from tvnn.series.arrays import Floats, Integers
from tvnn.series.axis import TimeAxis


@dataclass(frozen=True, eq=False)
class Descriptions:
    """For each of n segments. The matrices act on column vectors, as in the paper: y′ = K y."""

    matrices: Floats  # [n, m, m]
    eigenvalues: Floats  # [n, m, 2]
    radius: Floats  # [n]
    level: Floats  # [n, k]
    amplitude: Floats
    change: Floats

    def fields(self, index: int) -> dict[str, Any]:
        """The part of a KoopmanMatrix that does not depend on the model's name or the time."""
        return {
            "matrix": self.matrices[index],
            "eigenvalues": self.eigenvalues[index],
            "spectral_radius": float(self.radius[index]),
            "level": self.level[index],
            "amplitude": self.amplitude[index],
            "change": self.change[index],
        }


def summarise_operators(operators: Floats, segments: Floats) -> Descriptions:
    """From a graph's operators, and their standardised segments [n, rows, at most 8]."""
    matrices = np.ascontiguousarray(operators.swapaxes(1, 2), dtype=np.float64)
    roots = np.linalg.eigvals(matrices).astype(np.complex128)
    sizes = np.abs(roots)
    roots = roots[np.arange(len(roots))[:, None], (-sizes).argsort(axis=1, kind="stable")]
    mean, line = _mean_and_rise(segments.shape[1])
    level = mean @ segments
    amplitude = np.sqrt(mean @ np.square(segments - level[:, None]))
    eigenvalues = roots.view(np.float64).reshape(*roots.shape, 2)
    return Descriptions(matrices, eigenvalues, sizes.max(axis=1), level, amplitude, line @ segments)


def joined(parts: list[Descriptions]) -> Descriptions:
    return Descriptions(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))


@cache
def _mean_and_rise(rows: int) -> tuple[Floats, Floats]:
    times = np.linspace(-0.5, 0.5, rows)
    return np.full(rows, 1 / rows), times / np.square(times).sum()


@dataclass(frozen=True, eq=False)
class Operators(Descriptions):
    """Those of a whole series."""

    source: ModelRef
    axis: TimeAxis
    first_rows: Integers
    last_rows: Integers
    notices: list[Notice]

    def koopman(self) -> list[KoopmanMatrix]:
        times, found = self.axis.times(), []
        for index, (first, last) in enumerate(zip(self.first_rows, self.last_rows, strict=True)):
            fields = {
                name: np.asarray(value).tolist() for name, value in self.fields(index).items()
            }
            fields["eigenvalues"] = [tuple(pair) for pair in fields["eigenvalues"]]
            place = {"source": self.source, "start": times[first], "end": times[last]}
            found.append(KoopmanMatrix.model_construct(**fields, **place))
        return found
