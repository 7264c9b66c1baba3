"""A real Kubernetes API server with no nodes, on loopback, for as long as a `with` block lasts."""

import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cluster:
    options: tuple[str, ...]

    def kubectl(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = ["kubectl", *self.options, *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=60)


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]


@contextmanager
def api_server() -> Iterator[Cluster]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        client_port, peer_port, port = free_ports(3)
        etcd, peer = f"http://127.0.0.1:{client_port}", f"http://127.0.0.1:{peer_port}"
        token, key, log = secrets.token_hex(), folder / "accounts.key", folder / "log"
        (folder / "tokens.csv").write_text(f"{token},check,1,system:masters\n")
        (folder / "kubeconfig").touch()
        subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
        commands = [
            [
                "etcd",
                f"--data-dir={folder}/etcd",
                f"--listen-client-urls={etcd}",
                f"--advertise-client-urls={etcd}",
                f"--listen-peer-urls={peer}",
            ],
            [
                "kube-apiserver",
                f"--etcd-servers={etcd}",
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                f"--secure-port={port}",
                f"--cert-dir={folder}",
                f"--token-auth-file={folder}/tokens.csv",
                "--authorization-mode=RBAC",
                "--service-cluster-ip-range=10.96.0.0/16",
                "--service-account-issuer=https://kubernetes.default.svc",
                f"--service-account-key-file={key}",
                f"--service-account-signing-key-file={key}",
            ],
        ]
        output = stack.enter_context(log.open("w"))
        processes = []
        for command in commands:
            processes.append(
                stack.enter_context(subprocess.Popen(command, stdout=output, stderr=output))
            )
            stack.callback(processes[-1].kill)

        cluster = Cluster(
            (
                # An empty configuration, so that no command can reach the caller's own cluster.
                f"--kubeconfig={folder}/kubeconfig",
                f"--cache-dir={folder}/cache",
                f"--server=https://127.0.0.1:{port}",
                f"--certificate-authority={folder}/apiserver.crt",
                f"--token={token}",
            )
        )
        deadline = time.monotonic() + 100
        while cluster.kubectl("get", "--raw=/readyz").returncode:
            if time.monotonic() > deadline or any(p.poll() is not None for p in processes):
                raise SystemExit(f"The API server did not start:\n{log.read_text()[-3000:]}")
            time.sleep(1)
        yield cluster
