"""The edits task as the harness sees it: its steps and its metrics."""

from harness.contract import Metric, Step, Task
from harness.contract.settings import knobs
from harness.tasks.edits import costs
from harness.tasks.edits.settings import EditSettings, TextSettings, code, is_tuned

_SEARCH = tuple(k for k, knob in knobs(EditSettings).items() if knob.stage == "evaluation" and k != "fluency_model")

_METRICS = {
    "minimality": Metric(
        Step(code("metrics:minimality")),
        "min",
        "The words inserted, deleted or replaced, over the original's words, on the texts that were flipped.",
        margin=0.02,
    ),
    "flip_rate": Metric(
        Step(code("metrics:flip_rate")),
        "max",
        "The share of all held-out texts for which an edit made the predictor choose its second class.",
        margin=0.03,
    ),
    "fluency": Metric(
        Step(code("fluency:fluency"), uses=("fluency_model",), cost=costs.fluency),
        "min",
        "An untuned T5's masked-word loss on the edit, over its loss on the original. At 1 they read equally well.",
        margin=0.05,
    ),
    "predictor_calls": Metric(
        Step(code("metrics:predictor_calls")),
        "min",
        "Texts that the predictor ran on for one input, with the masker's.",
    ),
}

TASK = Task(
    name="edits",
    settings=EditSettings,
    data=TextSettings,
    metrics=_METRICS,
    primary=("minimality", "flip_rate"),
    prepare=Step(code("preparing:prepare"), cost=costs.preparing),
    derive=Step(code("scoring:derive"), uses=("masker",), cost=costs.scoring),
    train=Step(code("tuning:train"), when=is_tuned, cost=costs.training),
    evaluate=Step(code("editing:evaluate"), _SEARCH, cost=costs.searching),
    libraries=("torch", "numpy", "transformers", "rapidfuzz", "regex"),
    extra="edits",
    evidence=code("evidence:evidence"),
    restore=code("command:explainer"),
    commands={"edit": code("command:edit")},
)
