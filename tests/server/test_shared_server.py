"""Access, limits and operations, on the smallest service, as a real process."""

import json
import mimetypes
import select
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.testclient import TestClient
from playwright.sync_api import sync_playwright

from tests.processes import ROOT, environment, running, wait_until
from tests.server.echo import create_app
from tvnn.errors import InputError
from tvnn.server import ServerSettings, run
from tvnn.server.runner import listen

ECHO = [sys.executable, "-m", "tests.server.echo"]
SERIES = {"columns": ["a"], "values": [[1.5]]}
LIMITS = {
    "TVNN_MAX_BODY_BYTES": 1_000_000,
    "TVNN_MAX_UPLOAD_BYTES": 3_000_000,
    "TVNN_MAX_CELLS": 100_000,
    "TVNN_MAX_IN_FLIGHT": 4,
    "TVNN_READ_SECONDS": 2,
    "TVNN_THREADS": 1,
}


@pytest.fixture(scope="module")
def echo():
    with running(ECHO, env=LIMITS) as service:
        yield service


def problem(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status and len(response.content) < 1000
    return response.json()


def connect(service, text=b""):
    connection = socket.create_connection(("127.0.0.1", service.port), timeout=30)
    connection.sendall(text)
    return connection


def read_to_end(connection):
    text = b""
    with suppress(ConnectionResetError):
        while part := connection.recv(65536):
            text += part
    return text


def head(length, extra=""):
    headers = f"Host: localhost\r\n{extra}Content-Length: {length}\r\n"
    return f"POST /echo HTTP/1.1\r\n{headers}\r\n".encode()


def answers(service):
    """Whether a new connection is served."""
    with suppress(httpx.TransportError):
        return httpx.get(f"{service.url}/livez", trust_env=False).is_success
    return False


def in_process(**settings):
    return TestClient(create_app(ServerSettings(**settings)), base_url="http://localhost:8000")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('{"columns": ["a"], "values": [[1], [NaN]]}', "values[1][0] is nan"),
        ('{"columns": ["a"], "values": [[1e999]]}', "values[0][0] is inf"),
        ('{"columns": ["a"], "values": [["1,5"]]}', "values[0][0] is the text '1,5'"),
        ('{"columns": ["a"], "values": [[true]]}', "values[0][0] is true"),
        ('{"columns": ["a"], "values": [[1' + "0" * 400 + "]]}", "values[0][0] is a huge"),
        ('{"columns": ["a"], "values": [], "time": [null]}', "time[0] is null"),
        ('{"columns": ["a"]}', "values is missing"),
        ('{"columns": ["a"], "values": [], "tiem": []}', "tiem is not a known field"),
        ('{"columns": ["\\ud800"], "values": []}', "not JSON"),
        ("[]", "The body is a list of 0"),
        ("", "not JSON"),
        (b"\xff\xfe{}", "not JSON"),
        ('{"columns": ["a"],', "line 1 column 18"),
        pytest.param("[" * 50_000, "not JSON", id="nested"),
        pytest.param(json.dumps({**SERIES, "x" * 9999: 1}), "xx…'", id="long name"),
        pytest.param(json.dumps({**SERIES, "values": [["x"] * 99] * 99}), "[0][0]", id="all bad"),
        pytest.param(json.dumps(dict.fromkeys(range(5000))), "5,002", id="many fields"),
    ],
)
def test_bad_json_gets_a_short_message_with_its_place(echo, body, words):
    assert words in problem(echo.client.post("/echo", content=body), 422)["detail"]


def test_json_is_read_as_curl_and_windows_send_it(echo):
    body = b"\xef\xbb\xbf" + json.dumps(SERIES).encode()
    headers = {"content-type": "application/x-www-form-urlencoded"}
    assert echo.client.post("/echo", content=body, headers=headers).json()["values"] == [[1.5]]


def test_the_frameworks_own_failures_are_problems_too(echo):
    problem(echo.client.get("/nowhere"), 404)
    assert problem(response := echo.client.get("/echo"), 405)["code"] == "wrong_method"
    assert response.headers["allow"] == "POST"
    assert "seconds" in problem(echo.client.get("/sleep/soon"), 422)["detail"]


@pytest.mark.parametrize("connection", ["keep-alive", "close"])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused_in_a_way_that_the_caller_sees(echo, chunked, connection):
    parts = [b" " * 1_000_000] * 20
    content = iter(parts) if chunked else b"".join(parts)
    response = echo.client.post("/echo", content=content, headers={"connection": connection})
    assert "1,000,000 bytes" in problem(response, 413)["detail"]


def test_a_declared_size_is_refused_before_the_body_is_sent(echo):
    with connect(echo, head(10**12, "Expect: 100-continue\r\n")) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_cells_are_limited_below_the_bytes(echo):
    response = echo.client.post("/echo", json={"columns": ["a"], "values": [[]] * 60_000})
    assert problem(response, 413)["code"] == "too_many_cells"
    assert echo.client.post(
        "/echo", json={"columns": ["a"], "values": [[1.25]] * 45_000}
    ).is_success


def test_uploads_have_their_own_limit(echo):
    assert echo.client.post("/upload", files={"file": b"x" * 3_000_000}).json()["bytes"] == 3e6
    problem(echo.client.post("/upload", files={"file": b"x" * 5_000_000}), 413)
    opening = b'--b\r\nContent-Disposition: form-data; name="file"; filename="f"\r\n\r\n'
    headers = {"content-type": "multipart/form-data; boundary=b"}
    chunks = iter([opening, *[b"x" * 1_000_000] * 5])
    problem(echo.client.post("/upload", content=chunks, headers=headers), 413)


def test_slow_senders_are_not_in_flight_and_are_cut_off(echo):
    with ExitStack() as stack:
        bodies = [stack.enter_context(connect(echo, head(100) + b"{")) for _ in range(8)]
        silent = [
            stack.enter_context(connect(echo, text)) for text in (b"", b"GET / HTTP/1.1\r\nA")
        ]
        assert echo.client.post("/echo", json=SERIES).is_success
        assert all(read_to_end(each).startswith(b"HTTP/1.1 408") for each in bodies)
        assert [read_to_end(each) for each in silent] == [b"", b""]


def test_a_trickle_does_not_keep_a_request_alive(echo):
    with connect(echo, head(1000)) as connection:
        connection.settimeout(0.1)
        for _ in range(300):
            with suppress(TimeoutError):
                assert connection.recv(12) == b"HTTP/1.1 408"
                return
            connection.sendall(b" ")
        pytest.fail("The service kept waiting.")


def test_a_caller_that_reads_nothing_is_cut_off_and_connections_are_limited():
    body = json.dumps({"columns": ["a" * 20_000_000], "values": []}).encode()
    env = {"TVNN_READ_SECONDS": 2, "TVNN_MAX_CONNECTIONS": 1}
    with running(ECHO, env=env, ready=False) as service, connect(service) as deaf:
        deaf.sendall(head(len(body)) + body)
        assert deaf.recv(12) == b"HTTP/1.1 200"
        assert not answers(service)
        wait_until(lambda: answers(service), what="the connection's place to be freed")
        assert len(read_to_end(deaf)) < len(body)


def test_bodies_that_are_half_sent_share_a_limit(echo):
    with ExitStack() as stack:
        request = head(1_000_000) + b" " * 900_000
        senders = [stack.enter_context(connect(echo, request)) for _ in range(5)]
        (refused, *_), _, _ = select.select(senders, [], [], 30)
        assert refused.recv(12) == b"HTTP/1.1 503"
        assert echo.client.post("/echo", json=SERIES).is_success
    wait_until(lambda: echo.client.post("/echo", content=b" " * 999_999).status_code == 422)


def test_endless_headers_are_cut_off(echo):
    with connect(echo, b"GET /livez HTTP/1.1\r\n") as connection, pytest.raises(ConnectionError):
        connection.sendall(b"A: " + b"a" * 50_000_000)


def test_overload_gets_a_503_while_probes_and_admitted_requests_succeed(echo):
    with ThreadPoolExecutor(12) as pool:
        calls = [pool.submit(echo.client.get, "/sleep/0.5") for _ in range(12)]
        wait_until(lambda: any(call.done() for call in calls))
        assert echo.client.get("/readyz").is_success
        responses = [call.result() for call in calls]
    assert {response.status_code for response in responses} == {200, 503}
    refused = next(response for response in responses if not response.is_success)
    assert (problem(refused, 503)["code"], refused.headers["retry-after"]) == ("overloaded", "1")
    wait_until(lambda: "tvnn_in_flight 0.0" in echo.client.get("/metrics").text, 10)


def test_a_fault_is_logged_by_request_id_without_the_callers_data(echo):
    response = echo.client.get("/fail?word=patient-7", headers={"x-request-id": "trace-1"})
    assert problem(response, 500) and response.headers["x-request-id"] == "trace-1"
    (fault,) = wait_until(lambda: echo.events("Exception in ASGI application"))
    assert (fault["error"], fault["request_id"]) == ("ValueError", "trace-1")
    assert "patient-7" not in echo.log() + response.text
    assert all(json.loads(line)["level"] for line in echo.log().splitlines())


def test_metrics_are_labelled_by_route_and_never_by_a_callers_text(echo):
    echo.client.get("/sleep/0.001")
    echo.client.get("/made-up")
    text = echo.client.get("/metrics").text
    assert 'tvnn_requests_total{route="/sleep/{seconds}",status="200"}' in text
    assert "made-up" not in text


def test_sigterm_fails_readiness_and_finishes_what_was_started():
    with running(ECHO, env={"TVNN_DRAIN_SECONDS": 2}) as service, ThreadPoolExecutor() as pool:
        call = pool.submit(service.client.get, "/sleep/3")
        wait_until(lambda: "tvnn_in_flight 1.0" in service.client.get("/metrics").text)
        service.process.terminate()
        time.sleep(0.3)
        assert problem(service.client.get("/readyz"), 503)["code"] == "shutting_down"
        assert service.client.post("/echo", json=SERIES).is_success
        assert call.result().is_success
        assert service.process.wait(30) == 0


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_docs_page_works_with_nothing_from_another_site(echo):
    seen, complaints = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        page.on("request", lambda request: seen.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(f"{echo.url}/docs")
        for control in ("#operations-default-echo .opblock-summary", ".try-out__btn", ".execute"):
            page.click(control)
        assert "rsv" in page.inner_text(".live-responses-table")
    assert not complaints and all(url.startswith(echo.url) for url in seen)


def test_middleware_runs_on_routes_that_read_their_own_body():
    service = create_app(ServerSettings())
    service.add_middleware(GZipMiddleware, minimum_size=1)
    with TestClient(service, base_url="http://localhost") as client:
        assert client.post("/echo", json=SERIES).headers["content-encoding"] == "gzip"


def test_a_log_that_nobody_reads_holds_up_neither_answers_nor_the_exit():
    env = environment(TVNN_DRAIN_SECONDS=0)
    with subprocess.Popen(ECHO, stderr=subprocess.PIPE, env=env, cwd=ROOT) as process:
        try:
            url = json.loads(process.stderr.readline())["url"]
            with httpx.Client(base_url=url, timeout=30, trust_env=False) as client:
                # Their lines are more than twice what a pipe holds.
                assert all(client.post("/echo", json=SERIES).is_success for _ in range(1000))
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()


def test_scripts_keep_their_type_whatever_the_system_says():
    mimetypes.add_type("text/plain", ".js")
    with in_process() as client:
        assert client.get("/docs/docs.js").headers["content-type"].startswith("text/javascript")


def test_keys_guard_everything_but_probes_and_docs(monkeypatch):
    monkeypatch.setenv("TVNN_API_KEYS", "first, second,")
    with in_process() as client:
        for header in ("", "Bearer", "Bearer ", "Bearer firs", "Basic first", "first"):
            response = client.post("/echo", json=SERIES, headers={"authorization": header})
            assert problem(response, 401) and response.headers["www-authenticate"] == "Bearer"
        for header in ("Bearer first", "bearer second"):
            assert client.post("/echo", json=SERIES, headers={"authorization": header}).is_success
        problem(client.get("/metrics"), 401)
        problem(client.get("/docs/%2e%2e/settings.py"), 404)
        for path in ("/livez", "/readyz", "/docs", "/docs/docs.js", "/openapi.json"):
            assert client.get(path).is_success


@pytest.mark.parametrize(
    ("settings", "headers", "status"),
    [
        ({}, {"host": "127.0.0.1:8000"}, 200),
        ({}, {"host": "[::1]:8000"}, 200),
        ({}, {"host": "LOCALHOST"}, 200),
        ({}, {"host": "rebound.example:8000"}, 403),
        ({}, {"host": "localhost.example"}, 403),
        ({}, {"origin": "http://localhost:8000"}, 200),
        ({}, {"origin": "http://localhost:3000"}, 403),
        ({}, {"origin": "https://other.example"}, 403),
        ({}, {"origin": "null"}, 403),
        ({"allowed_hosts": "Lab.example"}, {"host": "lab.example:443"}, 200),
        ({"allowed_hosts": "*"}, {"host": "a.example", "origin": "http://b.example"}, 403),
        ({"allowed_origins": "https://lab.example/"}, {"origin": "https://lab.example"}, 200),
        ({"api_keys": "k"}, {"host": "lab.example"}, 403),
        ({"host": "0.0.0.0", "api_keys": "k"}, {"host": "lab.example"}, 200),
        ({"host": "0.0.0.0", "api_keys": "k", "allowed_hosts": "a"}, {"host": "b"}, 403),
        ({"host": "0.0.0.0", "allow_no_keys": True}, {"host": "lab.example"}, 403),
    ],
)
def test_other_sites_are_refused_and_probes_are_exempt(settings, headers, status):
    with in_process(**settings) as client:
        response = client.post(
            "/echo", json=SERIES, headers={"authorization": "Bearer k", **headers}
        )
        assert response.status_code == status
        assert "default-src 'none'" in response.headers["content-security-policy"]
        assert client.get("/livez", headers=headers).is_success


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "lab.example"])
def test_no_listening_beyond_loopback_without_keys(host):
    with pytest.raises(InputError, match="TVNN_API_KEYS"):
        run(create_app(ServerSettings(host=host, api_keys=" , ")), 0)


def test_a_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("TVNN_MAX_CELLS", "lots")
    with pytest.raises(InputError, match="TVNN_MAX_CELLS"):
        ServerSettings.load()


def test_a_port_in_use_gets_a_message(echo):
    with pytest.raises(InputError, match="--port"):
        listen("127.0.0.1", echo.port)
