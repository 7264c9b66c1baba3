"""What `/dynamics` and `tvnn dynamics` return."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from tvnn.errors import quote_some
from tvnn.messages import command, count
from tvnn.schemas.common import Notice, Time
from tvnn.schemas.dynamics import NOT_SEARCHED, DynamicsResponse, Mode
from tvnn.series.frame import Frame
from tvnn_forecast.analysis.dynamics.change_points import MIN_ROWS, find_regimes
from tvnn_forecast.analysis.dynamics.modes import leading_modes
from tvnn_forecast.analysis.dynamics.standardised import Standardised

if TYPE_CHECKING:
    from tvnn_forecast.inference.forecaster import Forecaster


def analyse(
    forecaster: "Forecaster", frame: Frame, notices: Iterable[Notice] = ()
) -> DynamicsResponse:
    """The matrices are the forecaster's. Modes and change points come from the series alone."""
    operators = forecaster.operators(frame)
    modes, change_points, limits = modes_and_change_points(
        frame.select((forecaster.card or frame).columns)
    )
    return DynamicsResponse(
        model=forecaster.ref,
        id=frame.id,
        time_unit=frame.axis.step.unit,
        matrices=operators.koopman(),
        modes=modes,
        change_points=change_points,
        notices=list(dict.fromkeys([*notices, *operators.notices, *limits])),
    )


def modes_and_change_points(frame: Frame) -> tuple[list[Mode], list[Time], list[Notice]]:
    """The leading modes, the change points, and what limits them."""
    series = Standardised.of(frame)
    if series is None:
        message = "No column varies, so there are no modes and no change points."
        return [], [], [Notice(code="no_modes", message=message)]
    modes = leading_modes(series, frame.axis)
    rows = find_regimes(series)

    notices = []
    if series.sparse:
        message = (
            f"Modes and change points leave out {count(len(series.sparse), 'column')} with under "
            f"half as many values as the fullest: {quote_some(series.sparse)}."
        )
        notices.append(Notice(code="sparse_column", message=message))
    if not modes:
        message = (
            "No oscillation or trend stands out in the columns taken together. "
            + command("rhythms")
            + " tests each one, and finds a rhythm that only a few have."
        )
        notices.append(Notice(code="no_modes", message=message))
    if slow := [mode.period for mode in modes if (mode.period_rows or 0) > len(series.rows) / 1.8]:
        message = (
            f"The series holds under two turns of the mode with period {slow[0]:.4g}, "
            "so it may be a trend rather than a cycle."
        )
        notices.append(Notice(code="few_cycles", message=message))
    if rows is None:
        message = f"Change points were not looked for: that needs {MIN_ROWS} measured rows."
        notices.append(Notice(code=NOT_SEARCHED, message=message))
    return modes, [frame.axis.time(int(series.rows[row])) for row in [*(rows or ())][1:]], notices
