"""The `data:` block and an arm's settings."""

from pathlib import Path
from typing import Any, Literal

from pydantic import field_validator, model_validator

from harness.contract import Settings, training, warm_start
from harness.errors import unknown

HEAD = 16
MAX_ATOMS = 256
"""With hydrogens."""
ELECTRONVOLTS = {
    "eV": 1.0,
    "meV": 1e-3,
    "hartree": 27.211386246,
    "kcal/mol": 0.0433641042,
    "kJ/mol": 0.0103642697,
    "cm-1": 1.239841984e-4,
}
QM9_ENERGIES = {"gap": "HOMO_LUMO_gap_au", "homo": "HOMO_au", "lumo": "LUMO_au", "zpve": "ZPVE_au"}
"""Their columns in qm9pack, all in hartree."""


def code(address: str) -> str:
    return f"harness.tasks.molecules.{address}"


def is_network(arm: Any) -> bool:
    return arm.network != "fingerprint"


def is_scored(arm: Any) -> bool:
    return arm.labels not in ("auxiliary", "force_field")


def _is_geometry(arm: Any) -> bool:
    return arm.network == "geometry"


def _has_file(data: Any) -> bool:
    return bool(data.path)


def targets_of(data: Any) -> tuple[str, ...]:
    """Empty if it is left to the file."""
    return data.targets or (() if data.path else ("gap",))


def unit_of(data: Any, label: str) -> str | None:
    """The unit of energy that a label is given in."""
    if not data.path:
        return "hartree"
    if isinstance(data.unit, dict):
        return {name.casefold(): unit for name, unit in data.unit.items()}.get(label.casefold())
    return data.unit


def error_unit(data: Any) -> str:
    """Errors on several targets can be averaged only in one unit: eV, or else each target's own SD."""
    if all(unit_of(data, target) for target in targets_of(data) or [""]):
        return "eV"
    return "SD" if len(targets_of(data)) > 1 else ""


class MoleculeSettings(Settings):
    path: Path | None = training(None, "An SDF file, or a table of SMILES and labels. Default: QM9, from qm9pack.")
    column: str | None = training(
        None, "A table's SMILES column, by header or by number from 1. Default: the likeliest.", when=_has_file
    )
    targets: tuple[str, ...] = training(
        (), "The columns or SDF fields to predict and score. Default: a file's only numeric one, or QM9's `gap`."
    )
    auxiliary: tuple[str, ...] = training((), "Further labels, which an arm may learn and which are not scored.")
    unit: str | dict[str, str] | None = training(
        None,
        "If the labels are energies, their unit, for all or by name: "
        + ", ".join(f"`{unit}`" for unit in ELECTRONVOLTS)
        + ". They are then reported in eV.",
        when=_has_file,
    )
    pretraining: Path | None = training(
        None, "More molecules for pretraining arms, in either format, with any `auxiliary` labels in the same units."
    )
    split: Literal["random", "scaffold"] = training(
        "random", "With `scaffold`, molecules that share a Bemis–Murcko scaffold stay on one side."
    )
    size: int = training(
        10_000, "How many of QM9's 130,831 molecules to use.", when=lambda data: not data.path, ge=30, le=130_831
    )
    test_size: int | None = training(None, "Molecules that are scored. Default: a tenth, up to 10,000.", ge=2)
    validation_size: int | None = training(
        None, "Molecules that choose the best weights and set σ. Default: a tenth, up to 1,000.", ge=2
    )

    @field_validator("targets", "auxiliary", mode="before", json_schema_input_type=list[str | int] | str | int)
    @classmethod
    def _listed(cls, names: Any) -> Any:
        return [names] if isinstance(names, str | int) else names or ()

    @field_validator("unit")
    @classmethod
    def _known_units(cls, given: str | dict[str, str] | None) -> str | dict[str, str] | None:
        def spelt(unit: str) -> str:
            if found := next((known for known in ELECTRONVOLTS if known.casefold() == unit.casefold()), None):
                return found
            raise ValueError(f"{unknown('unit', unit, ELECTRONVOLTS)} (leave it out for a label that is no energy)")

        return (
            {name: spelt(unit) for name, unit in given.items()} if isinstance(given, dict) else given and spelt(given)
        )

    @model_validator(mode="after")
    def _labels_fit(self) -> "MoleculeSettings":
        labels = [*targets_of(self), *self.auxiliary]
        folded = [label.casefold() for label in labels]
        for label in labels:
            if folded.count(label.casefold()) > 1:
                raise ValueError(f"the label {label!r} is named twice")
            if not self.path and label not in QM9_ENERGIES:
                raise ValueError(unknown("QM9 label", label, QM9_ENERGIES))
        for label in self.unit if isinstance(self.unit, dict) else ():
            if label.casefold() not in folded:
                raise ValueError(f"'unit' names {label!r}, which is not among 'targets' or 'auxiliary'")
        return self


class ModelSettings(Settings):
    network: Literal["geometry", "smiles", "fingerprint"] = training(
        "geometry", "A transformer on atoms in 3D, one on the SMILES string, or boosted trees on Morgan counts."
    )
    labels: Literal["targets", "all", "auxiliary", "force_field"] = training(
        "targets",
        "What it learns. `all` is the targets with the auxiliary labels. The other two pretrain, and are not scored.",
        when=is_network,
        role="data",
    )
    init: str | None = warm_start(when=is_network)
    distances: bool = training(True, "Whether pair vectors hold the distance.", when=_is_geometry)
    bonds: bool = training(True, "Whether pair vectors hold the bond's type.", when=_is_geometry)
    bond_drop: float = training(
        0.1, "The share of training molecules in which each bond is hidden with probability 0.15.",
        when=lambda arm: _is_geometry(arm) and arm.bonds, ge=0, le=1,
    )  # fmt: skip
    folds: int = training(
        1, "Above 1, a run is the mean of this many models, each trained without one fold.", role="budget", ge=1, le=20
    )
    width: int = training(
        64, f"Channels of a token, in heads of {HEAD}.", when=is_network, role="parameters",
        ge=HEAD, le=2_048, multiple_of=HEAD,
    )  # fmt: skip
    depth: int = training(4, "Transformer blocks.", when=is_network, role="parameters", ge=2, le=64)
    steps: int = training(2_000, "Training steps of each network.", when=is_network, role="budget", ge=1)
    batch_size: int = training(64, "Molecules in a step.", when=is_network, role="budget", ge=1, le=4_096)
    optimizer: Literal["muon", "adamw"] = training(
        "muon", "For the blocks' matrices. The other weights always use AdamW.", when=is_network, role="optimiser"
    )
    lr: float = training(6e-3, "The peak learning rate.", when=is_network, role="optimiser", gt=0)
    weight_decay: float = training(0.05, "Decoupled weight decay.", when=is_network, role="optimiser", ge=0)
    validations: int = training(5, "The best of this many validations is kept.", when=is_network, ge=1, le=1_000)
    trees: int = training(
        2_000, "The most trees for each target. Boosting ends sooner if the validation error stalls.",
        when=lambda arm: not is_network(arm), ge=1, le=100_000,
    )  # fmt: skip
