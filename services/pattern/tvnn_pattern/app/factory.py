"""The service's routes, over either engine."""

import time
from typing import Protocol

from fastapi import Request, Response

from tvnn.schemas.pattern import ClassifierInfo, ClassifierList, ClassifyRequest, ClassifyResponse
from tvnn.server import ServerSettings, Service, json_response, problems, read_json
from tvnn.store import Store
from tvnn_pattern.app.gateway import Gateway
from tvnn_pattern.app.local import Local
from tvnn_pattern.app.query import Query

ROUTE = "/classify-pattern"
DESCRIPTION = (
    "Names the dynamic regime of a series, or of a Koopman matrix from the forecast service. "
    "`tvnn/patterns` is always there, and fine-tuning makes classifiers of your own labels."
)


class Backend(Protocol):
    async def classify(self, query: Query) -> ClassifyResponse: ...

    def models(self) -> list[ClassifierInfo]: ...


def create_app(
    store: Store, settings: ServerSettings, *, vllm_url: str | None = None, model: str | None = None
) -> Service:
    """With `vllm_url`, fronts that server. `model` limits what is served."""
    app = Service("tvnn pattern", DESCRIPTION, settings)
    backend: Backend
    if vllm_url is not None:
        backend = Gateway(app, store, vllm_url, model)
    else:
        backend = Local(app, store, model)

    @app.post_json(
        ROUTE,
        ClassifyRequest,
        ClassifyResponse,
        responses=problems(404, 409),
        summary="Name the regime of each window of a series, or of each matrix",
        tags=["patterns"],
    )
    async def classify_pattern(request: Request) -> Response:
        started = time.perf_counter()
        body = await read_json(request, ClassifyRequest)
        query = Query.of(body) if body.series is None else await app.workers.run(Query.of, body)
        del body  # Its lists take far more memory than the query's arrays.
        parsed = time.perf_counter()
        answer = await backend.classify(query)
        seconds = {"parse": parsed - started, "classify": time.perf_counter() - parsed}
        app.metrics.stages(ROUTE, answer.model.name, **seconds)
        return json_response(answer)

    @app.get("/models", summary="The classifiers, and what each reads", tags=["patterns"])
    def list_models() -> ClassifierList:
        return ClassifierList(models=backend.models())

    return app
