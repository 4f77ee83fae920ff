"""How much each word matters to a class. A higher score is masked sooner."""

from contextlib import ExitStack

import numpy as np
import torch
from torch import Tensor, nn

from harness.contract import Component
from harness.tasks.edits.predictor import Predictor
from harness.tasks.edits.words import Text


def gradient(predictor: Predictor, text: Text, label: int) -> np.ndarray:
    """‖∂ logit / ∂ embedding‖₁, of the word's token for which it is largest."""
    tokens, embeddings = predictor.tokens(text), []

    def watch(layer: nn.Module, inputs: object, output: Tensor) -> None:
        embeddings.append(output.requires_grad_())

    table = predictor.model.get_input_embeddings().weight
    with ExitStack() as hooks, torch.enable_grad():
        # An encoder and a decoder may each have a layer on the one table. The first to run is the encoder's.
        for layer in predictor.model.modules():
            if isinstance(layer, nn.Embedding) and layer.weight is table:
                hooks.enter_context(layer.register_forward_hook(watch))
        (slopes,) = torch.autograd.grad(predictor.logits([tokens.ids])[0, label], embeddings[0])
    norms = slopes[0].abs().sum(-1).cpu().numpy()
    return np.array([norms[first:last].max(initial=0) for first, last in tokens.of_word])


def occlusion(predictor: Predictor, text: Text, label: int) -> np.ndarray:
    """The logit, minus the logit with the word's tokens replaced by padding. Punctuation is last anyway."""
    tokens, padding = predictor.tokens(text), [predictor.tokenizer.pad_token_id]
    words, rows = np.flatnonzero(~text.punctuation), [tokens.ids]
    for first, last in (tokens.of_word[word] for word in words):
        rows.append(tokens.ids[:first] + padding * (last - first) + tokens.ids[last:])
    with torch.inference_mode():
        logits = predictor.logits(rows)[:, label].cpu().numpy()
    scores = np.zeros(len(text.words))
    scores[words] = logits[0] - logits[1:]
    return scores


def random(predictor: Predictor, text: Text, label: int) -> np.ndarray:
    """All words tie, and the seed breaks ties."""
    return np.zeros(len(text.words))


def counted_scores(masker: Component, predictor: Predictor, text: Text, label: int) -> tuple[list[float], int]:
    """Call a masker, hold it to a number for each word, and count its calls of the predictor."""
    before = predictor.calls
    returned = masker(predictor, text, label)
    try:
        scores = np.array(returned.tolist() if isinstance(returned, Tensor) else returned, dtype=float)
    except (TypeError, ValueError):
        raise masker.fault(f"returned a {type(returned).__name__}, not numbers") from None
    if scores.shape != (len(text.words),):
        raise masker.fault(f"returned shape {scores.shape}, not one score for each of {len(text.words)} words")
    if not np.isfinite(scores).all():
        raise masker.fault("returned a score that is not finite")
    return scores.tolist(), predictor.calls - before
