"""Acting on what a driver makes of an agent's output."""

from wakeful.core import facts as f
from wakeful.core.problems import Problem
from wakeful.core.requests import Decision, Fault
from wakeful.core.shapes import NewCharge
from wakeful.drivers import signals as s
from wakeful.supervisor.batch import Work
from wakeful.supervisor.lifecycle import (
    artifacts,
    asks,
    budgets,
    charges,
    endings,
    failures,
    recovery,
    runs,
    subtasks,
    turns,
)


def take(work: Work, outputs: s.Outputs) -> None:
    for output in outputs:
        if not isinstance(output, f.Fact):
            _signal(work, output)
            continue
        work.emit(output)
        if work.task.requests and work.task.turn and isinstance(output, f.ToolCall):
            failures.working_again(work, steps_too=False)


def mind_requests(work: Work) -> None:
    """A task waits on a person for just as long as something is pending."""
    task = work.task
    if task.stop_requested:
        return
    if task.pending:
        work.move_if_possible("wait")
    elif task.turn and not task.turn.stop_by and task.state == "needs_input":
        work.move("proceed")


def _signal(work: Work, signal: s.Signal) -> None:
    run = work.task.run
    # What an agent says while it is being ended is no outcome of its task.
    heeded = run is not None and not work.run.cause and not work.task.terminal
    match signal:
        case s.Send():
            runs.send(work, signal)
        case s.CostTotal() | NewCharge():
            _cost(work, signal)
        case s.TurnOver() if heeded:
            endings.turn_over(work, signal.end, signal.fault)
        case s.Ready() if heeded and run and not run.ending:
            work.emit(f.AgentReady(signal.session, signal.restorable, signal.restored))
            recovery.agent_is_back(work)
        case s.StartFailed() if heeded and run and not run.ending:
            start_failed(work, signal.fault)
        case s.StepWorked():
            failures.working_again(work)
        case s.Dropped():
            work.run.waits.pop(signal.ref, None)
            turns.answers_missed(work, signal.ref)
            if request := asks.asked_by(work, signal.ref):
                asks.let_go(work, request, "withdrawn")
                _requests_gone(work)
            else:
                runs.reply(work, signal.ref, None)
        case s.Asked() | s.Proposed() | s.StepFailed() | s.Called():
            # A rule, or the end of the turn, may have answered it within the same frame.
            if runs.agent(work).waits(signal.ref) and asks.accepting(work, signal.ref):
                _call(work, signal)


def start_failed(work: Work, fault: Fault) -> None:
    runs.end(work, "finished")
    failures.fail(work, fault, safe_to_retry=True)


def _requests_gone(work: Work) -> None:
    if work.task.turn is None and not work.task.pending:
        turns.carry_on(work)


def _cost(work: Work, cost: s.CostTotal | NewCharge) -> None:
    try:
        if isinstance(cost, NewCharge):
            charges.charge(work, cost, by=None)
        else:
            charges.running_total(work, cost.usd)
    except Problem as problem:
        work.emit(f.Notice(f"A cost from the agent was refused: {problem.detail}", "warning"))
    # At once, so that the outcome does not depend on how the output was cut into frames.
    subtasks.tell_parent(work)
    budgets.enforce(work)


def _call(work: Work, signal: s.Asked | s.Proposed | s.StepFailed | s.Called) -> None:
    match signal:
        case s.Asked():
            failures.working_again(work, steps_too=False)
            asks.question(work, signal)
        case s.Proposed():
            failures.working_again(work, steps_too=False)
            asks.approval(work, signal)
        case s.StepFailed():
            _step_failed(work, signal)
        case s.Called(ref, call):
            result: dict[str, object] | Problem | None
            try:
                result = _serve(work, ref, call)
            except Problem as problem:
                result = problem
            if result is not None:
                runs.send(work, runs.agent(work).result(ref, result))


def _serve(work: Work, ref: str, call: s.Call) -> dict[str, object] | None:
    """None where the result comes later."""
    match call:
        case s.Publish():
            return artifacts.publish(work, call)
        case s.ReadArtifact():
            owner = subtasks.own(work, call.task) if call.task else work
            return artifacts.read(owner, call.name)
        case s.StartSubtask() if 0 < runs.agent(work).last_moment(ref) < work.batch.now.timestamp():
            # The agent has given this call up, and may have made it again.
            raise Problem("expired", "The call was read too late; no sub-task was started")
        case s.StartSubtask():
            return {"id": subtasks.start(work, call)}
        case s.AwaitSubtask():
            subtasks.wait(work, ref, subtasks.own(work, call.id).task)
            return None


def _step_failed(work: Work, step: s.StepFailed) -> None:
    actions: tuple[Decision, ...] = ("retry", "skip", "cancel")
    if not step.skippable:
        actions = ("retry", "cancel")
        runs.end(work, "finished")
        turns.close(work, "error")
        asks.void(work, work.task.pending, "ended")
        work.move_if_possible("fail")
    request = failures.report(work, step.fault, actions, step.tried, step=True)
    if step.skippable:
        work.run.asks[request.id] = step.ref
