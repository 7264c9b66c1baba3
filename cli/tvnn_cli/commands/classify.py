"""`tvnn classify`: from a file to a labelled timeline."""

from typing import Annotated

import typer

from tvnn.tables.options import ReadOptions
from tvnn_cli.output import (
    RESULT_SUFFIXES,
    JsonOption,
    ResultOption,
    check_output,
    print_json,
    print_notices,
    save_result,
    say,
)
from tvnn_cli.reading import FileArgument, read_file, with_read_options
from tvnn_cli.store_option import StoreOption


@with_read_options
def classify(
    file: FileArgument,
    reading: ReadOptions,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME[@VERSION]", help="The classifier, if the store has several."),
    ] = None,
    output: ResultOption = None,
    spans: Annotated[
        bool, typer.Option("--spans", help="In the table, join segments that share a label.")
    ] = False,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Label each segment of a series with its regime."""
    from tvnn.tables.write import csv_text
    from tvnn_cli.reports.classification import print_timeline, timeline_document, timeline_rows
    from tvnn_library import classifying

    check_output(output, RESULT_SUFFIXES, file)
    table = read_file(file, reading)
    print_notices(table.notices)
    result = classifying.classify(table, model, store=store)
    print_notices(result.notices, table.notices)
    say(result.summary())
    several = len(table.frames) > 1
    document = timeline_document(result, several)
    save_result(output, document, lambda: csv_text(timeline_rows(result, several)), result.plot)
    if json:
        print_json(document)
    elif output is None:
        print_timeline(result, several, spans)


def register(app: typer.Typer) -> None:
    app.command()(classify)
