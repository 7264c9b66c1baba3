"""Fronts one vLLM server, and sends it requests only while it passes the stored probes."""

import asyncio
import itertools
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import numpy as np
import structlog
from pydantic import PositiveFloat

from tvnn.errors import TvnnError, UnavailableError, quote
from tvnn.messages import command
from tvnn.schemas.pattern import ClassifierInfo, ClassifyResponse
from tvnn.series.arrays import Floats
from tvnn.server import Service
from tvnn.server.settings import EnvironmentSettings
from tvnn.store import Store
from tvnn_pattern.app.limiter import ConcurrencyLimiter
from tvnn_pattern.app.query import Query, covers, not_served
from tvnn_pattern.classifier import Batch, Classifier, Probe, built_in, describe, find
from tvnn_pattern.engines.vllm import VllmEngine, VllmTimeoutError, failed

WATCH_SECONDS = 0.5
PROBING_SHARE = 0.05  # Of vLLM's time, at most.
BATCH = 64

log = structlog.get_logger()


class GatewaySettings(EnvironmentSettings):
    vllm_timeout: PositiveFloat = 5


@dataclass
class Link:
    """A server that has passed every probe. `name` is what it calls the classifier."""

    name: str
    classifier: Classifier
    limiter: ConcurrencyLimiter
    prompt_seconds: float
    in_doubt: bool = False
    """Whether a call has timed out since the last check began."""


class Gateway:
    def __init__(self, app: Service, store: Store, url: str, model: str | None) -> None:
        self._store, self._model, self._workers = store, model, app.workers
        timeout = GatewaySettings.load().vllm_timeout
        self._engine = VllmEngine(url, os.environ.get("VLLM_API_KEY"), timeout)
        self._link: Link | None = None
        self._fault: TvnnError = failed("has not been checked yet")
        self._known: Classifier | None = None
        app.lifespans.append(self._watching)
        app.ready_checks.append(self._check_ready)

    async def classify(self, query: Query) -> ClassifyResponse:
        link = self._sound_link()
        classifier = link.classifier
        if not covers(query.model, classifier.ref):
            raise not_served(query.model, classifier.ref)

        def prepare() -> tuple[Batch, list[str]]:
            batch = query.batch(classifier)
            return batch, classifier.protocol.format.write(batch.encoded)

        if 0 < len(query.matrices) <= BATCH:
            batch, prompts = prepare()
        else:
            self._workers.check(cost := query.cost(classifier, prompt_cost=0))
            batch, prompts = await self._workers.run(prepare, cost=cost.cells)
        parts = []
        while prompts:
            size = int(min(BATCH, link.limiter.total))
            parts.append(await self._ask(link, prompts[:size]))
            prompts = prompts[size:]
        return classifier.response(batch, np.concatenate(parts))

    def models(self) -> list[ClassifierInfo]:
        """What vLLM serves or last served or, until it has answered, what it should."""
        if self._known is not None:
            return [self._known.info]
        try:
            return [describe(find(self._store, self._model, verify=False))]
        except TvnnError:
            return []

    async def _check_ready(self) -> None:
        self._sound_link()

    def _sound_link(self) -> Link:
        if self._link is None:
            raise UnavailableError(str(self._fault), code=self._fault.code)
        return self._link

    async def _ask(self, link: Link, prompts: list[str]) -> Floats:
        async with link.limiter.taking(len(prompts)):
            self._sound_link()
            try:
                tokens = link.classifier.protocol.label_tokens
                return await self._engine.logits(link.name, prompts, tokens)
            except VllmTimeoutError as error:
                self._doubt(link, error)
                raise
            except UnavailableError as error:
                if self._link is link:
                    self._drop(error)
                raise

    @asynccontextmanager
    async def _watching(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
            await self._engine.close()

    async def _watch(self) -> None:
        while True:
            try:
                self._link = link = await self._connect()
                log.info("vllm ready", model=str(link.classifier.ref))
                await self._keep_checking(link)
            except TvnnError as error:
                self._drop(error)
            except Exception:  # If this loop ended, nothing would notice a fault or a recovery.
                log.exception("vllm check failed")
                self._drop(failed("could not be checked"))
            await asyncio.sleep(WATCH_SECONDS)

    async def _connect(self) -> Link:
        name = await self._engine.served_name()
        classifier = await asyncio.to_thread(self._open, name)
        seconds = min([await self._probe(name, classifier, p) for p in classifier.protocol.probes])
        return Link(name, classifier, ConcurrencyLimiter(self._engine.timeout), seconds)

    async def _keep_checking(self, link: Link) -> None:
        """Returns when a request has found a fault. `/health` can pass with the engine dead, and
        a name says nothing of the weights, so the check is a real prompt. A timeout is a fault only
        if the prompt that is sent after it times out too."""
        probes = itertools.cycle(link.classifier.protocol.probes)
        rounds = 1 + int(link.prompt_seconds / PROBING_SHARE / WATCH_SECONDS)
        for turn in itertools.count(1):
            await asyncio.sleep(WATCH_SECONDS)
            if self._link is not link:
                return
            confirming, link.in_doubt = link.in_doubt, False
            try:
                if confirming or turn % rounds == 0:
                    await self._probe(link.name, link.classifier, next(probes))
                elif await self._engine.served_name() != link.name:
                    raise failed("has changed its model", "vllm_wrong_model")
            except VllmTimeoutError as error:
                if confirming:
                    raise
                self._doubt(link, error)

    async def _probe(self, name: str, classifier: Classifier, probe: Probe) -> float:
        started = time.perf_counter()
        logits = await self._engine.logits(name, [probe.prompt], classifier.protocol.label_tokens)
        if not probe.agrees(logits[0]):
            raise failed(
                f"does not give the answers stored with {classifier.ref}: it has other weights, "
                "or is not in float32. Start it with " + command("vllm"),
                "vllm_wrong_model",
            )
        return time.perf_counter() - started

    def _open(self, name: str) -> Classifier:
        """The version that vLLM names or, if it was started by hand, the one expected of it."""
        refs = (*self._store.refs("classifier"), built_in().ref)
        if named := [ref for ref in refs if str(ref) == name]:
            if not covers(self._model, named[0]):
                raise failed(f"serves {name}, not {quote(self._model, 90)}", "vllm_wrong_model")
            choice: str | None = name
        else:
            choice = self._model
        if self._known is None or self._known.ref != find(self._store, choice, verify=False).ref:
            self._known = Classifier.load(find(self._store, choice))
        return self._known

    def _doubt(self, link: Link, error: VllmTimeoutError) -> None:
        if not link.in_doubt:
            log.warning("vllm timed out", detail=str(error))
        link.in_doubt, link.limiter.total = True, 1

    def _drop(self, fault: TvnnError) -> None:
        if self._link is not None or str(fault) != str(self._fault):
            log.warning("vllm not ready", code=fault.code, detail=str(fault))
        self._link, self._fault = None, fault
