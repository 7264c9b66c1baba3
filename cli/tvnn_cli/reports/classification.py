"""A classifier's scores, and the labels that it gives."""

from tvnn.results import Classification
from tvnn.schemas.pattern import UNFAMILIAR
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
    if card.marks:
        print("\nWhat sets each label apart, one feature at a time:")
        print_table(
            ("label", "has a", "column", "AUC"),
            [
                (
                    label,
                    f"{'higher' if m.higher else 'lower'} {m.feature}",
                    m.column,
                    f"{m.auc:.2f}",
                )
                for label, marks in card.marks.items()
                for m in marks
            ],
        )
    print(f"\n{printable(card.summary)}")
    if report.subjects:
        print(report.subjects.in_words())
    if card.refitted:
        print("The published weights were then tuned again, on every row.")


def print_timeline(result: Classification, with_ids: bool, spans: bool) -> None:
    header = ["id", "start", "end", "label", "probability"]
    rows = [
        [
            each.id,
            str(each.start),
            str(each.end),
            *_verdict(each.label, each.probability, each.unfamiliar),
        ]
        for each in (result.spans() if spans else result.segments())
    ]
    print_table(header[not with_ids :], [row[not with_ids :] for row in rows])
    if result.by_subject:
        print("\nFor each series as a whole:")
        rows = [
            [id, *_verdict(each.label, each.probabilities[each.label], each.unfamiliar)]
            for id, each in result.subjects().items()
        ]
        print_table(["id", "label", "probability"], rows)


def _verdict(label: str, probability: float, unfamiliar: bool | None) -> tuple[str, str]:
    return (
        (f"{UNFAMILIAR} (nearest: {label})", "-") if unfamiliar else (label, f"{probability:.3f}")
    )


def timeline_rows(result: Classification, with_ids: bool) -> list[list[object]]:
    """For a CSV file: a header, then each segment."""
    rows: list[list[object]] = [
        ["id", "start", "end", "label", *(f"p({each})" for each in result.labels)]
    ]
    rows[0] += [UNFAMILIAR, "classifier_f1", *["subject_label"] * result.by_subject]
    subjects = result.subjects()
    for id, each in zip(result.ids, result.patterns, strict=True):
        rows.append([id, each.start, each.end, each.label, *each.probabilities.values()])
        rows[-1] += [each.unfamiliar, "untested" if result.f1 is None else result.f1]
        if result.by_subject:
            rows[-1].append(UNFAMILIAR if subjects[id].unfamiliar else subjects[id].label)
    return [row[not with_ids :] for row in rows]


def timeline_document(result: Classification, with_ids: bool) -> dict[str, object]:
    pairs = zip(result.ids, result.patterns, strict=True)
    patterns = [dict(each) | ({"id": id} if with_ids else {}) for id, each in pairs]
    subjects = result.subjects() if result.by_subject else {}
    document = {
        "model": result.model,
        "patterns": patterns,
        "f1": result.f1,
        "tested": result.tested,
    }
    if with_ids:
        return document | {"subjects": [{"id": id, **dict(each)} for id, each in subjects.items()]}
    return document | {"subject": next(iter(subjects.values()), None)}
