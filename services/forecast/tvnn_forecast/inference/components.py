"""A truncated singular value decomposition whose cost is linear in rows and in columns."""

import numpy as np

from tvnn.series.arrays import Floats

OVERSAMPLING = 12
POWER_ITERATIONS = 3


def leading_directions(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """Up to `count` squared singular values, and their right vectors as columns.

    A large matrix is first projected on a seeded sketch of its range (Halko, Martinsson and
    Tropp 2011), so the same input always gives the same answer.
    """
    width = count + OVERSAMPLING
    if min(matrix.shape) > 2 * width:
        sketch = matrix @ np.random.default_rng(0).normal(size=(matrix.shape[1], width))
        for _ in range(POWER_ITERATIONS):
            sketch = matrix @ np.linalg.qr(matrix.T @ sketch)[0]
        matrix = np.linalg.qr(sketch)[0].T @ matrix
    _, singular, directions = np.linalg.svd(matrix, full_matrices=False)
    return singular[:count] ** 2, directions[:count].T


def principal_components(values: Floats, count: int, least_share: float) -> Floats:
    """The centred rows along their leading directions, less those that hold too little."""
    centred = values - values.mean(axis=0)
    energies, directions = leading_directions(centred, count)
    return np.asarray(centred @ directions[:, energies > least_share * energies[0]])


def with_fixed_signs(directions: Floats) -> Floats:
    """Each points the way of its largest column, so that its sign does not flicker."""
    largest = directions[np.abs(directions).argmax(axis=0), np.arange(directions.shape[1])]
    return np.asarray(directions * np.sign(largest))
