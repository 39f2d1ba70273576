import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.waiting import until
from wakeful.store import notifications
from wakeful.store.database import Database
from wakeful.supervisor.notifications.outbox import PAUSES


class Receiver(ThreadingHTTPServer):
    """A webhook on loopback. Under /stalled it answers only once `go` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.status, self.got, self.go = 200, [], threading.Event()

    def config(self, *paths):
        urls = [f"json://127.0.0.1:{self.server_port}/{path}" for path in paths or ["hook"]]
        return f"notify = {json.dumps(urls)}\npublic_url = 'https://box.example'"

    def wait(self, count):
        return until(lambda: self.got[count - 1 :], f"notification {count}")[0]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status = self.server.status
        if self.path == "/stalled":
            self.server.go.wait()
        else:
            self.server.got.append(body)
        with contextlib.suppress(OSError):
            self.send_response(status)
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.02,), daemon=True).start()
        yield receiver
        receiver.go.set()
        receiver.shutdown()


@contextlib.contextmanager
def record(server):
    database = Database(server.home / "wakeful.db", server.env.get("WAKEFUL_DATABASE_URL"))
    with contextlib.closing(database.connect()) as db:
        yield db


def outbox(server):
    with record(server) as db:
        return notifications.waiting(db)


def test_each_call_for_a_person_is_sent_once_with_no_other_content(servers, receiver):
    server = servers(receiver.config()).start()
    steps = [{"say": "SECRET"}, {"ask": "Where?", "options": ["SECRET"]}, {"permission": "SECRET"}]
    task = server.run(*steps, title="Deploy")
    assert receiver.wait(1)["message"] == f"Where?\nhttps://box.example/tasks/{task}"
    server.answer(server.request(task), "SECRET")
    receiver.wait(2)
    server.decide(server.request(task), "approve")
    receiver.wait(3)
    for action in ("accept", "reopen", "cancel"):  # A person's own doing is no news.
        server.post(f"/tasks/{task}/{action}")
    server.run(command=["sh", "-c", "echo SECRET >&2; exit 1"], title="Build")
    receiver.wait(4)
    server.run(command=["true"], title="Test")
    receiver.wait(5)
    server.run({"sleep": 60}, title="Long")
    server.wait_log("prompt", 2)
    until(lambda: not outbox(server))
    server.power_cut()
    server.start()
    receiver.wait(6)
    assert [got["title"] for got in receiver.got] == [
        "Needs your answer: Deploy",
        "Needs your approval: Deploy",
        "Ready for review: Deploy",
        "Failed: Build",
        "Completed: Test",
        "Interrupted by restart: Long",
    ]
    assert "SECRET" not in json.dumps(receiver.got)


def test_the_outbox_outlasts_a_kill_and_drops_what_was_overtaken(servers, receiver, database):
    receiver.status = 500
    server = servers(receiver.config(), database=database).start()
    overtaken, waiting = server.run(title="Overtaken"), server.run(title="Waiting")
    until(lambda: [entry.task for entry in outbox(server) if entry.attempts][1:])
    server.post(f"/tasks/{overtaken}/accept")
    server.kill()
    receiver.status, receiver.got = 200, []
    server.start()
    until(lambda: not outbox(server))
    assert {got["message"].rpartition("/")[2] for got in receiver.got} == {waiting}


def test_retries_are_bounded_and_giving_up_shows_in_the_feed(servers, receiver):
    receiver.status = 500
    server = servers(receiver.config()).start()
    task = server.run()
    until(lambda: [entry for entry in outbox(server) if entry.attempts])
    server.kill()
    with record(server) as db:
        db.sql(f"UPDATE notifications SET attempts = {len(PAUSES)}, due = 0")
    server.start()
    notice = until(lambda: server.events(task, "notice"))[0]["data"]["text"]
    assert "given up after 7 attempts" in notice and "500" in notice
    assert (outbox(server), server.task(task)["state"]) == ([], "review")


def test_a_stalled_service_holds_up_no_task_and_no_other_service(servers, receiver):
    server = servers(receiver.config("stalled", "hook")).start()
    for count in (1, 2):
        server.wait(server.run(), "review")
        receiver.wait(count)
    until(lambda: len(outbox(server)) == 2)
    receiver.go.set()
    until(lambda: not outbox(server))


def test_notify_test_reports_each_service_without_its_secrets(servers, receiver):
    urls = [f"json://me:hunter2@127.0.0.1:{receiver.server_port}/", "nosuch://hunter2", "hunter2"]
    server = servers(f"notify = {json.dumps(urls)}").start()
    done = server.cli("notify", "test", "--json")
    results = json.loads(done.stdout)["items"]
    assert [(result["target"], result["ok"]) for result in results] == [
        ("json://… (entry 1)", True),
        ("nosuch://… (entry 2)", False),
        ("… (entry 3)", False),
    ]
    assert done.returncode == 1 and "hunter2" not in done.stdout
    assert receiver.got[0]["title"] == "A test from wakeful"
