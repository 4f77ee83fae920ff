"""The one training loop: steps down a loss, validation at intervals, and a state that can be resumed."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from torch import Tensor, nn

from harness.contract import Run
from harness.errors import HarnessError
from harness.tasks.resuming import Progress, from_bytes, to_bytes
from harness.tasks.stack import Member, Stack
from harness.tasks.streams import stream
from harness.tasks.weights import weights_of

Pace = Callable[[int, int], float]
"""The learning rate over its peak, given the step and the number of steps."""


def plateau(step: int, steps: int) -> float:
    """Up over 5% of the steps, level, and down over the last 60%."""
    return min(step / (0.05 * steps), 1.0, (steps + 1 - step) / (0.6 * steps))


@dataclass
class Training:
    """One network on its way. It starts from the state in its run's keeper, if there is one."""

    run: Run
    member: Member
    steps: int
    validate: Callable[[nn.Module], float] | None = None
    """Lower is better. The weights of the best validation are kept in `progress.best`."""
    validations: int = 0
    patience: int | None = None

    def __post_init__(self) -> None:
        kept = self.run.keeper.load()
        self.progress = from_bytes(kept, self.member) if kept else Progress()

    @property
    def divergence(self) -> str:
        """Empty while all is well."""
        latest = [*self.progress.losses[-1:], *self.progress.validation[-1:]]
        return next((f"its loss is {x} by step {self.progress.step}" for x in latest if not math.isfinite(x)), "")

    @property
    def finished(self) -> bool:
        scores = self.progress.validation
        stalled = self.patience is not None and bool(scores) and len(scores) - 1 - np.argmin(scores) >= self.patience
        return self.progress.step == self.steps or bool(self.divergence or stalled)

    @cached_property
    def checks(self) -> list[int]:
        """The steps after which it is validated."""
        return sorted({math.ceil(self.steps * n / self.validations) for n in range(1, self.validations + 1)})

    def record(self, loss: float) -> None:
        progress, network = self.progress, self.member.network
        progress.losses.append(loss)
        if self.validate and progress.step in self.checks:
            score = self.validate(network.eval())
            if score < min(progress.validation, default=math.inf):
                progress.best = weights_of(network)
            progress.validation.append(score)
            network.train()


def fit(
    trainings: Sequence[Training],
    stack_of: Callable[[Sequence[Member]], Stack],
    losses_of: Callable[[Stack, Sequence[Training]], Iterator[Tensor]],
    pace: Pace = plateau,
) -> None:
    """Train in place. All are at one step of one budget, and each stops by itself.

    `losses_of` yields a loss for each of them, at every step from that one on.
    """
    while going := [training for training in trainings if not training.finished]:
        stack = stack_of([training.member for training in going])
        for step, losses in enumerate(losses_of(stack, going), going[0].progress.step + 1):
            stack.descend(losses, step, pace(step, going[0].steps))
            for training, loss in zip(going, losses.tolist(), strict=True):
                training.record(loss)
            keep(going)
            if any(training.finished for training in going):
                break


def fit_alone(
    training: Training,
    loss_of: Callable[[np.ndarray, int], Tensor],
    *,
    size: int,
    batch_size: int,
    stack_of: Callable[[Sequence[Member]], Stack] = lambda members: Stack(members, "adamw"),
    pace: Pace = plateau,
) -> Progress:
    """`fit` for one network, on `loss_of(rows, step)` over `size` rows."""

    def losses_of(*_: object) -> Iterator[Tensor]:
        done = training.progress.step
        for step, rows in enumerate(batches(training.run.seed, size, batch_size, done), done + 1):
            yield loss_of(rows, step)[None]

    fit([training], stack_of, losses_of, pace)
    if training.divergence:
        raise HarnessError(f"training diverged: {training.divergence}; lower the learning rate")
    return training.progress


def keep(trainings: Sequence[Training], now: bool = False) -> None:
    # A stop is raised by the first that keeps its state, and must not cost the others theirs.
    with ExitStack() as keeping:
        for training in trainings:
            keeping.callback(training.run.keeper.keep, partial(to_bytes, training.member, training.progress), now)


def batches(seed: int, size: int, batch_size: int, skip: int) -> Iterator[np.ndarray]:
    """Row numbers, from one shuffled epoch after another, leaving out the first `skip` batches."""
    epoch, start = divmod(skip * batch_size, size)
    waiting = stream(seed, "batches", epoch).permutation(size)[start:]
    while True:
        while len(waiting) < batch_size:
            epoch += 1
            waiting = np.concatenate([waiting, stream(seed, "batches", epoch).permutation(size)])
        yield waiting[:batch_size]
        waiting = waiting[batch_size:]
