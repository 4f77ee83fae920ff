"""What became of each input, as it is stored: one JSON object a line. Reading it needs no model."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

FILE = "edits.jsonl"


@dataclass(frozen=True)
class Outcome:
    text: str
    words: int
    predictor_calls: int = 0
    reason: str = ""
    """Why there is no edit, if there is none."""
    label: str | None = None
    probability: float | None = None
    target: str | None = None
    edit: str | None = None
    edit_probability: float | None = None
    """Of the target."""
    distance: int | None = None
    changes: list[tuple[str, str]] = field(default_factory=list)

    @property
    def minimality(self) -> float:
        return float("nan") if self.distance is None else self.distance / self.words


Outcomes = Mapping[tuple[str, Any], list[Outcome]]
"""By arm and seed."""


def to_lines(outcomes: Iterable[Outcome]) -> bytes:
    return "".join(json.dumps(asdict(outcome)) + "\n" for outcome in outcomes).encode()


def from_lines(lines: bytes) -> list[Outcome]:
    return [Outcome(**json.loads(line)) for line in lines.splitlines()]


def load_outcomes(folder: Path) -> list[Outcome]:
    return from_lines((folder / FILE).read_bytes())
