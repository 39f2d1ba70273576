import pytest

from tests.operations.collector import Collector


@pytest.fixture
def collector():
    running = Collector()
    yield running
    running.close()
