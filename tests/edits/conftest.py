import pytest

from harness.tasks.edits.editor import open_editor
from harness.tasks.edits.predictor import open_predictor
from tests.edits import toys


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    toys.save_predictor(folder / "predictor")
    toys.save_editor(folder / "editor")
    return folder


@pytest.fixture
def predictor(models):
    return open_predictor(models / "predictor")


@pytest.fixture
def editor(models):
    return open_editor(models / "editor", reads_labels=True)
