"""Readiness and the doctor's findings."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.a2a.peer import Peer
from tests.operations.helpers import findings, finished, readiness, sql, turns
from tests.support.postgres import Postgres
from tests.support.server import alive
from tests.support.waiting import until


def agent(name, check):
    return f'[agents.{name}]\ncommand = ["true"]\ncheck = {json.dumps(["sh", "-c", check])}\n'


def configure(server, config):
    server.configure(config)
    server.get("/agents")  # It reads the config at once.


def test_the_detail_needs_a_token_and_a_check_runs_once_for_many_callers(shared):
    calls = shared.folder / "calls"
    configure(shared, agent("paid", f"echo >> {calls}; echo key-123; exit 3"))
    with shared.client(None) as anyone, ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(anyone.get, [f"{shared.url}/readyz"] * 16))
        assert anyone.get(f"{shared.url}/healthz").status_code == 200
        assert anyone.get("/doctor").status_code == 401
    assert {(r.status_code, r.text) for r in replies} == {(503, '{"ok":false,"checks":[]}')}
    checks = readiness(shared)
    assert [name for name, check in checks.items() if not check["ok"]] == ["check paid"]
    assert checks["check paid"]["detail"] == "It exited with status 3"
    assert "[agents.paid]" in checks["check paid"]["mend"]
    assert calls.read_text() == "\n"

    configure(shared, agent("paid", "true"))
    assert all(check["ok"] for check in readiness(shared).values())


def test_what_hangs_or_is_missing_goes_red_within_its_bound(shared):
    pid = shared.folder / "pid"
    with socket.create_server(("127.0.0.1", 0)) as silent, Peer() as peer, socket.socket() as shut:
        shut.bind(("127.0.0.1", 0))
        options = ["-F", "/dev/null", "-p", str(shut.getsockname()[1])]
        peers = {
            "well": peer.url,
            "elsewhere": f"{peer.url}/nothing",
            "silent": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "down": f"http://127.0.0.1:{shut.getsockname()[1]}",
        }
        configure(
            shared,
            agent("slow", f"sleep 600 & echo $! > {pid}; wait")
            + '[agents.gone]\ncommand = ["no-such-agent"]\ncheck = ["no-such-check"]\n'
            + f'[runners.box]\nssh = "127.0.0.1"\nssh_options = {json.dumps(options)}\n'
            + "".join(f'[agents.{name}]\na2a = "{url}"\n' for name, url in peers.items()),
        )
        checks = readiness(shared)
    red = {name: check["detail"] for name, check in checks.items() if not check["ok"]}
    assert red.pop("check slow") == "No answer in 5 s"
    assert red.pop("peer silent") == "No answer in 3 s"
    assert red.pop("peer elsewhere") == "It answers 404"
    assert "refused" in red.pop("peer down")
    assert red.pop("runner box")
    assert "`no-such-agent` was not found" in red.pop("agent gone")
    assert "`no-such-check` was not found" in red.pop("check gone")
    assert (red, checks["peer well"]["ok"]) == ({}, True)
    until(lambda: not alive(int(pid.read_text())), "the check's child to end")


@pytest.fixture
def own_postgres():
    postgres = Postgres()
    yield postgres
    postgres.close()


def test_a_stopped_database_is_red_until_it_is_back(own_postgres, servers):
    server = servers(database=own_postgres.new_database()).start()
    own_postgres.stop()
    assert "takes no writes" in turns(server, "database", False)["detail"]
    assert server.http.get(f"{server.url}/healthz").status_code == 200
    own_postgres.start()
    assert findings(server) == {}


def test_doctor_names_the_tasks_whose_events_do_not_replay(either):
    good, cut, forged = (either.run(start=False) for _ in range(3))
    played = finished(either, {"tools": 300}, {"cost": 0.1}, {"say": "Done."})
    assert findings(either) == {}
    sql(either, f"DELETE FROM events WHERE task = '{played}' AND first = 1")
    sql(either, f"DELETE FROM events WHERE task = '{cut}'")
    other = f"(SELECT data FROM tasks WHERE id = '{good}')"
    sql(either, f"UPDATE tasks SET data = {other} WHERE id = '{forged}'")
    [finding] = findings(either).values()
    assert f"{played} (event 1 is missing)" in finding["detail"]
    assert f"{cut} (it has no events)" in finding["detail"]
    assert f"{forged} (it differs in id, " in finding["detail"]
    assert good not in finding["detail"]
    done = either.cli("doctor")
    assert (done.returncode, "wakeful restore" in done.stdout) == (1, True)


def test_doctor_finds_processes_that_the_record_does_not_know(server):
    task_id = server.run(command=["sleep", "600"])
    agent = server.wait(task_id, lambda task: task["supervision"]["agent"])["supervision"]["agent"]
    assert findings(server) == {}
    server.stop()
    for file in server.home.glob("wakeful.db*"):
        file.unlink()
    server.token = None
    server.start().configure("max_runing = 2")
    found = findings(server)
    assert "did you mean `max_running`" in found["config"]["detail"]
    assert f"{task_id}-1" in found["processes"]["detail"]
    assert str(agent["pid"]) in found["processes"]["mend"]
