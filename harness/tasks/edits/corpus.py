"""The prepared texts as they are stored. The predictor is in the folder `predictor` beside them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Corpus:
    classes: list[str]
    train: list[str]
    predicted: list[int]
    """The predictor's class for each training text."""
    test: list[str]

    def save(self, folder: Path) -> None:
        (folder / "texts.json").write_text(json.dumps(asdict(self), indent=0))


def load_corpus(folder: Path) -> Corpus:
    return Corpus(**json.loads((folder / "texts.json").read_text()))
