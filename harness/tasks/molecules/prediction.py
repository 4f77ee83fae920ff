"""`harness predict`, and the same from Python: new molecules under the ensemble of an arm's seeds and folds."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from rdkit.Chem import GetPeriodicTable

from harness.contract import Run
from harness.errors import HarnessError
from harness.report.formats.csv import render_csv
from harness.tasks.molecules.data.chemistry import Unusable, molecule_of, structure_of
from harness.tasks.molecules.data.library import Library, Structure, open_dataset
from harness.tasks.molecules.data.preparing import read_file
from harness.tasks.molecules.data.records import Record, Wanted, worked_through
from harness.tasks.molecules.data.table import from_smiles
from harness.tasks.molecules.models import models_of
from harness.tasks.molecules.settings import is_scored

_AT_ONCE = 2_048


class Ensemble:
    def __init__(self, runs: Sequence[Run]) -> None:
        if not is_scored(runs[0].settings):
            raise HarnessError("this arm only pretrains, and predicts no target; name one that starts from it")
        self._arm, self._data = runs[0].settings, open_dataset(runs[0].data)
        self._models = [model for run in runs for model in models_of(run)]
        self._most_atoms = self._data.library.counts("atoms", self._data.rows("train")).max()
        self.failures: Counter[str] = Counter()

    def tables(self, records: Iterable[Record]) -> Iterator[pd.DataFrame]:
        """A row for each record, in order, a part at a time. One that cannot be used has only its `note`."""
        outcomes = worked_through(records, self._read)
        while part := list(islice(outcomes, _AT_ONCE)):
            notes = [str(found) if isinstance(found, Unusable) else found[1] for _, found in part]
            usable = {n: found[0] for n, (_, found) in enumerate(part) if not isinstance(found, Unusable)}
            self.failures.update(note for n, note in enumerate(notes) if n not in usable)
            values = np.full((len(self._models), len(part), len(self._data.columns())), np.nan)
            if usable:
                library = Library.of(list(usable.values()))
                values[:, list(usable)] = [model(library, np.arange(len(usable))) for model in self._models]
            where = pd.DataFrame([(record.line, record.name) for record, _ in part], columns=["line", "molecule"])
            yield pd.concat([where, self._columns(values), pd.DataFrame({"note": notes})], axis=1)

    def _read(self, record: Record) -> tuple[Structure, str]:
        """With a note on how it is unlike the training molecules."""
        in_space, about = self._arm.network == "geometry" and self._arm.distances, self._data.about
        molecule = molecule_of(record.parse(), embed=in_space)
        structure, notes = structure_of(molecule), []
        if unseen := sorted(set(structure.atoms["element"].tolist()) - set(about["seen"]["elements"])):
            notes.append(f"no training molecule holds {' or '.join(map(GetPeriodicTable().GetElementSymbol, unseen))}")
        if len(structure.atoms) > self._most_atoms:
            notes.append("it has more atoms than any training molecule")
        if in_space and molecule.change == "a conformer" and about["embedded"] < 0.5:
            notes.append("its geometry is RDKit's, unlike the training molecules'")
        return structure, "; ".join(notes)

    def _columns(self, values: np.ndarray) -> pd.DataFrame:
        columns = []
        for number, (name, unit) in enumerate(zip(*map(self._data.of_targets, ("names", "units")), strict=True)):
            members, suffix = pd.DataFrame(values[..., number]), f"_{unit}" * bool(unit)
            columns += [members.mean().rename(f"{name}{suffix}"), members.std().rename(f"{name}_sd{suffix}")]
        return pd.concat(columns, axis=1).assign(models=len(values))


def predict(runs: Sequence[Run], path: Path, column: str | None) -> Iterator[str]:
    records = read_file(path, column, Wanted()).records
    ensemble, rows = Ensemble(runs), 0
    for table in ensemble.tables(records):
        # Single precision supports no more digits.
        rounded = table.map(lambda value: float(f"{value:.7g}") if isinstance(value, float) else value)
        header, _, body = render_csv(rounded).rstrip("\r\n").partition("\n")
        yield from [body] if rows else [header, body]
        rows += len(table)
    if failures := ensemble.failures:
        causes = "; ".join(f"{cause}: {count:,}" for cause, count in failures.items())
        if failures.total() == rows:
            raise HarnessError(f"{path.name}: no molecule could be used ({causes})")
        print(f"{failures.total():,} of {rows:,} rows have no prediction ({causes}).", file=sys.stderr)


def predictor(run: Run) -> Callable[[Sequence[str]], pd.DataFrame]:
    """One run's folds, as a function from SMILES to the table that `harness predict` prints."""
    ensemble = Ensemble([run])

    def predicted(smiles: Sequence[str]) -> pd.DataFrame:
        texts = [smiles] if isinstance(smiles, str) else map(str, smiles)
        records = [Record(line, text, partial(from_smiles, text)) for line, text in enumerate(texts, 1)]
        return pd.concat(list(ensemble.tables(records)) or [pd.DataFrame()], ignore_index=True)

    return predicted
