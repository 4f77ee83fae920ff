"""Schedules: the masked fraction at time t. Sampling runs from t = 1, all masks, down to t = 0."""

import math

import numpy as np

from harness.contract import Component


def linear(t: float) -> float:
    return t


def cosine(t: float) -> float:
    """As in MD4: few reveals at first. MDLM's "cosine" is another curve."""
    return math.sin(math.pi * t / 2)


def quadratic(t: float) -> float:
    return t * t


def sqrt(t: float) -> float:
    return math.sqrt(t)


def tabulate(schedule: Component, steps: int) -> np.ndarray:
    """The masked fraction at t = 0, 1/steps, ..., 1."""
    values = [schedule(step / steps) for step in range(steps + 1)]
    try:
        fractions = np.array([float(value) for value in values])
    except (TypeError, ValueError):
        raise schedule.fault(f"returned a {type(values[0]).__name__}, not one number") from None
    if np.isnan(fractions).any():
        raise schedule.fault("returned NaN")
    if not np.allclose(fractions[[0, -1]], [0, 1], atol=1e-6) or (np.diff(fractions) < -1e-12).any():
        raise schedule.fault("must rise from 0 at t = 0 to 1 at t = 1")
    fractions[[0, -1]] = 0, 1
    return np.maximum.accumulate(fractions.clip(0, 1))
