"""The moments at which a task needs looking at, worked out from its state alone."""

from datetime import datetime, time, timedelta

from wakeful.core.requests import ApprovalRequest, FailureRequest
from wakeful.core.task import Task
from wakeful.drivers import AcpDriver
from wakeful.store.tasks import Lane
from wakeful.supervisor.batch import Work

DAILY_BUDGET = "daily_budget_exhausted"


def start_deadline(work: Work) -> datetime | None:
    task = work.task
    if task.run is None or task.run.ready or task.run.ending or task.command:
        return None
    if task.supervision.keeper is None or task.supervision.liveness != "alive":
        return None  # Whether it has started cannot be told.
    # Time with no server does not count: the agent waits for one to go through its opening.
    began = max(work.run.began, work.batch.session.began)
    return began + timedelta(seconds=work.batch.config.start_timeout)


def park_time(work: Work) -> datetime | None:
    task = work.task
    if task.run is None or task.run.ending or not task.run.ready or not task.restorable:
        return None
    if task.turn or task.pending or task.state not in ("review", "needs_input"):
        return None
    idle = 0 if task.archived else work.batch.config.park_after
    return max(task.since, work.run.active or work.run.began) + timedelta(seconds=idle)


def stop_deadline(task: Task) -> datetime | None:
    return task.turn.stop_by if task.turn and task.run and not task.run.ending else None


def impatient(work: Work) -> dict[str, datetime]:
    """Tool calls that must be ended before the agent drops them."""
    driver = work.checkpoint and work.checkpoint.driver
    return driver.impatient() if isinstance(driver, AcpDriver) else {}


def time_limit(task: Task) -> float:
    """When the keeper is to end the run, in seconds since 1970; 0 while the clock is paused."""
    if task.spec.timeout is None or task.state != "working":
        return 0
    return task.since.timestamp() + task.spec.timeout - task.worked


def due(work: Work) -> datetime | None:
    task = work.task
    moments = [start_deadline(work), park_time(work), stop_deadline(task)]
    moments += impatient(work).values()
    moments.append(task.retry.at if task.retry else None)
    for request in task.requests:
        if isinstance(request, ApprovalRequest):
            moments.append(request.expires_at)
        elif isinstance(request, FailureRequest) and request.code == DAILY_BUDGET:
            tomorrow = work.batch.now.astimezone().date() + timedelta(days=1)
            moments.append(datetime.combine(tomorrow, time()).astimezone())
    return min(filter(None, moments), default=None)


def lane(work: Work) -> Lane:
    task = work.task
    if task.state == "queued" and not task.held and not task.stop_requested and not task.run:
        return "ready"
    # A parent gives up its slot to sub-tasks, or they could wait for each other for ever.
    if task.state == "working":
        return (
            "live"
            if any(s.state in ("queued", "working") and not s.held for s in task.subtasks)
            else "slot"
        )
    busy = task.run or task.stop_requested or task.recovery or due(work)
    return "live" if busy else None
