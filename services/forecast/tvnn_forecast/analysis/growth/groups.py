"""Each group's growth over its replicates, and the differences between groups."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.special import polygamma, stdtr, stdtrit

from tvnn.errors import quote_some
from tvnn.schemas.common import Notice
from tvnn.schemas.growth import ColumnGrowth, GroupGrowth, GrowthComparison
from tvnn.series.arrays import Floats
from tvnn.tables.layout.replicates import REPLICATE_COLUMN
from tvnn_forecast.analysis.design import Design, Levels, group_name, q_values

MEASURES = ("max_rate", "lag", "plateau", "auc")

Members = dict[Levels, list[ColumnGrowth]]


def compare_groups(
    members: Members, column: str | None, design: Design
) -> tuple[list[GroupGrowth], list[GrowthComparison]]:
    """By Welch's t test, on variances that are moderated across the groups."""
    fields: list[dict[str, Any]] = [
        {"n": len(wells), "curves": sum(well.curve is not None for well in wells)}
        for wells in members.values()
    ]
    place = {levels: at for at, levels in enumerate(members)}
    pairs = design.pairs(members, len(MEASURES))
    first, second = np.array([[place[a], place[b]] for a, b in pairs], int).reshape(-1, 2).T
    comparisons = []
    for measure in MEASURES if any(each["curves"] for each in fields) else ("rate", "auc"):
        samples = [
            np.array([value for well in wells if (value := getattr(well, measure)) is not None])
            for wells in members.values()
        ]
        with np.errstate(all="ignore"):
            mean, variance, freedom = _moderated(samples)
            for own, row in zip(fields, _intervals(measure, mean, variance, freedom), strict=True):
                positive = measure in MEASURES[:3]
                own |= {name: max(0, value) if positive else value for name, value in row.items()}
            difference, both = mean[second] - mean[first], variance[first] + variance[second]
            welch = both**2 / sum(variance[at] ** 2 / freedom[at] for at in (first, second))
            welch = np.minimum(welch, sum(max(len(each) - 1, 0) for each in samples))
            p = 2 * stdtr(welch, -np.abs(difference) / np.sqrt(both))
        rows = zip(
            pairs, _intervals("difference", difference, both, welch), p, q_values(p), strict=True
        )
        comparisons += [
            GrowthComparison(
                groups=(group_name(a), group_name(b)),
                column=column,
                measure=measure,
                **row | ({"p": p, "q": q} if p == p else {}),
            )
            for (a, b), row, p, q in rows
            if row
        ]
    groups = [
        GroupGrowth(group=group_name(levels), levels=levels, column=column, **own | doubling(own))
        for levels, own in zip(members, fields, strict=True)
    ]
    return groups, comparisons


def doubling(fields: dict[str, Any]) -> dict[str, Any]:
    """The doubling time at the fastest rate."""
    ends = {"": "", "_low": "_high", "_high": "_low"}
    rates = {end: fields.get("max_rate" + other) or 0 for end, other in ends.items()}
    return {
        "min_doubling_time" + end: math.log(2) / rate for end, rate in rates.items() if rate > 0
    }


def replicate_notices(
    groups: list[GroupGrowth], units: list[str], design: Design
) -> Iterator[Notice]:
    """Where the groups have no replicates, or replicates that the design tells apart."""
    if groups and max(group.n for group in groups) == 1:
        message = "No group has replicates, so their differences have no intervals or tests."
        yield Notice(code="no_replicates", message=message)
    units = list(dict.fromkeys(units))
    grouped = len(set(map(design.levels, units)))
    unlike = [
        name
        for name in (design.rows[units[0]] if units else ())
        if not REPLICATE_COLUMN.fullmatch(name)
        and len({design.rows[unit].get(name) for unit in units}) < len(units)
        and len({(design.levels(unit), design.rows[unit].get(name)) for unit in units}) > grouped
    ]
    if unlike:
        message = f"Wells that differ in {quote_some(unlike)} count as replicates of their group."
        yield Notice(code="unlike_replicates", message=message)


def _moderated(samples: Sequence[Floats]) -> tuple[Floats, Floats, Floats]:
    """Each sample's mean, that mean's variance, and its degrees of freedom.

    Two or three wells say little of their own variance, so it is shrunk toward the pooled one, as
    far as the groups' variances agree (Smyth 2004).
    """
    sizes = np.array([len(each) for each in samples])
    mean = np.array([each.sum() for each in samples]) / sizes
    squares = np.array([np.square(each - at).sum() for each, at in zip(samples, mean, strict=True)])
    freedom, varied = (sizes - 1).clip(0), squares > 0
    prior = float(freedom.sum())
    if varied.sum() > 1:
        logs = np.log(squares[varied] / freedom[varied])
        excess = logs.var(ddof=1) - polygamma(1, freedom[varied] / 2).mean()
        prior = 2 / excess + 1 if excess > 0 else prior  # The trigamma function, nearly inverted.
    borrowed = np.minimum(prior, freedom.sum() - freedom)
    pooled = (squares.sum() - squares) / np.maximum(freedom.sum() - freedom, 1)
    return mean, (squares + borrowed * pooled) / (freedom + borrowed) / sizes, freedom + borrowed


def _intervals(name: str, value: Floats, variance: Floats, freedom: Floats) -> list[dict[str, Any]]:
    """Without what is not known."""
    margin = stdtrit(freedom, 0.975) * np.sqrt(variance)
    names, rows = (
        (name, f"{name}_low", f"{name}_high"),
        np.c_[value, value - margin, value + margin],
    )
    return [{k: v for k, v in zip(names, row, strict=True) if v == v} for row in rows.tolist()]
