"""What an API server cannot know: that the manifests agree with each other and with the product."""

import os
import re
import shutil
import subprocess
import tomllib

import pytest
import typer
import yaml

from deploy.checks.workloads import DEPLOY, compose_project, kustomized
from tests.processes import TVNN, environment
from tvnn.server import ServerSettings
from tvnn_cli.main import build_app
from tvnn_pattern.app.gateway import GatewaySettings

ROOT = DEPLOY.parent


@pytest.fixture(autouse=True)
def tools(monkeypatch):
    monkeypatch.setenv("PATH", str(ROOT / ".venv-kubernetes/bin"), prepend=os.pathsep)
    if not (shutil.which("kubectl") and shutil.which("docker-compose")):
        pytest.skip("needs kubectl and docker-compose, which .ci/check-manifests installs")


@pytest.fixture(params=["overlays/cpu", "overlays/gpu"])
def objects(request, tools):
    return kustomized(request.param) + kustomized("training")


def of_kind(objects, *kinds):
    return {each["metadata"]["name"]: each for each in objects if each["kind"] in kinds}


def pods(objects):
    workloads = of_kind(objects, "Deployment", "Job")
    return {name: each["spec"]["template"] for name, each in workloads.items()}


def containers(objects):
    return {
        each["name"]: each for pod in pods(objects).values() for each in pod["spec"]["containers"]
    }


def selects(selector, pod):
    labels = pod["metadata"]["labels"]
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(rule["key"]) in rule["values"] for rule in selector.get("matchExpressions", [])
    )


def parse(arguments):
    """The options that the real command line makes of a container's arguments."""
    command = typer.main.get_command(build_app())
    while hasattr(command, "commands"):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    return command, command.make_context("tvnn", list(arguments)).params


def check_command(arguments, variables):
    command, options = parse(arguments)
    settings = [*ServerSettings.model_fields, *GatewaySettings.model_fields]
    known = {f"TVNN_{name.upper()}" for name in settings}
    known |= {option.envvar for option in command.params}
    assert {name for name in variables if name.startswith("TVNN_")} <= known
    return options


def test_pods_run_real_commands_on_the_ports_that_they_declare(objects):
    for container in containers(objects).values():
        if "args" in container:
            options = check_command(container["args"], [each["name"] for each in container["env"]])
            declared = [port["containerPort"] for port in container.get("ports", [])]
            assert declared == ([] if options["host"] == "127.0.0.1" else [options["port"]])


def test_services_autoscalers_and_budgets_find_their_pods(objects):
    def selected(selector):
        return [name for name, pod in pods(objects).items() if selects(selector, pod)]

    for name, service in of_kind(objects, "Service").items():
        assert selected({"matchLabels": service["spec"]["selector"]}) == [name]
    for name, budget in of_kind(objects, "PodDisruptionBudget").items():
        assert selected(budget["spec"]["selector"]) == [name]
    for scaler in of_kind(objects, "HorizontalPodAutoscaler").values():
        target = of_kind(objects, "Deployment")[scaler["spec"]["scaleTargetRef"]["name"]]
        assert "replicas" not in target["spec"]


def test_only_ports_that_check_keys_are_open(objects):
    policies = [each["spec"] for each in of_kind(objects, "NetworkPolicy").values()]
    for pod in pods(objects).values():
        applied = [policy for policy in policies if selects(policy["podSelector"], pod)]
        assert any("Ingress" in policy["policyTypes"] for policy in applied)
        rules = [rule for policy in applied for rule in policy.get("ingress", [])]
        assert {port["port"] for rule in rules for port in rule["ports"]} == {
            port["containerPort"]
            for container in pod["spec"]["containers"]
            if any(variable["name"] == "TVNN_API_KEYS" for variable in container["env"])
            for port in container["ports"]
        }


def test_only_the_page_and_the_job_can_write_the_store(objects):
    writers = {
        name
        for name, container in containers(objects).items()
        for mount in container["volumeMounts"]
        if mount["name"] == "store" and not mount.get("readOnly")
    }
    assert writers == {"web", "train"}
    assert parse(containers(objects)["forecast"]["args"])[1]["page"] is False


def test_a_stopping_pod_has_time_to_finish_its_requests(objects):
    def stopping_seconds(container):
        variables = {each["name"]: each.get("value") for each in container["env"]}
        return float(variables["TVNN_DRAIN_SECONDS"]) + ServerSettings().shutdown_seconds

    for name in of_kind(objects, "Deployment"):
        pod = pods(objects)[name]["spec"]
        assert stopping_seconds(pod["containers"][0]) < pod["terminationGracePeriodSeconds"]
    _, pause = containers(objects)["vllm"]["lifecycle"]["preStop"]["exec"]["command"]
    assert stopping_seconds(containers(objects)["gateway"]) < float(pause)


def test_compose_runs_real_commands_and_opens_loopback_alone():
    project = compose_project()
    for service in project["services"].values():
        options = check_command(service["command"], service.get("environment", {}))
        for port in service.get("ports", []):
            assert (port["host_ip"], port["target"]) == ("127.0.0.1", options["port"])
    vllm = project["services"]["vllm"]
    assert "ports" not in vllm
    assert all(project["networks"][name]["internal"] for name in vllm["networks"])


@pytest.mark.parametrize(("keys", "hosts"), [("", "pattern"), ("one,two", "pattern,*")])
def test_compose_takes_a_proxys_host_name_only_with_keys(keys, hosts):
    services = compose_project(TVNN_API_KEYS=keys)["services"]
    assert services["pattern"]["environment"]["TVNN_ALLOWED_HOSTS"] == hosts
    assert {services[name]["environment"]["TVNN_API_KEYS"] for name in ("forecast", "pattern")} == {
        keys
    }


def test_image_tags_follow_the_projects_version(objects):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    users = [*containers(objects).values(), *compose_project()["services"].values()]
    assert {re.sub(r".*:|-[cg]pu$", "", each["image"]) for each in users} == {version}


@pytest.mark.parametrize("processor", ["cpu", "gpu"])
@pytest.mark.parametrize("pushed", ["registry.example/lab/tvnn-{}", "registry.example:5000/{}-cpu"])
def test_an_overlay_keeps_its_image_after_the_documented_renaming(tmp_path, processor, pushed):
    root = shutil.copytree(DEPLOY / "k8s", tmp_path / "k8s")
    for folder in ("base", "training"):
        settings = yaml.safe_load((path := root / folder / "kustomization.yaml").read_text())
        for image in settings["images"]:
            image["newName"] = pushed.format(image["name"].removeprefix("tvnn-"))
        path.write_text(yaml.safe_dump(settings))
    found = containers(kustomized(f"overlays/{processor}", root) + kustomized("training", root))
    images = {name: each["image"].rpartition(":") for name, each in found.items()}
    assert {name: image[0] for name, image in images.items()} == {
        "forecast": pushed.format("forecast"),
        **dict.fromkeys(["web", "train"], pushed.format("train")),
        **dict.fromkeys(["gateway", "vllm"], pushed.format("pattern")),
    }
    assert {images[name][2].partition("-")[2] for name in ("gateway", "vllm")} == {processor}
    assert ("nvidia.com/gpu" in found["vllm"]["resources"]["limits"]) == (processor == "gpu")


@pytest.mark.parametrize("overlay", ["overlays/cpu", "overlays/gpu"])
def test_the_documented_change_of_classifier_rolls_the_pattern_pods_alone(tmp_path, overlay):
    root = shutil.copytree(DEPLOY / "k8s", tmp_path / "k8s")
    path = root / "base/kustomization.yaml"
    path.write_text(path.read_text().replace("=tvnn/patterns", "=states@2-0a1b2c3d"))
    before, after = pods(kustomized(overlay)), kustomized(overlay, root)
    assert [name for name, pod in pods(after).items() if pod != before[name]] == ["tvnn-pattern"]
    [source] = containers(after)["vllm"]["envFrom"]
    variables = of_kind(after, "ConfigMap")[source["configMapRef"]["name"]]["data"]
    assert variables == {"TVNN_MODEL": "states@2-0a1b2c3d"}


def test_vllm_starts_on_the_built_in_classifier_from_an_empty_store(objects, tmp_path):
    services = compose_project()["services"]
    [variables] = (each["data"] for each in objects if "TVNN_MODEL" in each.get("data", {}))
    for arguments, own in [
        (services["vllm"]["command"], services["vllm"]["environment"]),
        (containers(objects)["vllm"]["args"], variables),
    ]:
        command = [*TVNN, *arguments, "--print"]
        printed = subprocess.check_output(command, env=environment(TVNN_STORE=tmp_path, **own))
        assert b"--served-model-name tvnn/patterns@" in printed
    assert list(tmp_path.iterdir()) == []
    assert {each["command"][0] for each in services.values()} == {"serve", "vllm"}


def test_pods_may_reach_the_pattern_service_if_they_are_given_its_address(objects):
    policies = [each["spec"] for each in of_kind(objects, "NetworkPolicy").values()]
    for name, pod in pods(objects).items():
        calls = "--pattern-url" in pod["spec"]["containers"][0].get("args", [])
        may = any(selects(each["podSelector"], pod) for each in policies if "egress" in each)
        assert calls == may == (name in ("tvnn-forecast", "tvnn-web"))
