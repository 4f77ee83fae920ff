"""The core serves every task alike, and no task leans on another."""

import ast
import re

from harness.tasks import TASKS
from tests.support import ROOT

PACKAGE = ROOT / "harness"
NAMES = list(TASKS.built_in)


def imported(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    modules = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return modules + [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]


def test_the_core_names_no_task_and_imports_no_torch():
    core = [path for path in PACKAGE.rglob("*.py") if "tasks" not in path.relative_to(PACKAGE).parts]
    for path in [*core, ROOT / "Snakefile", *ROOT.glob("workflow/rules/*")]:
        assert not re.search(rf"\b({'|'.join(NAMES)})\b", path.read_text(), re.IGNORECASE), path
    assert [path for path in core if any(name.startswith("torch") for name in imported(path))] == []


def test_no_task_and_no_shared_module_imports_a_task():
    for path in (PACKAGE / "tasks").rglob("*.py"):
        others = tuple(f"harness.tasks.{name}" for name in NAMES if name != path.relative_to(PACKAGE).parts[1])
        assert [name for name in imported(path) if name.startswith(others)] == [], path
