"""The real record and lifecycle in one thread, with a clock and a keeper that the test controls."""

import json
import sys
from datetime import UTC, datetime, timedelta

from wakeful.config import AgentConfig, Config, Duration
from wakeful.core.problems import Problem
from wakeful.core.supervision import Identity
from wakeful.home import Home
from wakeful.keeper import frames
from wakeful.store import migrate, tasks
from wakeful.store.database import Database
from wakeful.supervisor.batch import Batch, Session
from wakeful.supervisor.commits import change_of
from wakeful.supervisor.lifecycle import endings, journal
from wakeful.supervisor.lifecycle.advance import settle

CONFIG = Config(
    max_running=1,
    approval_expiry=Duration(100),
    park_after=Duration(500),
    agents={"a": AgentConfig(command=(sys.executable,))},
)
OPTIONS = [{"optionId": "yes", "kind": "allow_once"}, {"optionId": "no", "kind": "reject_once"}]


class Record:
    def __init__(self, folder):
        self.home = Home(folder)
        self.home.create()
        database = Database(self.home.database)
        self.db = database.connect()
        migrate.prepare(database, self.db, print)
        self.db.sql("PRAGMA synchronous = OFF")
        self.now = datetime.now(UTC)
        self.changes = {}
        self.session = Session(self.db, self.home, Identity(1, "boot", "1"))

    def do(self, action):
        """One transaction, as the writer runs it. A refusal is returned."""
        batch = Batch(self.session, CONFIG)
        batch.now = self.now
        try:
            with self.db.transaction():
                result = action(batch)
                settle(batch)
        except Problem as problem:
            return problem
        for task_id, work in batch.works.items():
            self.changes[task_id] = change_of(work)
            if work.lane in ("slot", "live"):
                self.session.loaded[task_id] = work.task, work.checkpoint, work.lane
        return result

    def restart(self):
        self.session = Session(self.db, self.home, self.session.server)
        self.do(lambda batch: [batch.work(task_id) for task_id in tasks.active(self.db)])

    def pass_time(self, seconds):
        self.now += timedelta(seconds=seconds)
        for task_id, change in list(self.changes.items()):
            if change.due and change.due <= self.now:
                self.do(lambda batch, task_id=task_id: batch.work(task_id))


class Keeper:
    """A keeper and an obedient agent. What they journal is read only when the test says so."""

    def __init__(self, record, task_id, run):
        self.record, self.task_id, self.run = record, task_id, run
        self.journal, self.last_input, self.exited = [], 0, False
        self.prompt = None
        self.received = []
        """Each message that reached the agent, with when."""
        self.calls = 0
        self.note(frames.STARTED, version=1, pid=2, agent_pid=3)

    def note(self, kind, /, **fields):
        self.journal.append((kind, int(self.record.now.timestamp() * 1e9), frames.pack(**fields)))

    def write(self, **message):
        line = json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
        if not self.exited:
            self.journal.append((frames.STDOUT, int(self.record.now.timestamp() * 1e9), line))

    def obey(self):
        orders = self.record.changes[self.task_id].orders
        for entry in () if self.exited else orders.outbox:
            if entry.id > self.last_input:
                self.last_input = entry.id
                late = 0 < entry.deadline <= self.record.now.timestamp()
                self.note(frames.RECEIPT, id=entry.id, result="expired" if late else "written")
                for line in () if late else entry.data.splitlines():
                    self._receive(json.loads(line))
        if orders.grace is not None:
            self.exit("stopped")

    def _receive(self, message):
        self.received.append((self.record.now, message))
        method = message.get("method")
        if method == "initialize":
            result = {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
            self.write(id=message["id"], result=result)
        elif method in ("session/new", "session/load"):
            self.write(id=message["id"], result={"sessionId": "s"})
        elif method == "session/prompt":
            assert self.prompt is None, "a prompt was sent in the middle of a turn"
            self.prompt = message["id"]

    def ask(self, kind):
        self.calls += 1
        name = f"{self.run}-{self.calls}"
        if kind == "approval":
            params = {"toolCall": {"toolCallId": name, "title": name}, "options": OPTIONS}
            self.write(id=name, method="session/request_permission", params=params)
        elif kind == "question":
            params = {"message": name, "requestedSchema": {"properties": {"q": {"type": "string"}}}}
            self.write(id=name, method="elicitation/create", params=params)
        else:
            params = {"headline": name, "reason": "", "skippable": kind == "skippable"}
            self.write(id=name, method="_wakeful/step_failed", params=params)

    def spend(self):
        self.calls += 1
        self.write(
            method="_wakeful/charge", params={"operation": f"{self.run}{self.calls}", "usd": 1}
        )

    def end_turn(self, how):
        if self.prompt is not None:
            error = {"error": {"code": -1, "message": how}}
            self.write(id=self.prompt, **error if " " in how else {"result": {"stopReason": how}})
            self.prompt = None

    def exit(self, cause):
        if not self.exited:
            if cause != "exited":
                self.note(frames.ENDING, cause=cause)
            self.note(frames.EXIT, cause=cause, status=1)
            self.exited = True

    def read(self):
        """From the start every time, since a frame that is offered again must change nothing."""
        self.record.do(lambda batch: journal.absorb(batch.work(self.task_id), self.journal, 0))

    def vanish(self, cause):
        self.record.do(lambda b: endings.run_ended(b.work(self.task_id), cause, sure=False))
