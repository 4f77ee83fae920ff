"""The `data:` block, which includes the classifier under study, and an arm's settings."""

from pathlib import Path
from typing import Any

from pydantic import model_validator

from harness.contract import Code, Registry, Settings, evaluation, training

PREDICTOR = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
EDITOR = "google-t5/t5-small"
MAX_TEXTS = 2_000_000


def code(address: str) -> str:
    return f"harness.tasks.edits.{address}"


masker: Registry[Code] = Registry(
    "masker", {name: code(f"maskers:{name}") for name in ("gradient", "occlusion", "random")}
)
"""Register `function(predictor, text, label)`, which returns a score for each of `text.words`."""


def is_tuned(arm: Any) -> bool:
    return arm.steps > 0


def _tunes_predictor(data: Any) -> bool:
    return data.predictor_steps > 0


class TextSettings(Settings):
    path: Path = training(..., "A table with a text column, or a file with one text a line.")
    column: str | None = training(
        None, "The text column, by header or by number from 1. Default: the one that holds sentences."
    )
    label: str | None = training(None, "A column of labels, to fine-tune the predictor on or to measure its accuracy.")
    test_size: int | None = training(
        None, "Held-out texts to edit. Default: a fifth of the texts, up to 128.", ge=2, le=MAX_TEXTS
    )
    train_size: int = training(1_024, "Texts that the editor learns from, at most.", ge=1, le=MAX_TEXTS)
    train_words: int = training(
        24,
        "The editor's training texts are cut to this many words. Occlusion's cost grows with the square.",
        ge=2,
        le=400,
    )
    predictor: str | Path = training(
        PREDICTOR, "The classifier to explain: a Hugging Face name, `name@revision` or folder.", or_folder=True
    )
    classes: tuple[str, ...] = training(
        (), "Names for its classes, in its own order, which the editor is prompted with. Default: its own.",
        when=lambda data: not _tunes_predictor(data),
    )  # fmt: skip
    predictor_steps: int = training(0, "Steps of fine-tuning the predictor on `label`. 0 takes it as it is.", ge=0)
    predictor_lr: float = training(1e-3, "The peak learning rate of that fine-tuning.", when=_tunes_predictor, gt=0)

    @model_validator(mode="after")
    def _has_labels(self) -> "TextSettings":
        if _tunes_predictor(self) and self.label is None:
            raise ValueError("'predictor_steps' needs 'label', the column to learn from")
        return self


class EditSettings(Settings):
    masker: str = training(
        "gradient", "What ranks the words to mask, in training and in the search.",
        choices=masker,
    )  # fmt: skip
    editor: str | Path = training(
        EDITOR, "A T5 model: a Hugging Face name, `name@revision` or folder.", or_folder=True, role="initialisation"
    )
    steps: int = training(200, "Steps of fine-tuning the editor. 0 is the untuned control.", role="budget", ge=0)
    batch_size: int = training(16, "Texts in a step.", when=is_tuned, role="budget", ge=1, le=4_096)
    lr: float = training(3e-3, "The peak learning rate.", when=is_tuned, role="optimiser", gt=0)
    rank: int = training(
        16, "The rank of each layer's update (LoRA). 0 tunes every weight; lower `lr` with it.", when=is_tuned,
        ge=0, le=1_024,
    )  # fmt: skip

    levels: int = evaluation(4, "The depth of each bisection of the masked share.", role="search", ge=1, le=16)
    samples: int = evaluation(15, "Infills drawn at each level.", role="search", ge=1, le=1_024)
    rounds: int = evaluation(3, "Rounds at most. Each edits the best of the round before.", role="search", ge=1, le=16)
    beam: int = evaluation(
        3, "Texts that go on to the next round.", when=lambda arm: arm.rounds > 1, role="search", ge=1, le=64
    )
    most_masked: float = evaluation(0.55, "The upper end of the masked share.", gt=0, le=1)
    top_k: int = evaluation(30, "A token is drawn from this many likeliest ones.", ge=1, le=10_000)
    top_p: float = evaluation(0.95, "Of those, it is drawn from the fewest that hold this probability.", gt=0, le=1)
    fluency_model: str | Path = evaluation(EDITOR, "The untuned T5 that judges `fluency`.", or_folder=True)
