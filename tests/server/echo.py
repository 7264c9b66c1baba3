"""The smallest service: it shows the shared server apart from any model."""

import time

from fastapi import Request

from tvnn.schemas.common import Series
from tvnn.server import ServerSettings, Service, json_response, read_json, run


def create_app(settings):
    service = Service("echo", "Sends back what it is sent.", settings)

    @service.post_json("/echo", Series, Series)
    async def echo(request: Request):
        return json_response(await read_json(request, Series))

    @service.post("/upload")
    async def upload(request: Request):
        async with request.form() as form:
            return {"bytes": form["file"].size}

    @service.get("/sleep/{seconds}")
    async def sleep(seconds: float):
        await service.workers.run(time.sleep, seconds)

    @service.get("/fail")
    async def fail(word: str):
        float(word)

    service.allow_uploads("/upload", max_bytes=4 * settings.max_body_bytes)
    return service


if __name__ == "__main__":
    run(create_app(ServerSettings.load()), 0)
