"""Loaded models that follow the store, within a limit of memory."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

import structlog

from tvnn.errors import DamagedModelError, NotFoundError, TvnnError, UnavailableError
from tvnn.schemas.common import ModelRef
from tvnn.server.metrics import Metrics
from tvnn.store import Kind, Store, StoredModel

Model = TypeVar("Model")

FRESH_SECONDS = 0.1
REFRESH_SECONDS = 2.0
RETRY_SECONDS = 10.0

log = structlog.get_logger()


@dataclass
class Loaded(Generic[Model]):
    model: Model
    size: int
    used: float


@dataclass(frozen=True)
class LoadFailure:
    message: str
    code: str
    time: float


class ModelRegistry(Generic[Model]):
    """A version takes traffic only once `load` has returned it. If `load` or a checksum fails, a
    bare name falls back to the version before. The least recently used models make room."""

    def __init__(
        self,
        store: Store,
        kind: Kind,
        load: Callable[[StoredModel], Model],
        size: Callable[[Model], int],
        max_bytes: int,
        metrics: Metrics,
    ) -> None:
        self.store, self.kind = store, kind
        self._load, self._size, self._max_bytes, self._metrics = load, size, max_bytes, metrics
        self._loaded: dict[ModelRef, Loaded[Model]] = {}
        self._damaged: dict[ModelRef, LoadFailure] = {}
        self._chosen: dict[str | None, tuple[Loaded[Model], float]] = {}
        self._ever_loaded: set[ModelRef] = set()
        self._current: list[ModelRef] = []
        self._lock = threading.Lock()
        metrics.model_bytes.set_function(self.bytes_loaded)
        metrics.damaged.set_function(lambda: len(self._damaged))

    def bytes_loaded(self) -> int:
        return sum(loaded.size for loaded in list(self._loaded.values()))

    def damage(self, ref: ModelRef) -> str | None:
        """Why a version is being skipped, if it is."""
        return damage.message if (damage := self._damaged.get(ref)) else None

    def peek(self, choice: str | None) -> Model | None:
        """The model, if the store was asked about it just now. Never touches the disk."""
        chosen, now = self._chosen.get(choice), time.monotonic()
        if chosen is None or now > chosen[1]:
            return None
        chosen[0].used = now
        return chosen[0].model

    async def fetch(self, choice: str | None) -> Model:
        model = self.peek(choice)
        return model if model is not None else await asyncio.to_thread(self.get, choice)

    def get(self, choice: str | None) -> Model:
        """The model for `name`, `name@version` or None. May read the disk, so not for the loop."""
        if (model := self.peek(choice)) is not None:
            return model
        if previous := self._chosen.get(choice):
            # While this thread looks for a newer version, other requests keep the one in service.
            self._chosen[choice] = previous[0], time.monotonic() + REFRESH_SECONDS
        try:
            loaded = self.find(choice)
        except TvnnError as error:
            last = previous[0] if previous else self._last_known(choice)
            if last and error.code == "store_not_readable":
                return last.model
            self._chosen.pop(choice, None)
            raise
        loaded.used = time.monotonic()
        self._chosen[choice] = loaded, loaded.used + FRESH_SECONDS
        return loaded.model

    def find(self, choice: str | None) -> Loaded[Model]:
        """Asks the store what `choice` means now."""
        self._check_store()
        return self._first_intact(self.store.resolve(self.kind, choice))

    def refresh(self) -> None:
        """Forgets removed versions. Loads new ones, if their name is in use or there is room."""
        self._check_store()
        known = {*self._ever_loaded.copy(), *self._damaged.copy()}
        stored = set(self.store.refs(self.kind))
        if removed := known - stored:
            with self._lock:
                self._drop(removed & self._loaded.keys())
                self._ever_loaded -= removed
                for ref in removed:
                    self._damaged.pop(ref, None)
        in_use = {ref.name for ref in self._loaded.copy()}
        current = []
        for name in sorted({ref.name for ref in stored}):
            with suppress(DamagedModelError, NotFoundError):
                refs = self.store.resolve(self.kind, name)
                current.append(refs[0])
                wanted = name in in_use or self.bytes_loaded() < self._max_bytes / 2
                # One that was pushed out waits for a request, or two would take turns for ever.
                if wanted and not (refs[0] in self._ever_loaded and refs[0] not in self._damaged):
                    self._first_intact(refs)
        self._current = current

    async def check_ready(self) -> None:
        """Ready unless the store has models and none of them can be served."""
        if self._damaged and not self._loaded:
            raise DamagedModelError(
                "Every stored model is damaged. GET /models and the log say how."
            )

    @asynccontextmanager
    async def following(self) -> AsyncIterator[None]:
        """A lifespan: loads the current models, and keeps doing so."""

        async def keep_refreshing() -> None:
            while True:
                await asyncio.sleep(REFRESH_SECONDS)
                try:
                    await asyncio.to_thread(self.refresh)
                    self._metrics.store_readable.set(1)
                except TvnnError as error:
                    log.warning("store unreadable", detail=str(error))
                    self._metrics.store_readable.set(0)

        await asyncio.to_thread(self.refresh)
        task = asyncio.create_task(keep_refreshing())
        try:
            yield
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    def _check_store(self) -> None:
        """A volume that is unmounted looks like an empty store, but no model was removed."""
        if self._ever_loaded and not self.store.has_held(self.kind):
            raise UnavailableError(
                "The store's folder has vanished. Bring it back, or restart the service to begin "
                "with an empty one.",
                code="store_not_readable",
            )

    def _last_known(self, choice: str | None) -> Loaded[Model] | None:
        """What `choice` meant when the store was last read, if that is loaded."""
        meanings: dict[str | None, ModelRef] = {str(ref): ref for ref in self._loaded.copy()}
        meanings |= {ref.name: ref for ref in self._current}
        if len(self._current) == 1:
            meanings[None] = self._current[0]
        return self._loaded.get(meanings[choice]) if choice in meanings else None

    def _first_intact(self, refs: list[ModelRef]) -> Loaded[Model]:
        failures = []
        for ref in refs:
            outcome = self._loaded.get(ref) or self._try_to_load(ref)
            if isinstance(outcome, Loaded):
                return outcome
            failures.append(outcome)
        raise DamagedModelError(failures[0].message, code=failures[0].code)

    def _try_to_load(self, ref: ModelRef) -> Loaded[Model] | LoadFailure:
        known = self._damaged.get(ref)
        if known and time.monotonic() < known.time + RETRY_SECONDS:
            return known
        with self._lock:
            if ref in self._loaded:
                return self._loaded[ref]
            try:
                model = self._load(self.store.read(self.kind, ref))
            except Exception as error:  # Whatever a bad file does to a library, others must serve.
                return self._skip(ref, error)
            self._damaged.pop(ref, None)
            loaded = Loaded(model, self._size(model), time.monotonic())
            while self._loaded and self.bytes_loaded() + loaded.size > self._max_bytes:
                self._drop([min(self._loaded, key=lambda each: self._loaded[each].used)])
            self._loaded[ref] = loaded
            self._ever_loaded.add(ref)
            self._metrics.model_loads.labels(ref.name, "loaded").inc()
            log.info("model loaded", model=str(ref))
            return loaded

    def _skip(self, ref: ModelRef, error: Exception) -> LoadFailure:
        expected = isinstance(error, TvnnError)
        if not isinstance(error, TvnnError):
            error = DamagedModelError(f"{ref} cannot be loaded ({type(error).__name__}).")
        if ref not in self._damaged:
            self._metrics.model_loads.labels(ref.name, "damaged").inc()
            log.error("model skipped", model=str(ref), detail=str(error), exc_info=not expected)
        self._damaged[ref] = damage = LoadFailure(error.message, error.code, time.monotonic())
        return damage

    def _drop(self, refs: Iterable[ModelRef]) -> None:
        for ref in refs:
            dropped = self._loaded.pop(ref)
            for choice, (loaded, _) in list(self._chosen.items()):
                if loaded is dropped:
                    self._chosen.pop(choice, None)
