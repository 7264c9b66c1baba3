"""`tvnn inspect`: how a file was read, and every repair."""

from tvnn.results import Dataset
from tvnn.tables.options import ReadOptions, as_sampled
from tvnn_cli import output
from tvnn_cli.options import (
    FileArgument,
    JsonOption,
    KnownOption,
    with_read_options,
)


@with_read_options
def inspect(
    file: FileArgument, reading: ReadOptions, known: KnownOption = None, as_json: JsonOption = False
) -> None:
    """Show how a file is read, and every repair."""
    data = Dataset.read(file, as_sampled(reading))
    if as_json:
        series = [frame.to_series() for frame in data.frames]
        output.print_json({"series": series, "notices": data.notices, "layout": data.layout})
    else:
        print(data.to_text())
