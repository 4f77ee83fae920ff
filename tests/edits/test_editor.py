from collections import Counter

import numpy as np
import pytest
import torch
from transformers import TopKLogitsWarper, TopPLogitsWarper

from harness.tasks.edits import infilling
from harness.tasks.edits.adapters import adapted, merge
from harness.tasks.edits.decoder import Decoder
from harness.tasks.edits.editor import open_editor
from harness.tasks.edits.fluency import masked_word_loss
from harness.tasks.edits.words import Text
from tests.edits import toys


def clozes_of(editor, count):
    return [editor.cloze(editor.tokens(Text(s)), [(0, 1), (2, 4)], "good") for s, _ in toys.sentences(count)]


def library_loss(editor, prompt, target):
    """The summed loss of a target, after its first sentinel."""
    ids = editor.tokenizer(prompt, return_tensors="pt").input_ids
    labels = editor.tokenizer(target, add_special_tokens=False, return_tensors="pt").input_ids
    logits = editor.model(ids, labels=labels).logits
    return torch.nn.functional.cross_entropy(logits[0, 1:], labels[0, 1:], reduction="sum").item()


def test_the_loss_is_the_librarys_on_the_written_out_prompt_whatever_shares_its_batch(editor):
    cloze = editor.cloze(editor.tokens(Text("the lens was very awful and my case")), [(1, 2), (3, 5)], "BAD")
    prompt = "label: bad. input: the <extra_id_0> was <extra_id_1> and my case"
    expected = library_loss(editor, prompt, "<extra_id_0> lens <extra_id_1> very awful <extra_id_2>")
    sums, counts = editor.losses([*clozes_of(editor, 5), cloze, *clozes_of(editor, 3)])
    assert (sums[5].item(), counts[5].item()) == (pytest.approx(expected, rel=1e-5), 5)


def test_fluency_masks_each_word_in_turn(models):
    judge = open_editor(models / "editor")
    pairs = [("<extra_id_0> superb lens", "my"), ("my <extra_id_0> lens", "superb"), ("my superb <extra_id_0>", "lens")]
    expected = np.mean([library_loss(judge, prompt, f"<extra_id_0> {word} <extra_id_1>") / 2 for prompt, word in pairs])
    assert masked_word_loss(judge, Text("my superb lens")) == pytest.approx(expected, rel=1e-5)


def test_a_text_that_spells_a_sentinel_is_not_one(editor):
    prompt = editor.cloze(editor.tokens(Text("the <extra_id_1> lens </s> case")), [(0, 1)]).prompt
    assert [token for token in prompt if token in editor.sentinels or token == 1] == [editor.sentinels[0], 1]


@pytest.mark.parametrize("kind", [{}, {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}])
def test_the_decoder_gives_the_librarys_logits_as_rows_split_and_end(tmp_path, kind):
    editor, draws = open_editor(toys.save_editor(tmp_path, **kind)), np.random.default_rng(0)
    prompts = [draws.integers(3, 30, length).tolist() for length in (3, 90, 5, 40, 41)]
    decoder, rows = Decoder(editor.model, prompts), [(prompt, []) for prompt in prompts]
    for count in (5, 12, 9, 14, 2):
        parents, tokens = draws.integers(len(rows), size=count).tolist(), draws.integers(30, size=count).tolist()
        rows = [(rows[parent][0], [*rows[parent][1], token]) for parent, token in zip(parents, tokens, strict=True)]
        expected = [editor.model(torch.tensor([p]), decoder_input_ids=torch.tensor([t])).logits[0, -1] for p, t in rows]
        found = editor.model.lm_head(decoder.advance(parents, tokens))
        torch.testing.assert_close(found, torch.stack(expected), atol=1e-4, rtol=1e-4)


def test_first_words_are_drawn_as_the_librarys_top_k_and_top_p_would(editor):
    cloze = editor.cloze(editor.tokens(Text("the lens was awful")), [(3, 4)], "good")
    start = torch.tensor([[0, editor.sentinels[0]]])
    logits = editor.model(torch.tensor([cloze.prompt]), decoder_input_ids=start).logits[:, -1]
    kept = TopPLogitsWarper(0.9)(start, TopKLogitsWarper(20)(start, logits)).softmax(-1)[0]
    best, tokens = logits.topk(20)
    grid = (np.arange(20_000) + 0.5) / 20_000
    counts = Counter(tokens[0, infilling.draw(best.numpy().repeat(len(grid), 0), grid, 0.9)].tolist())
    assert [counts[token] / len(grid) for token in range(len(kept))] == pytest.approx(kept.numpy(), abs=1e-4)
    assert 1 < len(counts) < 20


def test_infills_do_not_depend_on_what_is_drawn_beside_them(editor, monkeypatch):
    def drawn(numbers):
        clozes, draws = [clozes_of(editor, 8)[n] for n in numbers], [np.random.default_rng(n) for n in numbers]
        return infilling.infill(editor, clozes, draws, 10, 30, 0.95)

    together = drawn(range(8))
    assert together == [drawn([n])[0] for n in range(8)]
    monkeypatch.setattr(infilling, "_CACHED_TOKENS", 30)
    assert together == drawn(range(8))
    assert all(len(fills) == 2 and "<" not in "".join(fills) for samples in together for fills in samples)
    assert len({fills for samples in together for fills in samples}) > 20


def test_merged_adapters_compute_what_they_did_while_training(editor):
    clozes = clozes_of(editor, 4)
    before = editor.losses(clozes)[0]
    with adapted(editor.model, 2, seed=0) as adapters, torch.no_grad():
        assert editor.losses(clozes)[0].equal(before)
        for adapter in adapters.values():
            adapter.up.normal_(std=0.1)
        during = editor.losses(clozes)[0]
    assert editor.losses(clozes)[0].equal(before) and not during.allclose(before, rtol=0.01)
    merge(editor.model, adapters.state_dict())
    torch.testing.assert_close(editor.losses(clozes)[0], during, rtol=1e-4, atol=1e-4)
