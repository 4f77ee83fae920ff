"""The classifier under study."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForSequenceClassification

from harness.errors import HarnessError
from harness.tasks.edits.pretrained import open_model, shown
from harness.tasks.edits.tokens import Tokens, by_length, padded, tokenise
from harness.tasks.edits.words import Text

_BATCH_TOKENS = 1_024


@dataclass
class Predictor:
    model: Any
    tokenizer: Any
    calls: int = 0
    """The rows that the model has been run on."""

    @property
    def classes(self) -> list[str]:
        return [name for _, name in sorted(self.model.config.id2label.items())]

    @property
    def limit(self) -> int:
        """Tokens. RoBERTa's positions begin after its padding's number, and so two fewer fit than it has."""
        offset = getattr(getattr(self.model.base_model, "embeddings", None), "padding_idx", -1) + 1
        positions = getattr(self.model.config, "max_position_embeddings", 0) - offset
        return min(self.tokenizer.model_max_length, positions if positions > 0 else 512)

    def tokens(self, text: Text) -> Tokens:
        return tokenise(self.tokenizer, text, special=True)

    def ids(self, texts: Sequence[Text]) -> list[list[int]]:
        return self.tokenizer([text.string for text in texts])["input_ids"] if texts else []

    def logits(self, rows: Sequence[Sequence[int]]) -> Tensor:
        """[rows, classes] for rows of token ids."""
        self.calls += len(rows)
        parts, order = [], []
        for batch in by_length([len(row) for row in rows], _BATCH_TOKENS):
            ids, mask = padded([rows[n] for n in batch], self.tokenizer.pad_token_id)
            parts.append(self.model(input_ids=ids, attention_mask=mask).logits)
            order += batch
        return torch.cat(parts)[np.argsort(order)]

    def probabilities(self, texts: Sequence[Text]) -> np.ndarray:
        """[texts, classes]. A text that does not fit gets NaN: cutting it would classify another text."""
        rows, found = self.ids(texts), np.full((len(texts), len(self.classes)), np.nan)
        if fitting := [n for n, row in enumerate(rows) if 0 < len(row) <= self.limit]:
            with torch.inference_mode():
                found[fitting] = self.logits([rows[n] for n in fitting]).double().softmax(-1).cpu().numpy()
        return found

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)


def open_predictor(source: str | Path, names: Sequence[str] = ()) -> Predictor:
    """A classifier that is ready to use, with its classes renamed if `names` are given."""
    predictor, fresh = open_classifier(source)
    config, called = predictor.model.config, f"the predictor {shown(source)}"
    if fresh:
        raise HarnessError(f"{called} is no trained classifier; fine-tune it with 'label' and 'predictor_steps'")
    if config.num_labels < 2 or config.problem_type not in (None, "single_label_classification"):
        raise HarnessError(f"{called} does not choose one of two or more classes")
    if names:
        if len(set(names)) != config.num_labels or len(names) != config.num_labels:
            raise HarnessError(f"'classes' needs {config.num_labels} different names, one for each class of {called}")
        config.update(class_names(names))
    return predictor


def open_classifier(source: str | Path, **options: Any) -> tuple[Predictor, set[str]]:
    model, tokenizer, fresh = open_model("predictor", source, AutoModelForSequenceClassification, **options)
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token
    model.config.pad_token_id = tokenizer.pad_token_id
    return Predictor(model, tokenizer), fresh


def class_names(names: Sequence[str]) -> dict[str, Any]:
    return {"id2label": dict(enumerate(names)), "label2id": {name: number for number, name in enumerate(names)}}
