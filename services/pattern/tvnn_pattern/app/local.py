"""Serves every stored classifier, or one, on the embedded engine."""

from collections.abc import Sequence
from contextlib import suppress

import torch

from tvnn.errors import DamagedModelError, NotFoundError, UnavailableError
from tvnn.schemas.common import KoopmanMatrix
from tvnn.schemas.pattern import ClassifierInfo, ClassifyResponse
from tvnn.server import ModelRegistry, Service
from tvnn.store import Store
from tvnn_pattern.app.choice import covers, not_served
from tvnn_pattern.classifier import describe
from tvnn_pattern.engines.embedded import EmbeddedClassifier

MODEL_BYTES_IN_CELL = 2**13
"""A prompt's cost grows with the weights: 0.4 s of one core for 135 million of them."""


class Local:
    def __init__(self, app: Service, store: Store, model: str | None) -> None:
        self._store, self._model, self._workers = store, model, app.workers
        self._catalogue = ModelRegistry(
            store,
            "classifier",
            EmbeddedClassifier.load,
            lambda loaded: loaded.nbytes,
            app.settings.model_memory_bytes,
            app.metrics,
        )
        torch.set_num_threads(min(torch.get_num_threads(), app.settings.threads))
        if model is None:
            app.lifespans.append(self._catalogue.following)
            app.ready_checks.append(self._catalogue.check_ready)
        else:
            store.resolve("classifier", model)
            app.ready_checks.append(self._check_chosen)

    async def classify(
        self, choice: str | None, matrices: Sequence[KoopmanMatrix]
    ) -> ClassifyResponse:
        loaded = await self._catalogue.fetch(self._allowed(choice))
        cost = len(matrices) * loaded.nbytes // MODEL_BYTES_IN_CELL
        return await self._workers.run(loaded.classify, matrices, cost=cost)

    def models(self) -> list[ClassifierInfo]:
        """A version that was rolled back comes after those that a bare name can mean."""
        versions = self._store.versions("classifier")[::-1]
        versions.sort(
            key=lambda each: (each.ref.name, self._store.is_withdrawn(each.kind, each.ref))
        )
        found = []
        for stored in versions:
            if covers(self._model, stored.ref) and not self._catalogue.damage(stored.ref):
                with suppress(DamagedModelError):
                    found.append(describe(stored))
        return found

    def _allowed(self, choice: str | None) -> str | None:
        if self._model is None:
            return choice
        if choice in (None, self._model, self._model.partition("@")[0]):
            return self._model
        if choice is not None and choice.partition("@")[0] == self._model:
            return choice
        raise not_served(choice, self._model)

    async def _check_chosen(self) -> None:
        try:
            await self._catalogue.fetch(self._model)
        except NotFoundError as error:
            raise UnavailableError(str(error), code=error.code) from None
