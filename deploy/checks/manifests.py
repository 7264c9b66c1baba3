"""Server-side dry runs of every kustomization, and Compose's reading of its files."""

import subprocess
from pathlib import Path

from deploy.checks.api_server import Cluster, api_server

DEPLOY = Path(__file__).parents[1]
DRY_RUN = ("apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors")
# Each must be refused, or a pass above says nothing: (sound text, faulty text, the complaint).
FAULTS = [
    ("readinessProbe:", "readynessProbe:", "unknown field"),
    ("allowPrivilegeEscalation: false", "allowPrivilegeEscalation: true", "PodSecurity"),
]


def require(result: subprocess.CompletedProcess[str], what: str) -> str:
    if result.returncode or result.stderr:
        raise SystemExit(f"FAILED  {what}\n{result.stderr}")
    print(f"ok  {what}")
    return result.stdout


def check_kubernetes(cluster: Cluster) -> None:
    # A dry run creates nothing, and Pod Security is judged by the labels of a real namespace.
    namespace = DEPLOY / "k8s/base/namespace.yaml"
    require(cluster.kubectl("apply", "-f", str(namespace)), "the namespace is created")
    for path in sorted(DEPLOY.glob("k8s/**/kustomization.yaml")):
        result = cluster.kubectl(*DRY_RUN, "-k", str(path.parent))
        count = len(result.stdout.splitlines())
        require(result, f"{path.parent.relative_to(DEPLOY)}: {count} objects, no warnings")

    base = cluster.kubectl("kustomize", str(DEPLOY / "k8s/base")).stdout
    for sound, faulty, complaint in FAULTS:
        result = cluster.kubectl(*DRY_RUN, "-f", "-", stdin=base.replace(sound, faulty))
        if not result.returncode or complaint not in result.stderr:
            raise SystemExit(f"FAILED  the server let {faulty!r} pass\n{result.stderr}")
        print(f"ok  the server refuses {faulty!r}")


def check_compose() -> None:
    main = DEPLOY / "compose.yaml"
    for files in [[main], *([main, extra] for extra in sorted(DEPLOY.glob("compose.*.yaml")))]:
        command = ["docker-compose", *(f"--file={path}" for path in files), "config"]
        result = subprocess.run(command, capture_output=True, text=True)
        require(result, " + ".join(path.name for path in files))


if __name__ == "__main__":
    check_compose()
    with api_server() as started:
        check_kubernetes(started)
