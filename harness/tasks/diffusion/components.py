"""The components that the settings choose between, and where each is written."""

from harness.contract import Code, Registry


def code(address: str) -> str:
    return f"{__package__}.{address}"


def _registry(kind: str, module: str, *names: str) -> Registry[Code]:
    return Registry(kind, {name: code(f"{module}:{name}") for name in names})


score = _registry("score", "scores", "random", "confidence", "entropy", "margin", "left_to_right", "sampled")
schedule = _registry("schedule", "schedules", "linear", "cosine", "quadratic", "sqrt")
sampler = _registry("sampler", "samplers", "planner", "p2", "remdm", "entropy_bound")
weighting = _registry("weighting", "weightings", "score", "papl")
network: Registry[Code] = Registry(
    "network", {"conv": code("networks.conv:Conv"), "transformer": code("networks.transformer:Transformer")}
)
