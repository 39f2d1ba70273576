"""Whatever the order of people, agents, timers and restarts, each race has one winner."""

import os
import shutil
import tempfile
from collections import Counter
from decimal import Decimal

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from tests.lifecycle.simulation import Keeper, Record
from wakeful.core import facts as f
from wakeful.core import views, wording
from wakeful.core.problems import Problem
from wakeful.core.questions import Answer
from wakeful.core.reducer import fold
from wakeful.core.requests import ApprovalRequest, QuestionRequest, Response
from wakeful.core.shapes import NewTask
from wakeful.store import events, requests, tasks
from wakeful.supervisor.lifecycle import actions, creation, decisions

ACTIONS = {
    "cancel": actions.cancel,
    "accept": actions.accept,
    "reopen": actions.reopen,
    "archive": actions.archive,
    "stop_turn": actions.stop_turn,
    "message": lambda work, by: actions.message(work, "More", by),
    "withdraw": lambda work, by: actions.withdraw(
        work, work.task.queue[0].id if work.task.queue else "x", by
    ),
    "resume": lambda work, by: actions.resume(work, False, by),
    "continue": lambda work, by: actions.resume(work, True, by),
}
ENDS = [
    "end_turn",
    "end_turn",
    "cancelled",
    "max_tokens",
    "503 unavailable",
    "not signed in",
    "it broke",
]
which = st.sampled_from([0, 0, 0, 1])


class Interleavings(RuleBasedStateMachine):
    @initialize(family=st.booleans())
    def begin(self, family):
        self.folder = tempfile.mkdtemp()
        self.record = Record(self.folder)
        self.keepers, self.wins, self.ids = {}, Counter(), []
        for number in range(2):
            parent = self.ids[0] if number and family else None
            budget = None if parent else Decimal(2)
            new = NewTask(cwd="/", agent="a", prompt="First", parent=parent, budget=budget)
            self.ids.append(
                self.record.do(lambda b, new=new: creation.create(b, new, "me").task.id)
            )
        self.catch_up()

    def teardown(self):
        if hasattr(self, "record"):
            self.check_outcomes()
            self.record.db.close()
            shutil.rmtree(self.folder)

    def keeper(self, number):
        task_id = self.ids[number]
        orders = self.record.changes[task_id].orders
        if orders and orders.run not in self.keepers:
            self.keepers[orders.run] = Keeper(self.record, task_id, orders.run)
        return orders and self.keepers[orders.run]

    @rule()
    def catch_up(self):
        for number in [0, 1] * 5:
            self.link_moves(number, True, True)

    @rule(number=which, down=st.booleans(), up=st.booleans())
    def link_moves(self, number, down, up):
        if keeper := self.keeper(number):
            if down:
                keeper.obey()
            if up:
                keeper.read()

    @rule(
        number=which,
        kind=st.sampled_from(["approval", "approval", "question", "skippable", "step"]),
    )
    def agent_asks(self, number, kind):
        if (keeper := self.keeper(number)) and keeper.received[1:]:
            keeper.ask(kind)
            keeper.read()

    @rule(number=which)
    def agent_spends(self, number):
        if keeper := self.keeper(number):
            keeper.spend()
            keeper.read()

    @rule(number=which, how=st.sampled_from(ENDS), read=st.booleans())
    def agent_ends_its_turn(self, number, how, read):
        if keeper := self.keeper(number):
            keeper.end_turn(how)
            self.link_moves(number, False, read)

    @rule(number=which, cause=st.sampled_from(["exited", "outside", "power cut", "keeper_lost"]))
    def run_is_lost(self, number, cause):
        if keeper := self.keeper(number):
            if cause in ("exited", "outside"):
                keeper.exit(cause)
                keeper.read()
            else:
                keeper.vanish("outside" if cause == "power cut" else cause)

    @rule(number=which, name=st.sampled_from(list(ACTIONS)), then=st.booleans())
    def person_acts(self, number, name, then):
        offered = views.actions(self.record.changes[self.ids[number]].task)
        result = self.record.do(lambda batch: ACTIONS[name](batch.work(self.ids[number]), "me"))
        if name in offered and isinstance(result, Problem):
            assert "sub-task" in result.detail, result
        if then:
            self.catch_up()

    @rule(age=st.sampled_from([0, 0, 0, 1, 2]), choice=st.integers(0, 2), then=st.booleans())
    def person_responds(self, age, choice, then):
        for request in self.requests()[::-1][age : age + 1]:
            if isinstance(request, ApprovalRequest):
                response = Response(decision="approve" if choice else "deny", digest=request.digest)
            elif isinstance(request, QuestionRequest):
                response = (
                    Response({"q": Answer(text=str(choice))}) if choice else Response(skip=True)
                )
            else:
                decision = request.actions[choice % len(request.actions)]
                more = self.spent() + 2 if decision == "raise" else None
                response = Response(decision=decision, budget=more)
            result = self.record.do(
                lambda b, r=request, s=response: decisions.respond(b, r.id, s, "me")
            )
            if isinstance(result, Problem):
                assert result.code in ("already_answered", "expired"), result
            else:
                self.wins[request.id] += result.claimed
        if then:
            self.catch_up()

    @rule(seconds=st.sampled_from([2, 5, 101, 600]))
    def time_passes(self, seconds):
        self.record.pass_time(seconds)

    @rule()
    def server_restarts(self):
        self.record.restart()

    def spent(self):
        return sum(change.task.cost or 0 for change in self.record.changes.values())

    def requests(self):
        return requests.page(self.record.db, "any", None, 0, 1000)[0]

    @invariant()
    def every_state_is_true_and_leads_somewhere(self):
        found = [tasks.load(self.record.db, task_id)[0] for task_id in self.ids]
        for task in found:
            assert task.terminal or wording.next_action(task)
            if task.stop_requested:
                assert not task.pending
                assert task.run or task.subtasks
            elif task.state == "working":
                assert (task.run or task.retry) and not task.pending and not task.interrupted
            elif task.state == "needs_input":
                stopping = task.turn and task.turn.stop_by
                assert (
                    task.pending or task.recovery or stopping or "continue" in views.actions(task)
                )
                assert task.run or not task.recovery
            elif task.state == "queued":
                assert task.run or any(other.state == "working" for other in found)
            else:
                assert task.turn is None and (task.state == "failed" or not task.requests)
                assert task.state != "canceled" or task.run is None
                assert task.state != "review" or not (task.queue or task.interrupted)

    def check_outcomes(self):
        assert max(self.wins.values(), default=0) <= 1
        received = [entry for keeper in self.keepers.values() for entry in keeper.received]
        replies = Counter(message["id"] for _, message in received if "method" not in message)
        assert max(replies.values(), default=0) <= 1
        by_call = {r.tool_call: r for r in self.requests() if isinstance(r, ApprovalRequest)}
        for at, message in received:
            if message.get("result", {}).get("outcome", {}).get("optionId") == "yes":
                approval = by_call[message["id"]]
                assert (approval.state, at < approval.expires_at) == ("approved", True)
        for task_id in self.ids:
            history = list(events.replay(self.record.db, task_id))
            assert fold(history) == tasks.load(self.record.db, task_id)[0]
            for event in history:
                if isinstance(event.data, f.StateChanged) and event.data.trigger in (
                    "retry",
                    "reopen",
                ):
                    assert event.data.by == "me"


TestInterleavings = Interleavings.TestCase
TestInterleavings.settings = settings(
    max_examples=int(os.environ.get("WAKEFUL_EXAMPLES", "150")),
    stateful_step_count=40,
    suppress_health_check=list(HealthCheck),
)
