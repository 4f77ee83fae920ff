"""Rough costs on one CPU core, for the default models and texts of a sentence each."""

from typing import Any

from harness.contract import Cost

_MEMORY_MB = 1_600


def _held_out(data: Any) -> int:
    return data.test_size or 128


def preparing(_: Any, data: Any) -> Cost:
    return Cost(10 + 0.025 * data.train_size + 1.2 * data.predictor_steps, _MEMORY_MB, 270)


def scoring(arm: Any, data: Any) -> Cost:
    each = {"random": 0.0, "gradient": 0.14}.get(arm.masker, 0.017 * data.train_words)
    return Cost(5 + each * (data.train_size + _held_out(data)), _MEMORY_MB, 0.5)


def training(arm: Any, data: Any) -> Cost:
    seconds = 5 + arm.steps * arm.batch_size * 0.08
    return Cost(seconds, _MEMORY_MB, 0.55 * arm.rank) if arm.rank else Cost(2 * seconds, 4_000, 240)


def searching(arm: Any, data: Any) -> Cost:
    return Cost(5 + _held_out(data) * arm.levels * arm.samples * 0.025, _MEMORY_MB, 0.001 * _held_out(data))


def fluency(arm: Any, data: Any) -> Cost:
    return Cost(5 + 0.6 * _held_out(data), _MEMORY_MB)
