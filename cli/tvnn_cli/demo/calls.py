"""One example call for each endpoint. The `curl` that is printed is the call that is checked."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import httpx

from tvnn.errors import UnavailableError
from tvnn.store import Store
from tvnn.tables.write import frame_csv
from tvnn_cli.demo.models import HORIZON
from tvnn_cli.output import json_bytes, printable
from tvnn_forecast.examples.catalogue import example
from tvnn_library.models import forecaster_of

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


def example_calls(store: Store, forecast_url: str, pattern_url: str, folder: Path) -> list[Call]:
    """Writes the calls' bodies into `folder`."""
    frame = replace(example(EXAMPLE), labels=None)
    recent = frame.slice(len(frame) - RECENT_ROWS, len(frame))
    whole = {"model": EXAMPLE, "series": frame.to_series()}
    forecast = {"model": EXAMPLE, "series": recent.to_series(), "horizon": HORIZON}
    # The classifier reads one version of the forecaster, which need not be the newest.
    source = forecaster_of(store.open("classifier", EXAMPLE).needs, store.root)
    matrices = source.operators(recent).koopman()[-2:]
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
        post(f"{forecast_url}/dynamics", whole),
        *(
            post(f"{forecast_url}/{path}", {"series": whole["series"]})
            for path in ("growth", "rhythms", "regimes/find")
        ),
        post(f"{pattern_url}/classify-pattern", {"model": EXAMPLE, "matrices": matrices}),
        post(f"{forecast_url}/regimes", whole),
        post(f"{forecast_url}/backtest", whole | {"series": [whole["series"]]}),
        Call(f"{forecast_url}/examples"),
        Call(f"{forecast_url}/inspect", "POST", upload=upload),
        Call(f"{forecast_url}/jobs", "POST", upload=upload, fields=job),
        Call(f"{forecast_url}/jobs/{JOB}"),
        Call(f"{forecast_url}/jobs/{JOB}", "DELETE"),
        *common(forecast_url),
        *common(pattern_url),
    ]


def check(calls: list[Call], client: httpx.Client) -> None:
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
