"""Tables of errors: against the controls, for each target, and of the ensembles."""

from collections.abc import Iterator

import numpy as np

from harness.report.blocks import Block, Cell, Row, Table, name
from harness.report.controls import against
from harness.report.curves import nearest_first
from harness.report.numbers import DASH, number, rounded, with_se
from harness.report.results import Results
from harness.tasks.molecules.data.library import Dataset
from harness.tasks.molecules.ensemble import by_target, ensembles

_CONTROLS = {
    "smiles": "It reads the same molecules as strings, so a win here is what the geometry and the bond graph add.",
    "fingerprint": "Trees on fingerprints are cheap, so only a win here shows that a network is worth its cost.",
}


def against_controls(results: Results, baseline: str) -> Iterator[Block]:
    arms = [arm for arm in nearest_first(results, baseline) if arm in results.means("mae")]
    for network, remark in _CONTROLS.items():
        fitting = (arm for arm in arms if results.circumstances[arm].settings["network"] == network)
        if (control := next(fitting, baseline)) != baseline:
            yield against(results, "mae", control, f"against-{network}", remark)


def for_each_target(data: Dataset, found: dict[str, np.ndarray]) -> Iterator[Block]:
    if not found:
        return
    table, order = by_target(data, found), {target: n for n, target in enumerate(data.of_targets("names"))}
    rows: list[Row] = [
        [
            *(name(row.target), row.unit or "as given", name(row.arm)),
            number(with_se(row.mae, row.mae_se), row.mae),
            number(with_se(row.rmse, row.rmse_se), row.rmse),
            number(rounded(row.mae_ensemble, row.mae_se), row.mae_ensemble),
        ]
        for row in sorted(table.itertuples(), key=lambda row: (order[row.target], row.mae))
    ]
    header: Row = ["Target", "Unit", "Arm", *(Cell(t, aside="mean ± SE") for t in ("MAE", "RMSE")), "Ensemble's MAE"]
    yield Table("targets", "Errors on the test molecules, with their SE over seeds alone.", header, rows)


def of_ensembles(data: Dataset, found: dict[str, np.ndarray]) -> Iterator[Block]:
    several = {arm: values for arm, values in found.items() if len(values) > 1}
    if not several:
        return
    rows: list[Row] = []
    table = ensembles(data, several).sort_values("mae_ensemble")
    se = (table["gain_high"] - table["gain_low"]).max() / 4
    for row in table.itertuples():
        interval = f"{rounded(row.gain_low, se)} to {rounded(row.gain_high, se)}"
        rows.append(
            [
                name(row.arm),
                Cell(f"{row.seeds} × {row.folds}", row.seeds * row.folds),
                number(rounded(row.mae_model, se), row.mae_model) if row.folds > 1 else DASH,
                *(number(rounded(value, se), value) for value in (row.mae_run, row.mae_ensemble)),
                number(rounded(row.gain, se), row.gain, interval),
            ]
        )
    unit = data.about["error_unit"]
    caption = (
        f"{name('mae')}{f' in {unit}' * bool(unit)} of the plain mean of all an arm's models. An ensemble is one "
        "predictor and no further replicate, so it enters no verdict. Its gain over the mean run cannot be negative; "
        "the interval covers the choice of test molecules, and not that of seeds."
    )
    header: Row = ["Arm", "Seeds × folds", "One fold", "One run", "Ensemble", Cell("Gain", aside="95% interval")]
    if table["folds"].max() == 1:
        header, rows = [*header[:2], *header[3:]], [[*row[:2], *row[3:]] for row in rows]
    yield Table("ensembles", caption, header, rows)
