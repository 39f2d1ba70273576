"""The ledger, budgets and time limits."""

import time

from tests.support.waiting import until


def charge(server, task_id, operation, usd, **more):
    body = {"operation": operation, "usd": usd, **more}
    return server.http.post(f"/tasks/{task_id}/charges", json=body).json()


def test_the_ledger_is_exact_and_counts_each_operation_once(either):
    task_id = either.run(start=False)
    assert either.task(task_id)["cost"] is None
    for operation, usd in [("a", 0.1), ("b", 0.2), ("a", 0.1)]:
        total = charge(either, task_id, operation, usd)["cost"]
    assert total == 0.3
    assert charge(either, task_id, "a", 0.5)["code"] == "operation_reused"
    assert charge(either, task_id, "c", 0.4, kind="correction", of="a")["cost"] == 0.6
    assert charge(either, task_id, "r", 0.15, kind="refund", of="b")["cost"] == 0.45
    assert (
        "More would be refunded"
        in charge(either, task_id, "s", 0.1, kind="refund", of="b")["detail"]
    )
    assert "no charge 'z'" in charge(either, task_id, "t", 0.1, kind="refund", of="z")["detail"]
    entries = [entry["charge"] for entry in either.get(f"/tasks/{task_id}/summary")["ledger"]]
    assert [(e["usd"], e.get("of")) for e in entries] == [
        (0.1, None),
        (0.2, None),
        (0.3, "a"),
        (-0.15, "b"),
    ]


def test_a_spent_budget_stops_the_turn_and_can_be_raised(either):
    task_id = either.run({"cost": 0.4}, {"cost": 1.2}, either.gate()[0], budget=1)
    (failure,) = either.wait(task_id, "needs_input")["pending"]
    assert (failure["code"], failure["actions"]) == ("budget_exhausted", ["raise", "cancel"])
    assert "$1.20 has been spent of its budget of $1.00" in failure["reason"]
    assert either.respond(failure, decision="raise", budget=1.1).status_code == 400
    either.decide(failure, "raise", budget=5)
    task = either.wait(task_id, "review")
    assert (task["budget"], task["cost"]) == (5, 1.2)
    assert len(either.agent_log("cancel")) == 1


def test_a_message_does_not_get_past_a_spent_budget(shared):
    task_id = shared.run({"cost": 2}, budget=1)
    failure = shared.request(task_id)
    until(lambda: shared.events(task_id, "turn_ended"))
    shared.send(task_id, {"say": "More."})
    assert shared.task(task_id)["state"] == "needs_input"
    shared.decide(failure, "raise", budget=3)
    shared.wait(task_id, "review")
    assert shared.text(task_id).endswith("More.")


def test_sub_tasks_reserve_share_and_roll_up(either):
    never = either.gate()[0]
    parent = either.run({"cost": 1}, budget=10)
    either.wait(parent, "review")
    own = either.run({"cost": 2}, never, parent=parent, budget=6)
    assert either.wait(parent, lambda task: task["cost"] == 3)["reserved"] == 4
    body = {"agent": "scripted", "prompt": "x", "cwd": "/", "parent": parent, "budget": 4}
    assert "Only $3.00 is left" in either.http.post("/tasks", json=body).json()["detail"]
    quiet = either.run(never, parent=parent)
    either.wait_log("waiting", 2)
    spender = either.run({"cost": 3.5}, never, parent=parent)
    assert {either.request(t)["code"] for t in (quiet, spender)} == {"budget_exhausted"}
    assert either.task(own)["state"] == "working"
    either.post(f"/tasks/{own}/cancel")  # Its reservation is released, which makes room.
    for task_id in (quiet, spender):
        either.wait(task_id, "review")
    task = either.task(parent)
    assert (task["cost"], task["reserved"]) == (6.5, 0)


def test_the_daily_budget_stops_every_agent_and_can_be_raised_for_the_day(servers, database):
    server = servers("daily_budget = 1", database=database).start()
    never = server.gate()[0]
    bystander = server.run(never)
    server.wait_log("waiting")
    spender = server.run({"cost": 1.5}, never)
    failures = [server.request(task_id) for task_id in (bystander, spender)]
    assert {failure["code"] for failure in failures} == {"daily_budget_exhausted"}
    server.wait(server.run(command=["true"]), "completed")
    server.restart().decide(failures[0], "raise", budget=3)
    for task_id in (bystander, spender):
        server.wait(task_id, "review")


def test_a_budget_on_what_reports_no_cost_says_so_at_once(shared):
    task = shared.post("/tasks", command=["true"], cwd="/", budget=1, start=False)
    assert [warning["code"] for warning in task["warnings"]] == ["cost_unreported"]


def test_the_keeper_enforces_a_time_limit_with_no_server(server):
    task_id = server.run(command=["sleep", "600"], timeout=1.5)
    server.wait(task_id, lambda task: task["supervision"]["keeper"])
    server.kill()
    until(lambda: not server.processes(), "the keeper to end the command")
    task = server.start().wait(task_id, "failed")
    assert (task["pending"][0]["code"], task["interrupted"]) == ("time_limit", None)


def test_the_clock_is_paused_while_a_person_is_waited_on(shared):
    waiting = shared.run({"permission": "ls"}, timeout=3)
    request = shared.request(waiting)
    shared.wait(shared.run(command=["sleep", "600"], timeout=3), "failed")
    shared.decide(request, "approve")
    shared.wait(waiting, "review")


def test_work_after_a_raised_budget_is_recorded_as_done(shared):
    task_id = shared.run({"cost": 2}, budget=1)
    failure = shared.request(task_id)
    until(lambda: shared.events(task_id, "turn_ended"))
    shared.send(task_id, {"tools": 1})
    shared.decide(failure, "raise", budget=3)
    shared.wait(task_id, "review")
    assert shared.events(task_id, "tool_call")[0]["data"]["status"] == "completed"


def test_time_with_the_machine_off_does_not_count(server):
    task_id = server.run(server.gate()[0], timeout=3)
    server.wait_log("waiting")
    server.power_cut()
    over = time.time() + 3
    until(lambda: time.time() > over)
    server.start().wait(task_id, lambda task: task["interrupted"])
    server.post(f"/tasks/{task_id}/resume", **{"continue": True})
    server.wait(task_id, "review")


def test_an_agent_that_sat_idle_with_no_server_is_not_failed_for_time(server):
    gate, release = server.gate()
    task_id = server.run(gate, timeout=4)
    server.wait_log("waiting")
    server.send(task_id, {"say": "Next."})
    server.kill()
    release()
    until(lambda: not server.processes(), "the keeper's time limit")
    server.start().wait(task_id, "review")
    assert server.text(task_id) == "Next."
