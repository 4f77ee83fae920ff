import os

import pytest
from hypothesis import settings

from harness.contract import Registry

os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
pytest.register_assert_rewrite("tests.support")


@pytest.fixture(autouse=True)
def _no_plugins_left():
    yield
    Registry.forget_plugins()
