import re
import shutil
import signal
import socket
import subprocess

import httpx
import pytest

from tests.processes import TVNN, environment
from tvnn.errors import UnavailableError
from tvnn.schemas.training import TrainSettings
from tvnn.store import Store
from tvnn_cli.demo import Call, check_calls
from tvnn_forecast.examples.catalogue import PAPER_SETS, TRAINING_ROWS, example
from tvnn_forecast.inference.loading import load_forecaster
from tvnn_forecast.training.train import train
from tvnn_library.tuning import tune
from tvnn_pattern.tuning.settings import TuneSettings


@pytest.fixture(scope="module")
def demo_store(tmp_path_factory):
    """Barely trained models under the demo's names. `make demo` trains real ones."""
    store = Store(tmp_path_factory.mktemp("demo"))
    for name in PAPER_SETS:
        frames = [example(name).slice(TRAINING_ROWS - 1700, TRAINING_ROWS)]
        stored = train(frames, TrainSettings(horizon=4, steps=0)).publish(store, name)
        settings = TuneSettings(base="compact", steps=1, refit=False)
        tune(store, load_forecaster(stored), frames, name, settings)
    return store


def test_the_demo_trains_nothing_twice(tvnn, demo_store):
    ended = tvnn("demo", "--prepare", "--store", demo_store.root)
    assert (ended.code, ended.err) == (0, "")
    assert len(demo_store.refs("forecaster") + demo_store.refs("classifier")) == 4


def test_the_demo_leaves_a_users_model_of_the_same_name(tvnn, wave_file, tmp_path):
    store = tmp_path / "store"
    tvnn("train", wave_file, "--name", "gene", "--horizon", 2, "--steps", 0, "--store", store)
    ended = tvnn("demo", "--store", store)
    assert (ended.code, len(Store(store).refs("forecaster"))) == (2, 1)
    assert "--store" in ended.err


def test_both_services_answer_before_anything_is_trained(tmp_path, wave_series):
    command = [*TVNN, "demo", "--store", tmp_path, "--port", "0", "--pattern-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment()) as demo:
        try:
            url = re.search(r"http://\S+", demo.stdout.readline())[0]
            curl = next(line for line in demo.stdout if "/classify-pattern" in line)
            demo.send_signal(signal.SIGSTOP)
            assert not Store(tmp_path).refs("forecaster")
            request = {"series": wave_series, "horizon": 4}
            reply = httpx.post(f"{url}forecast", json=request, timeout=120, trust_env=False)
            assert reply.json()["model"]["name"] == "tvnn/base"
            labelled = httpx.post(curl.split()[1], json={"series": wave_series}, trust_env=False)
            assert labelled.json()["model"]["name"] == "tvnn/patterns"
        finally:
            demo.terminate()
            demo.send_signal(signal.SIGCONT)


def test_the_check_passes_on_an_empty_store_and_trains_nothing(tmp_path):
    options = ["--check", "--store", tmp_path, "--port", "0", "--pattern-port", "0"]
    printed = subprocess.check_output([*TVNN, "demo", *options], text=True, env=environment())
    assert re.search(r'/classify-pattern -> 200\n.*"tvnn/patterns"', printed)
    assert re.search(r'/forecast -> 200\n.*"tvnn/base"', printed)
    assert not Store(tmp_path).refs("forecaster") + Store(tmp_path).refs("classifier")


def test_the_check_fails_on_an_error_answer():
    transport = httpx.MockTransport(lambda request: httpx.Response(503, text="not ready"))
    with httpx.Client(transport=transport) as client, pytest.raises(UnavailableError, match="503"):
        check_calls([Call("http://127.0.0.1/readyz")], client)


@pytest.mark.skipif(shutil.which("curl") is None, reason="curl is not installed")
def test_the_printed_calls_work_on_a_busy_port_and_a_signal_stops_both_services(demo_store):
    variables = environment(TVNN_API_KEYS="a-key-for-this-test,another-key-for-it", no_proxy="*")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = str(busy.getsockname()[1])
        command = [*TVNN, "demo", "--store", demo_store.root, "--port", port, "--pattern-port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables) as demo:
            try:
                lines = []
                for line in demo.stdout:
                    lines.append(line.strip())
                    if line.startswith("The page is at"):
                        break
                answers, job = {}, ""
                for line in (line for line in lines if line.startswith("curl")):
                    curl = f"{line.replace('JOB_ID', job)} --silent --fail"
                    answer = subprocess.check_output(curl, shell=True, text=True, env=variables)
                    answers[httpx.URL(line.split()[1]).path] = answer
                    job = job or "".join(re.findall(r'^\{"id":"(\w+)","state"', answer))
            finally:
                demo.terminate()
    assert '"probabilities"' in answers["/classify-pattern"]
    assert '"probabilities"' in answers["/regimes"]
    assert '"held_out":true' in answers["/backtest"]
    assert '"cancelled"' in answers["/jobs/JOB_ID"]
    ports = set(re.findall(r"127\.0\.0\.1:(\d+)", "".join(lines)))
    assert len(ports) == 2
    assert port not in ports
    for used in ports:
        socket.create_server(("127.0.0.1", int(used))).close()
