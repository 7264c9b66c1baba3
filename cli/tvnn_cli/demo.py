"""`tvnn demo`: both services as child processes, a call to each route, and the examples' models."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import httpx

from tvnn.errors import ConflictError, MissingExtraError, UnavailableError, quote
from tvnn.results.text import printable
from tvnn.server import ServerSettings
from tvnn.store import Store
from tvnn.tables.table import Layout, Table
from tvnn.tables.write import frame_csv
from tvnn_cli.output import json_bytes, say
from tvnn_forecast.examples.catalogue import PAPER_SETS, TRAINING_ROWS, example

HOST = "127.0.0.1"
START_SECONDS = 300
STOP_SECONDS = 10


@dataclass(frozen=True)
class Child:
    name: str
    url: str
    process: subprocess.Popen[bytes]
    log: Path

    def wait_until_ready(self, client: httpx.Client) -> None:
        deadline, answer = time.monotonic() + START_SECONDS, "nothing"
        while time.monotonic() < deadline:
            self.check_running()
            with suppress(httpx.TransportError):
                if (response := client.get(f"{self.url}/readyz")).is_success:
                    return
                answer = response.text
            time.sleep(0.1)
        raise UnavailableError(f"The {self.name} service is still not ready. It says: {answer}")

    def check_running(self) -> None:
        if self.process.poll() is not None:
            last = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise UnavailableError(
                f"The {self.name} service stopped with status {self.process.returncode}. "
                f"Its log ends: {last[:500]}"
            )


def reserve(name: str, port: int) -> socket.socket:
    """Holds the port, or a free one if it is busy, so that its number is known from the start."""
    try:
        return socket.create_server((HOST, port))
    except OSError:
        say(f"note: Port {port} is not free, so the {name} service takes another.")
        return socket.create_server((HOST, 0))


@contextmanager
def started(name: str, reserved: socket.socket, folder: Path, *options: str) -> Iterator[Child]:
    """`folder` takes the log."""
    with reserved:
        port = reserved.getsockname()[1]
    # Settings meant for the user's own services, such as a vLLM address, would misdirect these.
    environment = {
        variable: value
        for variable, value in os.environ.items()
        if not variable.startswith("TVNN_") or variable == "TVNN_API_KEYS"
    }
    command = [sys.executable, "-m", "tvnn_cli", "serve", name, "--host", HOST, "--port", str(port)]
    log = folder / f"{name}.log"
    with log.open("wb") as file:
        process = subprocess.Popen(
            [*command, *options],
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            env={**environment, "TVNN_DRAIN_SECONDS": "0"},
        )
    try:
        yield Child(name, f"http://{HOST}:{port}", process, log)
    finally:
        try:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_SECONDS)
        finally:  # Reached on a second Ctrl-C too.
            process.kill()
            process.wait()


HORIZON = 24
STEPS = 300  # Under the usual budget, so that the first run is short.


def check_names(store: Store) -> None:
    """Refuses a store in which a model of the user's has an example's name."""
    for name in PAPER_SETS:
        if name not in store.names("forecaster"):
            store.check_can_publish("forecaster", name)
        elif not set(store.open("forecaster", name).meta["columns"]) <= set(example(name).columns):
            raise _taken(store, "forecaster", name)
        if name in store.names("classifier"):
            needs = store.open("classifier", name).needs
            if needs is None or needs.name != name:
                raise _taken(store, "classifier", name)


def prepare(store: Store) -> None:
    """Each model is named after its example. The example's newest rows are left unseen."""
    from tvnn_library import models, tuning

    for name in PAPER_SETS:
        frame = example(name).head(TRAINING_ROWS)
        data = Table([frame], [], Layout(header=frame.columns, label_column="label"))
        if name not in store.names("forecaster"):
            say(f"Training the forecaster {name}")
            model = models.train(data, HORIZON, steps=STEPS)
            say(model.summary())
            model.publish(store, name)
        if name not in store.names("classifier"):
            classifier = tuning.finetune(
                data,
                name=name,
                forecaster=name,
                base="compact",
                refit=False,
                store=store.root,
            )
            say(classifier.card.summary)


def _taken(store: Store, kind: str, name: str) -> ConflictError:
    return ConflictError(
        f"The {kind} {quote(name)} in {store.root} is not for the demo's data, and the demo will "
        "not replace it. Give the demo a folder of its own with --store DIR."
    )


EXAMPLE = "gene"
RECENT_ROWS = 400
ANSWER_CHARACTERS = 240
JOB = "JOB_ID"


@dataclass(frozen=True)
class Call:
    url: str
    method: str = "GET"
    body: Path | None = None  # JSON.
    upload: Path | None = None
    fields: dict[str, str] = field(default_factory=dict)

    def curl(self, with_key: bool) -> str:
        words = ["curl", self.url, *(["-X", "DELETE"] if self.method == "DELETE" else [])]
        if self.body:
            words += ["-H", "Content-Type: application/json", "-d", f"@{self.body}"]
        if self.upload:
            for name, value in {"file": f"@{self.upload}", **self.fields}.items():
                words += ["-F", f"{name}={value}"]
        return shlex.join(words) + ' -H "Authorization: Bearer ${TVNN_API_KEYS%%,*}"' * with_key

    def send(self, client: httpx.Client) -> httpx.Response:
        if self.body:
            headers = {"content-type": "application/json"}
            return client.post(self.url, content=self.body.read_bytes(), headers=headers)
        if self.upload:
            files = {"file": (self.upload.name, self.upload.read_bytes())}
            return client.post(self.url, data=self.fields, files=files)
        return client.request(self.method, self.url)


def example_calls(forecast_url: str, pattern_url: str, folder: Path) -> list[Call]:
    """They need no stored model. Writes their bodies into `folder`."""
    frame = replace(example(EXAMPLE), labels=None)
    recent = frame.slice(len(frame) - RECENT_ROWS, len(frame))
    whole = {"series": frame.to_series()}
    forecast = {"series": recent.to_series(), "horizon": HORIZON}
    upload = folder / f"{EXAMPLE}.csv"
    upload.write_text(frame_csv(frame), encoding="utf-8")

    def post(url: str, body: object) -> Call:
        path = folder / f"{url.rpartition('/')[2]}.json"
        path.write_bytes(json_bytes(body))
        return Call(url, "POST", body=path)

    def common(url: str) -> Iterator[Call]:
        return (Call(f"{url}/{path}") for path in ("models", "livez", "readyz", "metrics", "docs"))

    # A backtest job publishes nothing, so trying it leaves the store's models as they are.
    job = {"name": "trial", "horizon": str(HORIZON), "task": "backtest"}
    return [
        Call(f"{forecast_url}/"),
        post(f"{forecast_url}/forecast", forecast),
        post(f"{forecast_url}/forecast/batch", {"requests": [forecast, forecast | {"horizon": 4}]}),
        *(
            post(f"{forecast_url}/{path}", whole)
            for path in ("dynamics", "growth", "rhythms", "regimes/find")
        ),
        post(f"{forecast_url}/anomalies", {"series": forecast["series"]}),
        post(f"{pattern_url}/classify-pattern", {"series": forecast["series"]}),
        post(f"{forecast_url}/regimes", whole),
        post(f"{forecast_url}/backtest", {"series": [whole["series"]], "horizon": HORIZON}),
        Call(f"{forecast_url}/examples"),
        Call(f"{forecast_url}/inspect", "POST", upload=upload),
        Call(f"{forecast_url}/jobs", "POST", upload=upload, fields=job),
        Call(f"{forecast_url}/jobs/{JOB}"),
        Call(f"{forecast_url}/jobs/{JOB}", "DELETE"),
        *common(forecast_url),
        *common(pattern_url),
    ]


def check_calls(calls: list[Call], client: httpx.Client) -> None:
    """Prints the start of each answer, and raises at the first that is no success."""
    job_id = ""
    for call in calls:
        url = call.url.replace(JOB, job_id)
        try:
            response = replace(call, url=url).send(client)
        except httpx.TransportError as error:
            raise UnavailableError(f"{call.method} {url} got no answer: {error}") from error
        text = " ".join(response.text.split())
        answer = printable(text[:ANSWER_CHARACTERS]) + "…" * (len(text) > ANSWER_CHARACTERS)
        if not response.is_success or '"results":[{"error"' in text:
            raise UnavailableError(f"{call.method} {url} gave {response.status_code}: {answer}")
        print(f"{call.method} {url} -> {response.status_code}\n  {answer}", flush=True)
        if url.endswith("/jobs"):
            job_id = response.json()["id"]


def run(store: Store, port: int, pattern_port: int, check: bool) -> None:
    # By default these signals end the process at once, which would leave its services running.
    for name in {"SIGTERM", "SIGHUP"} & set(signal.Signals.__members__):
        signal.signal(signal.Signals[name], lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="tvnn-demo-") as folder:
        _serve(store, port, pattern_port, Path(folder), check)


def _serve(store: Store, port: int, pattern_port: int, folder: Path, check: bool) -> None:
    keys = ServerSettings.load().api_keys
    headers = {"authorization": f"Bearer {keys[0]}"} if keys else {}
    with ExitStack() as stack:
        client = stack.enter_context(httpx.Client(headers=headers, timeout=120, trust_env=False))
        own, other = reserve("forecast", port), reserve("pattern", pattern_port)
        options = ["--store", str(store.root)]
        pattern = stack.enter_context(started("pattern", other, folder, *options))
        options += ["--pattern-url", pattern.url]
        forecast = stack.enter_context(started("forecast", own, folder, *options))
        examples = example_calls(forecast.url, pattern.url, folder)
        forecast.wait_until_ready(client)
        pattern.wait_until_ready(client)
        if check:
            check_calls(examples, client)
            print(f"All {len(examples)} calls succeeded.")
            return
        stack.enter_context(suppress(KeyboardInterrupt))
        print(f"The page is open at {forecast.url}/ with tvnn/base and tvnn/patterns.")
        print(*(call.curl(bool(keys)) for call in examples), sep="\n", flush=True)
        try:
            prepare(store)
        except MissingExtraError as error:
            say("note: The examples get no models of their own. " + error.message)
        print(f"\nThe services' logs are in {folder}")
        print(f"The page is at {forecast.url}/ (Ctrl-C stops the demo)", flush=True)
        while True:
            time.sleep(0.5)
            forecast.check_running()
            pattern.check_running()
