"""Which columns' past forecasts a backtest returns to the page, where any may be plotted."""

from collections.abc import Sequence

from tvnn_forecast.evaluation.backtest import DEFAULT_ORIGINS, SHOWN_CELLS, SHOWN_COLUMNS


def columns_to_show(
    wanted: Sequence[str], columns: Sequence[str], horizon: int, series: int
) -> list[str]:
    """Those wanted, then as many others as the reply has room for."""
    room = max(SHOWN_COLUMNS, SHOWN_CELLS // (DEFAULT_ORIGINS * horizon * series))
    known = set(columns)
    return [name for name in dict.fromkeys([*wanted, *columns]) if name in known][:room]
