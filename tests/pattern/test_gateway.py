import asyncio
import json
import re
from pathlib import Path

import numpy as np
import pytest

from tests.pattern.faulty_vllm import faulty_vllm
from tests.pattern.made_up import embedded_answer, probabilities, request_for
from tests.processes import free_port, serving, wait_until
from tvnn.errors import InputError, UnavailableError
from tvnn.server import ServerSettings
from tvnn.server.budget import Capacity, RequestBudget
from tvnn_pattern.app.limiter import ConcurrencyLimiter
from tvnn_pattern.engines.vllm import VllmEngine, error_text


@pytest.fixture(scope="module")
def vllm(regimes):
    with faulty_vllm(regimes) as server:
        yield server


@pytest.fixture(scope="module")
def running(store, vllm):
    unused_proxy = f"http://127.0.0.1:{free_port()}"
    env = {
        "TVNN_VLLM_TIMEOUT": 2,
        "VLLM_API_KEY": "key",
        "http_proxy": unused_proxy,
        "no_proxy": "",
    }
    options = "--vllm-url", f"{vllm.url}/v1/", "--model", "regimes"
    with serving("pattern", store.root, *options, env=env) as service:
        yield service


@pytest.fixture
def client(running, vllm, regimes):
    vllm.serve(regimes)
    wait_until(lambda: answers_as(running.client, regimes), what="recovery")
    return running.client


def answers_as(client, stored):
    reply = client.post("/classify-pattern", json=request_for(stored))
    return reply.is_success and reply.json()["model"] == stored.ref.model_dump()


def test_prompts_go_in_batches_and_come_back_in_order(client, vllm, regimes):
    request = request_for(regimes, ("high", "low", "mid") * 50)
    vllm.batches.clear()
    patterns = client.post("/classify-pattern", json=request).json()["patterns"]
    expected = probabilities(embedded_answer(regimes, request)["patterns"])
    np.testing.assert_allclose(probabilities(patterns), expected, atol=1e-5)
    assert 1 < max(vllm.batches) <= 64
    assert vllm.keys == {"Bearer key"}


def test_the_gateway_loads_no_torch(client, running):
    maps = Path(f"/proc/{running.process.pid}/maps")
    if not maps.exists():
        pytest.skip("this system does not list a process's libraries in /proc")
    assert "numpy" in maps.read_text()
    assert "libtorch" not in maps.read_text()


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("slow", "no answer in 2 s"),
        ("dead engine", "status 500: .EngineCore died on"),
        ("old release", "0.26 or newer"),
        ("not vllm", "no probability"),
    ],
)
def test_a_fault_gets_503_and_fails_readiness_until_it_passes(client, vllm, regimes, fault, said):
    vllm.serve(regimes, fault=fault)
    refusal = client.post("/classify-pattern", json=request_for(regimes))
    if fault == "slow":
        wait_until(lambda: not client.get("/readyz").is_success, what="a second timeout")
    for reply in (refusal, client.get("/readyz")):
        assert (reply.status_code, reply.json()["code"]) == (503, "vllm_unavailable")
        assert re.search(said, reply.json()["detail"])
        assert "retry-after" in reply.headers
    assert client.get("/livez").status_code == 200
    vllm.serve(regimes)
    wait_until(lambda: client.get("/readyz").is_success, what="recovery")
    assert answers_as(client, regimes)


@pytest.mark.parametrize("stalled", ["probe", "request"])
def test_one_timeout_fails_only_its_own_call(client, running, vllm, regimes, stalled):
    def logged():
        return running.events("vllm timed out") + running.events("vllm not ready")

    # The log is written in order, so once it has this line it has those of earlier tests.
    client.get("/models", headers={"x-request-id": stalled})
    wait_until(lambda: f'"request_id":"{stalled}"' in running.log())
    earlier = logged()
    vllm.stall = stalled
    if stalled == "request":
        reply = client.post("/classify-pattern", json=request_for(regimes))
        assert (reply.status_code, reply.json()["code"]) == (503, "vllm_unavailable")
    wait_until(lambda: logged() != earlier)
    assert client.get("/readyz").is_success
    vllm.batches.clear()
    wait_until(lambda: len(vllm.batches) >= 2, what="the next probes")
    assert answers_as(client, regimes)
    assert [each["event"] for each in logged() if each not in earlier] == ["vllm timed out"]


def test_vllms_error_is_logged_without_the_prompts_numbers(client, running, vllm, regimes):
    vllm.serve(regimes, fault="dead engine")
    reply = client.post("/classify-pattern", json=request_for(regimes))
    wait_until(lambda: "EngineCore died" in running.log())
    logged = [each["detail"] for each in running.events("vllm not ready")]
    for detail in (reply.json()["detail"], *logged):
        assert not re.search(r"\d", detail.partition("EngineCore died")[2])


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        (
            json.dumps({"error": {"message": "Bad input:\n[-0.25, 1.5e+07] <17:22> level -40 3"}}),
            "Bad input: [#, #] <#:#> level # #",
        ),
        ("upstream connect error\r\n", "upstream connect error"),
        ('{"detail": "Not Found"}', '{"detail": "Not Found"}'),
        ("x" * 5000, "x" * 300 + "…"),
    ],
    ids=["vllm", "proxy", "wrong path", "long"],
)
def test_an_errors_text_is_one_short_line_with_no_number(reply, shown):
    assert error_text(reply.encode()) == repr(shown)


@pytest.mark.parametrize("same_name", [True, False])
def test_other_weights_are_noticed_without_any_request(client, vllm, store, regimes, same_name):
    if same_name:
        vllm.serve(store.versions("classifier", "regimes")[0], name=str(regimes.ref))
    else:
        vllm.serve(store.open("classifier", "other"))
    wait_until(lambda: client.get("/readyz").json().get("code") == "vllm_wrong_model")
    assert client.post("/classify-pattern", json=request_for(regimes)).status_code == 503


def test_it_follows_a_rollout_and_refuses_versions_that_vllm_lacks(client, vllm, store, regimes):
    earlier = store.versions("classifier", "regimes")[0]
    vllm.serve(earlier)
    wait_until(lambda: answers_as(client, earlier))
    (listed,) = client.get("/models").json()["models"]
    assert listed["version"] == earlier.ref.version
    for choice in ("other", str(regimes.ref)):
        reply = client.post("/classify-pattern", json=request_for(regimes, model=choice))
        assert reply.status_code == 404
        assert str(earlier.ref) in reply.json()["detail"]


def test_a_vllm_started_by_hand_is_known_by_its_answers(client, vllm, regimes):
    vllm.serve(regimes, name="/models/mine")
    assert wait_until(lambda: answers_as(client, regimes))


def test_it_starts_before_vllm_does(store, regimes):
    options = "--vllm-url", f"http://127.0.0.1:{free_port()}", "--model", "regimes"
    with serving("pattern", store.root, *options, ready=False) as service:
        assert service.client.get("/livez").status_code == 200
        wait_until(lambda: "cannot be reached" in service.client.get("/readyz").text)
        (listed,) = service.client.get("/models").json()["models"]
        assert listed["forecaster"] == regimes.needs.model_dump()


@pytest.mark.parametrize("url", ["", "localhost:8002", "http://", "http://localhost:port"])
def test_an_address_that_cannot_work_is_refused_at_once(url):
    with pytest.raises(InputError, match="--vllm-url"):
        VllmEngine(url, None, 1)


def test_a_crowd_waits_its_turn_or_is_told_to_come_back():
    async def crowd():
        limiter, passed = ConcurrencyLimiter(timeout=0.2), []
        limiter.total, limiter.learn = 4, lambda prompts, seconds: None

        def taking(prompts):
            RequestBudget.current.set(RequestBudget(Capacity(ServerSettings()), {}, asyncio.Future))
            return limiter.taking(prompts)

        async def ask(prompts):
            async with taking(prompts):
                passed.append(prompts)
                await asyncio.sleep(0)

        await asyncio.gather(ask(3), ask(4), ask(1))
        async with taking(4):
            with pytest.raises(UnavailableError, match="busy"):
                await ask(1)
        await ask(4)
        return passed

    assert asyncio.run(crowd()) == [3, 4, 1, 4]


def test_the_limiter_follows_vllms_speed():
    limiter, totals = ConcurrencyLimiter(timeout=4), []
    for prompts, seconds in [(1, 1.5), (1, 0.125), (8, 0.25), (1, 0.5), (32, 3), (16, 1e-3)]:
        limiter.learn(prompts, seconds)
        totals.append(limiter.total)
    assert totals == [1, 8, 32, 32, 16, 512]
