"""The service's routes, over either engine."""

import time
from collections.abc import Sequence
from typing import Protocol

from fastapi import Request, Response

from tvnn.schemas.common import KoopmanMatrix
from tvnn.schemas.pattern import ClassifierInfo, ClassifierList, ClassifyRequest, ClassifyResponse
from tvnn.server import ServerSettings, Service, json_response, problems, read_json
from tvnn.store import Store
from tvnn_pattern.app.gateway import Gateway

ROUTE = "/classify-pattern"
DESCRIPTION = (
    "Names the dynamic regime of a segment from its Koopman matrix. Get the matrices from the "
    "forecast service, asking for the forecaster that `GET /models` shows here."
)


class Backend(Protocol):
    async def classify(
        self, choice: str | None, matrices: Sequence[KoopmanMatrix]
    ) -> ClassifyResponse: ...

    def models(self) -> list[ClassifierInfo]: ...


def create_app(
    store: Store, settings: ServerSettings, *, vllm_url: str | None = None, model: str | None = None
) -> Service:
    """With `vllm_url`, fronts that server and imports no torch. `model` limits what is served."""
    app = Service("tvnn pattern", DESCRIPTION, settings)
    backend: Backend
    if vllm_url is not None:
        backend = Gateway(app, store, vllm_url, model)
    else:
        from tvnn_pattern.app.local import Local

        backend = Local(app, store, model)

    @app.post_json(
        ROUTE,
        ClassifyRequest,
        ClassifyResponse,
        responses=problems(404, 409),
        summary="Name each matrix's regime",
        tags=["patterns"],
    )
    async def classify_pattern(request: Request) -> Response:
        started = time.perf_counter()
        body = await read_json(request, ClassifyRequest)
        parsed = time.perf_counter()
        answer = await backend.classify(body.model, body.matrices)
        seconds = {"parse": parsed - started, "classify": time.perf_counter() - parsed}
        app.metrics.stages(ROUTE, answer.model.name, **seconds)
        return json_response(answer)

    @app.get("/models", summary="The classifiers, and the forecaster of each", tags=["patterns"])
    def list_models() -> ClassifierList:
        return ClassifierList(models=backend.models())

    return app
