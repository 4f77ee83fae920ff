"""One folder a task. This is the only part of the package that imports torch."""

import pkgutil
from importlib.metadata import Distribution

from harness.contract import Registry, Task

DEFAULT_TASK = "diffusion"
TASKS: Registry[Task | str] = Registry(
    "task", {name: f"harness.tasks.{name}:TASK" for name in ("diffusion", "edits", "designs", "molecules")}
)
COMMANDS = [f"harness.tasks.{at}" for at in ("diffusion.cli:sample", "edits.cli:edit", "molecules.cli:predict")]
"""The functions that declare the arguments of the tasks' own commands."""


def find_task(name: str) -> Task:
    task = TASKS[name]
    return pkgutil.resolve_name(task) if isinstance(task, str) else task


def what_to_install(task: Task) -> str:
    """Empty if the task has all that it needs."""
    if not (absent := [name for name in task.libraries if not any(Distribution.discover(name=name))]):
        return ""
    wanted = f"'study-harness[{task.extra}]'" if task.extra else " ".join(absent)
    return f"the task {task.name!r} needs {', '.join(absent)}; install with: pip install {wanted}"
