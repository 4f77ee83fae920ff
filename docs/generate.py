"""Writes the parts of the manual that come from the code: `make docs`. A test keeps them current.

In a page, the lines between `<!-- NAME -->` and `<!-- end -->` are replaced. NAME is a table below, or
a file in examples/.
"""

import json
import re
from pathlib import Path

from harness.contract.settings import knobs
from harness.protocol.arms import spell
from harness.protocol.study import Cluster, StudyFile
from harness.starter import study_schema
from harness.tasks import DEFAULT_TASK, TASKS, find_task

DOCS = Path(__file__).parent


def values_of(schema):
    """What a key allows, from its JSON Schema."""
    if {"type": "string"} in schema.get("anyOf", []) and any(one.get("format") == "path" for one in schema["anyOf"]):
        return "name or folder"
    schema = next((one for one in schema.get("anyOf", []) if one.get("type") != "null"), schema)
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    signs = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
    limits = [f"{sign} {schema[key]:,}".removesuffix(".0") for key, sign in signs.items() if key in schema]
    kinds = {"string": "file" if schema.get("format") == "path" else "text", "array": "list", "object": "mapping"}
    return ", ".join([*(kinds.get(kind, kind) for kind in types_of(schema)), *limits])


def types_of(schema):
    return schema["type"] if isinstance(schema["type"], list) else [schema["type"]]


def keys_table(model, properties, stage=None):
    rows = ["| Key | Values | Default | Meaning |", "|---|---|---|---|"]
    for key, field in model.model_fields.items():
        if stage is None or knobs(model)[key].stage == stage:
            default = (
                "required" if field.is_required() else "" if field.default in (None, {}, [], ()) else field.default
            )
            shown = list(default) if isinstance(default, tuple | list) else spell(default)
            rows.append(f"| `{key}` | {values_of(properties[key])} | {shown} | {field.description} |")
    return "\n".join(rows)


def metrics_table(task):
    best = {"min": "lowest", "max": "highest"}
    rows = ["| Metric | Best | Unit | Margin | Meaning |", "|---|---|---|---|---|"]
    for name, metric in task.metrics.items():
        aim = f"as {next(iter(metric.references))}" if metric.best == "target" else best[metric.best]
        rows.append(f"| `{name}` | {aim} | {metric.unit} | {metric.margin or ''} | {metric.meaning} |")
    return "\n".join(rows)


def generated():
    """Each file's path and its current text."""
    schemas = {name: study_schema(find_task(name)) for name in TASKS}
    keys = schemas[DEFAULT_TASK]["properties"]
    parts = {
        "study keys": keys_table(StudyFile, keys),
        "cluster keys": keys_table(Cluster, keys["cluster"]["properties"]),
    }
    for name, schema in schemas.items():
        task, data, arm = find_task(name), *(schema["properties"][key]["properties"] for key in ("data", "baseline"))
        parts |= {
            f"{name} data keys": keys_table(task.data, data),
            f"{name} training settings": keys_table(task.settings, arm, "training"),
            f"{name} evaluation settings": keys_table(task.settings, arm, "evaluation"),
            f"{name} metrics": metrics_table(task),
        }
    for path in DOCS.glob("examples/*.*"):
        parts[path.name] = f"```{'python' if path.suffix == '.py' else 'yaml'}\n{path.read_text()}```"

    def fill(match):
        return f"<!-- {match[1]} -->\n{parts[match[1]]}\n<!-- end -->"

    pages = {
        path: re.sub(r"<!-- (.+?) -->\n(?s:.*?)<!-- end -->", fill, path.read_text()) for path in DOCS.glob("*.md")
    }
    return pages | {schema_path(name): json.dumps(schema, indent=1) + "\n" for name, schema in schemas.items()}


def schema_path(task):
    return DOCS / f"{'study' if task == DEFAULT_TASK else task}.schema.json"


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
