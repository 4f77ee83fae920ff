"""A task: its settings, its metrics, and the code that prepares, trains and evaluates."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from harness.contract.components import Code, Component
from harness.contract.settings import Settings


class NotApplicable(Exception):
    """Raised by a metric that has no value for a run. The cell is marked, and is not a missing run."""


@dataclass(frozen=True)
class Measurement:
    """A metric's result. A metric may also return a bare number, or a bare array of `items`."""

    value: float | None = None
    items: Any = None
    """A value for each of the data's held-out `items`, in their order; NaN where an item has none."""
    slack: float | None = None
    """Set if the value is only a bound: how much better the true value may be."""
    not_applicable: str | None = None


@dataclass(frozen=True)
class Cost:
    """Rough, on one CPU core. It sizes a cluster's jobs and paces the progress bar."""

    seconds: float = 0.003
    memory_mb: float = 500
    disk_mb: float = 0.0003


class Keeper:
    """Keeps a long step's state across a stop or a crash. This one, for use outside a job, keeps nothing."""

    def load(self) -> bytes | None:
        """The state that was last kept for this very step."""
        return None

    def keep(self, state: Callable[[], bytes], now: bool = False) -> None:
        """Call it often. It asks for the state only at intervals, when the job is about to end, or `now`."""


@dataclass(frozen=True)
class Run:
    """All that a step may read. Each part is covered by the step's address."""

    settings: Any
    """The settings that this step or one before it uses, as attributes; None where one is idle."""
    components: Mapping[str, Component] = field(default_factory=dict)
    """The code that those settings choose, by setting."""
    seed: int = 0
    folders: Mapping[str, Path] = field(default_factory=dict)
    measured: Mapping[str, Measurement] = field(default_factory=dict)
    """The metrics that the step `needs`."""
    keeper: Keeper = field(default_factory=Keeper)

    @property
    def data(self) -> Path:
        return self.folders["data"]

    @property
    def derived(self) -> Path:
        return self.folders["derived"]

    @property
    def checkpoint(self) -> Path:
        return self.folders["checkpoint"]

    @property
    def samples(self) -> Path:
        return self.folders["samples"]

    @property
    def start(self) -> Path | None:
        """The checkpoint that a warm start continues from."""
        return self.folders.get("start")


@dataclass(frozen=True)
class Step:
    """One piece of stored work.

    Prepare, derive, train and evaluate are `code(run, out)`: they write files into the folder `out` and may
    return a dict of facts. A metric is `code(run)`. The functions in `given` are passed after those.
    """

    code: Code
    uses: tuple[str, ...] | None = None
    """Settings read, beyond those of earlier steps. Default: all of its stage; none for derive or a metric."""
    after: Literal["checkpoint", "samples"] = "samples"
    """For a metric: the last step whose files it reads. It is computed once for each of those."""
    needs: tuple[str, ...] = ()
    given: tuple[Code, ...] = ()
    when: Callable[[Any], bool] | None = None
    """Whether the step exists: for derive and train, given the arm's settings; for a metric, given the data's."""
    cost: Callable[[Any, Any], Cost] = lambda settings, data: Cost()
    """Given the arm's settings and the data's. For prepare, both are the data's."""
    ahead: Code | None = None
    """For training: `ahead(runs)` first sees all that a job is about to train. It may train several together,
    and leave each one's state in its keeper, for `code` to finish from."""


@dataclass(frozen=True)
class Metric:
    step: Step
    best: Literal["min", "max", "target"]
    """With "target", closest to the first of `references` is best."""
    meaning: str = ""
    unit: str = ""
    reducer: Literal["mean", "median"] = "mean"
    likelihood: bool = False
    """The value is a mean log-likelihood per held-out item, in nats (negated if `best` is "min")."""
    margin: float | None = None
    references: Mapping[str, Step] = field(default_factory=dict)
    """Values to read this metric against, by label. Each is computed from the data alone."""
    on_data: Callable[[Any], Mapping[str, Any]] | None = None
    """Given the data's settings, the fields that depend on them, such as `unit` and `margin`."""


@dataclass(frozen=True)
class Task:
    """Facts that the harness reads: `items` (held-out ids) and `notes` (sentences for the report) from
    prepare; `parameters` (the k of AIC and BIC) and `uncontrolled` (a reason) from train; `device`."""

    name: str
    settings: type[Settings]
    metrics: Mapping[str, Metric]
    primary: tuple[str, ...]
    prepare: Step
    evaluate: Step
    train: Step | None = None
    data: type[Settings] = Settings
    confounds: Mapping[str, str] = field(default_factory=dict)
    """Facts of training, or metrics, that should be equal between arms, each with its role."""
    libraries: tuple[str, ...] = ()
    """Distributions that it needs. Their versions are recorded with every result."""
    evidence: Code | None = None
    """`evidence(results, baseline)` returns the task's own blocks for the report."""
    restore: Code | None = None
    """`restore(run)` returns the trained model, for use in a notebook."""
    commands: Mapping[str, Code] = field(default_factory=dict)
    """`command(run, **options)` yields the lines of `harness NAME`. `run` is None if no study was named."""
    derive: Step | None = None
    """Work on the data that depends on some of an arm's settings but on no seed, and so is done once for all."""
    across: Code | None = None
    """`across(results)` returns tables that draw on several runs, such as an ensemble's, as DataFrames by name."""
    extra: str | None = None
    """The extra of this package that installs `libraries`."""
