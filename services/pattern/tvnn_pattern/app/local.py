"""Serves `tvnn/patterns` and every stored classifier, or just one, on the embedded engine."""

import asyncio
from contextlib import suppress
from functools import partial

from tvnn.errors import DamagedModelError, NotFoundError, UnavailableError
from tvnn.schemas.pattern import BUILT_IN, ClassifierInfo, ClassifyResponse
from tvnn.server import ModelRegistry, Service
from tvnn.store import Store
from tvnn_pattern.app.query import Query, covers, not_served
from tvnn_pattern.classifier import built_in, default_for, describe, find, is_built_in
from tvnn_pattern.engines.embedded import EmbeddedClassifier


class Local:
    def __init__(self, app: Service, store: Store, model: str | None) -> None:
        self._store, self._model, self._workers = store, model, app.workers
        self._built_in = EmbeddedClassifier.load(built_in())
        self._registry = ModelRegistry(
            store,
            "classifier",
            partial(EmbeddedClassifier.load, threads=app.settings.threads),
            lambda loaded: loaded.engine.nbytes,
            app.settings.model_memory_bytes,
            app.metrics,
        )
        if model is None:
            app.lifespans.append(self._registry.following)
            app.ready_checks.append(self._registry.check_ready)
        else:
            find(store, model, verify=False)
            app.ready_checks.append(partial(self._check_chosen, model))

    async def classify(self, query: Query) -> ClassifyResponse:
        loaded = await self._fetch(await self._choice(query))
        self._workers.check(cost := query.cost(loaded.classifier, loaded.engine.prompt_cost))
        return await self._workers.run(
            lambda: loaded.answer(query.batch(loaded.classifier)), cost=cost.cells
        )

    def models(self) -> list[ClassifierInfo]:
        """A version that was rolled back comes after those that a bare name can mean."""
        versions = self._store.versions("classifier")[::-1]
        versions.sort(
            key=lambda each: (each.ref.name, self._store.is_withdrawn(each.kind, each.ref))
        )
        found = []
        for stored in (*versions, built_in()):
            if covers(self._model, stored.ref) and not self._registry.damage(stored.ref):
                with suppress(DamagedModelError):
                    found.append(describe(stored))
        return found

    async def _choice(self, query: Query) -> str:
        choice, served = query.model, self._model
        if served is None:
            if choice is None and query.matrices:
                return await asyncio.to_thread(default_for, self._store, query.matrices)
            return BUILT_IN if choice is None else choice
        if choice is None or choice in (served, served.partition("@")[0]):
            return served
        if choice.partition("@")[0] == served:
            return choice
        raise not_served(choice, served)

    async def _fetch(self, choice: str) -> EmbeddedClassifier:
        return self._built_in if is_built_in(choice) else await self._registry.fetch(choice)

    async def _check_chosen(self, model: str) -> None:
        try:
            await self._fetch(model)
        except NotFoundError as error:
            raise UnavailableError(str(error), code=error.code) from None
