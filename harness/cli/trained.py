"""What the tasks' own commands share. Each is served by whichever task has a command of that name."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.errors import HarnessError


def with_an_arm(
    command: str, study: Path, out: Path, arm: str, seed: int | None, /, *, together: bool = False, **options: Any
) -> Iterator[str]:
    """The command is given one run or, with `together`, a list: that seed's, or else every seed's."""
    from harness.contract.components import load
    from harness.jobs.trained import trained_run, trained_runs
    from harness.protocol.plugins import blaming
    from harness.protocol.study import load_study

    loaded = load_study(study)
    if command not in loaded.task.commands:
        raise HarnessError(f"{study}: the task {loaded.task.name!r} has no {command!r} command")
    trained = (trained_runs if together else trained_run)(loaded, out, arm, seed)
    with blaming(loaded.plugins):
        yield from load(loaded.task.commands[command])(trained, **options)


def without_a_study(command: str, /, **options: Any) -> Iterator[str]:
    from harness.contract.components import load
    from harness.tasks import TASKS, find_task, what_to_install

    task = next(task for task in map(find_task, TASKS) if command in task.commands)
    if advice := what_to_install(task):
        raise HarnessError(advice)
    yield from load(task.commands[command])(None, **options)


def show(lines: Iterator[str]) -> None:
    for line in lines:
        print(line)
