"""A YAML file that remembers where each value stood, so that errors can name the line."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from harness.errors import HarnessError, unknown

MAX_BYTES = 2_000_000
MAX_VALUES = 500_000

Place = tuple[str | int, ...]
M = TypeVar("M", bound=BaseModel)

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Document:
    path: Path
    values: dict[str, Any]
    lines: Mapping[Place, int] = field(default_factory=dict)

    def fault(self, place: Place, cause: str) -> HarnessError:
        line = next((self.lines[place[:n]] for n in range(len(place), 0, -1) if place[:n] in self.lines), None)
        keys = ".".join(key for key in place if isinstance(key, str))
        return HarnessError(f"{self.path}{f':{line}' if line else ''}: {f'{keys}: ' if keys else ''}{cause}")

    def validate(
        self, model: type[M], values: Mapping[str, Any], at: Place, places: Mapping[str, Place] | None = None
    ) -> M:
        """Build `model`. Its keys were written under `at`, except those that `places` locates."""
        try:
            return model.model_validate(values, context={"folder": self.path.parent})
        except ValidationError as errors:
            # A misspelt key is the likely cause of any other error, so it goes first.
            error = min(errors.errors(), key=lambda e: e["type"] != "extra_forbidden")
        key, *inner = error["loc"] or ("",)
        place = (*(places or {}).get(str(key), (*at, key)), *inner) if key else at
        if error["type"] == "extra_forbidden":
            raise self.fault(place, unknown("key", str(key), model.model_fields))
        if error["type"] == "value_error":
            raise self.fault(place, str(error["ctx"]["error"]))
        if error["type"] == "missing":
            raise self.fault(place, "this key is required")
        wanted = re.sub(r"^\w+ should", "should", error["msg"]).replace("valid dictionary", "mapping")
        given = "nothing" if error["input"] is None else repr(error["input"])[:60]
        raise self.fault(place, f"{wanted.split(', unable to')[0]}, not {given}")


def read_document(path: Path) -> Document:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise HarnessError(f"{path}: larger than {MAX_BYTES // 10**6} MB, the limit for a study file")
        root = yaml.compose(path.read_bytes(), yaml.SafeLoader)
        lines: dict[Place, int] = {}
        values = _construct(root, (), lines) if root else None
    except OSError as error:
        raise HarnessError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        begun = f", {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        raise HarnessError(f"{path}:{line}: invalid YAML: {error.problem}{begun}") from None
    except yaml.YAMLError:
        raise HarnessError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise HarnessError(f"{path}: invalid YAML: nested without end") from None
    if not isinstance(values, dict):
        raise HarnessError(f"{path}: a study file holds keys and values, such as 'name: my-study'")
    return Document(path, values, lines)


def _construct(node: yaml.Node, place: Place, lines: dict[Place, int]) -> Any:
    """Scalars are numbers, null or text, so `1e-3` is a number and an arm may be called `no`."""
    lines.setdefault(place, node.start_mark.line + 1)
    if len(lines) > MAX_VALUES:
        raise yaml.MarkedYAMLError(problem=f"over {MAX_VALUES:,} values", problem_mark=node.start_mark)
    if isinstance(node, yaml.SequenceNode):
        return [_construct(item, (*place, n), lines) for n, item in enumerate(node.value)]
    if isinstance(node, yaml.ScalarNode):
        if node.style is None and _NUMBER.fullmatch(node.value):
            return int(node.value) if node.value.lstrip("+-").isdigit() else float(node.value)
        return None if node.tag.endswith(":null") else node.value
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, value in node.value:
        name = str(key.value)
        if name in own:
            raise yaml.MarkedYAMLError(problem=f"the key {name!r} is given twice", problem_mark=key.start_mark)
        if key.tag.endswith(":merge"):
            for part in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(part, yaml.MappingNode):
                    raise yaml.MarkedYAMLError(problem="'<<' takes a mapping", problem_mark=key.start_mark)
                merged = _construct(part, place, lines) | merged
        else:
            lines[(*place, name)] = key.start_mark.line + 1
            own[name] = _construct(value, (*place, name), lines)
    return merged | own
