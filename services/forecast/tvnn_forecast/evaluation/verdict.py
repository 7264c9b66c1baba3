"""A backtest's result in plain words."""

from collections.abc import Sequence

from tvnn.schemas.backtest import MethodScores
from tvnn.wording import count

TIE = 0.03  # Errors this close are called the same.
NO_ERROR = 1e-6  # As a fraction of the range.
FEW_ORIGINS = 10
BASELINES = {"last_value": "repeating the last value", "seasonal": "repeating the last season"}


def verdict(methods: Sequence[MethodScores], origins: int, horizon: int, held_out: bool) -> str:
    model, *baselines = methods
    ratios = [
        max(model.overall.rmse, NO_ERROR) / max(baseline.overall.rmse, NO_ERROR)
        for baseline in baselines
    ]
    wins = sum(ratio < 1 - TIE for ratio in ratios)
    if not held_out:
        headline = (
            "The model may have been trained on these rows, so the scores may flatter it. "
            "For a fair test, backtest with a model trained on the earlier rows only."
        )
    elif wins == len(ratios):
        headline = f"The model beats {'both baselines' if wins > 1 else 'the baseline'}."
    elif wins:
        headline = "The model beats only one of the two baselines."
    else:
        headline = "The model does not beat a simple baseline."
    comparisons = ", and ".join(
        f"{_compared(ratio)} that of {BASELINES[baseline.method]}"
        for ratio, baseline in zip(ratios, baselines, strict=True)
    )
    caution = " So few forecasts give only a rough guide." if origins < FEW_ORIGINS else ""
    coverage = model.overall.coverage_80
    narrow = ", so it is too narrow here" if coverage < 0.7 else ""
    return (
        f"{headline} Over {count(origins, 'held-out forecast' if held_out else 'forecast')} of "
        f"{count(horizon, 'row')}, its error (RMSE) is {comparisons}. Its 80% interval held "
        f"{coverage:.0%} of the true values{narrow}.{caution}"
    )


def _compared(ratio: float) -> str:
    if abs(ratio - 1) <= TIE:
        return "about the same as"
    if ratio < 0.01:
        return "over 99% below"
    if ratio < 1:
        return f"{1 - ratio:.0%} below"
    return f"{ratio - 1:.0%} above" if ratio < 2 else f"{ratio:,.1f} times"
