"""What the training loop is given: masked batches and their losses. It trains a stack, most often of one."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from torch import Tensor, nn

from harness.contract import Run
from harness.tasks.diffusion.data.dataset import load_dataset
from harness.tasks.diffusion.loss import Batch, masked_batch, training_losses
from harness.tasks.diffusion.schedules import tabulate
from harness.tasks.diffusion.validation import nelbo
from harness.tasks.loop import Training, batches, fit
from harness.tasks.stack import Stack

VALIDATION_MASKS = 2_048


def fit_denoisers(trainings: Sequence[Training]) -> None:
    """All are at one step, with one shape, budget and optimiser."""
    fit(trainings, partial(Stack, optimizer=trainings[0].run.settings.optimizer), _losses)


def validation_bound(folder: Path, network: nn.Module) -> float:
    data = load_dataset(folder)
    with np.errstate(invalid="ignore"):
        return float(nelbo(network, data, data.validation, VALIDATION_MASKS).mean())


def inherited_steps(run: Run) -> int:
    """Those of all the trainings that this one continues."""
    if not run.start:
        return 0
    earlier = json.loads((run.start / "history.json").read_text())
    return earlier["inherited_steps"] + (earlier["step"] or [0])[-1]


def _losses(stack: Stack, trainings: Sequence[Training]) -> Iterator[Tensor]:
    """For one letter. Trainings with one syllabus see the same batches and masks, which are drawn once."""
    runs, done = [training.run for training in trainings], trainings[0].progress.step
    syllabi = [(run.seed, run.settings.train_schedule, inherited_steps(run)) for run in runs]
    sources = {syllabus: _masked_batches(run, done) for syllabus, run in zip(syllabi, runs, strict=True)}
    length = load_dataset(runs[0].data).length
    while True:
        drawn = {syllabus: next(source) for syllabus, source in sources.items()}
        yield training_losses(stack, [drawn[syllabus] for syllabus in syllabi], runs) / length


def _masked_batches(run: Run, done: int) -> Iterator[Batch]:
    sequences, fractions = load_dataset(run.data).train, tabulate(run.components["train_schedule"], 4_096)
    # A warm start goes on through the streams, and does not replay what its origin has seen.
    done += inherited_steps(run)
    for step, rows in enumerate(batches(run.seed, len(sequences), run.settings.batch_size, done), done + 1):
        yield masked_batch(sequences[rows], fractions, run.seed, step)
