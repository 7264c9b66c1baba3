"""`tvnn finetune`: from a labelled series to a published classifier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tvnn.errors import InputError, quote
from tvnn.schemas.common import Notice
from tvnn.store import Store, StoredModel
from tvnn.tables.options import ReadOptions
from tvnn_cli.output import JsonOption, print_json, print_notices, print_table, printable, progress
from tvnn_cli.reading import FileArgument, read_file, with_read_options
from tvnn_cli.store_option import StoreOption
from tvnn_pattern.tuning.settings import DEFAULT_BASE, DEFAULT_STEPS, TuneSettings

if TYPE_CHECKING:
    from tvnn.series.frame import Frame
    from tvnn_forecast.inference.forecaster import Forecaster
    from tvnn_pattern.card import ClassifierCard


@dataclass(frozen=True)
class TunedClassifier:
    stored: StoredModel
    card: "ClassifierCard"
    notices: list[Notice]


def tune(
    store: Store,
    forecaster: "Forecaster",
    frames: Sequence["Frame"],
    name: str,
    settings: TuneSettings,
    progress: Callable[[float, str], None] | None = None,
) -> TunedClassifier:
    """Tunes on frames that have labels, and publishes, bound to this forecaster version."""
    from tvnn_cli.segments import labelled_examples
    from tvnn_pattern.tuning.checks import check_labels

    examples, notices = labelled_examples(forecaster, frames)
    check_labels(examples)  # Before the seconds that torch takes to import.
    from tvnn_pattern.tuning.tune import tune_classifier

    form = settings.prompt or forecaster.card.recipe
    tuned = tune_classifier(examples, settings.model_copy(update={"prompt": form}), progress)
    return TunedClassifier(tuned.publish(store, name), tuned.card, notices + tuned.notices)


@with_read_options
def finetune(
    file: FileArgument,
    reading: ReadOptions,
    forecaster: Annotated[
        str, typer.Option(metavar="NAME[@VERSION]", help="The forecaster whose matrices it reads.")
    ],
    label_column: Annotated[
        str, typer.Option(metavar="COLUMN", help="Each row's regime. Cells may be empty.")
    ],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The classifier's name.")],
    base: Annotated[
        str,
        typer.Option(
            metavar="ID|DIR|compact",
            help="A hub id, a folder, or `compact`: a small Qwen2 trained from scratch in seconds.",
        ),
    ] = DEFAULT_BASE,
    prompt: Annotated[
        Literal["default", "paper"] | None,
        typer.Option(help="The prompt's form. Default: as the forecaster's recipe."),
    ] = None,
    steps: Annotated[int, typer.Option(min=1, help="Gradient steps.")] = DEFAULT_STEPS,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Fixes the result.")] = 0,
    refit: Annotated[
        bool | None,
        typer.Option(
            "--refit/--no-refit",
            help="After scoring, tune again on every row. Default: only the compact base does.",
            show_default=False,
        ),
    ] = None,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Tune a language model to name regimes, score it beside simpler ones, and publish it."""
    from tvnn_forecast.inference.forecaster import Forecaster

    models = Store(store)
    models.check_can_publish("classifier", name)
    source = Forecaster.load(models.open("forecaster", forecaster))
    table = read_file(file, reading)
    print_notices(table.notices)
    if (header := table.layout.label_column or label_column) in source.card.columns:
        raise InputError(
            f"The forecaster {source.ref} has {quote(header)} among its variables, so its "
            "matrices would give the answer away. Train it again, with --columns naming the "
            "measured variables only.",
            code="label_is_a_variable",
        )
    settings = TuneSettings(base=base, prompt=prompt, steps=steps, seed=seed, refit=refit)
    with progress(f"Tuning {name}") as report:
        tuned = tune(models, source, table.frames, name, settings, report)
    notices = [notice for notice in tuned.notices if notice not in table.notices]
    print_notices(notices)
    if json:
        refs = {"model": tuned.stored.ref, "forecaster": source.ref}
        print_json(refs | dict(tuned.card) | {"notices": [*table.notices, *notices]})
    else:
        print(f"Published {tuned.stored.ref}, for the forecaster {source.ref}.\n")
        print_report(tuned.card)


def print_report(card: "ClassifierCard") -> None:
    report, measures = card.report, ("precision", "recall", "F1", "AUPRC")

    def cells(scores: object) -> list[str]:
        values = (getattr(scores, measure.lower()) for measure in measures)
        return ["-" if value is None else f"{value:.3f}" for value in values]

    print_table(("method", *measures), [(m, *cells(s)) for m, s in report.methods.items()])
    print()
    print_table(
        ("label", *measures, "segments"),
        [(label, *cells(s), report.held_out[label]) for label, s in report.labels.items()],
    )
    print(f"\n{printable(card.summary)}")
    if card.refitted:
        print("The published weights were then tuned again, on every row.")


def register(app: typer.Typer) -> None:
    app.command()(finetune)
