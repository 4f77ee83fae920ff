"""What a task declares and what its code is given. Nothing here imports torch or numpy."""

from harness.contract.components import Code, Component, Registry
from harness.contract.settings import Settings, evaluation, training, warm_start
from harness.contract.task import Cost, Keeper, Measurement, Metric, NotApplicable, Run, Step, Task

__all__ = [
    "Code",
    "Component",
    "Cost",
    "Keeper",
    "Measurement",
    "Metric",
    "NotApplicable",
    "Registry",
    "Run",
    "Settings",
    "Step",
    "Task",
    "evaluation",
    "training",
    "warm_start",
]
