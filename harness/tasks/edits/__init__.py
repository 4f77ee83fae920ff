"""Minimal contrastive edits: the smallest change to a text that flips a classifier's prediction.

A plugin adds to the task by decorating a function with `masker`. Importing this package does not import torch.
"""

from harness.tasks.edits.settings import masker
from harness.tasks.edits.task import TASK

__all__ = ["TASK", "masker"]
