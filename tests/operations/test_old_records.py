"""A home of each released format opens whole. scripts/freeze-record makes one."""

import json
import shutil
from pathlib import Path

import pytest

from tests.operations.helpers import findings, listed
from wakeful.home import Home
from wakeful.store.schema import FORMAT
from wakeful.supervisor.backup import backup, restore

RECORDS = Path(__file__).with_name("records")


def contents(server, task_id):
    task, events = server.task(task_id), server.events(task_id)
    saved = [event["data"] for event in events if event["type"] == "artifact_saved"]
    requests = server.get("/requests", task=task_id, state="any")["items"]
    return {
        "task": {name: task[name] for name in ("title", "state", "cost", "archived")},
        "events": events,
        "requests": [{name: r[name] for name in ("id", "state", "response")} for r in requests],
        "artifacts": [
            server.http.get(
                f"/tasks/{task_id}/artifacts/{each['name']}?version={each['version']['number']}"
            ).text
            for each in saved
        ],
    }


def within(then, now):
    """What `now` has of `then`: a later version may add fields and events, but drop none."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: within(then[name], now[name]) for name in then if name in now}
    if isinstance(then, list) and isinstance(now, list):
        return [within(*pair) for pair in zip(then, now, strict=False)]
    return now


@pytest.mark.parametrize("number", range(1, int(FORMAT) + 1))
def test_it_opens_whole_and_its_work_goes_on(number, servers, database, monkeypatch, tmp_path):
    frozen, server = RECORDS / f"format-{number}", servers(database=database)
    shutil.copytree(frozen / "home", server.home, dirs_exist_ok=True)
    if database:
        monkeypatch.delenv("WAKEFUL_DATABASE_URL", raising=False)
        backup(Home(server.home), tmp_path / "backup.db")
        monkeypatch.setenv("WAKEFUL_DATABASE_URL", database)
        restore(Home(server.home), tmp_path / "backup.db")
    expected = json.loads((frozen / "expected.json").read_text())

    assert listed(server.start()) == set(expected)
    assert within(expected, {id: contents(server, id) for id in expected}) == expected
    assert [token["name"] for token in server.get("/tokens")["items"]] == ["tests", "tests"]
    [found] = server.get("/tasks", q="kingfishers")["items"]
    assert found["title"] == "Count the kingfishers"

    [cut_off] = [id for id in expected if expected[id]["task"]["title"] == "Cut off"]
    server.wait(cut_off, lambda task: task["interrupted"])
    server.answer(server.request(cut_off), "Yes")
    server.wait(cut_off, "review")
    assert findings(server) == {}
