"""Each format-N/ holds a classifier as a release stored it. Never renew one: users have them."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.pattern.made_up import embedded_answer, probabilities
from tvnn.store import Store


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
