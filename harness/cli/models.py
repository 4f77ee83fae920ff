"""The commands that use a model. Each is served by whichever task has a command of that name."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from harness.cli.options import HERE, Out, Seed, StudyPath
from harness.errors import HarnessError


def sample(
    study: StudyPath,
    arm: Annotated[str, Argument(metavar="ARM", help="An arm's name, as in the report.")],
    count: Annotated[int, Option("-n", min=1, max=1_000_000, metavar="N", help="Sequences to draw.")] = 10,
    out: Out = HERE,
    seed: Seed = None,
    template: Annotated[str | None, Option(metavar="TEXT", help="Letters to keep, with _ for each blank.")] = None,
) -> None:
    """Print sequences from a trained arm, as FASTA."""
    _with_an_arm("sample", study, out, arm, seed, {"count": count, "template": template})


def edit(
    texts: Annotated[list[str], Argument(metavar="TEXT...", help="One or more texts; - reads one a line from stdin.")],
    study: Annotated[
        Path | None, Option(metavar="FILE", help="Use an arm of this study, and its tuned editor.")
    ] = None,
    arm: Annotated[str | None, Option(metavar="NAME", help="With --study. Default: baseline.")] = None,
    out: Out = HERE,
    seed: Seed = None,
    predictor: Annotated[str | None, Option(metavar="MODEL", help="A classifier's name or folder.")] = None,
    editor: Annotated[str | None, Option(metavar="MODEL", help="A T5's name or folder.")] = None,
    masker: Annotated[str | None, Option(metavar="NAME", help="gradient (the default), occlusion or random.")] = None,
) -> None:
    """Print a classifier's prediction, the smallest edit found that flips it, and the new prediction."""
    if texts == ["-"]:
        texts = [line.decode("utf-8-sig", "replace") for line in sys.stdin.buffer.read().splitlines()]
    options = {"texts": texts, "seed": seed, "predictor": predictor, "editor": editor, "masker": masker}
    if study:
        _with_an_arm("edit", study, out, arm or "baseline", seed, options)
    elif arm:
        raise HarnessError("--arm needs --study")
    else:
        _without_a_study("edit", options)


def _with_an_arm(command: str, study: Path, out: Path, arm: str, seed: int | None, options: dict[str, Any]) -> None:
    from harness.contract.components import load
    from harness.jobs.trained import trained_run
    from harness.protocol.plugins import blaming
    from harness.protocol.study import load_study

    loaded = load_study(study)
    if command not in loaded.task.commands:
        raise HarnessError(f"{study}: the task {loaded.task.name!r} has no {command!r} command")
    trained = trained_run(loaded, out, arm, seed)
    with blaming(loaded.plugins):
        for line in load(loaded.task.commands[command])(trained, **options):
            print(line)


def _without_a_study(command: str, options: dict[str, Any]) -> None:
    from harness.contract.components import load
    from harness.tasks import TASKS, find_task, what_to_install

    task = next(task for task in map(find_task, TASKS) if command in task.commands)
    if advice := what_to_install(task):
        raise HarnessError(advice)
    for line in load(task.commands[command])(None, **options):
        print(line)
