"""`harness init`: a study file to start from, and the JSON Schema that lets an editor check it."""

import json
from pathlib import Path
from typing import Any

from harness.contract import Settings, Task
from harness.contract.settings import knobs
from harness.errors import HarnessError, unknown
from harness.protocol.study import Cluster, StudyFile
from harness.tasks import DEFAULT_TASK, TASKS, find_task


def write_starter(folder: Path, name: str | None = None) -> Path:
    if name is not None and name not in TASKS:
        raise HarnessError(unknown("task", name, TASKS))
    path, task = folder / "config.yaml", find_task(name or DEFAULT_TASK)
    if path.exists():
        raise HarnessError(f"{path}: exists already, and was left as it is")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "study.schema.json").write_text(json.dumps(study_schema(task), indent=1) + "\n")
    path.write_text((Path(__file__).parent / "tasks" / task.name / "starter.yaml").read_text())
    return path


def study_schema(task: Task) -> dict[str, Any]:
    schema = StudyFile.model_json_schema()
    keys, arm = schema["properties"], _properties(task.settings)
    axes = {key: {"anyOf": [{"type": "array", "items": one, "minItems": 1}, one]} for key, one in arm.items()}
    closed = {"type": "object", "additionalProperties": False}
    keys["data"] |= closed | {"properties": _properties(task.data)}
    keys["cluster"] |= closed | {"properties": Cluster.model_json_schema()["properties"]}
    keys["baseline"] |= closed | {"properties": arm}
    keys["grid"] |= closed | {"properties": {k: axes[k] | {"description": arm[k]["description"]} for k in arm}}
    keys["arms"]["additionalProperties"] = {"$ref": "#/properties/baseline"}
    keys["seeds"]["type"] = ["integer", "array"]
    for key in ("primary", "plugins"):
        keys[key]["type"] = ["string", "array"]
    keys["primary"]["items"] = _suggested(list(task.metrics))
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema


def _properties(model: type[Settings]) -> dict[str, Any]:
    properties = model.model_json_schema()["properties"]
    for name, knob in knobs(model).items():
        if knob.choices:
            properties[name] |= _suggested(list(knob.choices))
    return properties


def _suggested(names: list[str]) -> dict[str, Any]:
    """An editor offers these, and allows a plugin's too."""
    return {"anyOf": [{"enum": names}, {"type": "string"}]}
