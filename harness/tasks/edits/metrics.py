"""The metrics that are read off the stored edits. Each gives a value for each held-out text."""

from harness.contract import NotApplicable, Run
from harness.tasks.edits.outcomes import Outcome, load_outcomes


def flip_rate(run: Run) -> list[float]:
    return [float(outcome.edit is not None) for outcome in load_outcomes(run.samples)]


def minimality(run: Run) -> list[float]:
    return [outcome.minimality for outcome in with_a_flip(run)]


def predictor_calls(run: Run) -> list[float]:
    return [outcome.predictor_calls for outcome in load_outcomes(run.samples)]


def with_a_flip(run: Run) -> list[Outcome]:
    """All outcomes, provided that one is a flip."""
    outcomes = load_outcomes(run.samples)
    if all(outcome.edit is None for outcome in outcomes):
        raise NotApplicable("no text was flipped")
    return outcomes
