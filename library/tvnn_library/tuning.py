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
from tvnn.messages import command, option
from tvnn.progress import Progress, between, showing
from tvnn.results.result import Result
from tvnn.results.text import printable, table_text
from tvnn.schemas.common import ModelRef, Notice
from tvnn.series.frame import Frame
from tvnn.store import Store, StoredModel
from tvnn.store.manifest import MAX_NAME
from tvnn_forecast.inference.card import CLASSIFIER_FINGERPRINTS
from tvnn_forecast.inference.fingerprints import Fingerprints
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.loading import load_forecaster
from tvnn_forecast.jobs.folder import OWN_SUFFIX
from tvnn_library.models import forecaster_of, open_store, train
from tvnn_library.segments import labelled_matrices
from tvnn_pattern.card import ClassifierCard, Scores
from tvnn_pattern.prompt import Form
from tvnn_pattern.tuning.examples import check_labels
from tvnn_pattern.tuning.settings import TuneSettings

if TYPE_CHECKING:
    import pandas as pd

OWN_HORIZON = 16
PREPARING_SHARE = 0.2  # Of the progress bar.
MEASURES = ("precision", "recall", "F1", "AUPRC")


@dataclass(frozen=True, eq=False, repr=False)
class Classifier(Result):
    """A published classifier and its held-out scores. Give it to `tvnn.classify` as `model`."""

    store: Store
    stored: StoredModel
    card: ClassifierCard
    notices: list[Notice]

    @property
    def ref(self) -> ModelRef:
        return self.stored.ref

    @property
    def forecaster(self) -> ModelRef | None:
        """The only version whose matrices it reads, if it is bound to one."""
        return self.stored.needs

    @property
    def reads(self) -> str:
        if self.forecaster:
            return f"for the forecaster {self.forecaster}"
        return "for whole cases" if self.card.whole else f"for windows of {self.card.window:,} rows"

    def summary(self) -> str:
        subjects = f" {self.card.tested(new_subject=True)}" if self.card.new_subjects else ""
        return f"Classifier {self.ref}, {self.reads}. {self.card.summary}{subjects}"

    def to_frame(self) -> "pd.DataFrame":
        """Each method's scores, as means over the labels."""
        import pandas as pd

        return pd.DataFrame([{"method": name, **dict(s)} for name, s in self._methods().items()])

    def _methods(self) -> dict[str, Scores]:
        new = self.card.new_subjects
        others = {"language model, on new subjects": new.scores} if new else {}
        return {str(name): scores for name, scores in self.card.report.methods.items()} | others

    def to_text(self) -> str:
        """What `tvnn finetune` prints: the scores by method and by label, and the marks."""

        def cells(scores: Scores) -> list[str]:
            return ["-" if value is None else f"{value:.3f}" for value in dict(scores).values()]

        card, report = self.card, self.card.report
        methods = [(method, *cells(scores)) for method, scores in self._methods().items()]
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
        if card.new_subjects:
            lines.append(card.tested(new_subject=True))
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
    window: int | None = None,
    steps: int | None = None,
    seed: int | None = None,
    refit: bool | None = None,
    store: StoreFolder = None,
    progress: ShowProgress = True,
    **options: Any,
) -> Classifier:
    """Tunes a language model to name the regimes in `label_column`, and publishes it as `name`.

    Labels that were named to `tvnn.read` need no naming again. `base` is a hub id, a folder, or
    "compact": a small model trained from scratch in seconds. `window` is the rows that get one
    label; left out, it is chosen on held-out rows, and cases with one label each are read whole.
    A stored `forecaster`, or `prompt="paper"`, takes the paper's route: the classifier then reads
    one forecaster's matrices. It needs the `finetune` extra.

    >>> fast = np.arange(800) // 100 % 2 == 1
    >>> pulse = np.sin(np.cumsum(np.where(fast, 1.0, 0.3)))
    >>> table = pd.DataFrame({"pulse": pulse, "phase": np.where(fast, "run", "rest")})
    >>> quick = {"base": "compact", "window": 32, "steps": 5, "progress": False}
    >>> tvnn.finetune(table, label_column="phase", name="phases", **quick).ref.name
    'phases'
    """
    settings = settings_from(
        TuneSettings, base=base, steps=steps, seed=seed, refit=refit, window=window
    )
    models = open_store(store)
    models.check_can_publish("classifier", name)
    source = None if forecaster is None else _stored_forecaster(forecaster, models)
    dataset = dataset_of(data, options, label_column=label_column)
    _check_arguments(dataset.layout.label_column, source, prompt, window)
    with showing(f"Tuning {name}", progress) as report, ExitStack() as undo:
        if source is None and prompt == "paper":
            own_name = name[: MAX_NAME - len(OWN_SUFFIX)] + OWN_SUFFIX
            # In closed form: the local operator does not depend on gradient steps.
            trained = train(dataset, OWN_HORIZON, steps=0, progress=between(report, 0, 0.1))
            source, report = (
                load_forecaster(trained.publish(models, own_name)),
                between(report, 0.1, 1),
            )
            undo.callback(models.remove, "forecaster", str(source.ref))
        tuned = tune(models, source, dataset.frames, name, settings, report, prompt)
        undo.pop_all()
    return replace(tuned, notices=list(dict.fromkeys([*dataset.notices, *tuned.notices])))


def tune(
    store: Store,
    forecaster: Forecaster | None,
    frames: Sequence[Frame],
    name: str,
    settings: TuneSettings,
    progress: Progress | None = None,
    prompt: Form | None = None,
) -> Classifier:
    """Tunes on frames that have labels, and publishes, bound to the forecaster if there is one."""
    if forecaster is None:
        from tvnn_pattern.tuning.windowing import labelled_windows

        data = labelled_windows(frames, settings.window, between(progress, 0, PREPARING_SHARE))
    else:
        assert forecaster.card is not None
        data = labelled_matrices(forecaster, frames, prompt or forecaster.card.recipe)
    check_labels(data.examples)  # Before the seconds that torch takes to import.
    from tvnn_pattern.tuning.tune import tune_classifier

    tuned = tune_classifier(data, settings, between(progress, PREPARING_SHARE, 1))
    files = {}
    if columns := tuned.card.columns:  # So that the page knows these series again.
        fingerprints = Fingerprints.of([frame.select(columns) for frame in frames])
        files[CLASSIFIER_FINGERPRINTS] = fingerprints.dump()
    return Classifier(store, tuned.publish(store, name, files), tuned.card, list(tuned.notices))


def _check_arguments(
    header: str | None, source: Forecaster | None, prompt: Form | None, window: int | None
) -> None:
    if header is None:
        raise InputError(
            "The data has no labels. Name their column with " + option("label_column") + "."
        )
    if source and source.card and header in source.card.columns:
        raise InputError(
            f"The forecaster {source.ref} has {quote(header)} among its variables, so its "
            "matrices would give the answer away. Train it again, with "
            + option("columns")
            + " naming the measured variables only.",
            code="label_is_a_variable",
        )
    if window is not None and (source or prompt == "paper"):
        raise InputError(
            "A classifier of a forecaster's matrices labels that forecaster's segments. Leave out "
            + option("window")
            + ".",
            code="invalid_window",
        )


def _stored_forecaster(choice: ModelChoice, models: Store) -> Forecaster:
    source = forecaster_of(choice, models.root)
    stored = models.refs("forecaster", source.ref.name)
    if not isinstance(source, Forecaster) or source.ref not in stored:
        raise NotFoundError(
            "A classifier can be bound only to a stored forecaster, and "
            + option("forecaster")
            + f" is {source.ref}, which is not in the store. Leave it out, or make one with "
            + command("train")
            + " and save it.",
            code="unknown_model",
        )
    return source
