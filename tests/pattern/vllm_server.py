"""A real vLLM server on loopback, started as users start it: with `tvnn vllm`."""

import os
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress

import httpx

from tests.processes import TVNN, environment, wait_until

# One thread, for a small machine with no GPU. A developer's own values win.
ON_A_CPU = {
    "DO_NOT_TRACK": "1",
    "GLOO_SOCKET_IFNAME": "lo",
    "OMP_NUM_THREADS": "1",
    "TORCH_COMPILE_DISABLE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_HOST_IP": "127.0.0.1",
}


@contextmanager
def vllm_server(program, store, model, port):
    """Yields the process, which leads a group of its own, once it answers."""
    command = [*TVNN, "vllm", "--store", store, "--port", port]
    command += ["--model", model] if model else []
    variables = environment()
    variables.pop("VLLM_CPU_KVCACHE_SPACE", None)  # The command must size the memory itself.
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [*map(str, command), "--program", program],
            stdout=log,
            stderr=log,
            env=ON_A_CPU | variables,
            start_new_session=True,
        )

        def answers():
            if process.poll() is not None:
                log.seek(0)
                raise RuntimeError(f"vLLM ended:\n{log.read()[-8000:].decode(errors='replace')}")
            time.sleep(0.5)
            with suppress(httpx.TransportError):
                return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

        try:
            wait_until(answers, 900, "vLLM to start")
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
