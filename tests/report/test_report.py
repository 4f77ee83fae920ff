import csv
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright

from harness.external.results import results_of
from harness.external.table import Columns, read_runs
from harness.report.analysis import analyse
from harness.report.blocks import plain
from harness.report.numbers import with_se
from harness.report.sections.answer import answer
from harness.report.write import write_report
from tests.support import ROOT, frame

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
needs_browser = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on PATH")
AWKWARD = [
    "<script>",
    "=1+1",
    "a_b & 50%",
    "x|y `z` *w* [l](u)",
    r"$\alpha{^",
    "[β] é 模型",
    "<img src=x onerror=alert(1)>",
]
NOISE = np.random.default_rng(0).normal(0, 0.01, (9, 5))


def results_from(folder, runs, metrics, **options):
    runs.to_csv(folder / "table.csv", index=False)
    options = {
        "margins": {},
        "primary": (),
        "likelihood": None,
        "items": None,
        "decimal": None,
        "command": "```",
    } | options
    return results_of(folder / "table.csv", Columns(["arm"], "seed", list(metrics)), metrics, **options)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder, metric = tmp_path_factory.mktemp("awkward"), "../<b>l_$"
    arms = {arm: n + NOISE[n] for n, arm in enumerate(["base", *AWKWARD])}
    runs = frame(arms, metric, parameters=dict(zip(arms, range(5, 13), strict=True))).drop(7)
    write_report(results_from(folder, runs, {metric: "min"}, likelihood=metric, items=100), "base", folder / "out")
    return folder / "out"


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        tab = playwright.chromium.launch(executable_path=CHROMIUM, args=flags).new_page()
        trouble = []
        tab.on("console", lambda message: trouble.append(message.text))
        tab.on("pageerror", trouble.append)
        tab.on("dialog", trouble.append)
        tab.on("request", lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url))
        yield tab
        assert trouble == []


@needs_browser
def test_the_example_report_sorts_filters_and_fits_a_phone(page):
    page.goto((ROOT / "reports" / "planner" / "index.html").as_uri())
    table = page.locator("#table-verdicts-kmer_js")
    means = (
        pd.read_csv(ROOT / "reports" / "planner" / "summary.csv").query("metric == 'kmer_js'").set_index("arm")["mean"]
    )
    names = table.locator("tbody tr:visible td:first-child")
    for ascending in (True, False):
        table.get_by_role("button", name="Mean ± SE").click()
        assert means[names.all_text_contents()].tolist() == means.sort_values(ascending=ascending).tolist()
    table.get_by_label("Filter rows").fill("Cosine remask=4")
    assert sorted(names.all_text_contents()) == sorted(
        arm for arm in means.index if "cosine" in arm and "remask=4" in arm
    )
    assert table.locator(".filter span").text_content() == "9 of 56 rows"
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


@needs_browser
def test_names_stay_text_in_the_page(page, awkward):
    page.goto((awkward / "index.html").as_uri())
    assert page.locator("table").first.locator("td:first-child").all_text_contents() == ["base", *AWKWARD]
    assert (page.locator("script").count(), page.locator("img").count(), page.locator("b").count()) == (1, 1, 0)


def test_names_stay_text_in_markdown(awkward):
    tokens = MarkdownIt("commonmark").enable("table").parse((awkward / "report.md").read_text())
    firsts = [tokens[at + 2] for at, token in enumerate(tokens) if token.type == "tr_open"][2 : 2 + len(AWKWARD)]
    assert ["".join(child.content for child in cell.children) for cell in firsts] == AWKWARD
    assert {child.type for cell in firsts for child in cell.children} <= {"text", "code_inline"}
    assert [token.content for token in tokens if token.type == "fence"] == ["```\n"]


def test_names_stay_text_in_a_spreadsheet_and_come_back_whole(awkward):
    for path in awkward.glob("*.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert "'=1+1" in cells or path.name == "neighbours.csv"
        assert not [cell for cell in cells if cell.startswith("=")]
    assert read_runs(awkward / "runs.csv", Columns(["arm"], "seed", []))["arm"].unique().tolist() == ["base", *AWKWARD]
    assert {path.parent.name for path in awkward.parent.rglob("*.p??")} == {"figures"}


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="no pdflatex or pdftotext")
def test_the_latex_compiles_and_names_stay_text(awkward, tmp_path):
    for tables in (ROOT / "reports" / "planner" / "tables", awkward / "tables"):
        line = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", f"-output-directory={tmp_path}", "all.tex"]
        done = subprocess.run(line, cwd=tables, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
    text = subprocess.run(["pdftotext", tmp_path / "all.pdf", "-"], capture_output=True, text=True, check=True).stdout
    for name in AWKWARD[:5]:
        assert name.replace("`", "‘") in text or name in text


@pytest.mark.parametrize(
    ("direction", "best", "worst"),
    [("min", "lowest", "highest"), ("max", "highest", "lowest"), (11.9, "highest", "lowest")],
)
def test_the_sentences_agree_with_the_tables(tmp_path, direction, best, worst):
    levels = {"base": 10, "lowest": 8, "low": 9, "high": 11, "highest": 12, "same": 10}
    runs = frame(
        {arm: level + NOISE[n] for n, (arm, level) in enumerate(levels.items())} | {"noisy": 10.4 + 60 * NOISE[8]}
    )
    analysis = analyse(results_from(tmp_path, runs, {"loss": direction}, margins={"loss": 0.1}), "base")
    said, rows = plain(answer(analysis)[1].text), analysis.tables["comparisons"].set_index("arm")
    for verb, extreme, arm in (("win", "best", best), ("lose", "worst", worst)):
        gap = re.escape(with_se(abs(rows["diff"][arm]), rows["se"][arm]))
        assert re.search(
            rf"2 arms {verb} \({arm} and {arm[:-3]}\), by [\d.]+ or more; the {extreme} is {arm}, by {gap}\.", said
        ), said
    assert "same is equivalent" in said
    assert "noisy cannot be told apart" in said
    assert rows["outlook"]["noisy"] in said


@pytest.mark.parametrize(("gap", "slight"), [(0.95, True), (1.05, False)])
def test_the_answer_says_when_a_win_is_smaller_than_the_margin(tmp_path, gap, slight):
    runs = frame({"base": 5 + 10 * NOISE[0], "near": 5 - gap + 10 * (NOISE[1] - NOISE[1].mean() + NOISE[0].mean())})
    analysis = analyse(results_from(tmp_path, runs, {"loss": "min"}, margins={"loss": 1.0}), "base")
    text = " ".join(plain(block.text) for block in answer(analysis))
    assert "One arm wins" in text and ("near wins by less than the margin of ±1." in text) == slight


def test_the_answer_states_a_gap_that_bic_overrules_and_a_missing_run(tmp_path):
    runs = frame({"base": 5 + NOISE[0], "big": 4 + NOISE[1]}, parameters={"base": 10, "big": 10_000}).drop(6)
    blocks = answer(analyse(results_from(tmp_path, runs, {"loss": "min"}, likelihood="loss", items=100), "base"))
    assert plain(blocks[1].text).startswith("1 run is missing or incomplete: big seed 1.")
    assert re.search(
        r"No arm wins.*big fits significantly better, by [01]\.\d+ ± .*, but not by enough", plain(blocks[2].text)
    )


@pytest.mark.parametrize(
    "arms",
    [
        {"base": [1, 2, 3]},
        {"base": [1], "b": [2]},
        {"base": [np.nan] * 3, "b": [1, 1, 1]},
        {"base": [0] * 3, "b": [0] * 3},
    ],
    ids=str,
)
def test_a_degenerate_table_still_gets_a_clean_page(tmp_path, arms):
    write_report(results_from(tmp_path, frame(arms), {"loss": "min"}), "base", tmp_path / "out")
    assert not re.search(r"\b(nan|inf|NA)\b", (tmp_path / "out" / "report.md").read_text())


def test_a_new_report_removes_its_own_stale_files_and_no_others(tmp_path):
    runs = frame({"base": NOISE[0], "b": NOISE[1]}).assign(other=1.0)
    write_report(results_from(tmp_path, runs, {"loss": "min", "other": "max"}), "base", tmp_path / "out")
    (tmp_path / "out" / "figures" / "mine.png").write_text("kept")
    write_report(results_from(tmp_path, runs, {"loss": "min"}), "base", tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out" / "figures").iterdir()) == [
        "forest-loss.pdf",
        "forest-loss.png",
        "mine.png",
    ]


@pytest.mark.parametrize(
    ("value", "se", "text"),
    [
        (33.08412, 0.0123, "33.084 ± 0.012"),
        (33.08412, 0.067, "33.08 ± 0.07"),
        (-1527.5, 19.38, "−1,528 ± 19"),
        (123_456, 4_321, "123,000 ± 4,000"),
        (-0.0001, 0.05, "0.00 ± 0.05"),
        (16, 0, "16 ± 0"),
        (2 / 3, np.nan, "0.6667"),
        (1.234e-10, 5e-12, "1.23e−10 ± 5e−12"),
        (np.nan, np.nan, "–"),
    ],
)
def test_values_are_rounded_to_their_se(value, se, text):
    assert with_se(value, se) == text
