"""One folder a task. This is the only part of the package that imports torch."""

import pkgutil

from harness.contract import Registry, Task

DEFAULT_TASK = "diffusion"
TASKS: Registry[Task | str] = Registry("task", {"diffusion": "harness.tasks.diffusion:TASK"})


def find_task(name: str) -> Task:
    task = TASKS[name]
    return pkgutil.resolve_name(task) if isinstance(task, str) else task
