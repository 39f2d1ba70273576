"""Traces, metrics and the log."""

import json
import logging
import re
import signal
from pathlib import Path

import psutil

from tests.a2a.peer import Peer
from tests.operations.helpers import artifact, findings, sql
from tests.sdk.review import Review
from tests.support.waiting import until
from wakeful.home import Home
from wakeful.supervisor import fields, logs

MARKER = "Zebrafinch7"


def test_the_example_is_one_whole_trace_across_a_kill(servers, collector, database):
    server = servers(env=collector.env, database=database).start()
    review = Review(server).start()
    question = review.request("question")
    first = collector.wait(review.id, "retrieval")
    # Between the collector's receipt and this, a kill sends the same spans again.
    chunks = sql(server, "SELECT number, data FROM events")
    last = max(number for number, data in chunks if b'"status":"completed"' in data)
    stored = f"SELECT 1 FROM cursors WHERE name = 'telemetry' AND number >= {last}"
    until(lambda: sql(server, stored), "its place to be stored")
    server.restart()
    review.choose().approve_and_finish()
    root = collector.wait(review.id, "invoke_agent demo")

    trace = {span.id: span for span in collector.spans() if span.trace == root.trace}
    assert len(trace) == len([span for span in collector.spans() if span.trace == root.trace])

    def path(span):
        return [*path(trace[span.parent]), span.name] if span.parent else []

    paths = [" > ".join(path(span)) for span in trace.values()]
    specialist = "turn > execute_tool other > subtask > invoke_agent specialist"
    assert {
        *("queue", "turn > retrieval", "turn > wait question", "turn > validation"),
        *(f"{specialist} > turn > execute_tool think", f"{specialist} > turn > artifact"),
        *("turn > execute_tool other > wait approval", "turn > execute_tool other > effect"),
    } <= set(paths)
    assert (first.trace, paths.count("turn > retrieval"), paths.count("")) == (root.trace, 1, 1)
    assert all(span["wakeful.task.id"] and span["wakeful.outcome"] for span in trace.values())
    assert not any(span.failed or span.end < span.start for span in trace.values())
    assert (root["wakeful.cost.usd"], root["wakeful.restarts"]) == (0.06, 1)
    assert collector.wait(review.id, "wait question")["wakeful.request.id"] == question["id"]
    until(lambda: round(sum(p.as_double for _, p in collector.points("wakeful.cost")), 2) == 0.06)


def test_a_trace_explains_a_failure_and_reaches_a_remote_peer(servers, collector):
    server = servers(env=collector.env).start()
    command = server.run(command=["sh", "-c", "exit 3"], attempts=2)
    review = Review(server)
    review.offline.touch()
    review.start().choose()
    root = collector.wait(command, "command")
    assert root.failed
    assert (root["error.type"], root["process.exit.code"]) == ("command_exited", 3)
    assert (root["wakeful.retries"], root["wakeful.failure.category"]) == (1, "crash")
    assert collector.wait(review.id, "failure")["wakeful.retries"] == 1
    [step] = [span for span in collector.spans(review.id, "execute_tool other") if span.failed]
    assert step["wakeful.retries"] == 1

    with Peer() as peer:
        server.configure(f'[agents.remote]\na2a = "{peer.url}"')
        task_id = server.run(agent="remote", prompt="Hello")
        turn = collector.wait(task_id, "turn")
    assert f"00-{turn.trace}-{turn.id}-01" in str(peer.headers)


def test_no_content_reaches_a_span_a_metric_or_the_log(servers, collector):
    server = servers(env=collector.env | {"WAKEFUL_DEBUG": "0", "SECRET": MARKER}).start()
    call = {"toolCallId": MARKER, "title": MARKER, "kind": MARKER, "rawOutput": MARKER}
    failure = {"headline": MARKER, "reason": MARKER, "code": MARKER, "skippable": True}
    task_id = server.run(
        {"say": MARKER},
        {"raw": f"{MARKER}\n"},
        {"update": {"sessionUpdate": "tool_call", "status": "failed", **call}},
        {"notify": "_wakeful/effect", "params": {"id": MARKER, "title": MARKER, "status": "done"}},
        {"notify": "_wakeful/charge", "params": {"operation": MARKER, "usd": "0.1"}},
        artifact(MARKER, MARKER),
        {"ask": MARKER, "options": [MARKER]},
        {"permission": MARKER},
        {"call": "_wakeful/step_failed", "params": failure},
        {"exit": 1, "stderr": MARKER},
        title=MARKER,
    )
    server.answer(server.request(task_id, "question"), MARKER)
    server.decide(server.request(task_id, "approval"), "approve")
    server.decide(server.request(task_id, "failure"), "skip")
    server.wait(task_id, "failed")
    caller = f"00-{'ab' * 16}-{'cd' * 8}-01"
    headers = {"traceparent": caller, "tracestate": f"a={MARKER}", "user-agent": MARKER}
    server.http.get(f"/tasks/{task_id}/artifacts/{MARKER}?q={MARKER}", headers=headers)
    server.http.get(f"/tasks/{MARKER}")
    server.http.request("FROBNICATE", f"/{MARKER}")

    assert collector.wait(task_id, "invoke_agent scripted")["error.type"] == "agent_exited"
    served = collector.wait(task_id, "GET /api/v1/tasks/{id}/artifacts/{name}")
    assert (served.trace, served["http.response.status_code"]) == ("ab" * 16, 200)
    until(lambda: len(collector.points("wakeful.wait.duration")) == 3, "the waits' metric")
    until(lambda: len(collector.points("wakeful.failures")) == 2, "the failures' metric")
    server.stop()
    assert collector.points("http.server.request.duration")
    assert {key for s in collector.spans() for key in s.attributes} <= {*fields.ALLOWED.values()}
    log = (server.home / "server.log").read_bytes()
    lines = [json.loads(line) for line in log.splitlines()]
    assert (task_id, "failed") in [(line.get("task"), line.get("state")) for line in lines]
    printed = (server.folder / "server.out").read_bytes()
    for sent in (log, printed, *(body for _, body in collector.bodies)):
        assert MARKER.lower().encode() not in sent.lower()


def test_a_stalled_collector_holds_up_nothing_and_later_gets_everything(servers, collector):
    collector.open.clear()
    endless = {"OTEL_EXPORTER_OTLP_TIMEOUT": "600", "OTEL_BSP_SCHEDULE_DELAY": "600000"}
    server = servers(env=collector.env | endless).start()
    server.wait(server.run(), "review")
    until(lambda: collector.stalled, "an export to hang")
    task_id = server.run({"tools": 2000})
    server.wait(task_id, "review")
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(30) == 0
    collector.open.set()
    server.start()
    assert collector.wait(task_id, "invoke_agent scripted")["wakeful.tool_calls"] == 2000
    calls = [span.id for span in collector.spans(task_id, "execute_tool read")]
    assert len(calls) == len(set(calls)) == 2000


def test_nothing_is_loaded_unless_asked_for_and_a_bad_setting_is_only_a_finding(servers, collector):
    quiet = servers(env=collector.env | {"OTEL_SDK_DISABLED": "true"}).start()
    quiet.wait(quiet.run(), "review")
    assert not [m for m in psutil.Process(quiet.process.pid).memory_maps() if "upb" in m.path]
    quiet.stop()
    wrong = servers(env=collector.env | {"OTEL_EXPORTER_OTLP_PROTOCOL": "pigeon"}).start()
    assert "pigeon is not installed" in findings(wrong)["telemetry"]["detail"]
    assert collector.bodies == []


def test_the_log_rotates_and_keeps_no_message_of_an_error_or_a_library(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "FILE_BYTES", 2000)
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging, "raiseExceptions", True)
    monkeypatch.delenv("WAKEFUL_DEBUG", raising=False)
    logs.configure(Home(tmp_path))
    log = logging.getLogger("wakeful.anything")
    for _ in range(50):
        logging.getLogger("library").warning(f"{MARKER} %s", MARKER)
        try:
            Path(MARKER).read_text()
        except OSError:
            log.exception(
                "it_broke", extra={"task": "k3x9q2", "title": MARKER, "kind": f"a {MARKER}"}
            )
    logging.captureWarnings(False)
    logging.root.handlers[0].close()

    texts = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert sorted(texts) == ["server.log", *(f"server.log.{n}" for n in range(1, 5))]
    assert MARKER not in str(texts)
    last = texts["server.log"].splitlines()[-1]
    assert last.startswith('{"level":"error",')
    line = json.loads(last)
    [error] = line["exceptions"]
    assert (line["event"], line["task"], error["code"]) == ("it_broke", "k3x9q2", "ENOENT")
    assert "test_telemetry.py" in error["stack"][0]


def test_the_manual_lists_every_allowed_field():
    manual = (Path(__file__).parents[2] / "docs/operations.md").read_text()
    section = manual.partition("### Fields")[2].partition("\n#")[0]
    assert (
        dict(re.findall(r"^\| `(\w+)` \| `([\w.]+)` \|", section, re.MULTILINE)) == fields.ALLOWED
    )
