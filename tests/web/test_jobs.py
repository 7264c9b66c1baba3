"""Training jobs, on real services with real subprocesses."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.processes import serving, wait_until
from tests.web.files import copy_stored_job, labelled_csv
from tests.web.services import without_torch
from tvnn.store import Store

ENDLESS = {"recipe": "paper", "epochs": 10_000}


def post(service, content, name, file="wave.csv", **fields):
    data = {"name": name, "horizon": 8, "steps": 0, **fields}
    return service.client.post("/jobs", data=data, files={"file": (file, content)})


def start(service, content, name, **fields):
    reply = post(service, content, name, **fields)
    assert reply.status_code == 202, reply.text
    return reply.json()["id"]


def get(service, job):
    return service.client.get(f"/jobs/{job}").json()


def ended(service, job):
    wait_until(lambda: get(service, job)["state"] not in ("queued", "running"), 300, "the job")
    return get(service, job)


def worker(service, job):
    """The job's process, once it has begun to report."""
    wait_until(lambda: get(service, job)["progress"] > 0, 120, "progress")
    (process,) = psutil.Process(service.process.pid).children()
    return process


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def holds_data(path):
    with suppress(OSError):
        return path.read_bytes().startswith(b"t,x")


def kept_data(store):
    return [path.name for path in store.glob("jobs/*/data/**/*") if path.is_file()]


def test_a_job_trains_beside_forecasts_and_its_model_is_served_at_once(
    service, store, wave_csv, wave_series
):
    job = start(service, wave_csv, "from-job", file="../../up load?.csv", columns="flu,rsv")
    assert worker(service, job).nice() == min(19, os.nice(0) + 10)
    request = {"model": "wave", "series": wave_series, "horizon": 8}
    progress, answers = [], []

    def succeeded():
        answers.append(service.client.post("/forecast", json=request))
        now = get(service, job)
        progress.append(now["progress"])
        assert now["error"] is None
        return now["state"] == "succeeded" and now

    done = wait_until(succeeded, 300, "the job")
    assert {answer.status_code for answer in answers} == {200}
    assert progress == sorted(progress)
    assert progress[0] < progress[-1] == 1
    assert done["file"] == "up load_.csv"
    assert Store(store).open("forecaster", "from-job").meta["source"] == done["file"]
    assert kept_data(store) == []

    # The same data and settings as `wave`, which was trained in this process.
    answer = service.client.post("/forecast", json={**request, "model": "from-job"}).json()
    assert answer["model"] == done["model"]
    assert answer["forecast"] == answers[0].json()["forecast"]
    libraries = {Path(part.path).name for part in psutil.Process(service.process.pid).memory_maps()}
    assert not [name for name in libraries if "torch" in name]


def test_a_taken_name_needs_consent(service, store, wave_csv):
    before = Store(store).refs("forecaster", "wave")
    for name, fields in (("wave", {}), ("WAVE", {"new_version": True})):
        reply = post(service, wave_csv, name, **fields)
        assert (reply.status_code, reply.json()["code"]) == (409, "name_taken")
    job = start(service, wave_csv, "wave", new_version=True, **ENDLESS)
    assert service.client.delete(f"/jobs/{job}").json()["state"] == "cancelled"
    assert Store(store).refs("forecaster", "wave") == before


def test_services_on_one_store_accept_one_job_for_a_new_name(service, store, wave_csv):
    with serving("forecast", store) as other, ThreadPoolExecutor() as pool:
        services = [service, other, service, other]
        replies = [*pool.map(lambda each: post(each, wave_csv, "wanted", **ENDLESS), services)]
        statuses = [reply.status_code for reply in replies]
        assert sorted(statuses) == [202, 409, 409, 409]
        first = statuses.index(202)
        assert post(services[first - 1], wave_csv, "WANTED").json()["code"] == "name_taken"
        services[first].client.delete(f"/jobs/{replies[first].json()['id']}").raise_for_status()


def test_a_name_taken_during_training_is_not_replaced(service, store, wave_csv):
    job = start(service, wave_csv, "raced")
    process = worker(service, job)
    process.suspend()
    shutil.copytree(store / "forecasters" / "wave", store / "forecasters" / "raced")
    process.resume()
    assert ended(service, job)["error"]["code"] == "name_taken"
    assert len(Store(store).refs("forecaster", "raced")) == 1
    Store(store).remove("forecaster", "raced")


@pytest.mark.parametrize(
    ("content", "fields", "words"),
    [
        (b"", {}, "empty"),
        (b"t,x\n1,2\n2,4\n3,oops\n4,5\n5,1\n", {}, "oops"),
        (None, {"name": "../x"}, "name"),
        (None, {"horizon": 0}, "horizon"),
        (None, {"colums": "flu"}, "colums"),
        (None, {"columns": "measles"}, "measles"),
        (None, {"use_global": False, "use_local": False}, "Both modules"),
    ],
)
def test_bad_input_is_refused_before_a_job_exists(service, wave_csv, content, fields, words):
    before = service.client.get("/jobs").json()
    reply = post(service, wave_csv if content is None else content, **{"name": "bad", **fields})
    assert reply.status_code == 422
    assert words in reply.json()["detail"]
    assert "/tmp" not in reply.text
    assert service.client.get("/jobs").json() == before


def test_a_killed_worker_fails_its_job_and_the_next_one_reports_its_own_error(
    service, store, wave_csv
):
    killed = start(service, wave_csv, "killed", **ENDLESS)
    short = start(service, b"t,x\n1,2\n2,4\n3,1\n", "short")
    worker(service, killed).kill()
    assert ended(service, killed)["error"]["code"] == "crashed"
    error = ended(service, short)["error"]
    assert (error["status"], error["code"]) == (422, "too_few_rows")
    assert kept_data(store) == []


def test_another_site_can_neither_start_nor_read_jobs(service, wave_csv):
    before = service.client.get("/jobs").json()
    for headers in ({"origin": "https://other.example"}, {"host": "other.example"}):
        form = {"data": {"name": "x", "horizon": 4}, "files": {"file": ("x.csv", wave_csv)}}
        assert service.client.post("/jobs", headers=headers, **form).status_code == 403
        assert service.client.get("/jobs", headers=headers).status_code == 403
    assert service.client.get("/jobs").json() == before


def test_the_queue_is_bounded_and_cancelling_frees_it(tmp_path, wave_csv):
    with serving("forecast", tmp_path, env={"TVNN_JOB_QUEUE": 2}) as service:
        first, second = (start(service, wave_csv, name, **ENDLESS) for name in "ab")
        process = worker(service, first)
        assert post(service, wave_csv, "b").status_code == 409
        full = post(service, wave_csv, "c")
        assert (full.status_code, full.json()["code"]) == (503, "queue_full")
        assert "retry-after" in full.headers
        assert get(service, second)["state"] == "queued"

        for job in (second, first, first):
            assert service.client.delete(f"/jobs/{job}").json()["state"] == "cancelled"
        assert gone(process)
        assert kept_data(tmp_path) == Store(tmp_path).refs("forecaster") == []
        assert service.client.post(f"/jobs/{first}/again").status_code == 409
        assert post(service, wave_csv, "c").status_code == 202


def test_a_job_is_private_and_deleting_it_leaves_nothing_of_its_user(service, store):
    content = b"t,patient-7\n1,2\n2,4\n3,1\n"
    job = start(service, content, "patient-7", file="patient-7.csv", columns="patient-7")
    folder = store / "jobs" / job
    assert folder.stat().st_mode & 0o077 == 0
    assert ended(service, job)["file"] == "patient-7.csv"
    replies = [service.client.delete(f"/jobs/{job}"), service.client.get(f"/jobs/{job}")]
    assert [each.json()["error"]["code"] for each in replies] == ["too_few_rows"] * 2
    kept = [f"{path} {path.is_file() and path.read_text()}" for path in folder.rglob("*")]
    assert "patient" not in "".join([*kept, *(each.text for each in replies)])


def test_at_no_moment_would_killing_the_service_leave_an_upload_in_the_temp_folder(tmp_path):
    (temp := tmp_path / "temp").mkdir()
    content = b"t,x\n" + b"".join(b"%d,%d\n" % (row, row % 7) for row in range(300_000))
    upload, left = {"files": {"file": ("a.csv", content)}}, []
    with (
        serving("forecast", tmp_path / "store", env={"TMPDIR": temp}) as service,
        ThreadPoolExecutor() as pool,
    ):
        for path, data in (("/inspect", {}), ("/jobs", {"name": "a", "horizon": 4, **ENDLESS})):
            call = pool.submit(service.client.post, path, data=data, **upload)
            while wait([call], 0.01).not_done:
                left += [each for each in temp.rglob("*") if holds_data(each)]
            assert call.result().is_success
    assert left == []


def test_a_job_past_its_time_limit_fails(tmp_path, wave_csv):
    with serving("forecast", tmp_path, env={"TVNN_JOB_SECONDS": 0.5}) as service:
        job = ended(service, start(service, wave_csv, "slow", **ENDLESS))
        assert (job["state"], job["error"]["code"]) == ("failed", "time_limit")
        assert psutil.Process(service.process.pid).children() == kept_data(tmp_path) == []


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_job_dies_with_its_service_and_only_then_shows_as_interrupted(
    service, store, wave_csv, ending
):
    with serving("forecast", store) as owner:
        jobs = [start(owner, wave_csv, name, **ENDLESS) for name in ("cut-off", "waiting")]
        process = worker(owner, jobs[0])
        assert [get(service, job)["state"] for job in jobs] == ["running", "queued"]
        assert service.client.delete(f"/jobs/{jobs[0]}").status_code == 409
        owner.process.send_signal(ending)
        owner.process.wait(60)
    wait_until(lambda: gone(process), 30, "the worker to end")
    for job in jobs:
        seen = get(service, job)
        assert (seen["state"], seen["error"]["code"]) == ("failed", "interrupted")
        assert seen["can_run_again"]
        assert not service.client.delete(f"/jobs/{job}").json()["can_run_again"]
    assert kept_data(store) == []


def test_a_job_stored_in_format_1_runs_again(service, store):
    stored = copy_stored_job(store / "jobs", "b" * 16)
    listed = {job["id"]: job for job in service.client.get("/jobs").json()["jobs"]}
    assert listed[stored.name]["can_run_again"]
    assert service.client.post(f"/jobs/{stored.name}/again").status_code == 202
    job = ended(service, stored.name)
    assert (job["state"], job["error"]) == ("succeeded", None)
    card = Store(store).open("forecaster", "stored").meta
    assert (card["columns"], card["settings"]["seed"]) == (["b"], 7)
    assert kept_data(store) == []


def test_a_tuning_job_stored_in_format_2_runs_again_and_its_classifier_is_served(service, store):
    stored = copy_stored_job(store / "jobs", "c" * 16, "states", format=2)
    content = (stored / "data" / "upload" / "pulse.csv").read_bytes()
    assert service.client.post(f"/jobs/{stored.name}/again").status_code == 202
    job = ended(service, stored.name)
    assert (job["state"], job["error"], kept_data(store)) == ("succeeded", None, [])
    assert Store(store).open("classifier", "states").meta["seed"] == 7

    upload = {"files": {"file": ("a.csv", content)}, "data": {"label_column": "state"}}
    read = service.client.post("/inspect", **upload).json()
    assert (read["data_id"], read["own_model"]) == (job["data_id"], None)
    request = {"model": "tvnn/base", "series": read["series"][0]}
    answer = service.client.post("/regimes", json=request).json()
    assert (answer["classifier"], answer["labels"]) == (job["model"], ["rest", "run"])
    request["series"]["values"] = [[value + 1] for [value] in request["series"]["values"]]
    other = service.client.post("/regimes", json=request).json()
    assert other["classifier"]["name"] == "tvnn/patterns"
    assert "states" in [each["name"] for each in other["choices"]]
    taken = service.client.post(
        "/finetune", **upload | {"data": upload["data"] | {"name": "states"}}
    )
    assert (taken.status_code, taken.json()["code"]) == (409, "name_taken")


def test_a_cancelled_tuning_job_leaves_no_model(service, store):
    file = {"file": ("pulse.csv", labelled_csv(1))}
    refused = service.client.post("/finetune", data={"name": "dropped"}, files=file)
    assert (refused.status_code, "label_column" in refused.text) == (422, True)
    fields = {"name": "dropped", "label_column": "state", "steps": 100_000}
    job = service.client.post("/finetune", data=fields, files=file).json()["id"]
    wait_until(lambda: service.client.get(f"/jobs/{job}").json()["progress"] > 0.2, 300, "tuning")
    assert service.client.delete(f"/jobs/{job}").json()["state"] == "cancelled"
    assert list(store.rglob("dropped*")) == []


def test_without_the_train_extra_jobs_are_refused_and_forecasts_go_on(store, wave_csv, wave_series):
    with without_torch(store) as service:
        reply = post(service, wave_csv, "new")
        assert (reply.status_code, reply.json()["code"]) == (503, "missing_extra")
        request = {"model": "wave", "series": wave_series, "horizon": 4}
        assert service.client.post("/forecast", json=request).status_code == 200
