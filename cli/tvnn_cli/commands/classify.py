"""`tvnn classify`: from a file to a labelled timeline."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from tvnn.schemas.common import Notice
from tvnn.store import Store
from tvnn.tables.options import ReadOptions
from tvnn_cli.output import (
    JsonOption,
    check_output,
    json_bytes,
    print_json,
    print_notices,
    print_table,
    progress,
    write_output,
)
from tvnn_cli.reading import FileArgument, read_file, with_read_options
from tvnn_cli.store_option import StoreOption

if TYPE_CHECKING:
    from tvnn.schemas.pattern import Pattern

    Timeline = Sequence[tuple[str | None, Pattern]]

AT_ONCE = 256


@with_read_options
def classify(
    file: FileArgument,
    reading: ReadOptions,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME[@VERSION]", help="The classifier, if the store has several."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write every segment to .csv or .json.")
    ] = None,
    spans: Annotated[
        bool, typer.Option("--spans", help="In the table, join segments that share a label.")
    ] = False,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Label each segment of a series with its regime."""
    from tvnn_cli.segments import operators_of
    from tvnn_forecast.inference.forecaster import Forecaster
    from tvnn_pattern.classifier import describe

    check_output(output, (".csv", ".json"), file)
    models = Store(store)
    stored = models.open("classifier", model)
    info = describe(stored)
    forecaster = Forecaster.load(models.open("forecaster", str(info.forecaster)))
    table = read_file(file, reading)
    notices: list[Notice] = list(table.notices)
    series = list(operators_of(forecaster, table.frames, None, notices))
    print_notices(notices)

    from tvnn_pattern.engines.embedded import EmbeddedClassifier

    classifier = EmbeddedClassifier.load(stored)
    segments = [(frame.id, each) for frame, operators in series for each in operators.koopman()]
    timeline: list[tuple[str | None, Pattern]] = []
    with progress("Classifying") as report:
        for start in range(0, len(segments), AT_ONCE):
            ids, matrices = zip(*segments[start : start + AT_ONCE], strict=True)
            timeline += zip(ids, classifier.classify(matrices).patterns, strict=True)
            report(len(timeline) / len(segments), f"of {len(segments):,} segments")
    several = len(table.frames) > 1
    document = {
        "model": stored.ref,
        "patterns": [dict(each) | ({"id": id} if several else {}) for id, each in timeline],
    }
    if output is not None:
        as_json = output.suffix.lower() == ".json"
        content = json_bytes(document) if as_json else timeline_csv(timeline, info.labels, several)
        write_output(output, content)
    if json:
        print_json(document)
    elif output is None:
        print_timeline(timeline, several, spans)


def timeline_csv(timeline: "Timeline", labels: Sequence[str], several: bool) -> str:
    from tvnn.tables.write import csv_text

    header = ["id", "start", "end", "label", *(f"p({label})" for label in labels)]
    rows = [[id, p.start, p.end, p.label, *p.probabilities.values()] for id, p in timeline]
    skipped = 0 if several else 1
    return csv_text([header[skipped:], *(row[skipped:] for row in rows)])


def print_timeline(timeline: "Timeline", several: bool, spans: bool) -> None:
    groups = [[entry] for entry in timeline]
    if spans:
        groups = [list(run) for _, run in groupby(timeline, lambda each: (each[0], each[1].label))]
    rows = []
    for group in groups:
        (id, first), (_, last) = group[0], group[-1]
        probability = fmean(each.probabilities[each.label] for _, each in group)
        rows.append([id, str(first.start), str(last.end), first.label, f"{probability:.3f}"])
    header = ["id", "start", "end", "label", "probability"]
    skipped = 0 if several else 1
    print_table(header[skipped:], [row[skipped:] for row in rows])


def register(app: typer.Typer) -> None:
    app.command()(classify)
