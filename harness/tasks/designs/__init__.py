"""Bayesian experimental design: where to measure a hidden image next, by expected information gain.

A plugin adds to the task by decorating a function with `probe` or `placement`. Importing this package does not
import torch.
"""

from harness.tasks.designs.settings import placement, probe
from harness.tasks.designs.task import TASK

__all__ = ["TASK", "placement", "probe"]
