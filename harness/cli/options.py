"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

StudyPath = Annotated[Path, Argument(metavar="STUDY", help="The study file.")]
Arm = Annotated[str, Argument(metavar="ARM", help="An arm's name, as in the report.")]
Out = Annotated[Path, Option(metavar="DIR", help="The folder that holds results/ and reports/.")]
Seed = Annotated[int | None, Option(min=0, metavar="N", help="Which seed's checkpoint. Default: the first.")]
DEFAULT_STUDY, HERE = Path("config.yaml"), Path()
