import pytest

from doubles import Webhook
from harness import Box


@pytest.fixture
def box(tmp_path):
    """A folder with a configuration, and the real binary to run in it."""
    made = Box(tmp_path)
    yield made
    made.close()


@pytest.fixture
def hook(box):
    return box.keep(Webhook())
