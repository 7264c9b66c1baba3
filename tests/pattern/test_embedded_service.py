import json
import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from tests.pattern.made_up import probabilities, request_for
from tvnn.errors import ConflictError, DamagedModelError, NotFoundError
from tvnn.schemas.pattern import MAX_MATRICES
from tvnn.server import ServerSettings
from tvnn.store import Store
from tvnn_pattern.app import create_app
from tvnn_pattern.engines.embedded import EmbeddedClassifier


def serve(store, **options):
    return TestClient(create_app(store, ServerSettings(), **options), base_url="http://localhost")


@pytest.fixture(scope="module")
def client(store):
    with serve(store) as client:
        yield client


@pytest.fixture
def copy(store, tmp_path):
    return Store(shutil.copytree(store.root, tmp_path / "store"))


def test_unseen_matrices_get_their_labels_times_and_probabilities(client, regimes):
    labels = ("mid", "high", "low") * 3
    request = request_for(regimes, labels, model="regimes")
    answer = client.post("/classify-pattern", json=request).json()
    assert answer["model"] == regimes.ref.model_dump()
    assert [(each["label"], each["start"], each["end"]) for each in answer["patterns"]] == [
        (label, matrix["start"], matrix["end"])
        for label, matrix in zip(labels, request["matrices"], strict=True)
    ]
    assert probabilities(answer["patterns"]).sum(axis=1) == pytest.approx(1)
    assert 'model="regimes"' in client.get("/metrics").text


def test_every_stored_classifier_is_listed_with_its_forecaster_and_served(client, store, regimes):
    *listed, built_in = client.get("/models").json()["models"]
    assert (built_in["name"], built_in["forecaster"]) == ("tvnn/patterns", None)
    assert [(each["name"], each["version"][0]) for each in listed] == [
        ("other", "1"),
        ("regimes", "2"),
        ("regimes", "1"),
    ]
    for each in listed:
        assert each["forecaster"] == regimes.needs.model_dump()
        request = request_for(regimes, model=f"{each['name']}@{each['version']}")
        answer = client.post("/classify-pattern", json=request).json()
        assert answer["model"]["version"] == each["version"]
        assert list(answer["patterns"][0]["probabilities"]) == each["labels"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"matrix": [[1, 2, 3], [4, 5, 6]]}, "not square"),
        ({"matrix": [[1, 2, 3], [4, 5], [6, 7, 8]]}, "row 1 has length 2"),
        ({"matrix": []}, "is 0 × 0"),
        ({"matrix": [[1, 0], [0, 1]]}, "reads 3 × 3"),
        ({"matrix": [[float("nan")] * 3] * 3}, "finite"),
        ({"matrix": [[1e308] * 3] * 3}, "the limit is"),
        ({"spectral_radius": float("inf")}, "finite"),
        ({"amplitude": []}, "amplitude is missing"),
        ({"change": [1, 2, 3]}, "change has length 3"),
    ],
)
def test_a_bad_matrix_gets_422_with_its_place(client, regimes, change, said):
    request = request_for(regimes, model="regimes")
    request["matrices"][2].update(change)
    reply = client.post("/classify-pattern", content=json.dumps(request))
    assert reply.status_code == 422
    assert "matrices[2]" in reply.json()["detail"]
    assert said in reply.json()["detail"]


@pytest.mark.parametrize("field", ["name", "version"])
def test_a_matrix_from_another_forecaster_gets_409_naming_the_right_one(client, regimes, field):
    request = request_for(regimes, model="regimes")
    request["matrices"][1]["source"][field] = "another"
    request["matrices"][1]["matrix"] = [[1.0]]
    reply = client.post("/classify-pattern", json=request)
    assert (reply.status_code, reply.json()["code"]) == (409, "forecaster_mismatch")
    assert f'"{regimes.needs}"' in reply.json()["detail"]


def test_a_request_must_name_a_known_model_and_keep_to_the_limit(client, regimes):
    def status(request):
        return client.post("/classify-pattern", json=request).status_code

    one = request_for(regimes)["matrices"][:1]
    assert status({"matrices": one}) == 422
    assert status({"matrices": one, "model": "absent"}) == 404
    assert status({"matrices": [], "model": "regimes"}) == 422
    assert status({"matrices": one * MAX_MATRICES, "model": "regimes"}) == 200
    assert status({"matrices": one * (MAX_MATRICES + 1), "model": "regimes"}) in (413, 422)


def test_with_a_model_option_only_that_one_is_served(store, regimes):
    first = store.refs("classifier", "regimes")[0]
    with serve(store, model=str(first)) as client:
        assert client.get("/readyz").status_code == 200
        assert len(client.get("/models").json()["models"]) == 1
        for choice in (None, "regimes", str(first)):
            reply = client.post("/classify-pattern", json=request_for(regimes, model=choice))
            assert reply.json()["model"] == first.model_dump()
        for choice in ("other", str(regimes.ref)):
            reply = client.post("/classify-pattern", json=request_for(regimes, model=choice))
            assert reply.status_code == 404
    with pytest.raises(NotFoundError):
        serve(store, model="absent")


def test_truncated_weights_are_skipped_for_the_version_before(copy, regimes):
    weights = copy.open("classifier", "regimes").path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:1000])
    with serve(copy) as client:
        reply = client.post("/classify-pattern", json=request_for(regimes, model="regimes"))
        assert reply.json()["model"]["version"].startswith("1-")
        assert len(client.get("/models").json()["models"]) == 3


def test_weights_that_answer_differently_are_not_loaded(copy):
    first, second = copy.versions("classifier", "regimes")
    shutil.copy(first.path / "classifier.onnx", second.path)
    with pytest.raises(DamagedModelError, match="do not give the answers"):
        EmbeddedClassifier.load(second)


def test_the_forecaster_of_a_classifier_cannot_be_removed(copy):
    with pytest.raises(ConflictError, match="needs the forecaster"):
        copy.remove("forecaster", "wave")


def test_the_openapi_file_is_current(client):
    """To renew it: python -m tvnn_pattern.app.openapi > openapi/pattern.json"""
    kept = Path(__file__).parents[2] / "openapi" / "pattern.json"
    assert json.loads(kept.read_text(encoding="utf-8")) == client.get("/openapi.json").json()
