"""The time of the commands that compute no run, each beside something that a user would do otherwise.

    python -m benchmarks.commands [DIR]

Run `make study` first. DIR keeps the 500-arm study between calls; its runs take a few minutes to make.
"""

import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel
from statsmodels.stats.multitest import multipletests

import harness
from benchmarks.measure import ROOT, timed, write_study

GRID = {
    "score": ["random", "confidence", "entropy", "margin", "left_to_right"],
    "remask": [0, 1, 2, 3, 4],
    "schedule": ["linear", "cosine", "quadratic", "sqrt"],
    "sample_steps": [2, 3, 4, 5, 6],
}


def simulated(arms, seeds):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(arms, seeds)) + rng.normal(size=(arms, 1))
    return pd.DataFrame(
        [(f"arm {arm}", seed, v) for (arm, seed), v in np.ndenumerate(values)], columns=["arm", "seed", "loss"]
    )


def by_hand(runs):
    """Paired t tests with Holm's correction: no floors, shrinkage, intervals or seeds needed."""
    wide = runs.pivot(index="seed", columns="arm", values="loss")
    return multipletests([ttest_rel(wide[arm], wide["arm 0"]).pvalue for arm in wide if arm != "arm 0"], method="holm")


def main(folder):
    for arms, seeds in ((36, 5), (500, 10)):
        runs = simulated(arms, seeds)
        ours, theirs = (
            np.median(timeit.repeat(call, number=1, repeat=9)) * 1000
            for call in (lambda r=runs: harness.compare(r, "arm 0", {"loss": "min"}), lambda r=runs: by_hand(r))
        )
        print(
            f"harness.compare, {arms} × {seeds}: {ours:.0f} ms, {theirs / ours:.1f}× as fast as scipy and statsmodels"
        )

    tiny = {"steps": 30, "validations": 5, "samples": 16, "sample_steps": 2, "orders": 2}
    write_study(folder, seeds=10, data={"validation_size": 32, "test_size": 32}, baseline=tiny, grid=GRID)
    timed("harness", "run", cwd=folder)
    runs.to_csv(folder / "table.csv")
    (folder / "empty.smk").write_text("rule all:\n    input: []\n")
    (folder / "planner").mkdir(exist_ok=True)
    if not (folder / "planner" / "results").exists():
        (folder / "planner" / "results").symlink_to(ROOT / "results")
    full = ROOT / "workflow" / "studies" / "full.yaml"
    commands = {
        "Snakemake on an empty workflow": ["snakemake", "-s", "empty.smk", "-c1", "-q"],
        "harness --help": ["harness", "--help"],
        "harness plan, the full grid": ["harness", "plan", full, "--out", "none"],
        "snakemake -n, the full grid": [
            "snakemake",
            "-s",
            ROOT / "Snakefile",
            "-n",
            "-q",
            "-d",
            "none",
            "--configfile",
            full,
        ],
        "harness report, the default study": ["harness", "report", ROOT / "config.yaml", "--out", "planner"],
        "harness report, 500 arms × 10 seeds": ["harness", "report"],
        "harness compare, 500 arms × 10 seeds": [
            "harness",
            "compare",
            "table.csv",
            "--baseline",
            "arm 0",
            "--metric",
            "loss:min",
        ],
    }
    found = {name: timed(*line, cwd=folder) for name, line in commands.items()}
    for name, (seconds, megabytes) in found.items():
        print(f"| {name} | {seconds:.2f} s | {seconds / next(iter(found.values()))[0]:.1f}× | {megabytes:.0f} MB |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch).absolute())
