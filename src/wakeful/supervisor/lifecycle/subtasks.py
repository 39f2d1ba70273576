"""Parents and sub-tasks: what a parent is told, and an agent's calls to start and await one."""

from wakeful.core import facts as f
from wakeful.core import ledger, views
from wakeful.core.problems import Problem
from wakeful.core.requests import FailureRequest
from wakeful.core.shapes import NewTask
from wakeful.core.summary import summarise
from wakeful.core.task import Subtask, Task
from wakeful.drivers.signals import StartSubtask
from wakeful.store import tasks
from wakeful.supervisor.batch import Work
from wakeful.supervisor.lifecycle import creation, recovery, runs, turns

_RESULT_EVENTS = 5000


def tell_parent(work: Work) -> None:
    task, told = work.task, work.told
    if task.spec.parent is None:
        return
    work.told = task
    if told and (_as_subtask(told), told.cost) == (_as_subtask(task), task.cost):
        return
    before = told.cost if told else None
    usd = None if task.cost is None or task.cost == before else task.cost - (before or 0)
    parent = work.batch.work(task.spec.parent)
    parent.emit(f.SubtaskChanged(_as_subtask(task), task.title, usd))
    tell_parent(parent)


def _as_subtask(task: Task) -> Subtask:
    return Subtask(task.id, task.state, ledger.reservation(task), task.held)


def busy(work: Work) -> str | None:
    """The id of a sub-task, at any depth, that has work under way or waiting."""
    for subtask in work.task.subtasks:
        if subtask.state != "review":
            return subtask.id
        if found := busy(work.batch.peek(subtask.id)):
            return found
    return None


def start(work: Work, call: StartSubtask) -> str:
    task = work.task
    if known := tasks.child_with_key(work.batch.db, task.id, call.key):
        return known
    remote = task.spec.runner is not None
    new = NewTask(
        cwd=task.spec.cwd if remote else task.folder,
        agent=call.agent or task.spec.agent,
        prompt=call.prompt,
        title=call.title,
        budget=call.budget,
        parent=task.id,
        runner=task.spec.runner,
    )
    child = creation.create(work.batch, new, f"task {task.id}", isolated=remote, key=call.key)
    tell_parent(child)
    return child.task.id


def own(work: Work, child: str) -> Work:
    if child not in tasks.children(work.batch.db, work.task.id):
        raise Problem("not_found", f"This task has no sub-task {child!r}")
    return work.batch.peek(child)


def wait(work: Work, ref: str, child: Task) -> None:
    work.run.waits[ref] = child.id
    # A person has continued the parent, which cannot go on without this.
    if child.interrupted and not child.pending and "continue" in views.actions(child):
        turns.ask_to_continue(resumed := work.batch.work(child.id))
        recovery.go_on(resumed, f"task {work.task.id}")


def answer_waits(work: Work) -> None:
    for ref, child_id in list(work.run.waits.items()):
        child = work.batch.peek(child_id)
        if child.task.state == "review" and not child.task.stop_requested:
            work.batch.work(child_id).move("accept", f"task {work.task.id}")
        if child.task.terminal:
            del work.run.waits[ref]
            runs.send(work, runs.agent(work).result(ref, _outcome(child)))
            # The parent has been told, and what follows is its to decide or to ask.
            for failure in child.task.pending:
                work.batch.work(child_id).settle(f.RequestSettled(failure.id, "given_up"))


def _outcome(child: Work) -> dict[str, object]:
    task = child.task
    failure = next((r for r in task.requests if isinstance(r, FailureRequest)), None)
    return {
        "id": task.id,
        "state": task.state,
        "result": summarise(child.history(task.revision - _RESULT_EVENTS)).result,
        "cost": task.cost,
        "reason": failure and f"{failure.headline}: {failure.reason}",
    }
