import pytest

from tests.a2a.peer import Peer


@pytest.fixture
def peer():
    with Peer() as running:
        yield running
