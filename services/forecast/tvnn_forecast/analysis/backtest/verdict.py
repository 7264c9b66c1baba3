"""A backtest's result in plain words."""

from tvnn.messages import count
from tvnn.schemas.backtest import BacktestResponse, Scores

TIE = 0.03  # Errors this close are called the same.
NO_ERROR = 1e-6  # As a fraction of the range.
LEAST_INDEPENDENT = 6
"""Of fewer forecasts, a model with no skill wins or loses every one more than 1 time in 20."""
BASELINES = {"last_value": "repeating the last value", "seasonal": "repeating the last season"}
UNFAIR = {
    "values": "The model was trained on these rows, so the scores flatter it.",
    "dates": "The model may have been trained on these rows, so the scores may flatter it.",
}
BY_DATES = (
    "Which rows it has seen is judged by their dates or row numbers alone, since it was stored "
    "without fingerprints of them. Train it again to be sure."
)


def verdict(report: BacktestResponse) -> str:
    """From every other field of the report."""
    scores = {each.method: each.overall for each in report.methods}
    model, base = scores["tvnn"], scores.get("base")
    ratios = {
        words: _ratio(model.rmse, scores[method].rmse)
        for method, words in BASELINES.items()
        if method in scores
    }
    kind = "held-out forecast" if report.held_out else "forecast"
    forecasts = f"{count(report.origins, kind)} of {count(report.horizon, 'row')}"
    said = []
    if not report.held_out:
        fix = "For a fair test, score later rows, or a model trained on the earlier ones only."
        said += [UNFAIR[report.judged_by or "values"], fix]
    if not report.conclusive:
        said.append(_too_few(report, forecasts))
    else:
        if report.held_out:
            said.append(_headline(list(ratios.values()), model, base))
        compared = ", and ".join(f"{_compared(r)} that of {words}" for words, r in ratios.items())
        said.append(f"Over {forecasts}, its error (RMSE) is {compared}.")
        if base:
            said.append(f"Its WIS is {_compared(_ratio(model.wis, base.wis))} that of tvnn/base.")
        narrow = ", so it is too narrow here" if model.coverage_80 < 0.7 else ""
        said.append(f"Its 80% interval held {model.coverage_80:.0%} of the true values{narrow}.")
    return " ".join(said + [BY_DATES] * (report.judged_by == "dates"))


def _headline(ratios: list[float], model: Scores, base: Scores | None) -> str:
    wins = sum(ratio < 1 - TIE for ratio in ratios)
    if not wins:
        return "The model does not beat a simple baseline."
    if wins < len(ratios):
        return "The model beats only one of the two simple baselines."
    beaten = "both simple baselines" if wins > 1 else "the simple baseline"
    if base is None:
        return f"The model beats {beaten}."
    but = "and" if _ratio(model.wis, base.wis) < 1 - TIE else "but not"
    return f"The model beats {beaten}, {but} the pretrained tvnn/base."


def _too_few(report: BacktestResponse, forecasts: str) -> str:
    independent = report.independent_origins
    found = f"there {'is' if report.origins == 1 else 'are'} only {forecasts}"
    if independent != report.origins:
        found = f"the {forecasts} overlap in time, and amount to {independent}"
    return (
        f"Too few forecasts for a verdict: {found}, and it takes {LEAST_INDEPENDENT} that do not "
        "overlap. Score a longer stretch, more origins or a shorter horizon."
    )


def _ratio(error: float, other: float) -> float:
    return max(error, NO_ERROR) / max(other, NO_ERROR)


def _compared(ratio: float) -> str:
    if abs(ratio - 1) <= TIE:
        return "about the same as"
    if ratio < 0.01:
        return "over 99% below"
    if ratio < 1:
        return f"{1 - ratio:.0%} below"
    return f"{ratio - 1:.0%} above" if ratio < 2 else f"{ratio:,.1f} times"
