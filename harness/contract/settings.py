"""Typed, documented settings: the one source of validation, defaults, the schema and the reference."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from harness.contract.components import Code, Registry
from harness.errors import HarnessError, unknown

Stage = Literal["training", "evaluation"]


@dataclass(frozen=True)
class Knob:
    """What the harness must know about a setting, beyond its type."""

    stage: Stage = "training"
    when: Callable[[Any], bool] | None = None
    """Whether the setting means anything, given the others. If not, it is left out of the arm."""
    choices: Registry[Code] | None = None
    """The components that the value names. The chosen one's code joins the address."""
    role: str | None = None
    """Its column in the confound table, such as "budget" or "optimiser"."""
    names_arm: bool = False
    or_folder: bool = False
    """The value is a name, or else a folder, which becomes a `Path` and counts by its contents."""


class Settings(BaseModel):
    """Base of a task's settings. A plain field acts on training; a `Path` counts by its contents."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @field_validator("*")
    @classmethod
    def _resolve(cls, value: Any, info: ValidationInfo) -> Any:
        knob, here = knobs(cls)[str(info.field_name)], (info.context or {}).get("folder", "")
        if knob.choices is not None and value not in knob.choices:
            raise ValueError(unknown(knob.choices.kind, str(value), knob.choices))
        if knob.or_folder:
            return name_or_folder(str(value), here)
        if isinstance(value, Path):
            path = Path(here, value.expanduser())
            if not path.is_file():
                raise ValueError(f"{'not a file' if path.exists() else 'no such file'}: {path}")
            return path.absolute()
        # -0.0 equals 0.0, but would be spelt, and so hashed, differently.
        return value + 0.0 if isinstance(value, float) else value

    def active(self) -> dict[str, Any]:
        """The settings that mean something, given the others."""
        return {
            name: getattr(self, name)
            for name, knob in knobs(type(self)).items()
            if knob.when is None or knob.when(self)
        }


def name_or_folder(text: str, here: str | Path = "") -> str | Path:
    path = Path(here, Path(text).expanduser())
    if not text.strip():
        raise HarnessError("give a name or a folder")
    if path.is_dir():
        return path.resolve()
    if path.is_file() or text.startswith((".", "/", "~")):
        raise HarnessError(f"{'not a folder' if path.exists() else 'no such folder'}: {path}")
    return text


@cache
def knobs(model: type[Settings]) -> dict[str, Knob]:
    return {
        name: next((note for note in field.metadata if isinstance(note, Knob)), Knob())
        for name, field in model.model_fields.items()
    }


def _field(knob: Knob, default: Any, description: str, **limits: Any) -> Any:
    field = Field(default, description=description, **limits)
    field.metadata.append(knob)
    return field


def _setting_of(stage: Stage) -> Callable[..., Any]:
    def setting(
        default: Any,
        description: str,
        *,
        when: Callable[[Any], bool] | None = None,
        choices: Registry[Code] | None = None,
        role: str | None = None,
        or_folder: bool = False,
        **limits: Any,
    ) -> Any:
        return _field(Knob(stage, when, choices, role, or_folder=or_folder), default, description, **limits)

    return setting


training = _setting_of("training")
"""A setting that changes the checkpoint. `limits` are pydantic's, such as `ge=0`."""

evaluation = _setting_of("evaluation")
"""A setting that acts after training: arms that differ only in these share their checkpoints."""


def warm_start(when: Callable[[Any], bool] | None = None) -> Any:
    """A setting that names another arm, whose checkpoint at the same seed becomes `Run.start`."""
    knob = Knob(when=when, role="initialisation", names_arm=True)
    return _field(knob, None, "Continue from this arm's checkpoint at the same seed.")
