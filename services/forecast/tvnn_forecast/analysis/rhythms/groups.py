"""A group's rhythm over its subjects, and whether two groups' rhythms differ."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, fdtrc, stdtr

from tvnn.schemas.experiment import FOUND_AT
from tvnn.series.arrays import Floats
from tvnn_forecast.analysis.rhythms.estimates import Estimates, rotation, t_margin

Fields = dict[str, Floats]


def vector(found: Estimates) -> tuple[Floats, Floats]:
    """The weights of the cosine and the sine, for peaks on one clock, and their covariance."""
    turn = rotation(2 * np.pi * found.peak / found.cycle)
    return turn[:, :, 0] * found.amplitude[:, None], turn @ found.covariance @ turn.mT


def population_mean(subjects: Sequence[Estimates], short: bool) -> Estimates:
    """The population-mean cosinor (Cornelissen 2014): each subject's fit is one observation.

    A rhythm is tested by Fisher's method, or, where recordings are too `short` to show one alone,
    by how well their cosines agree.
    """
    each = Estimates(*map(np.stack, zip(*subjects, strict=True)))
    size = (each.p == each.p).sum(axis=0).astype(float)
    size[size < 2] = np.nan

    def moments(values: Floats) -> tuple[Floats, Floats]:
        """Of [subjects, columns, k]: the mean, and its covariance."""
        mean = np.nansum(values, axis=0) / size[:, None]
        apart = np.nan_to_num(values - mean).transpose(1, 0, 2)
        return mean, apart.mT @ apart / (size * (size - 1))[:, None, None]

    mean, covariance = moments(np.stack([vector(found)[0] for found in subjects]))
    others, spread = moments(np.stack([each.frequency, each.mesor, each.cycle], axis=-1))
    angle, amplitude = np.arctan2(mean[:, 1], mean[:, 0]), np.hypot(*mean.T)
    agreement = amplitude**2 / (np.trace(covariance, axis1=1, axis2=2) + 1e-300)
    combined = -2 * np.nansum(np.log(each.p + 1e-300), axis=0)
    return Estimates(
        p=fdtrc(2, 2 * size - 2, agreement) if short else chdtrc(2 * size, combined.clip(0)),
        frequency=others[:, 0],
        frequency_error=np.sqrt(spread[:, 0, 0]),
        cycle=others[:, 2],
        peak=angle / (2 * np.pi) % 1 * others[:, 2],
        amplitude=amplitude,
        covariance=rotation(angle).mT @ covariance @ rotation(angle),
        mesor=others[:, 1],
        mesor_error=np.sqrt(spread[:, 1, 1]),
        freedom=size - 1,
    )


def differences(one: Estimates, other: Estimates, subjects: bool, searched: bool) -> Fields:
    """The F test of the group's interaction with the cosine, or Hotelling's, over `subjects`.

    Where periods were searched for, they are compared too, with half of the false alarms.
    """
    (first, own), (second, theirs) = vector(one), vector(other)
    (x, y), ((a, b), (_, d)) = (second - first).T, (own + theirs).transpose(1, 2, 0)
    freedom = one.freedom + other.freedom
    rest = freedom - subjects
    floor = 1e-12 * (a + d) + 1e-150  # Keeps noiseless data from dividing by zero.
    a, d = a + floor, d + floor
    wald = (d * x * x - 2 * b * x * y + a * y * y) / (a * d - b * b)
    p = fdtrc(2, rest, wald.clip(0) / 2 * rest / freedom)
    both = (one.p < FOUND_AT) & (other.p < FOUND_AT)
    cycle = (one.cycle + other.cycle) / 2
    turns = (other.peak / other.cycle - one.peak / one.cycle + 0.5) % 1 - 0.5
    angle_error = np.hypot(
        *(np.sqrt(e.covariance[:, 1, 1]) / (e.amplitude + 1e-300) for e in (one, other))
    )
    changes = {
        "amplitude": (
            other.amplitude - one.amplitude,
            np.sqrt(one.covariance[:, 0, 0] + other.covariance[:, 0, 0]),
        ),
        "peak": (np.where(both, turns * cycle, np.nan), angle_error * cycle / (2 * np.pi)),
        "mesor": (other.mesor - one.mesor, np.hypot(one.mesor_error, other.mesor_error)),
    }
    if searched:
        change = np.where(both, 1 / other.frequency - 1 / one.frequency, np.nan)
        error = (
            np.hypot(*(e.frequency_error / e.frequency**2 for e in (one, other))) + 1e-12 * cycle
        )
        changes["period"] = change, error
        p = np.minimum(
            1, 2 * np.where(both, np.fmin(p, 2 * stdtr(freedom, -np.abs(change) / error)), p)
        )
    fields = {"p": p}
    for name, (change, error) in changes.items():
        fields |= interval(f"{name}_difference", change, t_margin(error, freedom))
    return fields


def interval(name: str, value: Floats, margin: Floats) -> Fields:
    return {name: value, f"{name}_low": value - margin, f"{name}_high": value + margin}
