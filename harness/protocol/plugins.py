"""Loading a study's own Python files, and naming them when they fail."""

import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from harness.contract import Registry, Task
from harness.errors import HarnessError
from harness.tasks import TASKS, find_task


def load_plugins(paths: list[Path]) -> None:
    """Run each file. Its decorators register components, and a top-level `Task` registers itself."""
    Registry.forget_plugins()
    for number, path in enumerate(paths):
        module = ModuleType(f"harness_plugin_{number}")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        with blaming([path]):
            # Not through importlib: a cached .pyc could be older than the source that is fingerprinted.
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
            for task in vars(module).values():
                if isinstance(task, Task) and (task.name not in TASKS or find_task(task.name) is not task):
                    TASKS.add(task.name, task)


@contextmanager
def blaming(plugins: list[Path]) -> Iterator[None]:
    """Turn an exception into one line, if the study has plugins that may have raised it."""
    try:
        yield
    except SyntaxError as error:
        raise HarnessError(f"{Path(error.filename or '').name}:{error.lineno}: {error.msg}") from error
    except Exception as error:
        if not plugins:
            raise
        raise HarnessError(cause(error, plugins)) from error


def cause(error: BaseException, plugins: Iterable[Path]) -> str:
    """One line on an exception, led by the last place in a plugin that it passed through."""
    files = {str(path) for path in plugins}
    text = str(error) if isinstance(error, HarnessError) else f"{type(error).__name__}: {error}"
    text = " ".join(text.split())
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
    if not frames:
        return text
    inside = "" if frames[-1].name == "<module>" else f" in {frames[-1].name}"
    return f"{Path(frames[-1].filename).name}:{frames[-1].lineno}{inside}: {text}"
