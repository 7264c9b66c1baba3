"""A classifier's scores, and the labels that it gives."""

from tvnn.results import Classification
from tvnn_cli.output import print_table, printable
from tvnn_pattern.card import ClassifierCard, Scores

MEASURES = ("precision", "recall", "F1", "AUPRC")


def print_scores(card: ClassifierCard) -> None:
    def cells(scores: Scores) -> list[str]:
        return ["-" if value is None else f"{value:.3f}" for value in dict(scores).values()]

    report = card.report
    print_table(("method", *MEASURES), [(m, *cells(s)) for m, s in report.methods.items()])
    print()
    print_table(
        ("label", *MEASURES, "segments"),
        [(label, *cells(s), report.held_out[label]) for label, s in report.labels.items()],
    )
    print(f"\n{printable(card.summary)}")
    if card.refitted:
        print("The published weights were then tuned again, on every row.")


def print_timeline(result: Classification, with_ids: bool, spans: bool) -> None:
    header = ["id", "start", "end", "label", "probability"]
    rows = [
        [each.id, str(each.start), str(each.end), each.label, f"{each.probability:.3f}"]
        for each in (result.spans() if spans else result.segments())
    ]
    print_table(header[not with_ids :], [row[not with_ids :] for row in rows])


def timeline_rows(result: Classification, with_ids: bool) -> list[list[object]]:
    """For a CSV file: a header, then each segment."""
    rows: list[list[object]] = [
        ["id", "start", "end", "label", *(f"p({each})" for each in result.labels)]
    ]
    for id, each in zip(result.ids, result.patterns, strict=True):
        rows.append([id, each.start, each.end, each.label, *each.probabilities.values()])
    return [row[not with_ids :] for row in rows]


def timeline_document(result: Classification, with_ids: bool) -> dict[str, object]:
    pairs = zip(result.ids, result.patterns, strict=True)
    patterns = [dict(each) | ({"id": id} if with_ids else {}) for id, each in pairs]
    return {"model": result.model, "patterns": patterns}
