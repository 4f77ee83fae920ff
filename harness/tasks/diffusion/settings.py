"""The settings of an arm."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from pydantic import field_validator, model_validator

from harness.contract import Settings, evaluation, training, warm_start
from harness.tasks.diffusion import components

_Condition = Callable[[Any], bool]


def _trained(arm: Any) -> bool:
    return arm.weights is None


def _weighted(arm: Any) -> bool:
    """At strength 0 both built-in weightings are the plain loss."""
    return _trained(arm) and (arm.strength > 0 or arm.weighting not in components.weighting.built_in)


def _under(*samplers: str) -> _Condition:
    """Read by these samplers, and perhaps by any plugin's."""
    return lambda arm: arm.sampler in samplers or arm.sampler not in components.sampler.built_in


_ranked, _stepped, _planned = _under("planner", "entropy_bound"), _under("planner", "p2", "remdm"), _under("planner")


def _remasks(arm: Any) -> bool:
    return _planned(arm) and (arm.remask > 0 or arm.sampler != "planner")


def _may_draw_orders(arm: Any) -> bool:
    if arm.sampler in ("planner", "entropy_bound"):
        return arm.score == "random" or arm.score not in components.score.built_in
    return arm.sampler != "p2"


class DiffusionSettings(Settings):
    strength: float = training(
        0.0, "How far the loss favours the positions that a planner reveals first. 0 is the MDLM loss.",
        when=_trained, ge=0, le=100,
    )  # fmt: skip
    weighting: str = training(
        "score", "How `strength` becomes a weight for each masked position.",
        when=_weighted, choices=components.weighting,
    )  # fmt: skip
    train_score: str = training(
        "confidence", "The score that the `score` weighting ranks positions by.",
        when=lambda arm: _weighted(arm) and arm.weighting != "papl", choices=components.score,
    )  # fmt: skip
    weight_temperature: float = training(
        1.0, "Divides the score before the weighting's softmax; lower is sharper.", when=_weighted, gt=0
    )
    train_schedule: str = training(
        "linear", "Which mask counts training sees most. The expected loss stays the same.",
        when=_trained, choices=components.schedule,
    )  # fmt: skip

    network: str = training("conv", "The denoiser.", choices=components.network)
    width: int = training(32, "Channels at each position.", role="parameters", ge=2, le=4096)
    depth: int = training(2, "Blocks.", role="parameters", ge=1, le=64)
    freeze: tuple[str, ...] = training(
        (), "Parts that training leaves alone and k leaves out: `input`, `mix`, `mlp`, `head`, `blocks.0`, ...",
        when=_trained, role="parameters",
    )  # fmt: skip
    init: str | None = warm_start(when=_trained)
    weights: Path | None = training(
        None, "A `.safetensors` file trained elsewhere. The arm is not trained, and is flagged as uncontrolled.",
        role="initialisation",
    )  # fmt: skip

    steps: int = training(600, "Training steps.", when=_trained, role="budget", ge=1, le=10**8)
    batch_size: int = training(96, "Sequences a step.", when=_trained, role="budget", ge=1, le=65_536)
    optimizer: Literal["adamw", "sgd", "rmsprop"] = training(
        "adamw", "AdamW has betas 0.9 and 0.95; SGD has momentum 0.9.", when=_trained, role="optimiser"
    )
    lr: float = training(
        0.03, "The peak learning rate: warm-up over 5% of the steps, linear decay over the last 60%.",
        when=_trained, role="optimiser", gt=0,
    )  # fmt: skip
    weight_decay: float = training(0.1, "Decoupled weight decay.", when=_trained, role="optimiser", ge=0)
    validations: int = training(
        12, "Validations, evenly spaced. The best one's weights are evaluated.",
        when=_trained, role="budget", ge=1, le=10_000,
    )  # fmt: skip
    patience: int | None = training(
        None,
        "Stop after this many validations without a new best. Default: never, as a loss that has levelled off "
        "often falls again when the learning rate decays.",
        when=_trained, role="budget", ge=1,
    )  # fmt: skip

    sampler: str = evaluation("planner", "What each step reveals and remasks.", choices=components.sampler)
    score: str = evaluation(
        "random", "Ranks the masked positions; the highest are revealed first.",
        when=_ranked, choices=components.score,
    )  # fmt: skip
    remask: int = evaluation(0, "Visible tokens that the planner masks again at each step.", when=_planned, ge=0)
    remask_by: Literal["score", "token", "stored", "random"] = evaluation(
        "score", "Remask the lowest by `score`, by the held token's probability now or when revealed, or by lot.",
        when=_remasks,
    )  # fmt: skip
    schedule: str = evaluation("linear", "The masked fraction over time.", when=_stepped, choices=components.schedule)
    sample_steps: int = evaluation(
        16, "Sampling steps, and so the most network calls.", when=_stepped, role="network calls", ge=1, le=30_000
    )
    temperature: float = evaluation(1.0, "Divides the logits that the sampler sees.", ge=1e-3, le=1e3)
    visible_weight: float = evaluation(
        1.0, "`p2`: multiplies a visible token's log-probability; higher remasks more.", when=_under("p2"), ge=0
    )
    remask_cap: float = evaluation(
        0.008, "`remdm`: the greatest chance that a step remasks a token.", when=_under("remdm"), ge=0, le=1
    )
    gamma: float = evaluation(
        1.0, "`entropy_bound`: nats of entropy that one step may reveal beyond its least sure position.",
        when=_under("entropy_bound"), role="network calls", ge=0,
    )  # fmt: skip
    samples: int = evaluation(512, "Sequences drawn for the sample metrics.", ge=2, le=1_000_000)
    orders: int = evaluation(
        8, "Random orders that the bound on `val_nll` combines. More is tighter and slower.",
        when=_may_draw_orders, ge=2, le=1024,
    )  # fmt: skip

    @field_validator("freeze", mode="before")
    @classmethod
    def _one_or_many(cls, parts: Any) -> Any:
        listed = parts if isinstance(parts, list | tuple) else [] if parts in (None, "none") else [parts]
        return sorted(set(map(str, listed)))

    @model_validator(mode="after")
    def _heads_divide_width(self) -> "DiffusionSettings":
        if self.network == "transformer" and self.width % 16:
            raise ValueError(f"a transformer's width is a multiple of 16, the width of a head, not {self.width}")
        return self
