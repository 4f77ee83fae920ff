"""The edits method as one would write it with transformers alone: one input, one level and one mask at a time.

It borrows the harness's words, maskers and prompts, so that both sides do the same search.
"""

import numpy as np
import torch

from harness.tasks.edits.words import distance, filled, masked_spans, ranking


@torch.no_grad()
def classify(predictor, texts):
    batch = predictor.tokenizer([text.string for text in texts], padding=True, truncation=True, return_tensors="pt")
    return predictor.model(**batch).logits.softmax(-1).numpy()


def infill(editor, cloze):
    ends = editor.sentinels[1 : len(cloze.hidden) + 1]
    written = editor.model.generate(
        torch.tensor([cloze.prompt]),
        decoder_input_ids=torch.tensor([[0, editor.sentinels[0]]]),
        do_sample=True,
        top_k=30,
        top_p=0.95,
        num_return_sequences=15,
        eos_token_id=[ends[-1], editor.tokenizer.eos_token_id],
        max_new_tokens=sum(2 * len(span) + 5 for span in cloze.hidden),
    )
    for row in written[:, 2:].tolist():
        spans = [[]]
        for token in row:
            spans.append([]) if token in editor.special else spans[-1].append(token)
        yield [editor.tokenizer.decode(span) for span in (spans + [[]] * len(ends))[: len(ends)]]


def search(predictor, editor, masker, text):
    """The size of the smallest flipping edit, or None."""
    label, target = np.argsort(-classify(predictor, [text])[0])[:2]
    beam, tried, sizes = [text], {}, []
    for _ in range(3):
        for base in beam:
            ranked, low, high = ranking(base, masker(predictor, base, label), np.random.default_rng(0)), 0, 0.55
            for _ in range(4):
                spans = masked_spans(ranked, (low + high) / 2)
                cloze = editor.cloze(editor.tokens(base), spans, predictor.classes[target])
                edits = list(dict.fromkeys(filled(base, spans, fills) for fills in infill(editor, cloze)))
                found = dict(zip(edits, classify(predictor, edits), strict=True))
                flips = [distance(text, edit) for edit, p in found.items() if p.argmax() == target]
                low, high = (low, (low + high) / 2) if flips else ((low + high) / 2, high)
                tried, sizes = tried | found, sizes + flips
        if sizes:
            return min(sizes)
        beam = sorted(tried, key=lambda edit: -tried[edit][target])[:3]
    return None


def library_batch(editor, clozes):
    targets = [
        [
            *(t for span, mark in zip(c.hidden, editor.sentinels, strict=False) for t in (mark, *span)),
            editor.sentinels[len(c.hidden)],
        ]
        for c in clozes
    ]
    labels = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, targets)), batch_first=True, padding_value=-100)
    return {
        **editor.tokenizer.pad({"input_ids": [cloze.prompt for cloze in clozes]}, return_tensors="pt"),
        "labels": labels,
    }


def train(editor, batches):
    """Every weight, by AdamW."""
    optimiser = torch.optim.AdamW(editor.model.requires_grad_().parameters(), 3e-4, fused=True)
    for clozes in batches:
        editor.model(**library_batch(editor, clozes)).loss.backward()
        torch.nn.utils.clip_grad_norm_(editor.model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()


@torch.no_grad()
def masked_word_loss(judge, text):
    clozes = [judge.cloze(judge.tokens(text), [(n, n + 1)]) for n in range(len(text.words))]
    return np.mean([judge.model(**library_batch(judge, [cloze])).loss.item() for cloze in clozes])
