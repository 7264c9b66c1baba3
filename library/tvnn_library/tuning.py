"""`tvnn.finetune`: from labelled series to a published classifier."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from tvnn.arguments import (
    Data,
    ModelChoice,
    ShowProgress,
    StoreFolder,
    checked,
    dataset_of,
    settings_from,
)
from tvnn.errors import InputError, NotFoundError, quote
from tvnn.progress import Progress, showing
from tvnn.results.result import Result
from tvnn.results.text import printable, table_text
from tvnn.schemas.common import ModelRef, Notice
from tvnn.series.frame import Frame
from tvnn.store import Store, StoredModel
from tvnn.store.manifest import MAX_NAME
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.loading import load_forecaster
from tvnn_forecast.jobs.folder import OWN_SUFFIX
from tvnn_library.marks import marks_of
from tvnn_library.models import forecaster_of, open_store, train
from tvnn_library.segments import labelled_examples
from tvnn_pattern.card import ClassifierCard, Scores
from tvnn_pattern.prompt import Form
from tvnn_pattern.tuning.checks import check_labels
from tvnn_pattern.tuning.settings import TuneSettings

if TYPE_CHECKING:
    import pandas as pd

OWN_HORIZON = 16
MEASURES = ("precision", "recall", "F1", "AUPRC")


@dataclass(frozen=True, eq=False, repr=False)
class Classifier(Result):
    """A published classifier and its held-out scores. Give it to `tvnn.classify` as `model`."""

    store: Store
    stored: StoredModel
    forecaster: ModelRef
    """The only version whose matrices it reads."""
    card: ClassifierCard
    notices: list[Notice]

    @property
    def ref(self) -> ModelRef:
        return self.stored.ref

    def summary(self) -> str:
        return f"Classifier {self.ref}, for the forecaster {self.forecaster}. {self.card.summary}"

    def to_frame(self) -> "pd.DataFrame":
        """Each method's scores, as means over the labels."""
        import pandas as pd

        methods = self.card.report.methods.items()
        return pd.DataFrame([{"method": name, **dict(scores)} for name, scores in methods])

    def to_text(self) -> str:
        """What `tvnn finetune` prints: the scores by method and by label, and the marks."""

        def cells(scores: Scores) -> list[str]:
            return ["-" if value is None else f"{value:.3f}" for value in dict(scores).values()]

        card, report = self.card, self.card.report
        methods = [(method, *cells(scores)) for method, scores in report.methods.items()]
        labels = [(label, *cells(s), report.held_out[label]) for label, s in report.labels.items()]
        lines = [table_text(("method", *MEASURES), methods), ""]
        lines.append(table_text(("label", *MEASURES, "segments"), labels))
        if marks := [
            (label, f"{'higher' if m.higher else 'lower'} {m.feature}", m.column, f"{m.auc:.2f}")
            for label, own in card.marks.items()
            for m in own
        ]:
            lines.append("\nWhat sets each label apart, one feature at a time:")
            lines.append(table_text(("label", "has a", "column", "AUC"), marks))
        lines.append(f"\n{printable(card.summary)}")
        if report.subjects:
            lines.append(report.subjects.in_words())
        if card.refitted:
            lines.append("The published weights were then tuned again, on every row.")
        return "\n".join(lines)

    def marks(self) -> "pd.DataFrame":
        """For each label, the columns and features that best set it apart."""
        import pandas as pd

        marks = self.card.marks.items()
        return pd.DataFrame(
            [{"label": label, **dict(each)} for label, own in marks for each in own]
        )


@checked
def finetune(
    data: Data,
    *,
    label_column: str | None = None,
    name: str,
    forecaster: ModelChoice = None,
    base: str | None = None,
    prompt: Form | None = None,
    steps: int | None = None,
    seed: int | None = None,
    refit: bool | None = None,
    store: StoreFolder = None,
    progress: ShowProgress = True,
    **options: Any,
) -> Classifier:
    """Tunes a language model to name the regimes in `label_column`, and publishes it as `name`.

    Labels that were named to `tvnn.read` need no naming again. `forecaster` is a stored one, whose
    matrices the classifier will read; left out, one is trained and stored as `NAME-forecaster`.
    `base` is a hub id, a folder, or "compact": a small model trained from scratch. It needs the
    `finetune` extra.

    >>> tvnn.finetune(table, label_column="phase", name="phases", base="compact")
    """
    settings = settings_from(
        TuneSettings, base=base, prompt=prompt, steps=steps, seed=seed, refit=refit
    )
    models = open_store(store)
    models.check_can_publish("classifier", name)
    source = None if forecaster is None else _stored_forecaster(forecaster, models)
    dataset = dataset_of(data, options, label_column=label_column)
    if (header := dataset.layout.label_column) is None:
        raise InputError("The data has no labels. Name their column with --label-column.")
    if source and source.card and header in source.card.columns:
        raise InputError(
            f"The forecaster {source.ref} has {quote(header)} among its variables, so its "
            "matrices would give the answer away. Train it again, with --columns naming the "
            "measured variables only.",
            code="label_is_a_variable",
        )
    with ExitStack() as undo:
        if source is None:
            own_name = name[: MAX_NAME - len(OWN_SUFFIX)] + OWN_SUFFIX
            # In closed form: the local operator does not depend on gradient steps.
            trained = train(dataset, OWN_HORIZON, steps=0, progress=progress)
            source = load_forecaster(trained.publish(models, own_name))
            undo.callback(models.remove, "forecaster", str(source.ref))
        with showing(f"Tuning {name}", progress) as report:
            tuned = tune(models, source, dataset.frames, name, settings, report)
        undo.pop_all()
    return replace(tuned, notices=list(dict.fromkeys([*dataset.notices, *tuned.notices])))


def _stored_forecaster(choice: ModelChoice, models: Store) -> Forecaster:
    source = forecaster_of(choice, models.root)
    stored = models.refs("forecaster", source.ref.name)
    if not isinstance(source, Forecaster) or source.ref not in stored:
        raise NotFoundError(
            f"A classifier is bound to a stored forecaster, and --forecaster is {source.ref}, "
            "which is not in the store. Leave it out, or make one with `tvnn train` and save it.",
            code="unknown_model",
        )
    return source


def tune(
    store: Store,
    forecaster: Forecaster,
    frames: Sequence[Frame],
    name: str,
    settings: TuneSettings,
    progress: Progress | None = None,
) -> Classifier:
    """Tunes on frames that have labels, and publishes, bound to this forecaster version."""
    examples, notices = labelled_examples(forecaster, frames)
    check_labels(examples)  # Before the seconds that torch takes to import.
    from tvnn_pattern.tuning.tune import tune_classifier

    assert forecaster.card is not None
    form = settings.prompt or forecaster.card.recipe
    tuned = tune_classifier(examples, settings.model_copy(update={"prompt": form}), progress)
    marks = marks_of([frame.select(forecaster.card.columns) for frame in frames], examples)
    tuned = replace(tuned, card=tuned.card.model_copy(update={"marks": marks}))
    stored = tuned.publish(store, name)
    return Classifier(store, stored, forecaster.ref, tuned.card, notices + tuned.notices)
