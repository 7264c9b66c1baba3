"""A backtest's verdict, and its scores overall, by horizon, by column and by series."""

from collections.abc import Sequence

from tvnn.errors import quote
from tvnn.schemas.backtest import BacktestResponse, Scores
from tvnn_cli.output import print_table

SCORE_NAMES = ("RMSE", "MAE", "MASE", "WIS", "in 80%", "in 95%", "relative WIS")
METHOD_NAMES = {
    "tvnn": "model",
    "last_value": "last value",
    "seasonal": "last season",
    "base": "tvnn/base",
}
MOST_LINES = 12


def print_backtest(report: BacktestResponse, shown: Sequence[str] | None) -> None:
    model, *baselines = report.methods
    print(f"{report.verdict}\n\nErrors as fractions of each column's range")
    overall = ([METHOD_NAMES[each.method], *_cells(each.overall)] for each in report.methods)
    print_table(["method", *SCORE_NAMES], overall)
    if report.season:
        print(f"A season is {report.season:,} rows.")

    header = [*SCORE_NAMES, *(f"{METHOD_NAMES[each.method]} RMSE" for each in baselines)]

    def line(key: object, scores: list[Scores | None]) -> list[object]:
        return [key, *_cells(scores[0]), *(each and each.rmse for each in scores[1:])]

    stride = -(-report.horizon // MOST_LINES)
    aheads = sorted({1, *range(stride, report.horizon, stride), report.horizon})
    print("\nThe model, by horizon")
    lines = (line(h, [each.by_horizon[h - 1] for each in report.methods]) for h in aheads)
    print_table(["rows ahead", *header], lines)

    names = [
        name for name in shown or list(model.by_column)[:MOST_LINES] if name in model.by_column
    ]
    cut = f" ({len(names)} of {len(model.by_column):,})" * (len(names) < len(model.by_column))
    print(f"\nThe model, by column{cut}, in the columns' own units")
    lines = (line(name, [each.by_column[name] for each in report.methods]) for name in names)
    print_table(["column", *header], lines)

    if report.series > 1 and names:
        own = [e for e in report.by_series if e.method == "tvnn" and e.column == names[0]]
        worst = sorted(own, key=lambda each: -(each.overall.relative_wis or 0))[:MOST_LINES]
        cut = f" (the {len(worst)} worst of {len(own):,})" * (len(worst) < report.series)
        print(f"\nThe model, by series{cut}, in the units of {quote(names[0])}")
        print_table(["id", *SCORE_NAMES], ([each.id, *_cells(each.overall)] for each in worst))


def _cells(scores: Scores | None) -> list[float | None]:
    return list(dict(scores).values()) if scores else [None] * len(SCORE_NAMES)
