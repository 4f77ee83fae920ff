"""Controlled multi-seed comparisons. `compare` judges a table of runs, and `load` opens a study's results."""

import pkgutil
from typing import TYPE_CHECKING, Any

from harness.errors import HarnessError

if TYPE_CHECKING:
    from harness.external.frame import compare
    from harness.notebook import load

__all__ = ["HarnessError", "compare", "load"]

_LAZY = {"compare": "harness.external.frame:compare", "load": "harness.notebook:load"}


def __getattr__(name: str) -> Any:
    """Every command and job imports this package, and most need no pandas."""
    if name not in _LAZY:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return pkgutil.resolve_name(_LAZY[name])
