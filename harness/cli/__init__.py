"""The `harness` command. Each subcommand imports what it needs, so that the others start quickly."""

import shlex
import sys
import textwrap
from contextlib import closing
from pathlib import Path
from shutil import get_terminal_size
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from harness.cli.options import DEFAULT_STUDY, HERE, Out, StudyPath
from harness.errors import HarnessError, os_cause, tolerate_any_locale

app = typer.Typer(
    help="Is this arm really better than that one? Run a study over many seeds, and get verdicts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_CLUSTER_JOBS = 100


@app.command()
def run(
    study: StudyPath = DEFAULT_STUDY,
    out: Out = HERE,
    cores: Annotated[int | None, Option(min=1, metavar="N", help="Jobs at a time. Default: every core.")] = None,
    profile: Annotated[str | None, Option(metavar="NAME", help="'slurm', or a Snakemake profile's folder.")] = None,
) -> None:
    """Compute what is missing, and write the report."""
    from harness.jobs import outcome
    from harness.jobs.controller import schedule
    from harness.jobs.launch import cluster_retries, find_profile, launch, usable_cores
    from harness.protocol.study import load_study
    from harness.store.lock import lock

    loaded, folder = load_study(study), find_profile(profile) if profile else None
    retries = cluster_retries(folder)
    slots = cores or (usable_cores() if retries is None else _CLUSTER_JOBS)
    with closing(lock(out / "results")) as held:
        manifest = schedule(loaded, out, slots, cluster_retries=retries)
        if manifest.report_due and not launch(manifest, out, slots, folder, held):
            print(outcome.failure(manifest, out), file=sys.stderr)
            raise typer.Exit(1)
    _say(outcome.success(manifest, out))


@app.command()
def plan(study: StudyPath = DEFAULT_STUDY, out: Out = HERE) -> None:
    """Show the arms, what is stored, and what would run and why. Runs nothing."""
    from harness.jobs.preview import preview
    from harness.protocol.study import load_study

    print("\n".join(preview(load_study(study), out)))


@app.command()
def status(study: StudyPath = DEFAULT_STUDY, out: Out = HERE) -> None:
    """Count the runs that are done, running, failed and pending, with each failure's log."""
    from harness.jobs.status import status as describe
    from harness.protocol.study import load_study

    print("\n".join(describe(load_study(study), out)))


@app.command()
def report(
    study: StudyPath = DEFAULT_STUDY,
    out: Out = HERE,
    baseline: Annotated[str, Option(metavar="ARM", help="The arm to compare the others with.")] = "baseline",
) -> None:
    """Write the report from the runs that are finished. Computes no run."""
    from harness.report.stamp import closing_words
    from harness.report.study import open_results, write_study_report

    results, task = open_results(study, out)
    _say(closing_words(write_study_report(results, out, task, baseline)))


@app.command()
def compare(
    table: Annotated[Path, Argument(metavar="TABLE", help="A CSV or TSV with a row for each run.")],
    baseline: Annotated[str, Option(metavar="ARM", help="The arm to compare the others with.")],
    metric: Annotated[list[str], Option(metavar="NAME:DIRECTION", help="min, max or a target value. Repeatable.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="The report's folder. Default: reports/TABLE.")] = None,
    arm: Annotated[list[str] | None, Option(metavar="COLUMN", help="Default: arm. Repeat to join columns.")] = None,
    seed: Annotated[str, Option(metavar="COLUMN", help="The seed's column.")] = "seed",
    checkpoint: Annotated[str | None, Option(metavar="COLUMN", help="Names each training; or 'none'.")] = None,
    margin: Annotated[list[str] | None, Option(metavar="NAME:GAP", help="A gap too small to matter.")] = None,
    primary: Annotated[list[str] | None, Option(metavar="NAME", help="A headline metric. Default: all.")] = None,
    likelihood: Annotated[str | None, Option(metavar="NAME", help="The log-likelihood per item, for BIC.")] = None,
    parameters: Annotated[str | None, Option(metavar="COLUMN", help="The parameter count k.")] = None,
    items: Annotated[int | None, Option(min=1, metavar="N", help="The number of held-out items.")] = None,
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark, if it is ambiguous.")] = None,
) -> None:
    """Judge runs that another tool made, and write the same report."""
    from harness.external.results import results_of
    from harness.external.table import Columns
    from harness.report.stamp import closing_words, own_files

    metrics, folder = _pairs("--metric", metric, "loss:min"), out or Path("reports", table.stem)
    if any(table.resolve() == (folder / name).resolve() for name in own_files(folder)):
        raise HarnessError(f"{table}: the report would overwrite this table; choose another --out")
    try:
        margins = {name: float(gap) for name, gap in _pairs("--margin", margin or [], "loss:0.01").items()}
    except ValueError:
        raise HarnessError("--margin takes a metric and a number, as in loss:0.01") from None
    results = results_of(
        table,
        Columns(arm or ["arm"], seed, list(metrics), checkpoint, parameters),
        metrics,
        margins=margins,
        primary=primary or [],
        likelihood=likelihood,
        items=items,
        decimal=decimal,
        command=shlex.join(["harness", *sys.argv[1:]]),
    )
    try:
        results.arm(baseline)
    except HarnessError as error:
        raise HarnessError(f"{table}: --baseline: {error}") from None

    from harness.report.write import write_report

    write_report(results, baseline, folder)
    _say(closing_words(folder))


@app.command()
def clean(
    study: StudyPath = DEFAULT_STUDY,
    out: Out = HERE,
    yes: Annotated[bool, Option("--yes", help="Remove what is listed, without asking.")] = False,
) -> None:
    """List the stored results that this study no longer uses and no other does, then offer to remove them."""
    from harness.jobs.alive import end_strays
    from harness.protocol.plan import Plan
    from harness.protocol.snapshot import snapshot
    from harness.protocol.study import load_study
    from harness.store.lock import lock
    from harness.store.store import Store
    from harness.store.unused import find_unused

    current, store = snapshot(Plan(load_study(study))), Store(out / "results")
    with closing(lock(store.root)):
        end_strays(out, on_cluster=False)
        unused = find_unused(store, current)
        print("\n".join(unused.listing(store)))
        if unused and (yes or (sys.stdin.isatty() and typer.confirm("Remove these?"))):
            store.keep_plan(current)
            unused.remove(store)
            print("Removed.")
        elif unused:
            print("Nothing was removed; --yes would.")


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to write config.yaml.")] = HERE,
    task: Annotated[str | None, Option(metavar="NAME", help="A built-in task other than the default.")] = None,
) -> None:
    """Write a commented study file to start from, and its JSON Schema for editors."""
    from harness.starter import write_starter

    path = write_starter(folder, task)
    print(f"Wrote {path}. Next:\n  cd {shlex.quote(str(folder))}\n  harness plan\n  harness run")


def _pairs(option: str, texts: list[str], example: str) -> dict[str, str]:
    if any(":" not in text for text in texts):
        raise HarnessError(f"{option} takes a name, a colon and a value, as in {example}")
    return {name: value for name, _, value in (text.rpartition(":") for text in texts)}


def _say(text: str) -> None:
    """Wrapped for a terminal, with names and paths kept whole."""
    width = min(get_terminal_size().columns, 110) if sys.stdout.isatty() else sys.maxsize
    print(
        "\n".join(
            textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False) for line in text.split("\n")
        )
    )


def _add_the_tasks_commands(asked: list[str]) -> None:
    """Only if one of them may be meant, as the others would start more slowly."""
    if {getattr(command.callback, "__name__", "") for command in app.registered_commands}.isdisjoint(asked):
        from harness.contract.components import load
        from harness.tasks import COMMANDS

        for address in COMMANDS:
            app.command(rich_help_panel="Commands of the tasks")(load(address))


def main() -> None:
    tolerate_any_locale()
    _add_the_tasks_commands(sys.argv[1:2])
    try:
        app()
    except HarnessError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"error: {os_cause(error)}", file=sys.stderr)
        sys.exit(2)
