"""Reads the containers out of the real manifests, so that a rehearsal runs what users will."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from deploy.checks.containers import Container, Mount

DEPLOY = Path(__file__).parents[1]


def compose_project(**variables: str) -> dict[str, Any]:
    command = ["docker-compose", f"--file={DEPLOY / 'compose.yaml'}", "config", "--format=json"]
    return json.loads(
        subprocess.check_output(command, env={"PATH": os.environ["PATH"]} | variables)
    )


def compose_containers(store: Path) -> dict[str, Container]:
    return {
        name: Container(
            name=f"compose-{name}",
            image=service["image"],
            arguments=service["command"],
            environment=service.get("environment", {}),
            mounts=[
                Mount(store, volume["target"], volume.get("read_only", False))
                for volume in service["volumes"]
            ],
            probe=service.get("healthcheck", {}).get("test", [])[1:],
        )
        for name, service in compose_project()["services"].items()
    }


def kustomized(name: str, root: Path = DEPLOY / "k8s") -> list[dict[str, Any]]:
    text = subprocess.check_output(["kubectl", "kustomize", root / name])
    return list(yaml.safe_load_all(text))


def kubernetes_containers(
    name: str, claims: Mapping[str, Path], secrets: Mapping[str, str], scratch: Path
) -> dict[str, Container]:
    objects = kustomized(name)
    maps = {o["metadata"]["name"]: o["data"] for o in objects if o["kind"] == "ConfigMap"}

    def value(variable: dict[str, Any], container: dict[str, Any]) -> str:
        match variable:
            case {"valueFrom": {"secretKeyRef": {"key": key}}}:
                return secrets[key]
            case {"valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}:
                return container["resources"]["limits"]["cpu"]
        return variable["value"]

    def source(volume: dict[str, Any]) -> Path:
        if "persistentVolumeClaim" in volume:
            return claims[volume["persistentVolumeClaim"]["claimName"]]
        folder = scratch / volume["configMap"]["name"]
        folder.mkdir(exist_ok=True)
        for file_name, text in maps[folder.name].items():
            (folder / file_name).write_text(text)
        return folder

    def probe(container: dict[str, Any]) -> list[str]:
        match container.get("readinessProbe") or container.get("startupProbe"):
            case {"exec": {"command": command}}:
                return command
            case {"httpGet": {"path": path, "port": port}}:
                numbers = {each["name"]: each["containerPort"] for each in container["ports"]}
                return ["tvnn-probe", str(numbers[port]), path]
        return []

    found = {}
    for pod in (o["spec"]["template"]["spec"] for o in objects if "template" in o.get("spec", {})):
        sources = {v["name"]: source(v) for v in pod["volumes"] if "emptyDir" not in v}
        for container in pod["containers"]:
            environment = {}
            for reference in container.get("envFrom", []):
                environment |= maps[reference["configMapRef"]["name"]]
            found[container["name"]] = Container(
                name=f"kubernetes-{container['name']}",
                image=container["image"],
                arguments=container.get("args", ()),
                entrypoint=container.get("command", ()),
                environment=environment
                | {v["name"]: value(v, container) for v in container["env"]},
                mounts=[
                    Mount(sources[mount["name"]], mount["mountPath"], mount.get("readOnly", False))
                    for mount in container["volumeMounts"]
                    if mount["name"] in sources
                ],
                directory=container.get("workingDir", ""),
                probe=probe(container),
            )
    return found
