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
_MOST_UNREAD = 2 * limits.ARTIFACT_BYTES


def begin(work: Work) -> None:
    """Commit the intent. The link launches the keeper once it is durable."""
    task, server = work.task, work.batch.session.server
    work.emit(f.RunStarted(f"{task.id}-{task.runs + 1}", server))
    driver: Driver = CommandDriver() if task.command else AcpDriver(_session(work))
    work.joinable = 0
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


def send(work: Work, what: Send, prompt: bool = False) -> None:
    run, data = work.run, frames.addressed(what.channel, what.data)
    last = run.outbox[-1] if run.outbox else None
    # An agent that calls without end and reads nothing must not fill the record with replies.
    if not prompt and sum(len(entry.data) for entry in run.outbox) > _MOST_UNREAD:
        if not run.deaf:
            work.emit(
                f.Notice("The agent is not reading its input, so some was dropped", "warning")
            )
        run.deaf = True
    elif last and last.id == work.joinable and not prompt and not what.channel:
        run.outbox = (*run.outbox[:-1], replace(last, data=last.data + data))
    else:
        _add(work, Input(0, data, prompt=prompt))
        work.joinable = 0 if prompt or what.channel else run.inputs


def _add(work: Work, entry: Input) -> None:
    run = work.run
    run.inputs += 1
    run.outbox += (replace(entry, id=run.inputs),)


def reply(
    work: Work, ref: str, response: Response | None, request: str | None = None, deadline: float = 0
) -> None:
    """Answer one of the agent's calls. A response that misses its `deadline` becomes a refusal."""
    driver = agent(work)
    if not driver.waits(ref):
        return
    refusal, deadline = driver.refusal(ref), deadline or driver.last_moment(ref)
    facts, what = driver.respond(ref, response)
    for fact in facts:
        work.emit(fact)
    if request is None:
        send(work, what)
        return
    data, instead = (frames.addressed(each.channel, each.data) for each in (what, refusal))
    question = ref if response and response.answers else None
    _add(work, Input(0, data, deadline, request=request, question=question, refusal=instead))


def take_back_answers(work: Work, ref: str | None) -> list[str]:
    """Those on their way to one call, or to any. Returns their requests' ids."""
    run = work.run
    unsent = (entry for entry in run.outbox if entry.id > run.withdrawn)
    taken = [entry for entry in unsent if entry.question and ref in (None, entry.question)]
    run.outbox = tuple(
        Input(entry.id, entry.data, _LONG_AGO) if entry in taken else entry for entry in run.outbox
    )
    return [entry.request for entry in taken if entry.request]


def withdraw_inputs(work: Work) -> None:
    """Whatever has not reached the agent never will.

    Each is still sent, as expired, since only the keeper knows whether it has written it.
    """
    run = work.run
    run.withdrawn, work.joinable = run.inputs, 0
    run.outbox = tuple(replace(entry, deadline=_LONG_AGO) for entry in run.outbox)


def end(work: Work, ending: Ending, grace: float = 0) -> None:
    if work.task.run is None:
        return
    if work.task.run.ending is None:
        work.emit(f.RunEnding(ending))
    if work.run.grace is None or grace < work.run.grace:
        work.run.grace = grace
