"""Each series' change points, and a table of its modes; and its regimes."""

from tvnn.results import Regimes
from tvnn.results.dynamics import Dynamics, strongest_columns, summarise
from tvnn_cli.output import print_records, print_table, printable


def print_dynamics(result: Dynamics) -> None:
    for index, report in enumerate(result.responses):
        print("\n" * bool(index) + printable(summarise(report)))
        unit = report.time_unit
        header = [
            f"period ({unit}s)" if unit else "period",
            f"envelope's rate{unit and ' per '}{unit}",
        ]
        rows = [
            [
                mode.period or "trend",
                mode.growth_rate,
                round(mode.share, 3),
                strongest_columns(mode),
            ]
            for mode in report.modes
        ]
        if rows:
            print_table([*header, "share", "strongest columns"], rows)


def print_regimes(result: Regimes) -> None:
    print(result.summary())
    for each in result.regimes:
        subject = "" if each.id is None else f"{each.id}, "
        print(printable(f"{subject}{each.label} ({each.share:.0%}): {each.description}"))
    if result.spans:
        print()
        print_records([dict(s) | {"start": str(s.start), "end": str(s.end)} for s in result.spans])
