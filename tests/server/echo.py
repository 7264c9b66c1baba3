"""The smallest service: it shows the shared server apart from any model."""

import time

import structlog
from fastapi import Request

from tvnn.cancellation import check_cancelled
from tvnn.schemas.common import Notice, Series
from tvnn.server import Cost, ServerSettings, Service, Task, json_response, read_json, run


def create_app(settings):
    service = Service("echo", "Sends back what it is sent.", settings)

    @service.post_json("/echo", Series, Series)
    async def echo(request: Request):
        return json_response(await read_json(request, Series))

    @service.post_task("/count", Series, Notice)
    def count(series):
        structlog.get_logger().info("parsed")
        rows = len(series.values)
        return Task(Cost(rows, "Send fewer rows."), lambda: Notice(code="rows", message=str(rows)))

    @service.post("/upload")
    async def upload(request: Request):
        async with request.form() as form:
            return {"bytes": form["file"].size}

    @service.get("/sleep/{seconds}")
    async def sleep(seconds: float):
        await service.workers.run(time.sleep, seconds)

    @service.get("/work/{cost}/{seconds}")
    async def work(cost: int, seconds: float):
        def job():
            structlog.get_logger().info("working", cost=cost)
            for _ in range(round(seconds / 0.01)):
                check_cancelled()
                time.sleep(0.01)

        def plan(body):
            structlog.get_logger().info("planned", cost=cost)
            return Task(Cost(cost, "Ask for less."), job)

        await service.workers.execute(plan, b"")

    @service.get("/fail")
    async def fail(word: str):
        float(word)

    service.allow_uploads("/upload")
    return service


if __name__ == "__main__":
    run(create_app(ServerSettings.load()), 0)
