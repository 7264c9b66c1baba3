"""Real processes lose no accepted request and no stored model."""

import resource
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import orjson
import pytest

from tests.processes import ROOT, TVNN, environment, running, serving, wait_until
from tests.server.publishing import publish_copy
from tvnn.errors import UnavailableError
from tvnn.store import Store

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and fork")

PUBLISHING = [sys.executable, "-m", "tests.server.publishing"]
CALLERS = 4
MOST_CALLS_EACH = 20_000


@contextmanager
def under_load(service, request):
    """Yields a growing list: the version of each 200, or else the reply or the error."""
    outcomes, stop, body = [], threading.Event(), orjson.dumps(request)

    def call():
        with httpx.Client(base_url=service.url, timeout=60, trust_env=False) as client:
            for _ in range(MOST_CALLS_EACH):
                try:
                    reply = client.post("/forecast", content=body)
                except httpx.TransportError as error:
                    return outcomes.append(error)
                outcomes.append(reply.json()["model"]["version"] if reply.is_success else reply)
                if stop.wait(0.002):
                    return

    with ThreadPoolExecutor(CALLERS) as pool:
        callers = [pool.submit(call) for _ in range(CALLERS)]
        try:
            wait_until(lambda: len(outcomes) >= 20)
            assert all(isinstance(outcome, str) for outcome in outcomes[:20]), outcomes[0]
            yield outcomes
        finally:
            stop.set()
        for caller in callers:
            caller.result()


def served_next(outcomes, version):
    wait_until(lambda: outcomes[-2 * CALLERS :] == [version] * 2 * CALLERS, what=version)


def contents(store):
    files = (path for path in (store.root / "forecasters").rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files}


def graph_of(folder):
    return next(folder.glob("*.onnx"))


def truncate(path):
    path.write_bytes(path.read_bytes()[:100])


def publisher(mode, store, **options):
    command = [*PUBLISHING, mode, store.root]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, **options)


def test_publishing_and_rolling_back_under_load(store, wave_request):
    (first,) = store.refs("forecaster")
    with serving("forecast", store.root) as service, under_load(service, wave_request) as outcomes:
        second = publish_copy(store).ref
        served_next(outcomes, second.version)
        command = [*TVNN, "models", "rollback", "wave", "--store", store.root]
        subprocess.run(command, check=True, env=environment())
        served_next(outcomes, first.version)
        store.remove("forecaster", str(second))
        third = publish_copy(store).ref
        served_next(outcomes, third.version)
    assert set(outcomes) == {first.version, second.version, third.version}


def test_sigterm_under_load(store, wave_request):
    (only,) = store.refs("forecaster")
    batch = orjson.dumps({"requests": [wave_request] * 50})
    head = (
        f"POST /forecast/batch HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(batch)}\r\n\r\n"
    )
    with (
        serving("forecast", store.root, env={"TVNN_DRAIN_SECONDS": 1}) as service,
        socket.create_connection(("127.0.0.1", service.port), timeout=60) as slow,
    ):
        slow.sendall(head.encode() + batch[:-1])
        with under_load(service, wave_request) as outcomes:
            service.process.terminate()
            wait_until(lambda: sum(each != only.version for each in outcomes) >= CALLERS)
        # The listener has closed, and this request is still half sent.
        slow.sendall(batch[-1:])
        reply = slow.makefile("rb").read()
        assert service.process.wait(60) == 0
        taken = [event["status"] for event in service.events("request")]
    assert reply.startswith(b"HTTP/1.1 200") and reply.count(b'"koopman"') == 50
    # Each caller ends on a connection that was turned away. All that were taken got their answer.
    assert all(isinstance(each, httpx.TransportError) for each in set(outcomes) - {only.version})
    assert taken == [200] * (outcomes.count(only.version) + 1)


def test_training_killed_while_publishing(store, wave_request):
    before = contents(store)
    with serving("forecast", store.root) as service, under_load(service, wave_request) as outcomes:
        with publisher("train_and_die", store) as training:
            assert training.wait(300) == -signal.SIGKILL
        assert any((store.root / ".staging").rglob("*.onnx"))
        assert contents(store) == before
        served_next(outcomes, publish_copy(store).ref.version)
    assert set(outcomes) == {ref.version for ref in store.refs("forecaster")}
    assert not any((store.root / ".staging").iterdir())


def test_a_publisher_killed_at_any_step_leaves_the_old_store_or_the_new(store):
    before = contents(store)
    with publisher("die_at_every_step", store) as process:
        counts = [int(line) for line in process.stdout]
    assert process.returncode == 0
    assert counts == sorted(counts) and set(counts) == {1, 2} and counts.count(1) > 10
    assert contents(store).items() > before.items()


def test_two_trainings_publish_one_name_at_once(store):
    with ExitStack() as stack:
        trainings = [
            stack.enter_context(publisher("train_and_wait", store, stdin=subprocess.PIPE))
            for _ in range(2)
        ]
        assert [training.stdout.readline() for training in trainings] == ["trained\n"] * 2
        for training in trainings:
            training.stdin.close()
        published = sorted(training.stdout.read().strip() for training in trainings)
    assert [ref[:7] for ref in published] == ["wave@2-", "wave@3-"]
    assert [str(store.open("forecaster", ref).ref) for ref in published] == published


@pytest.fixture
def small_disk(tmp_path):
    """A 16 MiB file system, mounted in a namespace that ends with the test."""
    (folder := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=16m none "$0" && echo mounted && cat'
    if not shutil.which("unshare"):
        pytest.skip("mounting a small disk needs Linux")
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system does not allow a private mount")
        yield Path(f"/proc/{holder.pid}/root{folder}")


def test_a_full_disk(trained_store, small_disk, wave_request):
    store = Store(shutil.copytree(trained_store, small_disk / "store"))
    before = contents(store)
    with serving("forecast", store.root) as service, under_load(service, wave_request) as outcomes:
        filler = small_disk / "filler"
        filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - 4096))
        with publisher(
            "train_and_wait", store, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT
        ) as training:
            assert "No space left on device. Free some space" in training.stdout.read()
        assert contents(store) == before and not any((store.root / ".staging").iterdir())
        filler.unlink()
        served_next(outcomes, publish_copy(store).ref.version)
    assert set(outcomes) == {ref.version for ref in store.refs("forecaster")}


def test_a_write_cut_short_by_a_quota(store):
    """The same without a mount, for systems that allow none."""
    before, limits = contents(store), resource.getrlimit(resource.RLIMIT_FSIZE)

    def write(folder):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            (folder / "weights").write_bytes(bytes(2000))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with pytest.raises(UnavailableError, match="Free some space"):
        store.publish("forecaster", "wave", write, {})
    assert contents(store) == before and not any((store.root / ".staging").iterdir())


def test_a_truncated_model_file(store, wave_request, tmp_path):
    (good,) = store.refs("forecaster")
    # Cut after publishing, as in a copy that stopped; and before, so that its checksum is right.
    elsewhere = Store(shutil.copytree(store.root, tmp_path / "elsewhere"))
    cut = publish_copy(elsewhere)
    truncate(graph_of(cut.path))
    with serving("forecast", store.root) as service, under_load(service, wave_request) as outcomes:
        cut.path.rename(store.root / "forecasters" / "wave" / cut.ref.version)
        unloadable = publish_copy(store, spoil=lambda folder: truncate(graph_of(folder)))
        wait_until(lambda: len(service.events("model skipped")) == 2)
        *listed, _ = service.client.get("/models").json()["models"]
        assert [(bool(each["error"]), each["current"]) for each in listed] == [
            (True, False),
            (True, False),
            (False, True),
        ]
        for ref in (cut.ref, unloadable.ref):
            reply = service.client.post("/forecast", json={**wave_request, "model": str(ref)})
            assert (reply.status_code, reply.json()["code"]) == (503, "damaged_model")
        assert "tvnn_damaged_versions 2.0" in service.client.get("/metrics").text
        assert service.client.get("/readyz").is_success
        # A model in service does not depend on its files any more.
        truncate(graph_of(store.read("forecaster", good).path))
        answered = len(outcomes)
        wait_until(lambda: len(outcomes) > answered + 100)
    assert set(outcomes) == {good.version}
    with serving("forecast", store.root, ready=False) as service:
        assert service.client.get("/readyz").status_code == 503
        assert "is damaged" in service.client.post("/forecast", json=wave_request).json()["detail"]
        publish_copy(store, source=elsewhere)
        assert service.client.post("/forecast", json=wave_request).is_success
        assert service.client.get("/readyz").is_success


def test_a_request_that_outlasts_the_shutdown_gets_a_503_and_does_not_delay_the_exit():
    echo = [sys.executable, "-m", "tests.server.echo"]
    with running(echo, env={"TVNN_SHUTDOWN_SECONDS": 1}) as service, ThreadPoolExecutor() as pool:
        call = pool.submit(service.client.get, "/sleep/3600")
        wait_until(lambda: "tvnn_in_flight 1.0" in service.client.get("/metrics").text)
        service.process.terminate()
        reply = call.result()
        assert (reply.status_code, reply.json()["code"]) == (503, "shutting_down")
        assert service.process.wait(60) == 0
        assert service.events("stopped") and not service.events("Exception in ASGI application")


def test_a_store_that_vanishes_is_reported_and_its_loaded_models_serve(store, wave_request):
    (only,) = store.refs("forecaster")

    def ask(model):
        return service.client.post("/forecast", json={**wave_request, "model": model})

    with serving("forecast", store.root) as service:
        away = store.root.rename(store.root.with_name("away"))
        wait_until(lambda: service.events("store unreadable"))
        for model in ("wave", str(only)):
            assert ask(model).json()["model"]["version"] == only.version
        assert ask(None).json()["model"]["name"] == "tvnn/base"
        for reply in (ask("other"), service.client.get("/models")):
            assert (reply.status_code, reply.json()["code"]) == (503, "store_not_readable")
        assert "tvnn_store_readable 0.0" in service.client.get("/metrics").text
        away.rename(store.root)
        wait_until(lambda: "tvnn_store_readable 1.0" in service.client.get("/metrics").text)
        store.remove("forecaster", "wave")
        wait_until(lambda: ask("wave").status_code == 404)


def test_a_full_temp_folder_is_the_services_fault(small_disk, tmp_path):
    def inspect(rows):
        content = b"t,x\n" + b"".join(b"%d,%d\n" % (row, row % 7) for row in range(rows))
        return service.client.post("/inspect", files={"file": ("a.csv", content)})

    (small_disk / "filler").write_bytes(bytes(12 * 2**20))
    with serving("forecast", tmp_path / "store", env={"TMPDIR": small_disk}) as service:
        reply = inspect(700_000)
        assert (reply.status_code, reply.json()["code"]) == (503, "temp_not_writable")
        assert (
            "No space left" in wait_until(lambda: service.events("upload not saved"))[0]["detail"]
        )
        assert inspect(200_000).is_success
