"""A task's ordinary life, and bad input."""

import json
import os
import socket
import subprocess

import pytest

from tests.support.server import Server, script
from tests.support.waiting import until
from wakeful.core import limits


def update(kind, /, **fields):
    return {"update": {"sessionUpdate": kind, **fields}}


def test_all_that_an_agent_does_is_recorded(either):
    diff = {"type": "diff", "path": "a.txt", "oldText": "old\n", "newText": "new\n"}
    task_id = either.run(
        update("agent_thought_chunk", content={"type": "text", "text": "Hm."}),
        update("plan", entries=[{"content": "Edit", "status": "pending", "priority": "high"}]),
        update(
            "tool_call",
            toolCallId="1",
            title="Edit",
            kind="edit",
            status="completed",
            content=[diff],
        ),
        {"cost": 0.25},
        {"say": "Done."},
    )
    task = either.wait(task_id, "review")
    assert (task["cost"], task["state_label"]) == (0.25, "Ready for review")
    assert either.events(task_id, "thought")[0]["data"] == {"text": "Hm."}
    (call,) = either.events(task_id, "tool_call")
    assert call["data"]["diffs"][0]["patch"] == "@@ -1,1 +1,1 @@\n-old\n+new\n"
    summary = either.get(f"/tasks/{task_id}/summary")
    assert (summary["result"], summary["files"]) == ("Done.", ["a.txt"])
    assert summary["plan"] == [{"text": "Edit", "status": "pending"}]
    either.send(task_id, {"say": " More."})
    either.wait(task_id, "review")
    assert either.text(task_id) == "Done. More."
    assert either.post(f"/tasks/{task_id}/accept")["next_action"] is None
    until(lambda: not either.processes(), "the agent to be ended")
    assert either.post(f"/tasks/{task_id}/reopen")["state"] == "needs_input"
    either.send(task_id)
    either.wait(task_id, "review")
    assert len(either.agent_log("loaded")) == 1


def test_text_that_a_database_would_refuse_stops_nothing(either):
    task_id = either.run({"say": "a\0b\ud800c"}, {"raw": "\xff\xfe\x00\n"}, title="nul\0title")
    either.wait(task_id, "review")
    assert either.text(task_id) == "a\0b\ufffdc"
    assert either.http.get("/tasks/%00").status_code == 404


def test_stray_and_malformed_output_never_stalls_a_task(shared):
    lines = ["plain text", "{not json", "[1, 2]", "null", '{"jsonrpc": "2.0"}', "[" * 100_000]
    task_id = shared.run(
        *({"raw": line + "\n"} for line in lines),
        {"update": 7},
        update("tool_call", toolCallId=["x"], title={}),
        {"call": "fs/read_text_file", "params": {}},
        {"call": "session/request_permission", "params": {"toolCall": 1}},
        {"call": "elicitation/create", "params": {"requestedSchema": {"properties": 3}}},
        {"shell": "printf 'no newline'"},
        {"say": "Still here."},
    )
    shared.wait(task_id, "review")
    assert shared.text(task_id) == "Still here."
    assert "plain text\n" in [event["data"]["text"] for event in shared.events(task_id, "output")]


def test_a_line_past_the_limit_is_left_out(shared):
    flood = f"head -c {limits.LINE_BYTES + 100_000} /dev/zero; echo"
    task_id = shared.run({"shell": flood}, {"say": "After."})
    shared.wait(task_id, "review")
    assert shared.text(task_id) == "After."
    assert "32 MiB" in shared.events(task_id, "notice")[0]["data"]["text"]


@pytest.mark.parametrize(
    ("reason", "words"), [("max_tokens", "token limit"), ("refusal", "refused")]
)
def test_a_turn_that_is_cut_short_says_so(shared, reason, words):
    task = shared.wait(shared.run({"stop": reason}), "needs_input")
    assert words in task["next_action"]
    shared.post(f"/tasks/{task['id']}/resume", **{"continue": True})
    shared.wait(task["id"], "review")


def test_a_plain_command_completes_on_exit_0(shared):
    task_id = shared.run(
        command=["sh", "-c", "echo $WORD; pwd >&2"], env={"WORD": "é", "PATH": "/bin"}
    )
    assert shared.wait(task_id, "completed")["cost"] is None
    output = {e["data"]["stream"]: e["data"]["text"] for e in shared.events(task_id, "output")}
    assert output == {"stdout": "é\n", "stderr": f"{shared.work}\n"}


def test_the_environment_stays_out_of_the_record_and_loses_wakefuls_secrets(server):
    env = {"PATH": "/usr/bin:/bin", "KEY": "s3cr3t-value", "WAKEFUL_TOKEN": "t0ken"}
    server.wait(task_id := server.run(command=["sh", "-c", "env > seen"], env=env), "completed")
    seen = (server.work / "seen").read_text()
    assert "KEY=s3cr3t-value" in seen
    assert "t0ken" not in seen
    assert (server.home / "environments" / task_id).stat().st_mode & 0o777 == 0o600
    assert server.home.stat().st_mode & 0o777 == 0o700
    assert not any(b"s3cr3t" in path.read_bytes() for path in server.home.glob("wakeful.db*"))


def test_tasks_past_max_running_queue_and_only_working_ones_hold_a_slot(servers, database):
    server = servers("max_running = 1", database=database).start()
    gate, release = server.gate()
    held = server.run(start=False)
    first = server.run(gate, {"permission": "ls"})
    second, third = server.run(server.gate("never")[0]), server.run()
    assert server.task(second)["state_label"] == "Waiting to start"
    release()
    request = server.request(first)
    assert [server.task(t)["state"] for t in (second, third, held)] == [
        "working",
        "queued",
        "queued",
    ]
    server.decide(request, "approve")
    server.wait(first, "review")
    server.post(f"/tasks/{second}/cancel")
    server.wait(third, "review")
    assert server.task(held)["state"] == "queued"
    server.post(f"/tasks/{held}/start")
    server.wait(held, "review")


def test_an_edit_to_max_running_needs_no_restart(servers):
    server = servers("max_running = 1").start()
    server.run(server.gate()[0])
    waiting = server.run()
    server.configure("max_running = 2")
    server.wait(waiting, "review")


def test_lists_are_paged_and_filtered(either):
    ids = [either.run(start=False) for _ in range(5)]
    either.post(f"/tasks/{ids[1]}/cancel")
    either.post(f"/tasks/{ids[3]}/archive")

    def listed(**query):
        page = either.get("/tasks", limit=2, **query)
        rest = listed(**query | {"cursor": page["next"]}) if page["next"] else []
        return [ids.index(task["id"]) for task in page["items"]] + rest

    assert listed() == [4, 2, 1, 0]
    assert listed(state="queued") == [4, 2, 0]
    assert listed(state="canceled,queued", archived="any") == [4, 3, 2, 1, 0]
    assert listed(archived="true") == [3]
    assert either.task(ids[0][:5].upper())["id"] == ids[0]


def test_a_persons_title_is_never_replaced(shared):
    retitle = update("session_info_update", title="The agent's title")
    assert shared.wait(shared.run(retitle), "review")["title"] == "The agent's title"
    assert shared.wait(shared.run(retitle, title="Mine"), "review")["title"] == "Mine"


def test_a_repeated_key_has_one_effect_and_the_first_reply(either):
    def post(path, body, key):
        return either.http.post(path, json=body, headers={"Idempotency-Key": key})

    body = {"agent": "scripted", "prompt": "Hello", "cwd": str(either.work)}
    first = post("/tasks", body, "one")
    either.wait(first.json()["id"], "review")
    either.restart()
    again = post("/tasks", body, "one")
    assert (again.status_code, again.content) == (201, first.content)
    assert len(either.get("/tasks")["items"]) == 1
    assert (
        post("/tasks", body | {"prompt": "Bye"}, "one").json()["code"] == "idempotency_key_reused"
    )
    secret = post("/tokens", {}, "two").json()["token"]
    assert post("/tokens", {}, "two").json()["code"] == "secret_already_shown"
    assert not any(secret.encode() in path.read_bytes() for path in either.home.glob("wakeful.db*"))


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"agent": "cluade"}, "unknown_agent", "claude, codex"),
        ({"agent": "claude", "env": {"PATH": "/nowhere"}}, "agent_not_installed", "/nowhere"),
        ({"cwd": "/no/such/folder"}, "invalid_request", "/no/such/folder"),
        ({"cwd": "work"}, "invalid_request", "absolute"),
        ({"prompt": " \n"}, "invalid_request", "empty"),
        ({"prompt": "x" * (limits.PROMPT_CHARS + 1)}, "invalid_request", "prompt"),
        ({"prompt": "x" * limits.BODY_BYTES}, "too_large", "8 MiB"),
        ({"command": ["true"]}, "invalid_request", "not both"),
        ({"agent": None, "prompt": None, "command": ["nope"]}, "invalid_request", "PATH"),
        ({"budget": -1}, "invalid_request", "budget"),
        ({"budget": "NaN"}, "invalid_request", "budget"),
        ({"promt": "x"}, "invalid_request", "promt"),
        ({"parent": "zzzzzz"}, "not_found", "zzzzzz"),
        ({"runner": "box"}, "unknown_runner", "box"),
        ({"env": {"A=B": "c"}}, "invalid_request", "A=B"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_task_is_refused_with_its_cause(shared, change, code, words):
    before = shared.get("/tasks", limit=1)["items"]
    body = {"agent": "scripted", "prompt": script(), "cwd": str(shared.work)} | change
    response = shared.http.post("/tasks", json=body, headers={"Idempotency-Key": "refused"})
    assert response.headers["content-type"] == "application/problem+json"
    assert (response.json()["code"], words in response.json()["detail"]) == (code, True)
    assert [t["id"] for t in shared.get("/tasks", limit=1)["items"]] == [t["id"] for t in before]


@pytest.mark.parametrize("body", [b"{", b'{"cwd": "\xff"}', b"[]", b"[" * 100_000], ids=len)
def test_malformed_json_is_refused(shared, body):
    assert shared.http.post("/tasks", content=body).json()["code"] == "invalid_request"


@pytest.mark.parametrize("query", ["limit=0", "limit=1001", "state=done", "cursor=x"])
def test_a_bad_query_is_refused(shared, query):
    assert shared.http.get(f"/tasks?{query}").json()["code"] == "invalid_request"


def test_with_no_agent_named_the_only_one_is_taken_or_the_choices_are_listed(server):
    body = {"prompt": "Hello", "cwd": str(server.work), "start": False}
    assert server.post("/tasks", **body)["agent"] == "scripted"
    server.configure('[agents.other]\ncommand = ["true"]')
    assert server.http.post("/tasks", json=body).json()["agents"] == ["other", "scripted"]
    server.configure('default_agent = "other"\n[agents.other]\ncommand = ["true"]')
    assert server.post("/tasks", **body)["agent"] == "other"


def test_npx_is_used_only_once_a_person_has_agreed(server, tmp_path):
    npx = tmp_path / "npx"
    npx.write_text('#!/bin/sh\necho "$@" > called\n')
    npx.chmod(0o755)
    body = {
        "agent": "qwen",
        "prompt": "Hi",
        "cwd": str(server.work),
        "env": {"PATH": str(tmp_path)},
    }
    package = server.http.post("/tasks", json=body).json()["package"]
    assert not (server.work / "called").exists()
    server.post("/agents/qwen/allow-download")
    server.wait(server.post("/tasks", **body, attempts=1)["id"], "failed")
    assert f"--package={package} -- qwen --acp" in (server.work / "called").read_text()


def test_a_config_typo_is_named_and_running_tasks_go_on(server):
    gate, release = server.gate()
    task_id = server.run(gate)
    server.configure("max_runing = 3")
    problem = server.http.post("/tasks", json={"command": ["true"], "cwd": "/"}).json()
    assert "unknown key `max_runing` (did you mean `max_running`?)" in problem["detail"]
    release()
    server.wait(task_id, "review")
    server.stop()
    refused = server.cli("serve")
    assert (refused.returncode > 0, "max_runing" in refused.stderr) == (True, True)


def test_a_second_server_on_one_record_is_refused(either, tmp_path):
    assert f"(pid {either.process.pid}) is already" in either.cli("serve", "--port", "0").stderr
    if url := either.env.get("WAKEFUL_DATABASE_URL"):
        elsewhere = Server(tmp_path / "elsewhere", database=url)
        assert "another wakeful server" in elsewhere.cli("serve", "--port", "0").stderr
    either.wait(either.run(), "review")


def test_a_taken_port_is_named(servers):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"Port {port} is already in use" in servers().cli("serve", "--port", port).stderr


def test_a_file_that_is_no_database_is_named_and_left_alone(servers):
    server = servers()
    (server.home / "wakeful.db").write_bytes(junk := os.urandom(5000))
    assert "wakeful.db cannot be opened" in server.cli("serve", "--port", "0").stderr
    assert (server.home / "wakeful.db").read_bytes() == junk


def test_a_home_too_long_for_a_socket_path_works(tmp_path):
    server = Server(tmp_path / ("deep " * 30).strip())
    try:
        task_id = server.start().run({"permission": "ls"})
        server.decide(server.restart().request(task_id), "approve")
        server.wait(task_id, "review")
        assert task_id in server.cli("ls", stdin=subprocess.DEVNULL).stdout
    finally:
        server.close()


def test_the_openapi_document_describes_every_route(shared):
    document = shared.get("/openapi.json")
    assert document["paths"]["/api/v1/requests/{id}/respond"]["post"]["requestBody"]
    assert 'decimal"' not in json.dumps(document)
    assert shared.http.get("/nothing").json()["code"] == "not_found"
    assert shared.http.delete("/tasks").json()["code"] == "method_not_allowed"


@pytest.mark.parametrize(
    "stray",
    [
        {"raw": json.dumps([{"id": number} for number in range(50)])},
        {"raw": '{"id": ' * 50},
        {"shell": f"head -c {limits.LINE_BYTES + 2_000_000} /dev/zero"},
    ],
    ids=["a list", "broken", "overlong"],
)
def test_output_with_no_newline_does_not_swallow_the_end_of_the_turn(shared, stray):
    assert shared.wait(shared.run(stray), "review")["pending"] == []


def test_every_call_of_a_burst_gets_its_reply(server):
    server.run(*[{"call": "fs/read_text_file", "params": {}, "wait": False}] * 1500)
    assert len(server.wait_log("answered", 1500)) == 1500


def test_a_plan_that_is_sent_again_is_stored_once(shared):
    task_id = shared.run(*[update("plan", entries=[{"content": "Edit"}])] * 3)
    shared.wait(task_id, "review")
    assert len(shared.events(task_id, "plan")) == 1
