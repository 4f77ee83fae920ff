"""The arguments of `harness predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.options import HERE, Arm, Out, StudyPath
from harness.cli.trained import show, with_an_arm


def predict(
    study: StudyPath,
    arm: Arm,
    file: Annotated[Path, Argument(metavar="FILE", help="An SDF file, or a table or list of SMILES.")],
    out: Out = HERE,
    seed: Annotated[int | None, Option(min=0, metavar="N", help="Use this seed alone. Default: all.")] = None,
    column: Annotated[str | None, Option(metavar="NAME", help="The SMILES column. Default: the likeliest.")] = None,
) -> None:
    """Print as CSV the mean and the spread of an arm's models, with a row for each molecule."""
    show(with_an_arm("predict", study, out, arm, seed, together=True, path=file, column=column))
