"""The molecules task as the harness sees it: its steps and its metrics."""

from typing import Any

from harness.contract import Metric, Step, Task
from harness.tasks.molecules import costs
from harness.tasks.molecules.settings import ModelSettings, MoleculeSettings, code, error_unit


def _as_error(data: Any) -> dict[str, Any]:
    """A label in a unit that is not known has no gap that is known to be too small to matter."""
    return {"unit": error_unit(data)} | ({} if error_unit(data) else {"margin": None})


def _error(function: str, meaning: str, **options: Any) -> Metric:
    return Metric(Step(code(f"metrics:{function}")), "min", meaning, "eV", margin=0.01, on_data=_as_error, **options)


_METRICS = {
    "mae": _error(
        "mae",
        "The mean absolute error on the test molecules, averaged over the targets.",
        references={"the training mean": Step(code("metrics:mae_of_the_mean"))},
    ),
    "rmse": _error("rmse", "The root mean squared error on the test molecules, over all targets."),
    "nll": Metric(
        Step(code("metrics:nll")),
        "min",
        "How improbable the test labels are under a Gaussian around the prediction, with σ from the validation errors.",
        "nats/molecule",
        likelihood=True,
        margin=0.02,
    ),
    "mae_left_out": _error(
        "mae_left_out", "With folds, the cross-validation error: each model's, on the fold that it did not learn."
    ),
}

TASK = Task(
    name="molecules",
    settings=ModelSettings,
    data=MoleculeSettings,
    metrics=_METRICS,
    primary=("mae",),
    prepare=Step(code("data.preparing:prepare"), cost=costs.preparing),
    train=Step(code("training:train"), cost=costs.training),
    evaluate=Step(code("models:evaluate"), cost=costs.predicting),
    confounds={"steps_trained": "budget", "parameters": "parameters"},
    libraries=("torch", "numpy", "rdkit", "lightgbm", "qm9pack"),
    extra="molecules",
    evidence=code("evidence:evidence"),
    across=code("ensemble:tables"),
    restore=code("prediction:predictor"),
    commands={"predict": code("prediction:predict")},
)
