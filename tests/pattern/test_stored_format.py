"""Each format-N/ holds a classifier as a release stored it. Never renew one: users have them."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.pattern.made_up import embedded_answer, probabilities
from tvnn.store import Store
from tvnn_pattern.windows import describe_tables


@pytest.mark.parametrize("folder", ["format-1", "format-2"])
def test_a_stored_classifier_gives_the_answers_that_it_gave_then(folder):
    root = Path(__file__).parent / folder
    kept = json.loads((root / "expected.json").read_text())
    patterns = embedded_answer(Store(root).open("classifier", "kept"), kept["request"])["patterns"]
    assert [each["label"] for each in patterns] == ["calm", "wild", "wild"]
    expected = probabilities(kept["response"]["patterns"])
    np.testing.assert_allclose(probabilities(patterns), expected, atol=1e-4)
    marks = [each.get("unfamiliar") for each in kept["response"]["patterns"]]
    assert [each["unfamiliar"] for each in patterns] == marks


def test_a_classifier_of_the_descriptor_gives_the_answers_that_it_gave_then():
    root = Path(__file__).parent / "format-3"
    for kept in json.loads((root / "expected.json").read_text()):
        answer = embedded_answer(Store(root).open("classifier", "kept"), kept["request"])
        found, expected = answer["patterns"], kept["response"]["patterns"]
        np.testing.assert_allclose(probabilities(found), probabilities(expected), atol=1e-4)
        for field in ("label", "start", "end", "unfamiliar", "new_subject"):
            assert [each[field] for each in found] == [each[field] for each in expected]
        assert answer["f1"] == kept["response"]["f1"]


def test_the_numbers_that_stored_classifiers_read_do_not_drift():
    kept = json.loads((Path(__file__).parent / "format-3" / "numbers.json").read_text())
    numbers = describe_tables(np.array([kept["window"]], dtype=float))
    np.testing.assert_allclose(numbers[0], kept["numbers"], atol=2e-3)
