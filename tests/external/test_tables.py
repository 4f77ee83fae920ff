"""Tables as other tools and people write them."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import harness
from harness import HarnessError
from harness.external.table import Columns, read_runs
from tests.support import frame
from tests.support import harness as run

RUNS = frame({"base": [2.25, 2.5, 1.875], "new one": [1.5, 1.625, 1.25]})
CLEAN = RUNS.to_csv(index=False)
COLUMNS = Columns(["arm"], "seed", ["loss"])


def read(folder, text, columns=COLUMNS, decimal=None):
    (folder / "runs.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_runs(folder / "runs.csv", columns, decimal)


SPELLINGS = {
    "index": RUNS.to_csv(),
    "spaces after quotes": '"Best" runs\n' + CLEAN.replace("new one", '"new one" '),
    "tabs": RUNS.to_csv(index=False, sep="\t"),
    "semicolons": RUNS.to_csv(index=False, sep=";"),
    "german excel": "\ufeffsep=;\r\n" + RUNS.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"),
    "quoted commas": RUNS.to_csv(index=False, decimal=","),
    "case and spaces": CLEAN.replace("arm,seed,loss", "Arm,SEED,Loss ").replace(",", ", "),
    "title and blanks": "Results, arm by arm\n,,\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "float seeds": RUNS.astype({"seed": float}).to_csv(index=False),
    "scientific": RUNS.to_csv(index=False, float_format="%.4E"),
    "concatenated": RUNS[:3].to_csv(index=False) + RUNS[3:].to_csv(index=False),
    "mlflow": RUNS.rename(columns={"arm": "params.arm", "seed": "params.seed", "loss": "metrics.loss"})
    .assign(status="FINISHED")
    .to_csv(),
    "wandb": RUNS.assign(Notes="two\nlines; and, more", State="finished").to_csv(index=False, quoting=1),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_clean_table(tmp_path, name):
    assert read(tmp_path, SPELLINGS[name])[["arm", "seed", "loss"]].to_numpy().tolist() == RUNS.to_numpy().tolist()


@pytest.mark.parametrize(
    ("cells", "separator", "decimal", "expected"),
    [
        (["1,234", "0,5"], "\t", None, [1.234, 0.5]),
        (["1,234", "0.5"], "\t", None, [1234, 0.5]),
        (["1.234", "2,5"], ";", None, [1234, 2.5]),
        (["1,234", "2,345"], ";", None, [1.234, 2.345]),
        (["1,234", "2,345"], "\t", ".", [1234, 2345]),
        (["−1 234.5", "N/A"], "\t", None, [-1234.5, np.nan]),
    ],
)
def test_one_decimal_mark_reads_the_whole_table(tmp_path, cells, separator, decimal, expected):
    text = f"arm|seed|loss\na|0|{cells[0]}\na|1|{cells[1]}\n".replace("|", separator)
    assert read(tmp_path, text, decimal=decimal)["loss"].tolist() == pytest.approx(expected, nan_ok=True)


def test_a_crashed_runs_last_value_is_not_its_result(tmp_path):
    found = read(tmp_path, RUNS.assign(State=["finished"] * 5 + ["crashed"]).to_csv())
    assert found["loss"].isna().tolist() == [False] * 5 + [True]


def test_several_columns_can_name_the_arm(tmp_path):
    assert read(tmp_path, "lr,opt,seed,loss\n0.1,sgd,0,1\n", Columns(["lr", "opt"], "seed", ["loss"]))[
        "arm"
    ].tolist() == ["lr=0.1,opt=sgd"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        (
            CLEAN.replace("arm", "method"),
            "line 1: unknown column 'arm'; known: method, seed, loss; name the right one with --arm",
        ),
        (CLEAN.replace("loss", "loss_"), "line 1: unknown column 'loss'; did you mean 'loss_'?"),
        ("arm,seed,Loss,LOSS\na,0,1,2\n", "line 1: the columns 3 (Loss) and 4 (LOSS) could both be 'loss'"),
        (CLEAN.replace("2.5", "high"), "line 3: loss is 'high', not a number"),
        (CLEAN.replace("2.5", "2,5"), "line 3: 4 cells under a header of 3"),
        (CLEAN.replace("2.5", '"2,5"'), "lines 2 and 3: '2.25' and '2,5' have different decimal marks"),
        ("arm\tseed\tloss\na\t0\t1,234\n", "line 2: the comma in '1,234' may mark decimals or thousands"),
        (CLEAN.replace("base,2", "Base.,2"), "lines 2 and 4: are 'base' and 'Base.' one arm?"),
        (CLEAN + "Total,6,11\n", "line 8: 'Total' looks like a summary"),
        (CLEAN.replace("new one,1", '"new one,1'), "a quote is not closed"),
        (CLEAN.encode("utf-16"), "not UTF-8 text"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_bad_table_is_refused_with_the_line_and_the_cause(tmp_path, text, message):
    with pytest.raises(HarnessError) as caught:
        read(tmp_path, text)
    assert re.search(rf"runs\.csv:(\d+:)? {re.escape(message)}", str(caught.value))


@pytest.mark.parametrize(
    ("runs", "options", "message"),
    [
        (RUNS.assign(seed=[0, 1, 0] * 2), {}, "rows 0 and 2: the arm 'base' has seed 0 twice"),
        (RUNS.assign(checkpoint="best.pt"), {}, "seeds of one checkpoint are not replicates"),
        (RUNS.assign(seed=[0, 1, None] * 2), {}, "row 2: the seed is empty"),
        (RUNS.assign(loss="x"), {}, "row 0: loss is 'x', not a number"),
        (RUNS[:0], {}, "there are no runs"),
        (RUNS, {"baseline": "bsae"}, "did you mean 'base'"),
        (RUNS, {"metrics": {"loss": "low"}}, "min, max or a target value"),
        (RUNS, {"margins": {"loss": 0}}, "should be a positive number"),
        (RUNS, {"likelihood": "loss"}, "the number of held-out items"),
        (RUNS, {"likelihood": "loss", "items": 9}, "unknown column 'parameters'"),
    ],
)
def test_a_bad_frame_is_refused(runs, options, message):
    with pytest.raises(HarnessError, match=message):
        harness.compare(runs, **{"baseline": "base", "metrics": {"loss": "min"}} | options)


def test_the_command_gives_the_python_result_without_torch_and_spares_other_files(tmp_path):
    runs = RUNS.assign(seed=range(6), k=[10] * 3 + [12] * 3)
    (tmp_path / "t.csv").write_text(
        "My runs\n" + runs.rename(columns={"arm": "Method", "seed": "Rep"}).to_csv(sep=";", decimal=",")
    )
    options = "compare t.csv --baseline base --metric loss:min --arm method --seed rep"
    options += " --likelihood loss --parameters k --items 50"
    line = [sys.executable, "-X", "importtime", "-m", "harness", *options.split(), "--out", "out"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert " torch\n" not in done.stderr
    assert "Compared unpaired" in done.stdout
    expected = harness.compare(
        runs.rename(columns={"k": "parameters"}), "base", {"loss": "min"}, likelihood="loss", items=50
    )
    columns = ["diff", "se", "p_adjusted", "delta_bic"]
    assert pd.read_csv(tmp_path / "out" / "comparisons.csv")[columns].to_numpy() == pytest.approx(
        expected[columns].to_numpy()
    )

    (tmp_path / "runs.csv").write_text(CLEAN + "base,2,9\n")
    plain = ["--baseline", "base", "--metric", "loss:min", "--out"]
    repeated = run("compare", "runs.csv", *plain, "new", cwd=tmp_path, status=2).stderr
    assert repeated.startswith("error: runs.csv: lines 4 and 8: the arm 'base' has seed 2 twice")
    (tmp_path / "runs.csv").write_text(CLEAN)
    assert "would overwrite runs.csv" in run("compare", "runs.csv", *plain, ".", cwd=tmp_path, status=2).stderr
    assert (tmp_path / "runs.csv").read_text() == CLEAN
    assert "would overwrite this table" in run("compare", "out/runs.csv", *plain, "out", cwd=tmp_path, status=2).stderr
