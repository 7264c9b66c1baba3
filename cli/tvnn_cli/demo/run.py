"""Starts both services and trains the examples, then calls each endpoint or waits for Ctrl-C."""

import signal
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from tvnn.server import ServerSettings
from tvnn.store import Store
from tvnn_cli.demo import calls
from tvnn_cli.demo.models import prepare
from tvnn_cli.demo.services import reserve, started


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
        forecast.wait_until_ready(client)
        if not check:
            stack.enter_context(suppress(KeyboardInterrupt))
            print(f"The page is open at {forecast.url}/ and forecasts with tvnn/base.", flush=True)
        prepare(store)
        examples = calls.example_calls(store, forecast.url, pattern.url, folder)
        pattern.wait_until_ready(client)
        if check:
            calls.check(examples, client)
            print(f"All {len(examples)} calls succeeded.")
            return
        print(*(call.curl(bool(keys)) for call in examples), sep="\n")
        print(f"\nThe services' logs are in {folder}")
        print(f"The page is at {forecast.url}/ (Ctrl-C stops the demo)", flush=True)
        while True:
            time.sleep(0.5)
            forecast.check_running()
            pattern.check_running()
