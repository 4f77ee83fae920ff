"""Masked diffusion on sequences, with a planner that chooses the order of the reveals.

A plugin adds to the task by decorating a function with `score`, `schedule`, `sampler`, `weighting`,
`network` or `metric`. Importing this package does not import torch.
"""

from harness.tasks.diffusion.components import network, sampler, schedule, score, weighting
from harness.tasks.diffusion.task import TASK, metric

__all__ = ["TASK", "metric", "network", "sampler", "schedule", "score", "weighting"]
