"""The diffusion task as the harness sees it: its steps, its metrics and their rough costs."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from harness.contract import Code, Metric, Registry, Step, Task
from harness.contract.settings import knobs
from harness.tasks.diffusion.components import code
from harness.tasks.diffusion.data.settings import DataSettings, is_promoter
from harness.tasks.diffusion.settings import DiffusionSettings

F = TypeVar("F", bound=Callable[..., Any])
Best = Literal["min", "max", "target"]

_NATS = "nats/sequence"
_EVALUATION = {name for name, knob in knobs(DiffusionSettings).items() if knob.stage == "evaluation"}
_SAMPLING = tuple(sorted(_EVALUATION - {"orders"}))
_LIKELIHOOD = tuple(sorted(_EVALUATION - {"samples"}))


def _forward_seconds(arm: Any) -> float:
    """One sequence of the default data through the network, on one core."""
    return 17e-6 * (arm.width / 32) ** 1.3 * (arm.depth + 0.5) / 2.5 * (3 if arm.network == "transformer" else 1)


def _training_seconds(arm: Any) -> float:
    return 0.1 if arm.weights else arm.steps * (2e-3 + 3.5 * arm.batch_size * _forward_seconds(arm))


def _walk_seconds(arm: Any, rows: int) -> float:
    return rows * arm.sample_steps * (_forward_seconds(arm) + 4e-6)


def _likelihood_seconds(arm: Any) -> float:
    walks = 0.1 if arm.remask or arm.sampler in ("p2", "remdm") else arm.orders if arm.score == "random" else 1
    return walks * _walk_seconds(arm, 1_024)


def _of_network(function: str, denoiser: str, **options: Any) -> Step:
    given = (code(f"model_metrics:{denoiser}"),)
    return Step(code(f"model_metrics:{function}"), after="checkpoint", given=given, **options)


def _of_samples(function: Code, best: Best, meaning: str, unit: str, margin: float | None, **options: Any) -> Metric:
    step = Step(code("stored_metrics:of_samples"), given=(function,), **options)
    real = Step(code("stored_metrics:of_real_sequences"), uses=("samples",), given=(function,), seconds=0.05)
    return Metric(step, best, meaning, unit, margin=margin, references={"real sequences": real})


def _built_in(
    name: str, best: Best, meaning: str, unit: str = "", margin: float | None = None, **options: Any
) -> dict[str, Metric]:
    return {name: _of_samples(code(f"sample_metrics:{name}"), best, meaning, unit, margin, **options)}


_METRICS = Registry(
    "metric",
    {
        "val_nll": Metric(
            _of_network("val_nll", "best", uses=_LIKELIHOOD, seconds=_likelihood_seconds),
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
        **_built_in(
            "kmer_js", "min",
            "How far the samples' k-mer frequencies are from the test set's (Jensen-Shannon; k = 4, or 2 for protein).",
            "nats", 0.001,
        ),
        "kl_to_truth": Metric(
            Step(code("model_metrics:kl_to_truth"), after="checkpoint", needs=("val_nll",), when=is_promoter),
            "min",
            "val_nll minus the true distribution's, on the same sequences.",
            _NATS,
            margin=0.1,
            references={"perfect denoiser": Step(code("model_metrics:samplers_share"), _LIKELIHOOD, seconds=_likelihood_seconds)},
        ),
        "val_nelbo": Metric(
            _of_network("val_nelbo", "best", seconds=0.15),
            "min",
            "The training bound on the test sequences, at the best validation. It describes the checkpoint, not the sampler.",
            _NATS,
            margin=0.1,
            references={
                "perfect denoiser": _of_network("val_nelbo", "perfect", when=is_promoter),
                "profile": _of_network("val_nelbo", "profile"),
            },
        ),
        "val_nelbo_last": Metric(
            _of_network("val_nelbo", "last", seconds=0.15), "min", "The same bound, at the last training step.", _NATS, margin=0.1
        ),
        "val_nelbo_spread": Metric(
            Step(code("stored_metrics:val_nelbo_spread"), after="checkpoint"),
            "min",
            "The standard deviation of the bound over the last five validations.",
            _NATS,
        ),
        **_built_in("mmd", "min", "The samples' squared maximum mean discrepancy from the test set, with a Hamming kernel."),
        **_built_in("true_nll", "target", "How improbable the samples are under the true distribution.", _NATS, when=is_promoter),
        **_built_in("motif_fraction", "target", "The share of samples with both boxes exact, at an allowed spacing.", when=is_promoter),
        **_built_in("gc_fraction", "target", "The share of G and C among the samples' letters."),
        **_built_in("token_entropy", "target", "The entropy of the samples' letter frequencies.", "nats"),
        **_built_in("unique_fraction", "target", "The share of samples that are distinct."),
        **_built_in("novelty", "target", "The share of samples that are not in the training data."),
        "network_calls": Metric(
            Step(code("stored_metrics:network_calls")), "min", "Network calls that one sample needs.", "calls"
        ),
    },
)  # fmt: skip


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
    prepare=Step(code("data.dataset:prepare"), seconds=0.5),
    train=Step(code("training:train"), seconds=_training_seconds),
    evaluate=Step(code("sampling:evaluate"), _SAMPLING, seconds=lambda arm: _walk_seconds(arm, arm.samples)),
    confounds={"steps_trained": "budget", "parameters": "parameters", "network_calls": "network calls"},
    libraries=("torch", "numpy"),
    evidence=code("evidence:evidence"),
    restore=code("checkpoints:restore"),
    commands={"sample": code("sampling:sample_command")},
)
