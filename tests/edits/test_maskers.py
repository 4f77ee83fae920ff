import numpy as np
import pytest
import torch
import transformers

from harness.contract import Component
from harness.errors import HarnessError
from harness.tasks.edits import masker, maskers
from harness.tasks.edits.predictor import Predictor, open_predictor
from harness.tasks.edits.words import Text, ranking
from tests.edits import toys


def first_words(predictor, name, count=60):
    for number, (string, word) in enumerate(toys.sentences(count)):
        text = Text(string)
        scores, _ = maskers.counted_scores(toys.component(name), predictor, text, toys.DECIDING[word])
        yield text, text.words[ranking(text, np.array(scores), np.random.default_rng(number))[0]], word


def test_the_deciding_word_decides(predictor):
    strings, words = zip(*toys.sentences(60), strict=True)
    predicted = predictor.probabilities([Text(string) for string in strings]).argmax(1)
    assert predicted.tolist() == [toys.DECIDING[word] for word in words]


@pytest.mark.parametrize("name", [name for name in masker if name != "random"])
def test_the_deciding_word_is_ranked_first(predictor, name):
    assert [first for _, first, word in first_words(predictor, name) if first != word] == []


def test_the_random_masker_finds_it_by_chance(predictor):
    rows = list(first_words(predictor, "random", 600))
    chance = np.mean([1 / (len(text.words) - 1) for text, _, _ in rows])
    assert np.mean([first == word for _, first, word in rows]) == pytest.approx(chance, abs=0.045)


def test_occlusion_is_the_drop_in_the_logit_with_all_of_a_words_tokens_padded(predictor):
    def logit(string):
        return predictor.model(**predictor.tokenizer(string, return_tensors="pt")).logits[0, 2].item()

    without = ["[PAD] passable lens.", "my [PAD] [PAD] lens.", "my passable [PAD]."]
    expected = [logit("my passable lens.") - logit(string) for string in without]
    assert maskers.occlusion(predictor, Text("my passable lens."), 2)[:3] == pytest.approx(expected, abs=1e-5)


def test_the_gradient_matches_finite_differences(predictor):
    text, model = Text("my superb lens"), predictor.model.double()
    embedded = model.get_input_embeddings()(torch.tensor(predictor.ids([text])))
    nudges = 1e-6 * torch.eye(embedded.numel(), dtype=torch.float64).view(-1, *embedded.shape[1:])
    up, down = (model(inputs_embeds=embedded + sign * nudges).logits[:, 1] for sign in (1, -1))
    expected = ((up - down) / 2e-6).view(embedded.shape[1:]).abs().sum(1)[1:-1]
    assert maskers.gradient(predictor, text, 1) == pytest.approx(expected.numpy(), rel=1e-3, abs=1e-7)


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2", "bart"])
def test_other_families_score_alike_alone_and_padded(predictor, family):
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1, "max_position_embeddings": 32}
    sizes |= {"decoder_layers": 1, "decoder_attention_heads": 2} if family == "bart" else {}
    config = transformers.AutoConfig.for_model(
        family, vocab_size=40, pad_token_id=0, bos_token_id=2, eos_token_id=3, num_labels=4, **sizes
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForSequenceClassification.from_config(config).eval().requires_grad_(False)
    other = Predictor(model, predictor.tokenizer)
    texts = [Text(string) for string, _ in toys.sentences(9)] + [Text("a " * (other.limit - 2))]
    alone = np.concatenate([other.probabilities([text]) for text in texts])
    assert other.probabilities(texts) == pytest.approx(alone, abs=1e-6)
    assert np.isnan(other.probabilities([Text("a " * (other.limit - 1))])).all()
    for function in (maskers.gradient, maskers.occlusion):
        assert (function(other, texts[0], 3)[:-1] != 0).all()


@pytest.mark.parametrize(
    ("returned", "cause"), [([1.0], "not one score for each of 2 words"), ([1, np.nan], "not finite"), ("x", "a str")]
)
def test_a_faulty_masker_is_named(predictor, returned, cause):
    with pytest.raises(HarnessError, match=f"masker 'mine'.*{cause}"):
        maskers.counted_scores(Component("masker", "mine", lambda *_: returned), predictor, Text("a b"), 0)


def test_what_is_no_classifier_is_refused(predictor, tmp_path):
    predictor.model.distilbert.save_pretrained(tmp_path / "headless")
    with pytest.raises(HarnessError, match="'headless' has no tokenizer"):
        open_predictor(tmp_path / "headless")
    predictor.tokenizer.save_pretrained(tmp_path / "headless")
    with pytest.raises(HarnessError, match="'headless' is no trained classifier; fine-tune it"):
        open_predictor(tmp_path / "headless")
    predictor.model.config.problem_type = "multi_label_classification"
    predictor.save(tmp_path / "tags")
    with pytest.raises(HarnessError, match="does not choose one of two or more classes"):
        open_predictor(tmp_path / "tags")
    (tmp_path / "empty").mkdir()
    with pytest.raises(HarnessError, match=r"^the predictor 'empty' cannot be loaded: [^\n]*$"):
        open_predictor(tmp_path / "empty")
