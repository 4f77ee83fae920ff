"""Synthetic promoters: two boxes a spacer apart, at any offset in a GC-rich background."""

from typing import Any

import numpy as np

from harness.errors import HarnessError
from harness.tasks.diffusion.data.dataset import Dataset
from harness.tasks.diffusion.data.sequences import Sequences
from harness.tasks.diffusion.data.truth import Truth
from harness.tasks.streams import stream

DNA = "ACGT"


def promoter_truth(settings: Any) -> Truth:
    first, second = settings.motifs
    size = len(first + second)
    boxes = np.full((size, 4), (1 - settings.fidelity) / 3)
    boxes[np.arange(size), [DNA.index(letter) for letter in first + second]] = settings.fidelity
    places = [
        offset + np.arange(size) + spacer * (np.arange(size) >= len(first))
        for spacer in settings.spacers
        for offset in range(settings.length - size - spacer + 1)
    ]
    at, gc = (1 - settings.gc) / 2, settings.gc / 2
    return Truth(np.array([at, gc, gc, at]), boxes, np.array(places))


def draw(truth: Truth, count: int, length: int, split: str) -> Sequences:
    """A stream for each split and each part, so that a larger size only adds sequences."""

    def letters(probs: np.ndarray, width: int, part: str) -> np.ndarray:
        uniform = stream(0, f"{split} {part}").random((count, width), np.float32)
        return np.array([uniform >= edge for edge in probs.cumsum(-1).T[:-1]]).sum(0, dtype=np.uint8)

    tokens = letters(truth.background, length, "background")
    component = (stream(0, f"{split} places").random(count) * len(truth.places)).astype(int)
    np.put_along_axis(tokens, truth.places[component], letters(truth.boxes, len(truth.boxes), "boxes"), 1)
    return Sequences(tokens, DNA)


def generate(settings: Any) -> Dataset:
    truth = promoter_truth(settings)
    train = draw(truth, settings.train_size or 16_384, settings.length, "train")
    validation = draw(truth, settings.validation_size or 1_024, settings.length, "validation")
    test = draw(truth, settings.test_size or 512, settings.length, "test")
    seen = set(train)
    fresh = np.array([text not in seen for text in test])
    if fresh.sum() < 2:
        raise HarnessError("data: nearly every test sequence is also a training sequence; raise 'length'")
    overlap = f"Test sequences that also occur in the training data, and are left out: {(~fresh).sum():,}."
    return Dataset(train, validation, test[fresh], truth, [overlap])
