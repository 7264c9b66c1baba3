"""What a classifier says of its own limits, and what tuning does about them."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tvnn
from tests.pattern.made_up import labelled, matrices
from tvnn.errors import InputError
from tvnn.schemas.pattern import ClassifyRequest
from tvnn.store import Store
from tvnn_pattern.card import Subjects
from tvnn_pattern.classifier import Classifier
from tvnn_pattern.tuning.calibration import temperature
from tvnn_pattern.tuning.classical import mirror_keeps_labels


def patients(seed, count=6):
    """Each has one diagnosis, and the ill swing three times as far in `pulse`."""
    random, rows = np.random.default_rng(seed), np.arange(160)
    return pd.concat(
        pd.DataFrame(
            {
                "id": f"P{at}",
                "step": rows,
                "pulse": random.normal(70 + (1 + at % 2 * 2) * np.sin(rows / 1.5 + at), 0.1),
                "skin": random.normal(33 + np.sin(rows / 9), 0.05),
                "diagnosis": ("well", "ill")[at % 2],
            }
        )
        for at in range(count)
    )


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    options = {
        "base": "compact",
        "steps": 60,
        "refit": False,
        "store": tmp_path_factory.mktemp("own"),
    }
    return tvnn.finetune(patients(0), label_column="diagnosis", name="dx", **options)


def test_no_forecaster_is_needed_and_whole_subjects_are_scored(tuned):
    assert (tuned.store.names("forecaster"), tuned.forecaster) == ([], None)
    assert tuned.card.report.subjects == Subjects(held_out=2, right=2, commonest=1)
    best = tuned.marks().groupby("label").first()
    assert best.loc["ill"].tolist() == ["amplitude", "pulse", True, pytest.approx(1, abs=0.02)]
    assert not best.loc["well", "higher"] and tuned.marks()["auc"].min() >= 0.6


def test_a_failed_tuning_leaves_no_forecaster(tmp_path):
    alike = patients(0, 1)
    with pytest.raises(InputError, match="two or more"):
        tvnn.finetune(alike, label_column="diagnosis", name="dx", prompt="paper", store=tmp_path)
    assert Store(tmp_path).names("forecaster") == []


def test_new_subjects_are_named_and_noise_is_unfamiliar_in_every_output(tuned, capsys):
    data = patients(1, 3)
    noise = np.random.default_rng(0).uniform([67, 32], [73, 34], (160, 2))
    data.loc[data["id"] == "P2", ["pulse", "skin"]] = noise
    result = tvnn.classify(data, tuned)
    shares = result.to_frame().groupby("id")["unfamiliar"].mean()
    assert shares["P2"] == 1 and shares[["P0", "P1"]].mean() <= 0.05
    named = [(each.label, each.unfamiliar) for each in result.subjects().values()]
    assert named[:2] == [("well", False), ("ill", False)] and named[2][1]
    assert "2 of 2 held-out subjects" in repr(result) and "unfamiliar" in repr(result)

    document = result.to_payload()
    assert document["subjects"][2]["unfamiliar"] and document["f1"] == tuned.card.report.f1
    assert result.to_csv().endswith(f",True,{result.f1},unfamiliar\n")
    assert "unfamiliar (nearest" in result.to_text(spans=True).splitlines()[-1]
    assert "unfamiliar" in [text.get_text() for text in result.plot().legends[0].texts]


def test_a_format_1_classifier_cannot_tell_and_says_its_score():
    root = Path(__file__).parent / "format-1"
    matrices = ClassifyRequest(
        **json.loads((root / "expected.json").read_text())["request"]
    ).matrices
    classifier = Classifier.load(Store(root).open("classifier", "kept"))
    answer = classifier.response(
        classifier.of_matrices(matrices), np.zeros((3, len(classifier.info.labels)))
    )
    assert [each.unfamiliar for each in answer.patterns] == [None] * 3
    assert answer.tested.startswith(f"Macro-F1 {answer.f1:.3f} on ")


def test_logits_four_times_too_sure_are_divided_by_four():
    random = np.random.default_rng(0)
    logits = random.normal(0, 1.5, (4000, 3))
    targets = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    assert temperature(4 * logits, targets) == pytest.approx(4, rel=0.1)


def test_mirror_images_are_taught_unless_a_label_is_a_sign():
    labels = ["a", "b"] * 150
    given = matrices(labels)
    images = [each.model_copy(update={"level": [-x for x in each.level]}) for each in given]
    for names, expected in ((labels, True), (["ab"[m.level[0] > 0] for m in given], False)):
        data = labelled(names, given=given)
        data = replace(data, mirrored=data.format.of_matrices(images))
        assert mirror_keeps_labels(data, data.examples) == expected


def test_a_score_on_one_label_travels_as_untested(tuned):
    scores = tuned.card.report.methods["language model"].model_copy(update={"auprc": None})
    report = tuned.card.report.model_copy(update={"methods": {"language model": scores}})
    assert report.f1 is None and report.in_words().startswith("Untested")
