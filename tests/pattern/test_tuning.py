import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file
from sklearn.metrics import precision_recall_fscore_support

import tvnn
from tests.pattern.made_up import efforts, labelled, matrices
from tvnn.errors import InputError
from tvnn.store import Store
from tvnn_pattern.card import Scores
from tvnn_pattern.engines.embedded import EmbeddedClassifier
from tvnn_pattern.engines.transformers import TransformersEngine
from tvnn_pattern.prompt import ROLE
from tvnn_pattern.tuning.compact import SMALL, new_model
from tvnn_pattern.tuning.evaluation import macro, score_labels, verdict
from tvnn_pattern.tuning.pretrained import label_tokens
from tvnn_pattern.tuning.settings import TuneSettings
from tvnn_pattern.tuning.tune import tune_classifier

QUICK = TuneSettings(base="compact", steps=80, refit=False)


@pytest.fixture(scope="module")
def base_folder(tmp_path_factory):
    """Stands in for a pretrained Qwen2: the same classes and files, with random weights."""
    folder = tmp_path_factory.mktemp("base")
    text = [ROLE, "Stable Chaos stage " * 9]
    tokenizer = transformers.Qwen2Tokenizer().train_new_from_iterator(text, vocab_size=500)
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    new_model(len(tokenizer), 1024, SMALL).save_pretrained(folder)
    return folder


@pytest.fixture
def empty_store(tmp_path):
    store = Store(tmp_path)
    return store, store.publish("forecaster", "wave", lambda folder: None, {}).ref


def test_the_onnx_graph_gives_the_logits_of_qwen2s_own_forward_pass(regimes):
    loaded = EmbeddedClassifier.load(regimes)
    protocol, given = loaded.classifier.protocol, matrices("abc" * 9, regimes.needs, seed=3)
    ranks = loaded.classifier.of_matrices(given).encoded
    theirs = TransformersEngine.load(regimes.path, protocol).logits(protocol.format.write(ranks))
    assert np.ptp(theirs) > 2
    np.testing.assert_allclose(loaded.engine.logits(ranks), theirs, atol=1e-4)


def test_a_rare_label_is_learned_beside_common_ones():
    labels = (["common"] * 24 + ["usual"] * 5 + ["rare"]) * 24
    report = tune_classifier(labelled(labels), QUICK).card.report
    assert report.labels["rare"].recall > 0.8
    assert report.f1 > 0.9
    assert report.methods["majority class"].recall == pytest.approx(1 / 3)
    assert list(report.methods) == ["language model", "random forest", "MLP", "majority class"]


def test_held_out_rows_reach_neither_the_weights_nor_the_ranks_and_a_seed_fixes_both():
    labels = ["a", "b"] * 100
    honest = labelled(labels)
    given = matrices(labels)[:140] + matrices(labels, seed=5)[140:]
    changed = labelled(labels[:140] + ["b", "a"] * 30, given=given)
    first, second = tune_classifier(honest, QUICK), tune_classifier(changed, QUICK)
    assert first.protocol.format.model_dump() == second.protocol.format.model_dump()
    assert first.protocol.probes == second.protocol.probes
    assert first.card.report.f1 > 0.9 > 0.1 > second.card.report.f1
    refitted = tune_classifier(honest, QUICK.model_copy(update={"refit": None}))
    assert refitted.card.report == first.card.report
    assert refitted.card.refitted
    assert refitted.protocol.probes != first.protocol.probes


@pytest.mark.parametrize("form", ["default", "paper"])
def test_a_base_is_tuned_at_rank_16_merged_and_published(base_folder, empty_store, form):
    store, source = empty_store
    data = labelled(["stage 1", "stage 2"] * 20, source, form)
    tuned = tune_classifier(data, TuneSettings(base=str(base_folder), steps=12))
    stored = tuned.publish(store, "stages")
    assert (stored.needs, stored.meta["prompt"], stored.meta["refitted"]) == (source, form, False)
    assert str(base_folder.parent) not in (stored.path / "manifest.json").read_text()
    assert {path.suffix for path in stored.path.iterdir()} == {".json", ".safetensors"}

    before, after = (load_file(each / "model.safetensors") for each in (base_folder, stored.path))
    assert before.keys() == after.keys()
    for name in before:
        if name.endswith("proj.weight"):
            assert 1 <= torch.linalg.matrix_rank(after[name] - before[name], atol=1e-6) <= 16
        else:
            assert torch.equal(before[name], after[name])

    # Prompts of unequal length are padded in a batch, and must not notice.
    engine = TransformersEngine.load(stored.path, tuned.protocol)
    prompts = data.format.write(data.features.numbers[:6])
    assert len({len(tokens) for tokens in engine.encode(prompts)}) > 1
    alone = np.concatenate([engine.logits([prompt]) for prompt in prompts])
    np.testing.assert_allclose(engine.logits(prompts), alone, atol=1e-4)


def test_a_pretrained_base_is_tuned_and_served_on_the_descriptor(base_folder, tmp_path):
    table = efforts(0)
    options = {"base": str(base_folder), "steps": 2, "window": 32, "store": tmp_path}
    tuned = tvnn.finetune(table, label_column="state", name="text", **options)
    assert not (tuned.stored.path / "classifier.onnx").exists()
    assert len(tvnn.classify(table, tuned).patterns) == len(table) // 32


def test_a_prompt_past_the_context_is_refused_and_never_cut(base_folder, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(base_folder)
    tokenizer.save_pretrained(tmp_path)
    new_model(len(tokenizer), 128, SMALL).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="never cut"):
        tune_classifier(labelled(["a", "b"] * 20), TuneSettings(base=str(tmp_path)))


def test_a_folder_with_no_model_names_the_way_out(tmp_path):
    with pytest.raises(InputError, match="--base compact"):
        tune_classifier(labelled(["a", "b"] * 20), TuneSettings(base=str(tmp_path)))


def test_each_label_gets_a_token_of_its_own(base_folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(base_folder)
    labels = ["Stable", "Chaos", "<|endoftext|>", "睡眠", *(f"stage {n}" for n in range(100))]
    tokens = label_tokens(tokenizer, labels)
    assert len(set(tokens)) == len(labels)
    assert tokenizer.decode(tokens[:2]) == " Stable Chaos"


def test_scores_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    targets, guesses = random.integers(3, size=200), random.dirichlet([1, 2, 3], size=200)
    ours = macro(score_labels("abc", targets, guesses))
    theirs = precision_recall_fscore_support(targets, guesses.argmax(1), average="macro")
    assert (ours.precision, ours.recall, ours.f1) == pytest.approx(theirs[:3])


def test_auprc_comes_from_probabilities():
    ranked_well = np.array([[0.9, 0.1], [0.8, 0.2], [0.6, 0.4]])
    scores = score_labels("ab", np.array([0, 0, 1]), ranked_well)["b"]
    assert (scores.f1, scores.auprc) == (0, 1)


@pytest.mark.parametrize(
    ("own", "said"),
    [(0.7, "loses to the random forest"), (0.8, "ties with"), (0.9, "beats the best baseline")],
)
def test_the_summary_says_when_the_language_model_loses(own, said):
    found = {"language model": own, "random forest": 0.8, "MLP": 0.6, "majority class": 0.3}
    methods = {name: Scores(precision=0, recall=0, f1=f1, auprc=0) for name, f1 in found.items()}
    assert said in verdict(methods, 10)


def test_a_perfect_score_on_one_label_is_not_called_a_result():
    scores = macro(score_labels("ab", np.zeros(4, dtype=int), np.tile([0.9, 0.1], (4, 1))))
    assert "untested" in verdict({"language model": scores, "majority class": scores}, 4)


def test_segments_that_all_look_alike_are_refused():
    alike = [
        matrices("a")[0].model_copy(update={"start": at, "end": at + 7}) for at in range(16, 416, 8)
    ]
    with pytest.raises(InputError, match="same prompt"):
        tune_classifier(labelled(["a", "b"] * 25, given=alike), QUICK)
