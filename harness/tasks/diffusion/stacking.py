"""Which of a job's trainings share their steps. On a GPU, a small network alone leaves it nearly idle."""

from collections import defaultdict
from collections.abc import Sequence

from harness.contract import Run
from harness.errors import HarnessError
from harness.tasks.diffusion.data.dataset import load_dataset
from harness.tasks.diffusion.fitting import fit_denoisers
from harness.tasks.diffusion.training import begin
from harness.tasks.loop import Training, keep
from harness.tasks.runtime import device

STACK_ACTIVATIONS = {"cpu": 0, "cuda": 2**24}
"""The most batch × length × width × depth in one stack. A CPU trains alone, and so bit for bit."""

_SHARED = ("network", "width", "depth", "freeze", "steps", "batch_size", "optimizer", "validations")


def train_together(runs: Sequence[Run]) -> None:
    """Train in stacks, and leave each result in its run's keeper, where `train` finds it."""
    groups: dict[tuple, list[Training]] = defaultdict(list)
    for run in runs:
        # A plugin may draw from torch's generator, or look across its batch, and so trains alone.
        built_in = all(isinstance(component.code, str) for component in run.components.values())
        if built_in and _room(run) > 1 and not run.settings.weights:
            try:
                training = begin(run)
            except HarnessError:
                continue  # It is raised again, and reported, when this run's own turn comes.
            groups[training.progress.step, *(getattr(run.settings, key) for key in _SHARED)].append(training)
    for group in groups.values():
        group.sort(key=lambda training: repr(training.run.settings))
        room = _room(group[0].run)
        for start in range(0, len(group) - 1, room):
            fit_denoisers(stack := group[start : start + room])
            keep(stack, now=True)


def _room(run: Run) -> int:
    arm, length = run.settings, load_dataset(run.data).length
    return STACK_ACTIVATIONS[device().type] // ((arm.batch_size or 1) * length * arm.width * arm.depth)
