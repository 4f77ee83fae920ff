"""The training loop, with validation at intervals. It trains a stack of networks, most often of one."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from harness.contract import Run
from harness.tasks.diffusion.checkpoints import weights_of
from harness.tasks.diffusion.data.dataset import load_dataset
from harness.tasks.diffusion.loss import Batch, masked_batch, training_losses
from harness.tasks.diffusion.schedules import tabulate
from harness.tasks.diffusion.validation import nelbo
from harness.tasks.loop import batches, pace
from harness.tasks.resuming import Progress, to_bytes
from harness.tasks.stack import Member, Stack

VALIDATION_MASKS = 2_048


@dataclass
class Training:
    run: Run
    member: Member
    progress: Progress

    @property
    def history(self) -> dict:
        return self.progress.notes["history"]

    @property
    def diverged(self) -> bool:
        return not all(map(math.isfinite, self.history["validation"][-1:]))

    @property
    def since_best(self) -> int:
        bounds = self.history["validation"]
        return len(bounds) - 1 - int(np.argmin(bounds)) if bounds else 0

    @property
    def finished(self) -> bool:
        settings = self.run.settings
        stalled = settings.patience is not None and self.since_best >= settings.patience
        return self.progress.step == settings.steps or self.diverged or stalled

    @cached_property
    def syllabus(self) -> tuple[int, str, int]:
        """Trainings that agree on this see the same batches and masks."""
        return self.run.seed, self.run.settings.train_schedule, self.history["inherited_steps"]


def fit(trainings: Sequence[Training]) -> None:
    """Train in place. All are at one step, with one shape, budget and optimiser; each stops by itself."""
    while going := [training for training in trainings if not training.finished]:
        _until_one_finishes(going)


def _until_one_finishes(trainings: Sequence[Training]) -> None:
    runs, settings = [training.run for training in trainings], trainings[0].run.settings
    stack = Stack([training.member for training in trainings], settings.optimizer)
    checks = {math.ceil(settings.steps * n / settings.validations) for n in range(1, settings.validations + 1)}
    sources = {training.syllabus: _masked_batches(training) for training in trainings}
    length = load_dataset(runs[0].data).length
    for step in range(trainings[0].progress.step + 1, settings.steps + 1):
        drawn = {syllabus: next(source) for syllabus, source in sources.items()}
        losses = training_losses(stack, [drawn[training.syllabus] for training in trainings], runs)
        stack.descend(losses / length, step, pace(step, settings.steps))
        for training, loss in zip(trainings, losses.tolist(), strict=True):
            training.progress.step = step
            training.progress.notes["losses"].append(loss)
            if step in checks:
                _validate(training)
        keep(trainings)
        if step in checks and any(training.finished for training in trainings):
            return


def keep(trainings: Sequence[Training], now: bool = False) -> None:
    # A stop is raised by the first that keeps its state, and must not cost the others theirs.
    with ExitStack() as keeping:
        for training in trainings:
            keeping.callback(training.run.keeper.keep, partial(to_bytes, training.member, training.progress), now)


def _validate(training: Training) -> None:
    """Add a validation to the history, and keep the weights if they are the best."""
    data, network, progress = load_dataset(training.run.data), training.member.network, training.progress
    training.history["step"].append(progress.step)
    training.history["training"].append(float(np.mean(progress.notes["losses"])))
    with np.errstate(invalid="ignore"):
        bound = float(nelbo(network.eval(), data, data.validation, VALIDATION_MASKS).mean())
    if bound < min(training.history["validation"], default=math.inf):
        progress.best = weights_of(network)
    training.history["validation"].append(bound)
    progress.notes["losses"].clear()
    network.train()


def _masked_batches(training: Training) -> Iterator[Batch]:
    run, sequences = training.run, load_dataset(training.run.data).train
    fractions = tabulate(run.components["train_schedule"], 4_096)
    # A warm start goes on through the streams, and does not replay what its origin has seen.
    done = training.history["inherited_steps"] + training.progress.step
    for step, rows in enumerate(batches(run.seed, len(sequences), run.settings.batch_size, done), done + 1):
        yield masked_batch(sequences[rows], fractions, run.seed, step)
