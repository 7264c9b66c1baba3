"""Which frequency each column is tested at, and the p-value that pays for that choice."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len
from scipy.special import softmax

from tvnn.series.arrays import Floats
from tvnn_forecast.analysis.rhythms.cosinor import Columns

MEMORIES = np.array([-0.6, -0.3, -0.15, 0, 0.15, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
WIDTHS = (0.02, 0.08, 0.15, 0.25, 0.4, 1.0)
PRIOR_ODDS = 0.05
"""On a rhythm, while that prior is learned. Low, so that a doubtful column counts as noise."""
LEAST_CYCLES = 2
"""For a period that is searched for. One that is given needs a single turn."""
OVERSAMPLING = 4
KNOWN_SHARE = 2 / 3
"""Of the false alarms, the share that the calendar's cycles may spend. The search has the rest."""
CERTAIN = 1e-3
EMPTY = np.empty(0)


class Trials(NamedTuple):
    """[columns, trials]. The known frequencies come first, and then the search's two."""

    frequency: Floats
    share: Floats  # Of the false alarms; 0 where the column cannot show that frequency.
    width: Floats  # The independent frequencies that were searched; 0 for a known one.
    # For an autocorrelated series:
    left: Floats = EMPTY  # [..., memories], as `Columns.under_memories` gives it.
    likelihood: Floats = EMPTY  # [columns, memories]: the logarithm of that of no rhythm.
    odds: Floats = EMPTY  # The same shape: the logarithm of the odds on a rhythm.


def frequencies(columns: Columns, known: Sequence[float], search: bool) -> Trials:
    frequency = np.tile(np.array(known, float), (len(columns.count), 1))
    turns = frequency * columns.span[:, None] / (LEAST_CYCLES if search else 1)
    fits = (turns >= 0.9) & (frequency * columns.spacing[:, None] < 0.49)
    share, width = fits / fits.sum(axis=1, keepdims=True).clip(1), np.zeros_like(frequency)
    if search:
        low, high = LEAST_CYCLES / columns.span, 0.45 / columns.spacing
        spread = np.sqrt(4 * np.pi * np.vecdot(columns.times, columns.times) / columns.count)
        rest = (1 - KNOWN_SHARE * fits.any(axis=1)) * (low < high)
        frequency = np.column_stack([frequency, *_peaks(columns, low, high)])
        share = np.column_stack([KNOWN_SHARE * share, rest, rest])
        width = np.column_stack([width, *[(high - low).clip(0) * spread] * 2])
    return Trials(frequency, share, width)


def try_frequencies(columns: Columns, known: Sequence[float], search: bool) -> Trials:
    """Those frequencies, under each AR(1) coefficient."""
    frequency, share, width, *_ = frequencies(columns, known, search)
    left, odds = [], []
    for at, each in enumerate(frequency.T):
        terms, prior = columns.terms(each), np.log(share[:, at] / (1 + width[:, at]) + 1e-300)
        own, likelihood = columns.under_memories(terms, MEMORIES)
        left.append(own)
        odds.append(prior[:, None] + _bayes_factor(own, columns, 2))
        if at < len(known):  # A lopsided wave's harmonic is no autocorrelation either.
            terms = np.concatenate([terms, columns.terms(2 * each)[:, 2:]], axis=1)
            own = columns.under_memories(terms, MEMORIES)[0]
            odds.append(prior[:, None] + _bayes_factor(own, columns, 4))
    return Trials(frequency, share, width, np.stack(left, 1), likelihood, np.logaddexp.reduce(odds))


def _bayes_factor(left: Floats, columns: Columns, added: int) -> Floats:
    """Its logarithm, for terms added to the line, under Zellner's prior."""
    rows = columns.count[:, None]
    return np.asarray((rows - 2 - added) * np.log1p(rows) - (rows - 2) * np.log1p(rows * left)) / 2


def likely_memories(trials: Sequence[Trials], given_rhythm: bool = False) -> Floats:
    """[columns, memories]: each column's posterior, under a prior that all of them teach.

    A short column says little of its own autocorrelation, and many say much (empirical Bayes).
    The prior is a bell whose centre and width are those of the columns that have no rhythm or,
    for a rhythm's intervals, those of what every column's rhythm leaves.
    """
    without = np.vstack([each.likelihood for each in trials])
    rhythmic = without + np.vstack([each.odds for each in trials])
    if given_rhythm:
        without, rhythmic = rhythmic, np.full_like(without, -np.inf)
    best = np.maximum(without, rhythmic).max(axis=1, keepdims=True)
    without, rhythmic = np.exp(without - best), np.exp(rhythmic - best)
    bells = np.array([np.exp(-(((MEMORIES - at) / w) ** 2) / 2) for at in MEMORIES for w in WIDTHS])
    bells *= np.gradient(MEMORIES)
    bells /= bells.sum(axis=1, keepdims=True)
    anyhow = PRIOR_ODDS * rhythmic @ bells.mean(axis=0)
    evidence = [np.log(without @ bell + anyhow + 1e-300).sum() for bell in bells]
    posterior = (without + rhythmic) * (softmax(evidence) @ bells + 1e-12)
    return np.asarray(posterior / posterior.sum(axis=1, keepdims=True))


def choose(columns: Columns, trials: Trials, posterior: Floats | None) -> tuple[Floats, Floats]:
    """Each column's frequency and p-value. Of several sure rhythms, the largest."""
    memory = np.zeros(len(columns.count)) if posterior is None else posterior @ MEMORIES
    chances, sizes = np.ones((2, *trials.frequency.shape))
    for at, frequency in enumerate(trials.frequency.T):
        width = trials.width[:, at]
        wave = columns.fit(columns.terms(frequency), frequency, memory)
        pair = wave.weights[:, 2:, None]
        gained = (pair.mT @ np.linalg.solve(wave.covariance[:, 2:, 2:], pair))[:, 0, 0]
        near_left = 1 / (1 + gained / (wave.near_freedom * wave.near_variance))
        chance = _tail(near_left, wave.near_freedom, width)
        if posterior is not None:
            tails = _tail(
                trials.left[:, at], columns.count[:, None].astype(float) - 4, width[:, None]
            )
            chance = np.maximum(chance, np.vecdot(posterior, tails))
        share = trials.share[:, at]
        chances[:, at] = np.where(share > 0, chance / share.clip(1e-9), np.inf)
        sizes[:, at] = wave.amplitude
    sure = chances <= chances.min(axis=1, keepdims=True).clip(CERTAIN)
    frequency = trials.frequency[np.arange(len(sure)), (sizes * sure).argmax(axis=1)]
    same = np.abs(trials.frequency - frequency[:, None]) * columns.span[:, None] < 0.5
    return frequency, chances.min(axis=1, where=same, initial=1)


def _tail(left: Floats, freedom: Floats, width: Floats) -> Floats:
    """The F test of a cosine, and Baluev's (2008) bound for the best of a band of frequencies."""
    return np.asarray(
        left ** (freedom / 2)
        + width * left ** ((freedom - 1) / 2) * np.sqrt(freedom * (1 - left) / 2)
    )


def _peaks(columns: Columns, low: Floats, high: Floats) -> Iterator[Floats]:
    """The highest peak of the periodogram, and the highest over the spectrum of AR(1) noise."""
    count, rows = columns.values.shape
    places = np.rint(columns.times - columns.times[:, :1]).astype(int)
    # Where the series is mostly gaps, only the stretch about its middle value is searched.
    length = int(min(places.max() + 1, 4 * rows))
    middle = places[np.arange(count), columns.count // 2]
    last = places[np.arange(count), columns.count - 1]
    places -= np.minimum(middle - length // 2, last + 1 - length).clip(0)[:, None]
    kept = columns.valid & (places >= 0) & (places < length)
    even = np.zeros((count, next_fast_len(OVERSAMPLING * length)))
    np.add.at(even, (kept.nonzero()[0], places[kept]), columns.values[kept])
    grid = np.fft.rfftfreq(even.shape[1])
    allowed = (grid >= low[:, None]) & (grid <= high[:, None])
    power = np.square(np.abs(np.fft.rfft(even))) * allowed
    values = columns.values
    memory = (np.vecdot(values[:, 1:] * columns.linked, values[:, :-1]) / columns.count)[:, None]
    whitening = 1 + memory**2 - 2 * memory * np.cos(2 * np.pi * grid * columns.spacing[:, None])
    for spectrum in (power, power * whitening):
        yield np.maximum(grid[spectrum.argmax(axis=1)], low)
