"""What is kept of old jobs, and for how long."""

import os
import time

import pytest

from tests.web.files import copy_stored_job
from tvnn.errors import InputError, NotFoundError
from tvnn.messages import option
from tvnn.problems import problem_of
from tvnn_forecast.jobs.folder import MAX_JOBS_KEPT, JobFolder, JobHistory


def aged(root, number, hours):
    path = copy_stored_job(root, f"{number:016x}")
    (path / "lock").touch()
    os.utime(path, (time.time() - hours * 3600,) * 2)
    return path


def test_old_jobs_go_with_their_uploads_unless_they_still_run(tmp_path):
    young, _, busy = aged(tmp_path, 1, 71), aged(tmp_path, 2, 73), aged(tmp_path, 3, 73)
    holder = JobFolder(busy)
    assert holder.claim()
    JobHistory(tmp_path, keep_hours=72).prune()
    holder.release()
    assert sorted(tmp_path.iterdir()) == [young, busy]


def test_an_upload_whose_service_died_while_copying_it_goes_at_once(tmp_path):
    whole, half = aged(tmp_path, 1, 0), aged(tmp_path, 2, 0)
    (half / "job.json").unlink()
    JobHistory(tmp_path, keep_hours=72).prune()
    assert list(tmp_path.iterdir()) == [whole]


def test_only_the_newest_are_kept(tmp_path):
    paths = [aged(tmp_path, number, number / 100) for number in range(MAX_JOBS_KEPT + 2)]
    JobHistory(tmp_path, keep_hours=72).prune()
    assert sorted(tmp_path.iterdir()) == paths[:MAX_JOBS_KEPT]


@pytest.mark.parametrize(
    "damage", [lambda text: text[:40], lambda text: text.replace('"format": 1', '"format": 9')]
)
def test_a_record_that_cannot_be_opened_hides_no_other(tmp_path, damage):
    aged(tmp_path, 1, 0)
    record = aged(tmp_path, 2, 0) / "job.json"
    record.write_text(damage(record.read_text()))
    history = JobHistory(tmp_path, keep_hours=72)
    assert len(history.jobs()) == 1
    with pytest.raises(NotFoundError):
        history.open(record.parent.name)


def test_a_redacted_record_keeps_no_part_of_its_errors_message(tmp_path):
    error = InputError("The column 'patient-7' holds text. Use " + option("columns", "patient-8"))
    record = JobFolder(aged(tmp_path, 1, 0)).read().updated(error=problem_of(error))
    assert record.model_dump_json().count("patient") == 4
    assert "patient" not in record.redacted().model_dump_json()


def test_an_id_is_never_taken_for_a_path(tmp_path):
    outside = aged(tmp_path, 1, 0)
    (tmp_path / "jobs").mkdir()
    with pytest.raises(NotFoundError):
        JobHistory(tmp_path / "jobs", keep_hours=72).open(f"../{outside.name}")
