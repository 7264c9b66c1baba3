"""EDF and EDF+ recordings. The header's patient, recording and date fields are never read."""

import warnings
from collections import Counter

import edfio
import numpy as np

from tvnn.errors import InputError, quote_some
from tvnn.schemas.common import Notice
from tvnn.series.axis import Step, TimeAxis
from tvnn.series.frame import Frame, check_names
from tvnn.series.grids import NumberGrid
from tvnn.series.limits import MAX_MAGNITUDE, check_shape
from tvnn.series.repairs import Repairs
from tvnn.series.stamps import Stamps
from tvnn.tables.layout.names import find_columns
from tvnn.tables.layout.times import step_size
from tvnn.tables.options import ReadOptions
from tvnn.tables.table import Layout, Table

TIME_DECIMALS = 9


def read_edf(data: bytes, options: ReadOptions) -> Table:
    if data[192:197] == b"EDF+D":
        raise InputError(
            "The recording is discontinuous (EDF+D), so its samples are not evenly spaced. "
            "Export one continuous part of it as EDF+C.",
            code="discontinuous_recording",
        )
    if options.time_column or options.id_column or options.label_column or options.transpose:
        raise InputError(
            "An EDF recording has its own clock and no column of times, ids or labels. "
            "Of the options for reading, only --columns and --step apply."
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
    header = tuple(signal.label for signal in recording.signals)
    chosen = find_columns(header, options.columns, "--columns") or range(len(header))
    signals = [recording.signals[index] for index in chosen]
    rate = Counter(signal.sampling_frequency for signal in signals).most_common(1)[0][0]
    notices = []
    if others := [signal.label for signal in signals if signal.sampling_frequency != rate]:
        found = f"{quote_some(others)}: not sampled at {rate:g} Hz, as the other channels are"
        if options.columns:
            raise InputError(f"{found}. Choose channels of one rate with --columns.")
        message = f"Left out {found}. Choose channels of one rate with --columns."
        notices.append(Notice(code="other_rate", message=message))
    signals = [signal for signal in signals if signal.sampling_frequency == rate]
    names = tuple(signal.label for signal in signals)
    check_names(names)
    check_shape(recording.num_data_records * signals[0].samples_per_data_record, len(signals))
    values = np.column_stack([signal.data for signal in signals]).astype(np.float64, copy=False)
    if not (0 < rate < np.inf and np.abs(values).max() <= MAX_MAGNITUDE):
        raise ValueError("The header's rate or scale is impossible.")
    step = Step(kind="number", size=1 / rate, unit="second")
    axis = TimeAxis(step, NumberGrid(0.0, step.size, TIME_DECIMALS), np.arange(len(values)))
    if options.step:
        stamps = Stamps("number", axis.positions() / rate, unit="second")
        repairs = Repairs(step_size(options.step, stamps))
        values, axis, _ = repairs.arrange(values, stamps)
        notices += repairs.notices()
    layout = Layout(header=header, value_columns=names, numeric_columns=header)
    return Table([Frame(names, values, axis)], notices, layout)
