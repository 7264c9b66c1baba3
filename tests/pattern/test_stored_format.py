"""format-1/ holds a classifier as release 0.1 stored it. Never renew it: users have such files."""

import json
from pathlib import Path

import numpy as np

from tests.pattern.made_up import probabilities
from tvnn.schemas.pattern import ClassifyRequest
from tvnn.store import Store
from tvnn_pattern.engines.embedded import EmbeddedClassifier


def test_a_classifier_stored_in_format_1_gives_the_answers_that_it_gave_then():
    root = Path(__file__).parent / "format-1"
    kept = json.loads((root / "expected.json").read_text())
    classifier = EmbeddedClassifier.load(Store(root).open("classifier", "kept"))
    patterns = classifier.classify(ClassifyRequest(**kept["request"]).matrices).model_dump()[
        "patterns"
    ]
    assert [each["label"] for each in patterns] == ["calm", "wild", "wild"]
    expected = probabilities(kept["response"]["patterns"])
    np.testing.assert_allclose(probabilities(patterns), expected, atol=1e-4)
