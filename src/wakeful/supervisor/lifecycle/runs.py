"""Beginning a run, writing to its agent, and asking for its end."""

from msgspec.structs import replace

from wakeful.core import facts as f
from wakeful.core import limits
from wakeful.core.requests import Response
from wakeful.core.task import Ending
from wakeful.drivers import AcpDriver, CommandDriver, Driver
from wakeful.drivers.acp.session import Session
from wakeful.drivers.acp.settings import Topic
from wakeful.drivers.signals import Send
from wakeful.keeper import frames
from wakeful.supervisor.agents import profile_of
from wakeful.supervisor.batch import Work
from wakeful.supervisor.checkpoint import Checkpoint, Input

_LONG_AGO = 1.0


def begin(work: Work) -> None:
    """Commit the intent. The link launches the keeper once it is durable."""
    task, server = work.task, work.batch.session.server
    work.emit(f.RunStarted(f"{task.id}-{task.runs + 1}", server))
    driver: Driver = CommandDriver() if task.command else AcpDriver(_session(work))
    work.checkpoint = Checkpoint(driver, work.batch.now, server.boot or "")
    if isinstance(driver, AcpDriver):
        send(work, driver.begin())


def _session(work: Work) -> Session:
    task, profile = work.task, profile_of(work.task, work.batch.config)
    asked: dict[Topic, str | None] = {
        "model": task.spec.model or (profile.model if profile else None),
        "mode": task.spec.mode or (profile.mode if profile else None),
    }
    # Most agents cannot load a session that was never prompted, and it holds nothing.
    restore = task.session.id if task.session and task.session.prompted else None
    wanted = {topic: value for topic, value in asked.items() if value}
    return Session(task.folder, restore, wanted, profile.session_meta if profile else {})


def agent(work: Work) -> AcpDriver:
    driver = work.run.driver
    assert isinstance(driver, AcpDriver), "a plain command takes no input"
    return driver


def send(
    work: Work,
    what: Send,
    prompt: bool = False,
    request: str | None = None,
    deadline: float = 0,
    refusal: bytes | None = None,
) -> None:
    run = work.run
    # An agent that asks without end and reads nothing must not fill the record with replies.
    if len(run.outbox) < limits.PAGE or prompt or request:
        run.inputs += 1
        data = frames.addressed(what.channel, what.data)
        run.outbox += (Input(run.inputs, data, deadline, prompt, request, refusal),)


def reply(
    work: Work, ref: str, response: Response | None, request: str | None = None, deadline: float = 0
) -> None:
    """Answer one of the agent's calls. An answer that misses its `deadline` becomes a refusal."""
    driver = agent(work)
    too_late = driver.refusal(ref)
    refusal = frames.addressed(too_late.channel, too_late.data) if request else None
    deadline = deadline or driver.last_moment(ref)
    facts, what = driver.respond(ref, response)
    for fact in facts:
        work.emit(fact)
    send(work, what, request=request, deadline=deadline, refusal=refusal)


def withdraw_inputs(work: Work) -> None:
    """Whatever has not reached the agent never will.

    Each is still sent, as expired, since only the keeper knows whether it has written it.
    """
    run = work.run
    run.withdrawn = run.inputs
    run.outbox = tuple(replace(entry, deadline=_LONG_AGO) for entry in run.outbox)


def end(work: Work, ending: Ending, grace: float = 0) -> None:
    if work.task.run is None:
        return
    if work.task.run.ending is None:
        work.emit(f.RunEnding(ending))
    if work.run.grace is None or grace < work.run.grace:
        work.run.grace = grace
