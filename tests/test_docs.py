import json
import re

import pytest
import yaml
from jsonschema import ValidationError, validate

from docs.generate import generated, schema_path
from harness.protocol.document import Document
from harness.protocol.study import resolve_study
from tests.support import EXAMPLES, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_generated_parts_are_current():
    assert [path.name for path, text in generated().items() if path.read_text() != text] == [], "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            assert anchor in [h.lower().replace(" ", "-") for h in re.findall(r"^#+ (.*)", path.read_text(), re.M)]


def test_the_examples_are_short():
    assert len((EXAMPLES / "my_score.py").read_text().splitlines()) <= 10
    assert len((EXAMPLES / "my_task.py").read_text().splitlines()) <= 60


def test_the_arms_in_the_manual_are_valid(tmp_path):
    (tmp_path / "their-model.safetensors").touch()
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "adding-an-arm.md").read_text(), re.S)
    studies = [resolve_study(Document(tmp_path / "s.yaml", {"name": "s"} | yaml.safe_load(block))) for block in blocks]
    assert [len(study.arms.by_name) for study in studies] == [2, 13]


def test_the_schema_accepts_the_shipped_studies_and_refuses_faults():
    shipped = [*ROOT.glob("workflow/studies/*.yaml"), *ROOT.glob("harness/tasks/*/starter.yaml")]
    for path in [ROOT / "config.yaml", EXAMPLES / "plugins.yaml", *shipped]:
        study = yaml.safe_load(path.read_text())
        validate(study, json.loads(schema_path(study.get("task", "diffusion")).read_text()))
    schema = json.loads((ROOT / "docs" / "study.schema.json").read_text())
    for fault in ({"baseline": {"remask": -1}}, {"grid": {"score": []}}, {"arms": {"a": {"widht": 8}}}, {"seed": 1}):
        with pytest.raises(ValidationError):
            validate({"name": "s"} | fault, schema)
