"""What kind of quantity each column is, and so which values its forecast can take.

A kind is inferred from the column's past, and from its name where the values leave it open. One
projection, `Support.project`, then holds quantiles, means and sample paths to it.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tvnn.errors import InputError, quote_some
from tvnn.messages import option
from tvnn.schemas.common import Notice
from tvnn.schemas.forecast import Kind
from tvnn.series.arrays import Flags, Floats

ROWS = 1024
"""A kind is judged on this many of the newest rows."""
PLAIN_KINDS = np.array(["signed", "amount", "count", "count"], dtype="U8")
"""Of a column that is neither floored nor integral, is floored, is integral, or is both."""
CEILINGS = {"binary": 1, "fraction": 1, "percent": 100}
TOUCHES = 5
"""Values pile up at a ceiling if they reach it this often, and never pass it."""
SUM_TOLERANCE = 0.01
"""Rounded shares may miss their sum by this part of it."""
BINARY_P, TOTAL_P = 0.01, 0.05
"""The values alone make a count binary, or a running total, if a Poisson count would look so with
less than this probability."""
MIN_RISES = 12
"""A total must also have risen this often, which the first rows of an outbreak have not."""

NAMES: dict[Kind, str] = {
    "signed": r"[°º] ?[cf]|\b(temp(erature)?|celsius|fahrenheit|deg ?[cf]|dew ?point|log\d*(fc)?|ln"
    r"|z ?score|change|delta|diff(erence)?|anomaly|excess|residual|balance)\b",
    "amount": r"\b(of (baseline|control|predicted|normal)|relative to|per \d\w*|kelvin)\b|\(k\)",
    "total": r"\b(cum(ul\w*|sum)?|accumulated|running total|to date)\b",
    "percent": r"%|\b(percent(age)?|pct|s[ap]o2|saturation)\b",
    "fraction": r"\b(frac(tion)?|prop(ortion)?|prob(ability)?|share|positivity)\b",
    "binary": r"\b(is|has|flag|presen(t|ce)|absent|detected)\b",
}
"""Words in a column's name or unit. The first that matches counts."""
MEANINGS: dict[Kind, str] = {
    "binary": "0 or 1",
    "fraction": "a fraction, at most 1",
    "percent": "a percentage, at most 100",
    "share": "shares of one whole",
    "total": "a running total, which never falls",
}


class Support(NamedTuple):
    """The values that each column can take. The arrays are [columns], or [series, columns]."""

    kinds: NDArray[np.str_]
    low: Floats
    high: Floats
    inferred: Flags
    limited: bool
    """False where no column has more of a limit than zero, which spares most of the work."""

    def select(self, places: int | list[int]) -> "Support":
        """Some columns of one series, or one series of a block."""
        return Support(
            self.kinds[places],
            self.low[places],
            self.high[places],
            self.inferred[places],
            self.limited,
        )

    def project(self, values: Floats, summed: Floats | None = None) -> Floats:
        """The nearest possible values to [..., steps, columns], or [..., steps, series, columns].

        Shares are scaled so that those in `summed`, if it is given, add up to their whole.
        """
        if not self.limited:
            return np.maximum(values, self.low)
        if summed is not None and (shares := self.kinds == "share").any():
            values, parts = np.maximum(values, self.low), shares.sum(axis=-1, keepdims=True)
            total = (np.maximum(summed, 0) * shares).sum(axis=-1, keepdims=True)
            empty = total == 0  # Then they are all given the same.
            whole = np.where(shares, self.high, 0)
            scaled = (values + empty) * whole / (total + empty * np.maximum(parts, 1))
            values = np.where(shares, scaled, values)
        if (totals := self.kinds == "total").any():
            values = np.where(totals, np.maximum.accumulate(values, axis=-1 - totals.ndim), values)
        return np.minimum(np.maximum(values, self.low), self.high)

    def rounded(self, values: Floats) -> Floats:
        """A binary column's values as 0 or 1. Its mean, a chance, stays between."""
        return np.where(self.kinds == "binary", np.rint(values), values) if self.limited else values

    def imposed(self, changed: Flags) -> NDArray[np.str_]:
        """The inferred kind of each column whose forecast it `changed`, and "" for the others."""
        return np.where(changed & self.inferred, self.kinds, "")


def notices(columns: Sequence[str], imposed: Sequence[str]) -> list[Notice]:
    return [
        Notice(
            code="kind_inferred",
            message=f"Took {quote_some(compress(columns, (each == kind for each in imposed)))} for "
            f"{meaning}. If that is wrong, name its kind with " + option("kinds") + ".",
        )
        for kind, meaning in MEANINGS.items()
        if kind in imposed
    ]


def check(columns: Sequence[str], given: Mapping[str, Kind]) -> None:
    if given and (unknown := given.keys() - {*columns}):
        raise InputError(
            option("kinds") + f" names {quote_some(sorted(unknown))}. Choose from "
            f"{quote_some(columns, 10)}.",
            code="missing_columns",
        )


def declared_signed(columns: Sequence[str], given: Mapping[str, Kind]) -> Flags:
    """The columns that can cross zero, whether or not they have yet."""
    return np.array([(given.get(name) or _named_kind(name)) == "signed" for name in columns])


def support_of(
    columns: Sequence[str], past: Floats, floored: Flags, given: Mapping[str, Kind]
) -> Support:
    """`past` is [rows, columns], or [series, rows, columns]. `floored` columns are those that the
    model keeps above zero: it has taken any negative cell of theirs for an error."""
    past = np.ascontiguousarray(past[..., -ROWS:, :].swapaxes(-1, -2))
    if (negative := np.fmin.reduce(past, axis=-1) < 0).any():
        past = np.where(floored[..., None] & (past < 0), np.nan, past)
    highest, whole = np.fmax.reduce(past, axis=-1), _whole(past)
    integral: Flags = np.logical_not((np.abs(past - np.rint(past)) > 0).any(axis=-1))
    rising: Flags = integral & ~(past[..., 1:] < past[..., :-1]).any(axis=-1)
    named = [_named_kind(name) for name in columns]
    signed = negative & ~floored | np.array([each == "signed" for each in named])
    kinds, inferred = PLAIN_KINDS[(floored + 2 * integral) * ~signed], np.ones(signed.shape, bool)
    # Few columns show any sign of a limit. Those are judged one by one.
    limited = rising | (highest <= 1) | (highest == 100) | whole | np.array(named, dtype=bool)
    if not (given or limited.any()):
        low = np.where(kinds == "signed", -np.inf, 0)
        return Support(kinds, low, np.full(low.shape, np.inf), inferred, False)
    for at in zip(*np.nonzero(limited & ~signed), strict=True):
        signs = named[at[-1]], highest[at], integral[at], rising[at], whole[at]
        kinds[at] = _bounded_kind(past[at], *signs) or kinds[at]
    for place, name in enumerate(columns):
        if name in given:
            kinds[..., place], inferred[..., place] = given[name], False
    low, shares = np.where(kinds == "signed", -np.inf, 0), kinds == "share"
    for at in zip(*np.nonzero(kinds == "total"), strict=True):
        low[at] = np.append(0, past[at][past[at] == past[at]])[-1]
    high = np.full(low.shape, np.inf)
    if shares.any():
        percent = (shares & (highest > 1)).any(axis=-1, keepdims=True)
        alone = shares & (shares.sum(axis=-1, keepdims=True) == 1)  # The rest is not in the table.
        kinds = np.where(alone, np.where(percent, "percent", "fraction"), kinds)
        high = np.where(shares, np.where(percent, 100, 1), high)
    for kind, ceiling in CEILINGS.items():
        high[kinds == kind] = ceiling
    return Support(kinds, low, high, inferred, True)


def _bounded_kind(
    values: Floats, named: Kind | None, highest: float, integral: bool, rising: bool, whole: bool
) -> Kind | None:
    """The kind of a column with no negative value, if it has more of a limit than that."""
    if named == "total":
        falls, rises = (np.count_nonzero(sign * np.diff(values) > 0) for sign in (-1, 1))
        return "total" if falls <= rises / 10 else None  # Totals are corrected now and then.
    if rising and _is_running_total(values[values == values]):
        return "total"
    if integral and highest <= 1 and (named == "binary" or _is_binary(values[values == values])):
        return "binary"
    if whole:
        return "share"
    if highest <= 1 and (named == "fraction" or (not integral and _piles_up(values, highest, 1))):
        return "fraction"
    if highest <= 100 and (named in ("percent", "fraction") or _piles_up(values, highest, 100)):
        return "percent"
    return None


def _is_binary(values: Floats) -> bool:
    """Whether a Poisson count with these zeros would have shown a 2."""
    zeros = np.count_nonzero(values == 0) / max(1, len(values))
    return bool(0 < zeros < 1 and (zeros * (1 - np.log(zeros))) ** len(values) < BINARY_P)


def _is_running_total(values: Floats) -> bool:
    """Whether Poisson noise on a count that rose so gently would have shown a fall."""
    rises = np.diff(values)
    if np.count_nonzero(rises) < MIN_RISES or rises.min() < 0:
        return False
    scores = (rises + 0.5) / np.sqrt(values[1:] + values[:-1] + 1e-9)
    # The logistic approximation to the normal distribution function.
    return bool(-np.log1p(np.exp(-1.702 * scores)).sum() < np.log(TOTAL_P))


def _piles_up(values: Floats, highest: float, ceiling: float) -> bool:
    if highest != ceiling:
        return False
    return bool(TOUCHES <= np.count_nonzero(values == ceiling) < np.count_nonzero(values == values))


def _whole(past: Floats) -> Flags:
    """For each column of [..., columns, rows]: whether they all sum to 1, or to 100, in every
    complete row, and more nearly so than they would by chance."""
    whole = np.zeros(past.shape[:-1], dtype=bool)
    if past.shape[-2] < 2:
        return whole
    sums = past.sum(axis=-2)
    target = np.where(np.fmax.reduce(sums, axis=-1, keepdims=True) < 10, 1, 100)
    miss = np.fmax.reduce(np.abs(sums - target), axis=-1, keepdims=True)
    if not (near := miss < SUM_TOLERANCE * target).any():
        return whole
    complete = sums == sums
    rows = np.where(complete[..., None, :], past, np.nan)
    ranges = np.fmax.reduce(rows, axis=-1) - np.fmin.reduce(rows, axis=-1)
    enough = complete.sum(axis=-1, keepdims=True) >= TOUCHES
    return np.asarray(whole | near & enough & (miss < ranges.max(axis=-1, keepdims=True) / 4))


@lru_cache(maxsize=1024)
def _named_kind(name: str) -> Kind | None:
    words = re.sub(r"_|(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold()
    return next((kind for kind, pattern in NAMES.items() if re.search(pattern, words)), None)
