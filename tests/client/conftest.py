import pytest

from tests.client.wire import Wire
from wakeful.client import Client


@pytest.fixture
def client(shared):
    return Client(home=shared.home)


@pytest.fixture
def wire(shared):
    relay = Wire(shared)
    yield relay
    relay.close()
