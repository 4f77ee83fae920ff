"""The molecules task beside plain torch and plain RDKit.

python -m benchmarks.molecules training|commands|large
"""

import resource
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from rdkit import Chem, RDConfig

from benchmarks import molecules_plain as plain
from benchmarks.measure import apart, clock, step_seconds, timed, write_study
from harness.jobs.trained import trained_run
from harness.protocol.study import load_study
from harness.tasks.molecules.data.library import open_dataset
from harness.tasks.molecules.data.qm9 import read_qm9
from harness.tasks.molecules.training import train

SHAPES = [("QM9", 64, 4, 64, 100), ("QM9", 128, 6, 128, 15), ("NCI", 64, 4, 64, 25)]
"""The set, width, depth, batch size and steps."""


def nci_table(path, count):
    """Compounds of ordinary size, from the National Cancer Institute's set that RDKit ships, with a stand-in label."""
    lines = Path(RDConfig.RDDataDir, "NCI", "first_5K.smi").read_text().splitlines()
    smiles = [line.split()[0] for line in lines[:: len(lines) // count][:count]]
    path.write_text("smiles,label\n" + "".join(f"{text},{len(text)}\n" for text in smiles))
    return smiles


def tiny_study(folder, data, seeds=1):
    folder = write_study(folder, task="molecules", seeds=seeds, data=data, baseline={"steps": 1, "validations": 1})
    return folder, timed("harness", "run", cwd=folder)


def step_time(folder, side, width, depth, batch_size, steps):
    """Milliseconds a step, with its batch's making and with the harness's validation; and the peak megabytes."""
    run = trained_run(load_study(Path(folder, "config.yaml")), Path(folder), "baseline", 0)
    data = open_dataset(run.data)
    largest = 1 + int(data.library.counts("atoms", data.rows("train")).max())

    def work(steps):
        if side in ("muon", "adamw"):
            changes = {"optimizer": side, "width": width, "depth": depth, "batch_size": batch_size, "steps": steps}
            with tempfile.TemporaryDirectory() as out:
                train(replace(run, settings=SimpleNamespace(**vars(run.settings) | changes)), Path(out))
        else:
            plain.train(data, steps, batch_size, width, depth, largest if side == "set" else None)

    work(2)
    return 1e3 * clock(work, steps) / steps, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def training(scratch):
    nci_table(scratch / "nci.csv", 400)
    sets = {"QM9": {"size": 3_000}, "NCI": {"path": str(scratch / "nci.csv")}}
    folders = {name: tiny_study(scratch / name, data | {"validation_size": 16})[0] for name, data in sets.items()}
    for name, *shape in SHAPES:
        found = {side: apart(step_time, folders[name], side, *shape) for side in ("muon", "adamw", "batch", "set")}
        print(name, shape[:3], *(f"{side} {ms:.0f} ms, {mb:.0f} MB;" for side, (ms, mb) in found.items()))
        print(*(f"{a}/{b} {found[a][0] / found[b][0]:.2f}" for a in ("batch", "set") for b in ("muon", "adamw")))


def plain_predictions(smiles):
    """Conformers one after another, then three padded networks."""
    library = plain.conformers(smiles)
    with torch.no_grad():
        for network in [plain.Network(64, 4) for _ in range(3)]:
            for rows in np.array_split(np.arange(len(library.starts) - 1), max(len(smiles) // 64, 1)):
                network(*plain.padded(library, rows))


def commands(scratch):
    smiles = nci_table(scratch / "nci.csv", 400)
    folder, _ = tiny_study(scratch / "study", {"path": str(scratch / "nci.csv")}, seeds=3)
    ours, theirs = step_seconds(folder)["data", "the study"], clock(plain.conformers, smiles)
    print(f"Preparing {len(smiles)} SMILES: {ours:.1f} s against {theirs:.1f} s")
    for count in (1, 400):
        (scratch / "new.smi").write_text("\n".join(smiles[:count]))
        ours, _ = timed("harness", "predict", "config.yaml", "baseline", scratch / "new.smi", cwd=folder)
        theirs = clock(apart, plain_predictions, smiles[:count])
        print(f"Predicting {count}, with start-up: {ours:.1f} s against {theirs:.1f} s")


def large(scratch):
    """The same 1,000 molecules again and again, under new labels."""
    blocks = [Chem.MolToMolBlock(record.parse()) for record in read_qm9(["gap"], 1_000).records]
    for count in (10_000, 100_000):
        with (path := scratch / f"{count}.sdf").open("w") as file:
            file.writelines(f"{blocks[n % len(blocks)]}> <label>\n{n}\n\n$$$$\n" for n in range(count))
        _, (seconds, megabytes) = tiny_study(scratch / str(count), {"path": str(path), "test_size": 500})
        print(f"{count:,} molecules, {path.stat().st_size / 1e6:.0f} MB: {seconds:.0f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"training": training, "commands": commands, "large": large}[sys.argv[1]](Path(scratch))
