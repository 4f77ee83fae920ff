"""A study file, checked in full before any work starts."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from harness.contract import Metric, Settings, Task
from harness.errors import unknown
from harness.protocol.arms import Arms, expand
from harness.protocol.document import Document, read_document
from harness.protocol.plugins import load_plugins
from harness.tasks import DEFAULT_TASK, TASKS, find_task, what_to_install

MAX_SEEDS = 1_000
MAX_RUNS = 100_000

_Listed = BeforeValidator(lambda value: value if isinstance(value, list) else [] if value is None else [value])
_MayBeEmpty = BeforeValidator(lambda value: {} if value is None else value)


class _Block(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _empty_is_default(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in values.items() if value is not None or key not in cls.model_fields}


_Word = Annotated[str, Field(pattern=r"^[\w.,@+-]+$")]


class Cluster(_Block):
    """Where Slurm runs the jobs. None of it changes a result."""

    account: _Word | None = Field(None, description="The account to charge. Default: your own default.")
    partition: _Word | None = Field(None, description="Default: the cluster's.")
    gpus: int = Field(0, ge=0, le=1, description="1 gives each job that trains or evaluates a GPU.")
    gpu_model: _Word | None = Field(None, description="The GPU's type in Slurm, such as `a100`. Default: any.")
    gpu_partition: _Word | None = Field(None, description="For the jobs with a GPU. Default: `partition`.")
    max_minutes: int = Field(1_440, ge=1, description="No job asks for more time. Its retry resumes it.")


class StudyFile(_Block):
    """The keys of a study file. What stands under `data`, `baseline`, `grid` and `arms` is the task's."""

    name: str = Field(description="Names the report's folder. Letters, digits, spaces and `._+-`.")
    task: str = Field(DEFAULT_TASK, description="The kind of system under study.")
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(
        [0, 1, 2, 3, 4], description="A count n, for seeds 0 to n − 1, or a list. Verdicts need 3 or more."
    )
    data: dict[str, Any] = Field({}, description="The task's data settings.")
    baseline: dict[str, Any] = Field({}, description="The reference arm. Every other arm starts from it.")
    grid: dict[str, Annotated[list[Any], _Listed]] = Field(
        {}, description="Levels for any settings. Every combination is an arm."
    )
    arms: dict[str, Annotated[dict[str, Any], _MayBeEmpty]] = Field(
        {}, description="Named arms, each with the settings in which it differs from the baseline."
    )
    primary: Annotated[list[str], _Listed] = Field([], description="The headline metrics. Default: the task's.")
    margins: dict[str, Annotated[float, Field(gt=0)] | None] = Field(
        {}, description="For a metric, the gap too small to matter; `null` for none. Default: the task's."
    )
    plugins: Annotated[list[str], _Listed] = Field([], description="Python files to load, relative to this one.")
    cluster: dict[str, Any] = Field({}, description="Where Slurm runs the jobs.")
    save_seconds: float = Field(60, gt=0, description="How often a training saves its state, to resume from.")

    @field_validator("name")
    @classmethod
    def _names_a_folder(cls, name: str) -> str:
        name = unicodedata.normalize("NFC", name)
        if not re.fullmatch(r"\w[\w .+-]{0,99}", name):
            raise ValueError(f"{name!r} cannot name a folder; use up to 100 letters, digits, spaces and ._+-")
        return name

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_or_list(cls, seeds: Any) -> Any:
        count = len(seeds) if isinstance(seeds, list) else int(seeds) if str(seeds).isdigit() else 0
        if not 1 <= count <= MAX_SEEDS:
            raise ValueError(f"give a count from 1 to {MAX_SEEDS:,} or a list of seeds, not {seeds!r:.40}")
        return seeds if isinstance(seeds, list) else list(range(count))

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError(f"seed {max(seeds, key=seeds.count)} is listed twice")
        return sorted(seeds)


@dataclass(frozen=True)
class Study:
    document: Document
    file: StudyFile
    task: Task
    data: Settings
    arms: Arms
    metrics: dict[str, Metric]
    """Those of the task's metrics that apply to this data."""
    plugins: list[Path]
    cluster: Cluster


def load_study(path: Path) -> Study:
    return resolve_study(read_document(path))


def resolve_study(document: Document, *, to_compute: bool = True) -> Study:
    """Reading stored results needs none of the task's libraries."""
    file = document.validate(StudyFile, document.values, ())
    plugins = [(document.path.parent / name).absolute() for name in dict.fromkeys(file.plugins)]
    for number, path in enumerate(plugins):
        if not path.is_file():
            raise document.fault(("plugins", number), f"no such file: {file.plugins[number]}")
    load_plugins(plugins)
    if file.task not in TASKS:
        raise document.fault(("task",), unknown("task", file.task, TASKS))
    task = find_task(file.task)
    if to_compute and (advice := what_to_install(task)):
        raise document.fault(("task",), advice)
    data = document.validate(task.data, file.data, ("data",))
    for key in file.data.keys() - data.active().keys():
        raise document.fault(("data", key), "does not apply to this data source")
    arms = expand(document, task.settings, file.baseline, file.grid, file.arms)
    if (runs := len(arms.by_name) * len(file.seeds)) > MAX_RUNS:
        raise document.fault(("seeds",), f"{runs:,} runs are more than the limit of {MAX_RUNS:,}")
    metrics = {
        name: replace(metric, **metric.on_data(data)) if metric.on_data else metric
        for name, metric in task.metrics.items()
        if metric.step.when is None or metric.step.when(data)
    }
    for name in metrics.keys() & {*task.settings.model_fields, "arm", "seed", "checkpoint", "parameters"}:
        raise document.fault(("plugins",), f"the metric {name!r} has the name of another column; rename it")
    check_metric_names(document, file, metrics)
    cluster = document.validate(Cluster, file.cluster, ("cluster",))
    return Study(document, file, task, data, arms, metrics, plugins, cluster)


def check_metric_names(document: Document, file: StudyFile, metrics: Mapping[str, object]) -> None:
    named: dict[str, Iterable[str]] = {"primary": file.primary, "margins": file.margins}
    for key, names in named.items():
        for name in names:
            if name not in metrics:
                raise document.fault((key, name), unknown("metric", name, metrics))
