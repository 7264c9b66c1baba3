"""`tvnn.train` and `tvnn.load`, and the model that they give."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tvnn.arguments import (
    Data,
    Horizon,
    ModelChoice,
    Names,
    ShowProgress,
    StoreFolder,
    checked,
    dataset_of,
    name_of,
    settings_from,
)
from tvnn.errors import InputError
from tvnn.messages import count
from tvnn.progress import showing
from tvnn.schemas.common import ModelRef, Notice
from tvnn.schemas.training import Mask, Recipe, TrainSettings
from tvnn.store import Store, StoredModel
from tvnn.wording import for_python
from tvnn_forecast.inference.card import ModelCard
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.loading import BASE, built_in, load_forecaster


class Model:
    """A forecaster in memory. Give it to `tvnn.forecast` and the others as `model`."""

    def __init__(
        self,
        forecaster: Forecaster,
        publish: Callable[..., StoredModel],
        notices: Sequence[Notice] = (),
    ) -> None:
        self.forecaster, self.publish, self.notices = forecaster, publish, list(notices)

    @property
    def ref(self) -> ModelRef:
        """Its name and version, once it has been saved."""
        return self.forecaster.ref

    @property
    def card(self) -> ModelCard | None:
        """Its training data, what training chose, and how well it did. None for `tvnn/base`."""
        return self.forecaster.card

    @for_python
    @checked
    def save(self, name: str, *, store: StoreFolder = None) -> ModelRef:
        """Publishes it as the newest version of `name`, for `tvnn.load` and the services."""
        self.forecaster = load_forecaster(self.publish(open_store(store), name))
        return self.ref

    def summary(self) -> str:
        """What training chose, and the skill that it reached."""
        if self.card is None:
            return "Pretrained on simulations. It takes any columns, at any step."
        scores = self.card.validation
        if not scores.origins:
            return (
                f"{self.card.summary} Its rows vary too little, or lie too far apart, to test it."
            )
        gain = "" if scores.gain is None else f" Gain over {BASE}: {scores.gain:.1%}."
        if scores.skill is None:
            skill = " is undefined: that forecast made no error"
        else:
            skill = (
                f": {scores.skill:.2f} (RMSE {scores.rmse:.3g} against "
                f"{scores.last_value_rmse:.3g}; {count(scores.origins, 'forecast')} "
                f"of {scores.held_out} that were held out)"
            )
        return f"{self.card.summary}{gain} Skill against the last-value forecast{skill}."

    def __repr__(self) -> str:
        notes = (f"note: {notice.message}" for notice in self.notices)
        return "\n".join([f"Model {self.ref}", self.summary(), *notes])


@checked
def train(
    data: Data,
    horizon: Horizon,
    *,
    known: Names = None,
    recipe: Recipe | None = None,
    seed: int | None = None,
    steps: int | None = None,
    segment: int | None = None,
    use_global: bool = True,
    use_local: bool = True,
    alpha: float | None = None,
    mask: Mask | None = None,
    epochs: int | None = None,
    progress: ShowProgress = True,
    **options: Any,
) -> Model:
    """Trains one forecaster on every series in the data. It needs the `train` extra.

    The settings are those of `tvnn.schemas.training.TrainSettings`; None means its default.
    Columns that are `known` are not trained on. The model's forecasts take them as drivers.

    >>> weeks = np.arange(120)
    >>> table = pd.DataFrame({"week": weeks, "flu": 50 + 20 * np.sin(weeks / 4)})
    >>> model = tvnn.train(table, horizon=4, steps=0, progress=False)
    >>> model.save("flu").name
    'flu'
    """
    settings = settings_from(
        TrainSettings,
        horizon=horizon,
        recipe=recipe,
        seed=seed,
        steps=steps,
        segment=segment,
        use_global=use_global,
        use_local=use_local,
        alpha=alpha,
        mask=mask,
        epochs=epochs,
    )
    dataset = dataset_of(data, options, known=known)
    with showing("Training", progress) as report:
        from tvnn_forecast.training.train import train as fit

        targets = dataset.without_drivers().frames
        trained = fit(targets, settings, report, dataset.layout.known_columns)
    notices = list(dict.fromkeys([*dataset.notices, *trained.notices]))
    return Model(trained.forecaster(), trained.publish, notices)


@checked
def load(name: str | ModelRef, *, store: StoreFolder = None) -> Model:
    """A forecaster: `name` for its current version, `name@version`, or "tvnn/base".

    >>> tvnn.load("tvnn/base").summary()
    'Pretrained on simulations. It takes any columns, at any step.'
    """
    source, forecaster = open_store(store), forecaster_of(name, store)

    def publish(target: Store, new_name: str) -> StoredModel:
        if forecaster.card is None:
            raise InputError(f"{BASE} is in every install, so there is nothing to save.")
        return target.publish_copy(source.read("forecaster", forecaster.ref), new_name)

    return Model(forecaster, publish)


def drivers_of(model: ModelChoice, store: str | Path | None) -> tuple[str, ...]:
    """Those that the model was trained with."""
    if isinstance(model, Model):
        return model.card.known if model.card else ()
    if model is None or built_in(choice := str(name_of(model))):
        return ()
    return tuple(open_store(store).open("forecaster", choice).meta.get("known", ()))


def open_store(folder: str | Path | None) -> Store:
    return Store(None if folder is None else Path(folder))


def forecaster_of(model: ModelChoice, store: str | Path | None) -> Forecaster:
    if isinstance(model, Model):
        return model.forecaster
    choice = BASE if model is None else str(name_of(model))
    return built_in(choice) or load_forecaster(open_store(store).open("forecaster", choice))
