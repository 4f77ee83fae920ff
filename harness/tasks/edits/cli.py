"""The arguments of `harness edit`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from harness.cli.options import HERE, Out, Seed
from harness.cli.trained import show, with_an_arm, without_a_study
from harness.errors import HarnessError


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
    options: dict[str, Any] = {"texts": texts, "seed": seed, "predictor": predictor, "editor": editor, "masker": masker}
    if study:
        show(with_an_arm("edit", study, out, arm or "baseline", seed, **options))
    elif arm:
        raise HarnessError("--arm needs --study")
    else:
        show(without_a_study("edit", **options))
