"""Prometheus metrics, in a registry of the service's own.

Labels are routes' templates and stored models' names, never a caller's text, so they are bounded.
"""

from collections.abc import Callable
from functools import cache
from time import perf_counter
from typing import TypeVar, TypeVarTuple

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)


Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


class Stopwatch:
    """The seconds of each stage of one request."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    def time(
        self, stage: str, job: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        started = perf_counter()
        result = job(*arguments)
        self.seconds[stage] = self.seconds.get(stage, 0) + perf_counter() - started
        return result


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        requests = Counter("tvnn_requests", "Replies sent.", ["route", "status"], registry=registry)
        seconds = Histogram(
            "tvnn_request_seconds",
            "From a request's headers to its reply.",
            ["route"],
            buckets=SECONDS,
            registry=registry,
        )
        stages = Histogram(
            "tvnn_stage_seconds",
            "Time in each stage of an answered request.",
            ["route", "model", "stage"],
            buckets=SECONDS,
            registry=registry,
        )
        self.in_flight = Gauge("tvnn_in_flight", "Requests being worked on.", registry=registry)
        self.model_bytes = Gauge("tvnn_model_bytes", "Size of loaded models.", registry=registry)
        self.model_loads = Counter(
            "tvnn_model_loads",
            "Versions loaded or refused.",
            ["model", "result"],
            registry=registry,
        )
        self.damaged = Gauge(
            "tvnn_damaged_versions", "Versions that are being skipped.", registry=registry
        )
        self.store_readable = Gauge(
            "tvnn_store_readable", "0 while the store cannot be read.", registry=registry
        )
        self.store_readable.set(1)
        # Looking up a labelled child costs more than using it.
        self._requests = cache(requests.labels)
        self._seconds = cache(seconds.labels)
        self._stages = cache(stages.labels)

    def request(self, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).inc()
        self._seconds(route).observe(seconds)

    def stages(self, route: str, model: str, /, **seconds_of_stage: float) -> None:
        for stage, seconds in seconds_of_stage.items():
            self._stages(route, model, stage).observe(seconds)
