"""Tiny models of the real architectures. The classifier's weights are set so that one known word decides."""

import numpy as np
import torch
from transformers import (
    DistilBertConfig,
    DistilBertForSequenceClassification,
    DistilBertTokenizer,
    T5Config,
    T5ForConditionalGeneration,
    T5Tokenizer,
)

from harness.contract import Component
from harness.tasks.edits import masker

CLASSES = ["bad", "good", "fair"]
DECIDING = {"awful": 0, "superb": 1, "passable": 2}
"""The predictor reads `passable` as two tokens, of which the second decides."""
FILLERS = "the a camera phone lens case screen was is very quite and with my this it".split()  # noqa: SIM905
LIMIT = 40


def save_predictor(folder):
    """The first token attends to a deciding word alone, and the head reads that word's class."""
    pieces = {"awful": 0, "superb": 1, "##able": 2}
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", ",", "pass", *pieces, *FILLERS]
    config = DistilBertConfig(
        vocab_size=len(vocabulary), dim=16, n_layers=1, n_heads=1, hidden_dim=16, max_position_embeddings=LIMIT,
        id2label=dict(enumerate(CLASSES)),
    )  # fmt: skip
    model = DistilBertForSequenceClassification(config).requires_grad_(False)
    for name, weight in model.named_parameters():
        weight.fill_(float("norm.weight" in name.lower()))
    table, attention = model.get_input_embeddings().weight, model.distilbert.transformer.layer[0].attention
    table[:, 8:] = torch.randn(len(vocabulary), 8, generator=torch.Generator().manual_seed(0))
    table[:, 8:] -= table[:, 8:].mean(1, keepdim=True)
    for piece, label in pieces.items():
        table[vocabulary.index(piece), [4, label, 5]] = torch.tensor([2.0, 2.0, -4.0])
    attention.q_lin.bias[4] = 30
    for layer in (attention.k_lin, attention.out_lin, model.pre_classifier):
        layer.weight.copy_(torch.eye(16))
    attention.v_lin.weight[:3, :3] = torch.eye(3)
    model.classifier.weight[:, :3] = 3 * torch.eye(3)
    model.classifier.bias.copy_(torch.tensor([0.2, 0.1, 0.0]))
    model.save_pretrained(folder)
    DistilBertTokenizer(vocab={token: n for n, token in enumerate(vocabulary)}).save_pretrained(folder)
    return folder


def save_editor(folder, **changes):
    """Untrained, and with so few words that it draws each of them often."""
    words = [f"▁{word}" for word in [*FILLERS, *DECIDING, *CLASSES, "label", "input"]]
    pieces = ["<pad>", "</s>", "<unk>", "▁", ".", ",", ":", *words, *(f"<extra_id_{n}>" for n in range(29, -1, -1))]
    tokenizer = T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=30)
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4}
    torch.manual_seed(0)
    config = T5Config(vocab_size=len(pieces), decoder_start_token_id=0, **sizes | changes)
    T5ForConditionalGeneration(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def sentences(count, seed=0):
    """(sentence, deciding word), each with one deciding word at a random place."""
    draws, found = np.random.default_rng(seed), []
    for _ in range(count):
        words, word = draws.choice(FILLERS, draws.integers(3, 12)).tolist(), str(draws.choice(list(DECIDING)))
        words.insert(draws.integers(len(words) + 1), word)
        found.append((" ".join(words) + ".", word))
    return found


def true_class(string):
    """Of a text with one kind of deciding word, or none."""
    found = {DECIDING[word] for word in DECIDING if word in string}
    return None if len(found) > 1 else found.pop() if found else 0


def component(name):
    return Component("masker", name, masker[name])
