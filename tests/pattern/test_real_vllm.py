"""`tvnn/patterns` from an empty store, through a real vLLM server and the gateway."""

import asyncio
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest

from tests.pattern.made_up import embedded_answer, plain_regimes, probabilities, series_of
from tests.pattern.vllm_server import vllm_server
from tests.processes import free_port, serving, wait_until
from tvnn.errors import InputError, UnavailableError
from tvnn.store import Store
from tvnn_pattern.classifier import Classifier, built_in
from tvnn_pattern.engines.vllm import VllmEngine

PROGRAM = os.environ.get("TVNN_TEST_VLLM")

pytestmark = pytest.mark.skipif(
    not PROGRAM, reason='no real vLLM: export TVNN_TEST_VLLM="$(.ci/install-vllm)"'
)


@pytest.fixture(scope="module")
def system(tmp_path_factory, wave_series):
    store, port = Store(tmp_path_factory.mktemp("empty")), free_port()
    with serving("forecast", store.root) as forecast:
        dynamics = forecast.client.post("/dynamics", json={"series": wave_series}).json()
        newest = forecast.client.post("/forecast", json={"series": wave_series, "horizon": 1})
    request = {"matrices": [*dynamics["matrices"], newest.json()["koopman"]]}
    url = f"http://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start_vllm():
            system.vllm = stack.enter_context(vllm_server(PROGRAM, store.root, None, port))
            wait_until(lambda: system.client.get("/readyz").is_success, 120, "readiness")

        gateway = stack.enter_context(
            serving("pattern", store.root, "--vllm-url", url, ready=False)
        )
        system = SimpleNamespace(
            client=gateway.client, request=request, start_vllm=start_vllm, url=url
        )
        start_vllm()
        yield system


def classify(system):
    return system.client.post("/classify-pattern", json=system.request)


@pytest.mark.parametrize("form", ["matrices", "series"])
def test_probabilities_are_within_a_thousandth_of_the_embedded_engines(system, form):
    request = system.request if form == "matrices" else {"series": series_of(plain_regimes())}
    expected = embedded_answer(built_in(), request)
    answer = system.client.post("/classify-pattern", json=request).json()
    assert answer["model"] == expected["model"]
    assert "oscillating" in {each["label"] for each in answer["patterns"]}
    found, wanted = probabilities(answer["patterns"]), probabilities(expected["patterns"])
    np.testing.assert_allclose(found, wanted, atol=1e-3)
    # Sure answers would pass that test whatever their logits.
    np.testing.assert_allclose(np.log(found), np.log(wanted), atol=1e-3)


def ask(system, prompt, name=None):
    async def call():
        engine = VllmEngine(system.url, None, 30)
        try:
            await engine.logits(name or await engine.served_name(), [prompt], [1, 2])
        finally:
            await engine.close()

    asyncio.run(call())


@pytest.mark.parametrize("extra", [0, 300])
def test_vllm_refuses_a_prompt_past_its_context_rather_than_cut_it(system, extra):
    tokens = Classifier.load(built_in()).protocol.context + extra
    with pytest.raises(InputError, match="never cut"):
        ask(system, "x" * tokens)


def test_vllms_own_words_are_passed_on(system):
    with pytest.raises(UnavailableError, match="status 404: 'The model `other` does not exist"):
        ask(system, "x", name="other")


def test_a_frozen_vllm_gets_503_until_it_thaws(system):
    os.killpg(system.vllm.pid, signal.SIGSTOP)
    try:
        assert classify(system).status_code == 503
        wait_until(lambda: system.client.get("/readyz").status_code == 503, what="a second timeout")
    finally:
        os.killpg(system.vllm.pid, signal.SIGCONT)
    wait_until(lambda: classify(system).is_success, what="recovery")


def test_vllm_is_killed_under_load_and_comes_back(system):
    before = probabilities(classify(system).json()["patterns"])
    replies = []

    def ask_until_refused():
        while True:
            replies.append(reply := classify(system))
            if not reply.is_success:
                return reply

    with ThreadPoolExecutor(2) as pool:
        callers = [pool.submit(ask_until_refused) for _ in range(2)]
        try:
            wait_until(lambda: len(replies) >= 2)
        finally:
            os.killpg(system.vllm.pid, signal.SIGKILL)
    for refusal in (*(caller.result() for caller in callers), system.client.get("/readyz")):
        assert (refusal.status_code, refusal.json()["code"]) == (503, "vllm_unavailable")
        assert "retry-after" in refusal.headers
    assert system.client.get("/livez").status_code == 200

    system.start_vllm()
    for reply in [classify(system).raise_for_status(), *(r for r in replies if r.is_success)]:
        np.testing.assert_allclose(probabilities(reply.json()["patterns"]), before, atol=1e-4)
