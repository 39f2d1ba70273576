import threading

import pytest

from tests.real_agents import offline
from tests.support.fake_model import FakeModel


@pytest.fixture
def model(tmp_path):
    with FakeModel(log=tmp_path / "model.jsonl") as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def with_agent(servers, model, tmp_path):
    """Starts a server that finds the named agent, and only the project's own, on its PATH."""

    def start(name, signed_in=True, config=""):
        server = servers(config)
        url = f"http://127.0.0.1:{model.server_port}"
        env = offline.environment(name, server.folder / "user", url)
        server.env |= env if signed_in else offline.signed_out(name, server.folder / "user", env)
        server.env["PATH"] = f"{offline.programs(tmp_path / 'bin')}:/usr/bin:/bin"
        return server.start()

    return start
