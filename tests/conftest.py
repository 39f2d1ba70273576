import itertools

import hypothesis
import pytest

from tests.support.postgres import Postgres
from tests.support.server import Server

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def servers(tmp_path):
    """Makes servers, not yet started, and ends all of their processes afterwards."""
    made, numbers = [], itertools.count()

    def make(config="", **options):
        made.append(Server(tmp_path / str(next(numbers)), config, **options))
        return made[-1]

    yield make
    for server in made:
        server.close()
    assert not [line for server in made for line in server.errors()]


@pytest.fixture
def server(servers):
    return servers().start()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One server for a whole module, for tests that neither restart nor reconfigure it."""
    server = Server(tmp_path_factory.mktemp("shared"), "max_running = 100")
    yield from server.as_fixture()


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """Each database in turn: a PostgreSQL URL, or None for SQLite."""
    return request.getfixturevalue("postgres").new_database() if request.param != "sqlite" else None


@pytest.fixture
def either(servers, database):
    """A server on each database in turn."""
    return servers(database=database).start()
