"""Requests are admitted by their cost, wait for a bounded time, and stop when their caller goes."""

import asyncio
import gzip
import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from tests.processes import running, serving, wait_until
from tvnn.server import ServerSettings
from tvnn.server.workers import LoopQueue, WeightedSemaphore
from tvnn.store import Store
from tvnn_forecast.app import create_app

ECHO = [sys.executable, "-m", "tests.server.echo"]


@pytest.fixture(scope="module")
def echo():
    env = {"TVNN_THREADS": 2, "TVNN_MAX_IN_FLIGHT": 12, "TVNN_MAX_BODY_BYTES": 25_000_000}
    with running(ECHO, env=env) as service:
        yield service


def send(service, path, document=None):
    """A request whose caller goes when the socket is closed."""
    body = b"" if document is None else json.dumps(document).encode()
    head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n"
    connection = socket.create_connection(("127.0.0.1", service.port), timeout=60)
    connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
    return connection


def in_flight(service, count):
    wait_until(lambda: f"tvnn_in_flight {count}.0" in service.client.get("/metrics").text)


def started(service, cost):
    return sum(event["cost"] == cost for event in service.events("working"))


def series(rows, columns, **more):
    values = np.random.default_rng(0).integers(1, 100, (rows, columns))
    return {"columns": [f"c{n}" for n in range(columns)], "values": values.tolist(), **more}


def test_a_cost_past_the_limit_is_refused_with_advice(echo):
    assert echo.client.get("/work/4000000/0").is_success
    reply = echo.client.get("/work/4000001/0")
    assert (reply.status_code, reply.json()["code"]) == (413, "too_many_cells")
    assert "4,000,001" in reply.text and "Ask for less." in reply.text


def test_long_work_shares_the_limit_and_holds_up_no_short_work(echo):
    with ThreadPoolExecutor() as pool:
        with send(echo, "/work/3000000/3600"):
            wait_until(lambda: started(echo, 3_000_000))
            assert echo.client.get("/work/1000000/0").is_success
            waiting = pool.submit(echo.client.get, "/work/1000001/0")
            in_flight(echo, 2)
            assert echo.client.get("/work/100000/0").is_success
            assert not started(echo, 1_000_001)
        assert waiting.result().is_success
    wait_until(lambda: started(echo, 1_000_001))
    assert [event["cost"] for event in echo.events("planned")].count(1_000_001) == 1
    in_flight(echo, 0)


def test_work_is_dropped_when_its_caller_goes_whether_it_waits_or_runs(echo):
    with send(echo, "/work/3000001/3600"):
        wait_until(lambda: started(echo, 3_000_001))
        with ExitStack() as stack:
            for _ in range(3):
                stack.enter_context(send(echo, "/work/3000002/3600"))
            in_flight(echo, 4)
            wait_until(lambda: echo.client.get("/work/3000003/0").status_code == 503)
        in_flight(echo, 1)
    in_flight(echo, 0)
    assert not started(echo, 3_000_002) and not echo.events("Exception in ASGI application")


def test_a_large_body_is_not_parsed_while_it_waits(echo):
    before = len(echo.events("parsed"))
    large = {"columns": ["a"], "values": [[1]] * 60_000}
    with ThreadPoolExecutor() as pool:
        with send(echo, "/work/3999999/3600"):
            wait_until(lambda: started(echo, 3_999_999))
            waiting = pool.submit(echo.client.post, "/count", json=large)
            in_flight(echo, 2)
            assert echo.client.get("/work/9/0").is_success
            wait_until(lambda: started(echo, 9))
            assert len(echo.events("parsed")) == before
        assert waiting.result().json() == {"code": "rows", "message": "60000"}
    wait_until(lambda: len(echo.events("parsed")) == before + 1)
    in_flight(echo, 0)


def test_a_wait_ends_in_a_503(echo):
    with send(echo, "/work/7/3600"), send(echo, "/work/7/3600"):
        wait_until(lambda: started(echo, 7) == 2)
        reply = echo.client.get("/work/8/0")
    assert (reply.status_code, reply.json()["code"]) == (503, "overloaded")
    in_flight(echo, 0)


def test_replies_that_are_not_read_share_a_limit(echo):
    with ExitStack() as stack:
        for _ in range(5):
            deaf = send(echo, "/echo", {"columns": ["a" * 24_000_000], "values": []})
            assert stack.enter_context(deaf).recv(12) == b"HTTP/1.1 200"
        assert echo.client.get("/work/1/0").status_code == 503
    wait_until(lambda: echo.client.get("/work/1/0").is_success)


@given(st.lists(st.tuples(st.integers(1, 12), st.integers(1, 12), st.integers(0, 4)), max_size=12))
def test_a_weighted_semaphore_keeps_its_order_and_its_total_while_weights_change(jobs):
    semaphore, weights, entered = WeightedSemaphore(10), {}, []

    async def hold(number, provisional_weight, final_weight, rounds):
        holder = object()
        try:
            for weight, provisional in ((provisional_weight, True), (final_weight, False)):
                await semaphore.acquire(holder, weight, provisional=provisional)
                weights[number] = weight
                entered.append(number)
                assert len(weights) == 1 or sum(weights.values()) <= 10
                for _ in range(rounds):
                    await asyncio.sleep(0)
        finally:
            weights.pop(number, None)
            semaphore.release(holder)

    async def hold_all():
        async with asyncio.timeout(60):
            await asyncio.gather(*(hold(number, *job) for number, job in enumerate(jobs)))

    asyncio.run(hold_all())
    assert entered == sorted([*range(len(jobs))] * 2)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    settings = ServerSettings(max_cells=100_000, max_upload_bytes=2**20)
    app = create_app(Store(tmp_path_factory.mktemp("empty")), settings)
    with TestClient(app, base_url="http://localhost") as client:
        yield client


@pytest.mark.parametrize(
    ("path", "rows", "columns", "options"),
    [
        ("/forecast", 2_000, 20, {"horizon": 1}),
        ("/dynamics", 1_500, 1, {}),
        ("/regimes/find", 3_000, 1, {}),
    ],
)
def test_the_rows_that_fill_gaps_are_counted(client, path, rows, columns, options):
    gaps = np.resize([1, 1, 1, 7, 7], rows).cumsum().tolist()
    assert client.post(path, json={"series": series(rows, columns), **options}).is_success
    reply = client.post(path, json={"series": series(rows, columns, time=gaps), **options})
    assert (reply.status_code, reply.json()["code"]) == (413, "too_many_cells")


def test_an_experiments_comparisons_are_counted(client):
    groups = [series(8, 20) | {"id": f"strain {letter}x"} for letter in "abcdefghijklmnopqrst"]
    assert client.post("/rhythms", json={"series": groups}).is_success
    assert client.post("/rhythms", json={"series": groups, "by": "group"}).status_code == 413


def test_a_forecasts_work_is_counted(client):
    wide = series(40, 300)
    assert client.post("/forecast", json={"series": wide, "horizon": 1}).is_success
    for column in range(1, 9):
        for row in wide["values"][-column:]:
            row[column] = None
    for each in (wide, series(4, 2_500)):
        assert client.post("/forecast", json={"series": each, "horizon": 1}).status_code == 413


def test_a_backtests_origins_are_counted(client):
    request = {"series": [series(190, 100)], "horizon": 2}
    assert client.post("/backtest", json={**request, "origins": 3}).is_success
    assert "fewer origins" in client.post("/backtest", json=request).json()["detail"]


def test_a_packed_upload_is_read_within_the_services_share_of_the_limits(client):
    def inspect(content):
        return client.post("/inspect", files={"file": ("a.gz", gzip.compress(content))})

    assert inspect(b"x\n" + b"1\n2\n" * 5_000).is_success
    assert "the limit is 19,531" in inspect(b"x\n" + b"1\n2\n" * 10_000).json()["detail"]
    assert "the limit is 1,048,576" in inspect(b"x" * 2**21).json()["detail"]


@pytest.mark.parametrize(
    ("path", "rows", "columns", "options"),
    [("/forecast", 4, 20_000, {"horizon": 1}), ("/growth", 100, 8_000, {})],
)
def test_a_real_analysis_lets_forecasts_by_and_stops_when_its_caller_goes(
    tmp_path, path, rows, columns, options
):
    ordinary = {"series": series(200, 7), "horizon": 500}
    with serving("forecast", tmp_path, "--no-page", env={"TVNN_THREADS": 1}) as service:
        with send(service, path, {"series": series(rows, columns), **options}):
            in_flight(service, 1)
            assert service.client.post("/forecast", json=ordinary).is_success
            assert service.client.post(
                "/forecast/batch", json={"requests": [ordinary] * 2}
            ).is_success
        wait_until(lambda: len(service.events("request")) == 3)
        assert [event["status"] for event in service.events("request")] == [200, 200, 408]


def test_items_share_bounded_turns_on_the_loop_and_fail_alone():
    turns = []

    def invert(numbers):
        turns.append(numbers)
        return [1 / each for each in numbers]

    async def run():
        queue = LoopQueue()
        tasks = [asyncio.create_task(queue.run(invert, n, 0.3)) for n in (1, 2, 4, 0, 5, 8)]
        await asyncio.sleep(0)
        tasks[-1].cancel()
        return await asyncio.gather(*tasks, return_exceptions=True)

    *first, failed, last, _ = asyncio.run(run())
    assert (first, type(failed), last) == ([1, 0.5, 0.25], ZeroDivisionError, 0.2)
    assert turns == [[1, 2, 4], [0, 5], [0], [5]]
