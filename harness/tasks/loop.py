"""What every training has: an order of batches, a learning-rate schedule, and a loop that can be resumed."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from torch import Tensor

from harness.contract import Run
from harness.errors import HarnessError
from harness.tasks.resuming import Progress, from_bytes, to_bytes
from harness.tasks.stack import Member, Stack
from harness.tasks.streams import stream


def descend(
    run: Run,
    member: Member,
    loss_of: Callable[[np.ndarray, int], Tensor],
    *,
    size: int,
    batch_size: int,
    steps: int,
    stack_of: Callable[[Member], Stack] = lambda member: Stack([member], "adamw"),
) -> list[float]:
    """Train in place on `loss_of(rows, step)`, over `size` rows, by default with AdamW. Returns each step's loss."""
    kept = run.keeper.load()
    progress = from_bytes(kept, member) if kept else Progress(notes={"losses": []})
    stack, losses = stack_of(member), progress.notes["losses"]
    order = batches(run.seed, size, batch_size, progress.step)
    for step in range(progress.step + 1, steps + 1):
        loss = loss_of(next(order), step)
        losses.append(loss.item())
        if not math.isfinite(losses[-1]):
            raise HarnessError(f"training diverged: its loss is {losses[-1]} at step {step}; lower the learning rate")
        stack.descend(loss[None], step, pace(step, steps))
        progress.step = step
        run.keeper.keep(partial(to_bytes, member, progress))
    return losses


def pace(step: int, steps: int) -> float:
    """The learning rate over its peak: up over 5% of the steps, level, and down over the last 60%."""
    return min(step / (0.05 * steps), 1.0, (steps + 1 - step) / (0.6 * steps))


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
