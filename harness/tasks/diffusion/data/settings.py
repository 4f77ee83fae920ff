"""The `data:` block of a study."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, field_validator, model_validator

from harness.contract import Code, Registry, Settings, training
from harness.tasks.diffusion.components import code

MAX_LENGTH = 4_096
MAX_SEQUENCES = 5_000_000
MAX_LETTERS = 500_000_000

_SOURCES: Registry[Code] = Registry(
    "source",
    {
        "promoter": code("data.promoter:generate"),
        "ww": code("data.splits:from_files"),
        "file": code("data.splits:from_files"),
    },
)
_Motif = Annotated[str, StringConstraints(to_upper=True, pattern="^[ACGTacgt]+$")]


def is_promoter(data: Any) -> bool:
    return data.source == "promoter"


def _is_read(data: Any) -> bool:
    return not is_promoter(data)


class DataSettings(Settings):
    source: str = training(
        "promoter", "`promoter` (synthetic DNA), `ww` (real protein domains), or `file` if a file is named.",
        choices=_SOURCES,
    )  # fmt: skip
    path: Path | None = training(None, "A file of sequences, which the harness splits.", when=_is_read)
    train: Path | None = training(None, "Your own training file, in place of `path`.", when=_is_read)
    validation: Path | None = training(
        None, "Your own file for choosing checkpoints. Default: split from the training data.", when=_is_read
    )
    test: Path | None = training(
        None, "Your own file for judging arms. Default: split from the training data.", when=_is_read
    )
    column: str | None = training(
        None, "A table's sequence column, by header or by number from 1. Default: the one that holds sequences.",
        when=_is_read,
    )  # fmt: skip
    alphabet: Literal["dna", "rna", "protein"] | None = training(None, "Default: from the data.", when=_is_read)
    window: int | None = training(
        None, "Cut each record into pieces of this length, without overlap.", when=_is_read, ge=2, le=MAX_LENGTH
    )
    train_size: int | None = training(
        None, "Training sequences, at most. Default: 16,384 promoters, or all of a file's.", ge=1, le=MAX_SEQUENCES
    )
    validation_size: int | None = training(
        None, "Default: 1,024 promoters, or a tenth of a file's sequences up to 2,048.", ge=2, le=MAX_SEQUENCES
    )
    test_size: int | None = training(
        None, "Default: 512 promoters, or as many as for validation.", ge=2, le=MAX_SEQUENCES
    )

    length: int = training(32, "`promoter`: letters in a sequence.", when=is_promoter, ge=2, le=MAX_LENGTH)
    motifs: tuple[_Motif, _Motif] = training(("TTGACA", "TATAAT"), "`promoter`: the two boxes.", when=is_promoter)
    spacers: tuple[Annotated[int, Field(ge=0)], ...] = training(
        (8, 9, 10), "`promoter`: the allowed distances between the boxes.", when=is_promoter, min_length=1
    )
    gc: float = training(0.6, "`promoter`: the background's share of G and C.", when=is_promoter, gt=0, lt=1)
    fidelity: float = training(
        0.97, "`promoter`: the chance that a box's letter is right.", when=is_promoter, gt=0, lt=1
    )

    @model_validator(mode="before")
    @classmethod
    def _source_follows_files(cls, values: dict[str, Any]) -> dict[str, Any]:
        if values.get("source") == "ww":
            if "path" in values or "train" in values:
                raise ValueError("the source 'ww' brings its own file; leave 'source' out to read yours")
            package = find_spec("logomaker")
            folder = Path(str(package and package.origin)).parent
            return values | {"path": folder / "examples" / "datafiles" / "ww_sequences.fa"}
        return {"source": "file"} | values if values.keys() & {"path", "train"} else values

    @field_validator("alphabet", mode="before")
    @classmethod
    def _any_case(cls, name: Any) -> Any:
        return name.lower() if isinstance(name, str) else name

    @field_validator("spacers")
    @classmethod
    def _a_set(cls, spacers: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(spacers)))

    @model_validator(mode="after")
    def _can_be_made(self) -> "DataSettings":
        if _is_read(self):
            if (self.path is None) == (self.train is None):
                raise ValueError("name the sequences with one of 'path' and 'train'")
            return self
        if (needed := sum(map(len, self.motifs)) + max(self.spacers)) > self.length:
            raise ValueError(f"the motifs and the longest spacer need a length of {needed}, not {self.length}")
        if max(self.train_size or 0, self.validation_size or 0, self.test_size or 0) * self.length > MAX_LETTERS:
            raise ValueError(f"more than {MAX_LETTERS:,} letters, which is the limit")
        return self
