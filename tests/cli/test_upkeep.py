"""Finding, exporting, removing, checking and backing up."""

import json
import re

from tests.cli.running import record, refused, said
from tests.support.waiting import until


def finished(server, *steps, **fields):
    task = server.run(*steps, **fields)
    server.wait(task, "review")
    server.post(f"/tasks/{task}/accept")
    server.wait(task, lambda now: not now["supervision"]["run"])
    return task


def test_tasks_are_found_exported_summed_and_removed(terminal, server):
    old = finished(server, {"say": "The aardvark \x1b[2J"}, {"cost": 0.25}, title="Old")
    other = finished(server, title="Other")
    server.post(f"/tasks/{old}/archive")
    until(lambda: server.get("/tasks", q="aardvark", archived="any")["items"])
    assert [task["id"] for task in record(server, "search", "aardv")["items"]] == [old]
    assert "The aardvark ⟨U+001B⟩[2J" in said(server, "export", old)
    said(server, "export", old, "--json", "-o", "old.json")
    assert json.loads((server.work / "old.json").read_text()) == record(server, "export", old)
    assert re.search(r"Total +2 +\$0\.25 +1 \(50%\)", said(server, "usage"))

    assert "--yes" in refused(server, "prune", "--older-than", "0s")
    screen = terminal(server, "prune", "--older-than", "0s")
    assert re.search(f"{old} +Old", screen.shows("Remove 1 task"))
    screen.enter("y")
    assert screen.exit_status() == 0
    assert "--yes" in refused(server, "delete", other)
    assert [task["id"] for task in server.get("/tasks", archived="any")["items"]] == [other]
    said(server, "delete", other, "--yes")
    assert server.get("/tasks", archived="any")["items"] == []


def test_doctor_is_of_use_with_the_server_up_or_down(server):
    names = [check["name"] for check in record(server, "doctor")["checks"]]
    assert {"server", "config", "record", "service"} <= set(names)
    assert len(names) == len(set(names))
    server.stop()
    server.configure("max_runing = 1")
    done = server.cli("doctor")
    assert done.returncode == 1
    assert re.search(r"✗ server: Not running.*✗ config: .*max_runing", done.stdout, re.S)


def test_a_backup_is_restored_once_the_server_is_stopped(server):
    kept = server.run(start=False)
    assert "1 task" in said(server, "backup", "saved.db")
    server.run(start=False)
    assert "wakeful stop" in refused(server, "restore", "saved.db")
    server.stop()
    said(server, "restore", "saved.db")
    assert [task["id"] for task in server.start().get("/tasks")["items"]] == [kept]


def test_a_notification_that_fails_fails_the_command(shared):
    assert "no service" in refused(shared, "notify", "test")
    shared.configure(f'notify = ["json://127.0.0.1:{shared.port}/nothing-here"]')
    done = shared.cli("notify", "test")
    assert (done.returncode, done.stdout[:1]) == (1, "✗")
