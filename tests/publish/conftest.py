import pytest

from tests.support.loopback_hub import ALICE, LoopbackHub


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A Hub on which this process is signed in as alice."""
    with LoopbackHub(tmp_path) as hub:
        hub.connect(monkeypatch, token=ALICE)
        yield hub
