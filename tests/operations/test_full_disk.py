"""A home on a small file system, which fills up."""

import contextlib
import secrets
import shutil
import subprocess

import pytest

from tests.operations.helpers import artifact, findings, finished, listed, turns
from tests.server.test_restart import steps
from tests.support.waiting import until
from wakeful.store import reserve

on_sqlite = pytest.mark.parametrize("database", [None], ids=["sqlite"])


@pytest.fixture
def small(servers, database):
    server = servers(database=database)
    mount = ["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", server.home]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a tmpfs")
    try:
        server.configure()
        server.start()
        file = server.home / "reserve"
        until(lambda: database or (file.exists() and file.stat().st_size == reserve.BYTES))
        yield server
        assert not server.errors()
    finally:
        server.close()
        subprocess.run(["umount", server.home], check=True)


def fill(server):
    """Returns the file that has taken all the room."""
    filler = server.home / "filler"
    with contextlib.suppress(OSError), filler.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(1 << 16))
    return filler


def warned(task):
    return "Output capture stopped" in [warning["text"] for warning in task["warnings"]]


def flooding(server, count):
    gate, release = server.gate(secrets.token_hex(4))
    task_id = server.run(gate, {"tools": count})
    server.wait(task_id, lambda task: task["supervision"]["agent"])
    until(lambda: gate["wait_for"] in str(server.agent_log("waiting")))
    return task_id, release


def test_output_waits_for_room_and_nothing_is_lost(small):
    task_id, release = flooding(small, 10_000)
    filler = fill(small)
    release()
    assert small.wait(task_id, warned)["state"] == "working"
    assert "wakeful prune" in turns(small, "disk", False)["mend"]
    small.restart()
    assert not small.agent_log("turn_ended")

    filler.unlink()
    assert small.wait(task_id, "review")["warnings"] == []
    assert steps(small, task_id) == list(range(10_000))
    assert findings(small) == {}


@on_sqlite
def test_cancel_and_prune_still_work(small):
    large = finished(small, *(artifact(f"{n}.txt", "x") for n in range(3)))
    for name in range(3):  # Together more than the reserve.
        small.post(f"/tasks/{large}/artifacts/{name}.txt", text=secrets.token_hex(1_600_000))
    small.post(f"/tasks/{large}/archive")
    small.stop()  # Its log goes, with the room that was left in that.
    small.start()
    (one, release_one), (two, release_two) = (flooding(small, 1_000_000) for _ in range(2))
    fill(small)
    release_one()
    release_two()
    for task_id in (one, two):
        small.wait(task_id, warned)

    for task_id in (one, two):
        small.post(f"/tasks/{task_id}/cancel")
    for task_id in (one, two):
        small.wait(task_id, "canceled")
    until(lambda: not small.processes(), "every process to end")
    small.stop()
    fill(small)
    small.start()
    assert [item["id"] for item in small.post("/prune", older_than=0, confirm=True)["items"]] == [
        large
    ]
    assert listed(small) == {one, two}
    assert findings(small) == {}


@on_sqlite
def test_a_task_whose_own_output_filled_the_disk_can_be_canceled_and_deleted(small):
    gate = small.folder / "gate"
    task_id = small.run(command=["sh", "-c", f"until [ -e {gate} ]; do sleep 0.02; done; yes"])
    small.wait(task_id, lambda task: task["supervision"]["agent"])
    small.kill()
    gate.touch()
    until(lambda: not shutil.disk_usage(small.home).free, "the disk to fill")
    small.start().wait(task_id, warned)
    small.post(f"/tasks/{task_id}/cancel")
    small.wait(task_id, "canceled")
    [notice] = small.events(task_id, "notice")
    assert notice["data"]["text"].endswith("so its last output was left out")
    small.post(f"/tasks/{task_id}/delete")
    assert findings(small) == {}
