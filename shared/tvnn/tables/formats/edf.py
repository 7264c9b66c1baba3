"""EDF and EDF+ recordings. The header's patient, recording and date fields are never read."""

import warnings

import edfio
import numpy as np

from tvnn.errors import InputError, quote_some
from tvnn.messages import option
from tvnn.series.axis import NumberGrid, TimeAxis
from tvnn.series.frame import Frame, check_names
from tvnn.series.limits import MAX_MAGNITUDE, check_shape
from tvnn.series.repairs import Repairs
from tvnn.series.step import Step
from tvnn.series.timestamps import Timestamps
from tvnn.tables.layout.choice import SeveralTablesError
from tvnn.tables.options import ReadOptions, find_columns, fold, parse_step
from tvnn.tables.table import Layout, Table

TIME_DECIMALS = 9


def read_edf(data: bytes, options: ReadOptions) -> Table:
    if options.time_column or options.id_column or options.label_column or options.transpose:
        raise InputError(
            "An EDF recording has its own clock and no column of times, ids or labels. Of the "
            "options for reading, "
            + option("columns")
            + ", "
            + option("table")
            + ", "
            + option("rename")
            + " and "
            + option("step")
            + " apply."
        )
    try:
        # edfio warns of a cut-off file and of a channel that it cannot scale; neither may pass.
        with warnings.catch_warnings(action="error", category=UserWarning):
            if data[236:244].strip() == b"-1":  # The recorder never wrote its count of records.
                warnings.filterwarnings("ignore", ".*header indicates")
            return _table(edfio.read_edf(data, header_encoding="latin-1"), options)
    except (ValueError, ArithmeticError, LookupError, UserWarning, UnboundLocalError) as error:
        raise InputError(
            "The file is a damaged or cut-off EDF recording. Export it again.",
            code="unreadable_file",
        ) from error


def _table(recording: edfio.Edf, options: ReadOptions) -> Table:
    if not recording.is_continuous:
        raise InputError(
            "The recording is discontinuous (EDF+D), so its samples are not evenly spaced. "
            "Export one continuous part of it as EDF+C.",
            code="discontinuous_recording",
        )
    header = tuple(signal.label for signal in recording.signals)
    chosen = find_columns(header, options.columns, "columns") or range(len(header))
    signals, titles = _of_one_rate([recording.signals[index] for index in chosen], options.table)
    rate = signals[0].sampling_frequency
    names = tuple(signal.label for signal in signals)
    check_names(names)
    check_shape(recording.num_data_records * signals[0].samples_per_data_record, len(signals))
    values = np.column_stack([signal.data for signal in signals]).astype(np.float64, copy=False)
    if not (0 < rate < np.inf and np.abs(values).max() <= MAX_MAGNITUDE):
        raise ValueError("The header's rate or scale is impossible.")
    step = Step(kind="number", size=1 / rate, unit="second")
    axis = TimeAxis(step, NumberGrid(0.0, step.size, TIME_DECIMALS), np.arange(len(values)))
    notices = []
    if options.resampled:
        stamps = Timestamps("number", axis.positions() / rate, unit="second")
        repairs = Repairs(parse_step(options.step, stamps), options.repeats, zeros="keep")
        values, axis, _ = repairs.arrange(values, stamps)
        notices = repairs.notices()
    layout = Layout(header=header, value_columns=names, numeric_columns=header, tables=titles)
    return Table([Frame(names, values, axis)], notices, layout)


def _of_one_rate(
    signals: list[edfio.EdfSignal], wanted: str | None
) -> tuple[list[edfio.EdfSignal], tuple[str, ...]]:
    """The channels of each rate are a table. Gives the wanted one, and the titles if several."""
    rates = sorted({signal.sampling_frequency for signal in signals}, reverse=True)
    groups = [[each for each in signals if each.sampling_frequency == rate] for rate in rates]
    if len(groups) < 2:
        return groups[0], ()
    titles = tuple(
        f"{rate:g} Hz ({quote_some(signal.label for signal in group)})"
        for rate, group in zip(rates, groups, strict=True)
    )
    for number, (rate, group) in enumerate(zip(rates, groups, strict=True), 1):
        if fold(wanted or "").replace(" ", "") in (str(number), f"{rate:g}hz"):
            return group, titles
    raise SeveralTablesError(
        "The channels have different rates, so "
        + option("columns")
        + " must name those of one, or else each rate is a table.",
        titles,
    )
