"""A finished model in memory, and its way into the store."""

from dataclasses import dataclass
from pathlib import Path

from tvnn.schemas.common import ModelRef, Notice
from tvnn.store import Store, StoredModel
from tvnn_forecast.inference.card import ModelCard
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.loading import forecaster_from

UNSTORED = ModelRef(name="unsaved", version="0")


@dataclass(frozen=True, eq=False)
class TrainedModel:
    card: ModelCard
    files: dict[str, bytes]
    notices: list[Notice]

    def forecaster(self) -> Forecaster:
        return forecaster_from(UNSTORED, self.card, self.files)

    def publish(
        self, store: Store, name: str, new_name_only: bool = False, source: str | None = None
    ) -> StoredModel:
        def write(folder: Path) -> None:
            for file, data in self.files.items():
                (folder / file).write_bytes(data)

        meta = self.card.model_dump(mode="json") | {"source": source}
        return store.publish("forecaster", name, write, meta, new_name_only=new_name_only)
