import pytest

from tests.support.server import Server
from tests.worktrees.repo import Repo

FILES = {"a.txt": "one\ntwo\nthree\n", "src/b.txt": "bee\n", ".gitignore": ".env\nbuild/\n"}


@pytest.fixture(scope="package")
def one(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("worktrees"), "max_running = 100")
    yield from server.as_fixture()


@pytest.fixture
def repo(tmp_path, one):
    return Repo(tmp_path / "my repo", one, FILES)


@pytest.fixture
def own(tmp_path, server):
    """With a server of its own, for tests that restart or reconfigure it."""
    return Repo(tmp_path / "repo", server, FILES)
