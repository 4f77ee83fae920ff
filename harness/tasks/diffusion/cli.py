"""The arguments of `harness sample`."""

from typing import Annotated

from typer import Option

from harness.cli.options import HERE, Arm, Out, Seed, StudyPath
from harness.cli.trained import show, with_an_arm


def sample(
    study: StudyPath,
    arm: Arm,
    count: Annotated[int, Option("-n", min=1, max=1_000_000, metavar="N", help="Sequences to draw.")] = 10,
    out: Out = HERE,
    seed: Seed = None,
    template: Annotated[str | None, Option(metavar="TEXT", help="Letters to keep, with _ for each blank.")] = None,
) -> None:
    """Print sequences from a trained arm, as FASTA."""
    show(with_an_arm("sample", study, out, arm, seed, count=count, template=template))
