"""Rough costs on one CPU core, for images of 28×28."""

from typing import Any

from harness.contract import Cost
from harness.tasks.designs.settings import is_learned

_MEMORY_MB = 900


def _call_seconds(arm: Any) -> float:
    return arm.depth * arm.width * (arm.width + 100) * 1.5e-8 if is_learned(arm) else 1e-4


def preparing(_: Any, data: Any) -> Cost:
    return Cost(5, 2_000 if data.path or data.test else _MEMORY_MB, 4)


def training(arm: Any, data: Any) -> Cost:
    activations = arm.batch_size * arm.depth * arm.width * 0.006
    seconds = 1 + 3.2 * arm.steps * arm.batch_size * _call_seconds(arm)
    return Cost(seconds, _MEMORY_MB + activations, arm.depth * arm.width**2 * 5e-5)


def measuring(arm: Any, data: Any) -> Cost:
    particles = {"fixed": 0, "random": 0, "contrastive": 2 * arm.particles * arm.trajectories}
    drawn = arm.samples + particles.get(arm.placement, max(arm.particles - arm.samples, 0))
    posteriors = ((data.test_size or 100) + data.check_size) * arm.measurements
    stored = posteriors * arm.samples * 784e-6
    return Cost(1 + posteriors * drawn * arm.sample_steps * _call_seconds(arm), _MEMORY_MB + 2 * stored, stored / 3)
