"""The forecasters that the service answers for: the store's, and `tvnn/base`."""

from tvnn.schemas.training import ForecasterVersion, ModelList
from tvnn.server import ModelRegistry
from tvnn.server.metrics import Metrics
from tvnn.server.registry import Loaded
from tvnn.store import Store, list_versions
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.loading import BASE, built_in, load_base, load_forecaster


class Forecasters(ModelRegistry[Forecaster]):
    def __init__(self, store: Store, max_bytes: int, metrics: Metrics) -> None:
        super().__init__(store, "forecaster", load_forecaster, _memory, max_bytes, metrics)
        self._base = load_base()

    def peek(self, choice: str | None) -> Forecaster | None:
        """No choice means `tvnn/base`, whatever the store holds."""
        return self._base if choice in (None, BASE) else super().peek(choice)

    def find(self, choice: str | None) -> Loaded[Forecaster]:
        if choice is not None and (base := built_in(choice)):
            return Loaded(base, size=0, used=0)
        return super().find(choice)

    def listing(self) -> ModelList:
        self.refresh()
        base = ForecasterVersion(
            **dict(self._base.ref),
            created=None,
            current=True,
            withdrawn=False,
            error=None,
            min_rows=self._base.spec.min_rows,
            context=self._base.spec.context,
        )
        stored = list_versions(self.store, self.kind, damage=self.damage)
        return ModelList.model_validate({"models": [*stored, base]})


def _memory(forecaster: Forecaster) -> int:
    """ONNX Runtime holds the file, the weights and a packed copy, and about 2 MiB of its own. A
    tuned `tvnn/base` also keeps the working memory of its largest run."""
    kept = 12 if forecaster.card and forecaster.card.adapted_from else 0
    return 3 * forecaster.nbytes + (2 + kept) * 2**20
