"""A finished model in memory, and its way into the store and back."""

from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
from pydantic import TypeAdapter

from tvnn.schemas.common import ModelRef, Notice
from tvnn.store import Store, StoredModel
from tvnn_forecast.inference.card import NETWORK_CONFIG, NETWORK_WEIGHTS, ModelCard
from tvnn_forecast.inference.trained import TrainedForecaster
from tvnn_forecast.paper import stepwise
from tvnn_forecast.paper.network import TVNN
from tvnn_forecast.training import ensemble

UNSTORED = ModelRef(name="unsaved", version="0")


@dataclass(frozen=True, eq=False)
class TrainedModel:
    card: ModelCard
    network: TVNN
    files: dict[str, bytes]
    notices: list[Notice]

    def forecaster(self) -> TrainedForecaster:
        return TrainedForecaster(UNSTORED, self.card, self.files)

    def publish(
        self, store: Store, name: str, new_name_only: bool = False, source: str | None = None
    ) -> StoredModel:
        def write(folder: Path) -> None:
            for file, data in self.files.items():
                (folder / file).write_bytes(data)

        meta = self.card.model_dump(mode="json") | {"source": source}
        return store.publish("forecaster", name, write, meta, new_name_only=new_name_only)


def load_network(stored: StoredModel) -> TVNN:
    """The torch model behind a stored version's graphs. It works on scaled values."""
    either = ensemble.EnsembleConfig | stepwise.StepwiseConfig
    config = TypeAdapter[ensemble.EnsembleConfig | stepwise.StepwiseConfig](either).validate_json(
        (stored.path / NETWORK_CONFIG).read_bytes()
    )
    network = ensemble.build(config) if config.kind == "ensemble" else stepwise.build(config)
    network.load_state_dict(safetensors.torch.load_file(stored.path / NETWORK_WEIGHTS))
    return network
