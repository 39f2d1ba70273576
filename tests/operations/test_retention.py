"""Usage, deleting and pruning."""

import secrets
from datetime import datetime

from tests.operations.helpers import artifact, findings, finished, holding, listed, sql, subtask
from tests.support.server import script
from tests.support.waiting import until
from wakeful.store.schema import metadata

MARKER = "zebrafinch"


def test_usage_counts_each_cost_once_and_says_what_is_unknown(either):
    parent = either.run(subtask({"cost": 0.2}), {"cost": 0.1})
    silent_parent = either.run(subtask({"cost": 0.4}))
    failed = either.run(command=["false"])
    old = either.run(start=False)
    sql(either, f"UPDATE tasks SET created_at = created_at - 3 * 86400 WHERE id = '{old}'")
    either.wait(failed, "failed")
    for task_id, cost in ((parent, 0.3), (silent_parent, 0.4)):
        either.wait(task_id, lambda task, cost=cost: task["cost"] == cost)
    until(lambda: len(either.get("/tasks", state="review")["items"]) == 4)

    commands, agents = either.get("/usage", days=1)["items"]
    assert agents.pop("seconds") > 0
    assert agents == {
        "day": str(datetime.now().astimezone().date()),
        "agent": "scripted",
        "tasks": 4,
        "cost": 0.7,
        "cost_unknown": 1,
        "outcomes": {"review": 4},
    }
    assert (commands["agent"], commands["cost"], commands["cost_unknown"]) == (None, None, 1)
    assert [usage["tasks"] for usage in either.get("/usage")["items"]] == [1, 1, 4]
    assert either.http.get("/usage?days=0").status_code == 400


def test_deleting_a_task_leaves_nothing_of_it(either):
    other = finished(either, {"say": "This stays."})
    steps = script(
        {"shell": f'mkdir "$WAKEFUL_STATE"; echo {MARKER} > "$WAKEFUL_STATE/notes"'},
        {"ask": MARKER, "options": [MARKER]},
        {"notify": "_wakeful/charge", "params": {"operation": MARKER, "usd": "0.1"}},
        artifact("notes.md", MARKER * 2000),
        subtask({"say": MARKER}),
        {"say": MARKER},
    )
    new = {"agent": "scripted", "prompt": steps, "cwd": str(either.work), "title": MARKER}
    new["env"] = either.env | {"SECRET": MARKER}
    task_id = either.http.post("/tasks", json=new, headers={"idempotency-key": "a"}).json()["id"]
    question = either.request(task_id)
    refused = either.http.post(f"/tasks/{task_id}/delete")
    assert (refused.status_code, "cancel it" in refused.json()["detail"]) == (409, True)
    either.answer(question, MARKER)
    until(lambda: len(either.get("/tasks", state="review", q=MARKER)["items"]) == 2)
    [child] = listed(either) - {task_id, other}
    assert either.http.post(f"/tasks/{child}/delete").status_code == 409
    assert holding(either.home, MARKER)

    first, again = (
        either.http.post(f"/tasks/{task_id}/delete", headers={"idempotency-key": "b"}).json()
        for _ in range(2)
    )
    assert [item["id"] for item in first["items"]] == [task_id, child]
    assert [item["id"] for item in again["items"]] == [task_id, child]
    assert holding(either.home, MARKER) == []
    for table in metadata.tables:
        assert MARKER not in str(sql(either, f"SELECT * FROM {table}")), table
    until(lambda: not either.processes(), "its idle agents to end")
    assert (listed(either), either.text(other)) == ({other}, "This stays.")
    assert findings(either) == {}


def test_prune_lists_first_takes_only_old_archived_tasks_and_frees_the_disk(server):
    def size():
        return sum(file.stat().st_size for file in server.home.glob("wakeful.db*"))

    large = finished(server, *(artifact(f"{n}.txt", secrets.token_hex(100_000)) for n in range(4)))
    unarchived = finished(server)
    parent = finished(server, {"say": "Done."})
    server.post(f"/tasks/{parent}/reopen")
    child = server.wait(server.run(parent=parent), "review")["id"]
    for task_id in (large, parent):
        server.post(f"/tasks/{task_id}/archive")
    everything, before = listed(server), size()

    assert server.post("/prune", older_than=3600, confirm=True)["items"] == []
    preview = server.post("/prune", older_than=0)
    assert ([item["id"] for item in preview["items"]], preview["removed"]) == ([large], False)
    assert preview["items"][0]["size"] > 1_600_000
    assert preview["kept"] == {parent: f"Its sub-task {child} is not archived"}
    with server.client(server.post("/tokens", name="ci", scopes=["read", "run"])["token"]) as ci:
        assert ci.post("/prune", json={"older_than": 0, "confirm": True}).status_code == 403
        assert ci.post(f"/tasks/{large}/delete").status_code == 403
    assert listed(server) == everything

    done = server.cli("prune", "--older-than", "1ms", "--yes")
    assert "Removed 1 task" in done.stdout, done.stderr
    assert listed(server) == {unarchived, parent, child}
    assert size() < 400_000 < 1_600_000 < before

    server.configure('prune_after = "1ms"')
    server.post(f"/tasks/{child}/archive")
    until(lambda: listed(server) == {unarchived}, "the setting to act")
