"""The diffusion task as the harness sees it: its steps and its metrics."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from harness.contract import Code, Metric, Registry, Step, Task
from harness.contract.settings import knobs
from harness.tasks.diffusion import costs
from harness.tasks.diffusion.components import code
from harness.tasks.diffusion.data.settings import DataSettings, is_promoter
from harness.tasks.diffusion.settings import DiffusionSettings

F = TypeVar("F", bound=Callable[..., Any])
Best = Literal["min", "max", "target"]

_NATS = "nats/sequence"
_EVALUATION = {name for name, knob in knobs(DiffusionSettings).items() if knob.stage == "evaluation"}
_SAMPLING = tuple(sorted(_EVALUATION - {"orders"}))
_LIKELIHOOD = tuple(sorted(_EVALUATION - {"samples"}))


def _of_network(function: str, denoiser: str, **options: Any) -> Step:
    given = (code(f"model_metrics:{denoiser}"),)
    return Step(code(f"model_metrics:{function}"), after="checkpoint", given=given, **options)


def _of_samples(function: Code, best: Best, meaning: str, unit: str, margin: float | None, when: Any = None) -> Metric:
    step = Step(code("stored_metrics:of_samples"), given=(function,), when=when)
    real = Step(code("stored_metrics:of_real_sequences"), uses=("samples",), given=(function,))
    return Metric(step, best, meaning, unit, margin=margin, references={"real sequences": real})


def _sampled(
    name: str, best: Best, meaning: str, unit: str = "", margin: float | None = None, when: Any = None
) -> dict[str, Metric]:
    return {name: _of_samples(code(f"sample_metrics:{name}"), best, meaning, unit, margin, when)}


_OF_NETWORKS = {
    "val_nll": Metric(
        _of_network("val_nll", "best", uses=_LIKELIHOOD, cost=costs.likelihood),
        "min",
        "How improbable the test sequences are under the sampler itself: exact, or a bound for a random order.",
        _NATS,
        likelihood=True,
        margin=0.1,
        references={
            "truth": Step(code("model_metrics:truth_nll"), when=is_promoter),
            "profile": Step(code("model_metrics:profile_nll")),
        },
    ),
    "kl_to_truth": Metric(
        Step(code("model_metrics:kl_to_truth"), after="checkpoint", needs=("val_nll",), when=is_promoter),
        "min",
        "val_nll minus the true distribution's, on the same synthetic promoters.",
        _NATS,
        margin=0.1,
        references={"perfect denoiser": Step(code("model_metrics:samplers_share"), _LIKELIHOOD, cost=costs.likelihood)},
    ),
    "val_nelbo": Metric(
        _of_network("val_nelbo", "best", cost=costs.bound),
        "min",
        "The training bound on the test sequences, at the best validation. It describes the checkpoint alone.",
        _NATS,
        margin=0.1,
        references={
            "perfect denoiser": _of_network("val_nelbo", "perfect", when=is_promoter),
            "profile": _of_network("val_nelbo", "profile"),
        },
    ),
    "val_nelbo_last": Metric(
        _of_network("val_nelbo", "last", cost=costs.bound),
        "min",
        "The training bound on the test sequences, at the last step.",
        _NATS,
        margin=0.1,
    ),
    "val_nelbo_spread": Metric(
        Step(code("stored_metrics:val_nelbo_spread"), after="checkpoint"),
        "min",
        "The standard deviation of the bound over the last five validations.",
        _NATS,
    ),
}

_OF_SAMPLES = {
    **_sampled("kmer_js", "min", "How far the samples' k-mer frequencies are from the test set's.", "nats", 0.001),
    **_sampled("mmd", "min", "The squared maximum mean discrepancy from the test set, with a Hamming kernel."),
    **_sampled("true_nll", "target", "How improbable the samples are as synthetic promoters.", _NATS, when=is_promoter),
    **_sampled(
        "motif_fraction",
        "target",
        "The share with a synthetic promoter's two boxes exact and rightly spaced.",
        when=is_promoter,
    ),
    **_sampled("gc_fraction", "target", "The share of G and C among the samples' letters."),
    **_sampled("token_entropy", "target", "The entropy of the samples' letter frequencies.", "nats"),
    **_sampled("unique_fraction", "target", "The share of samples that are distinct."),
    **_sampled("novelty", "target", "The share of samples that are not in the training data."),
    "network_calls": Metric(Step(code("stored_metrics:network_calls")), "min", "Network calls for one sample."),
}

_METRICS = Registry("metric", _OF_NETWORKS | _OF_SAMPLES)


def metric(best: Best, unit: str = "", margin: float | None = None) -> Callable[[F], F]:
    """Register `function(samples, data) -> float`. The first line of its docstring is its meaning."""
    if best not in ("min", "max", "target"):
        raise ValueError("a metric needs a direction: metric('min'), metric('max') or metric('target')")

    def register(function: F) -> F:
        meaning = (function.__doc__ or "").strip().split("\n")[0]
        _METRICS.add(function.__name__, _of_samples(function, best, meaning, unit, margin))
        return function

    return register


TASK = Task(
    name="diffusion",
    settings=DiffusionSettings,
    data=DataSettings,
    metrics=_METRICS,
    primary=("val_nll", "kmer_js"),
    prepare=Step(code("data.dataset:prepare"), cost=costs.preparing),
    train=Step(code("training:train"), cost=costs.training, ahead=code("stacking:train_together")),
    evaluate=Step(code("sampling:evaluate"), _SAMPLING, cost=costs.sampling),
    confounds={"steps_trained": "budget", "parameters": "parameters", "network_calls": "network calls"},
    libraries=("torch", "numpy"),
    evidence=code("evidence:evidence"),
    restore=code("checkpoints:restore"),
    commands={"sample": code("sampling:sample_command")},
)
