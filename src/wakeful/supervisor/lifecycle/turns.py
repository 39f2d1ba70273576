"""The conversation: queueing messages, and beginning, stopping and closing turns."""

from datetime import timedelta
from typing import Any, Literal

from wakeful.core import facts as f
from wakeful.core import limits
from wakeful.core.problems import Problem
from wakeful.core.questions import spoken
from wakeful.core.requests import QuestionRequest, Response
from wakeful.core.task import Message, TurnEnd
from wakeful.store import requests
from wakeful.store.ids import new_id
from wakeful.supervisor import telemetry
from wakeful.supervisor.batch import Work
from wakeful.supervisor.lifecycle import asks, runs

WAKEFUL = "wakeful"
# An agent that has not ended its turn by then is ended itself.
_STOP_SECONDS = 3
_CONTINUE = (
    "Your last turn was cut off. Go on from where you stopped. Before you repeat a step, check "
    "whether it has already taken effect."
)
_PERHAPS_SEEN = (
    "You may have been given the following message already, and may have begun on it. Check "
    "what has been done before you act.\n\n"
)


def queue(work: Work, text: str, by: str) -> Message:
    if len(work.task.queue) >= limits.QUEUED_MESSAGES:
        detail = f"The task already has {limits.QUEUED_MESSAGES} messages waiting"
        raise Problem("too_large", detail)
    work.emit(f.MessageQueued(f"m-{new_id(8)}", text, by))
    return work.task.queue[-1]


def queue_first(
    work: Work,
    text: str,
    by: str = WAKEFUL,
    purpose: Literal["continue", "answer"] | None = None,
    answers: tuple[f.Told, ...] = (),
) -> None:
    work.emit(f.MessageQueued(f"m-{new_id(8)}", text, by, True, purpose, answers))


def ask_to_continue(work: Work) -> None:
    """Work that was cut off is continued. Its prompt is never sent again."""
    task = work.task
    if task.plain or (task.queue and not task.unfinished):
        return
    if task.session and task.session.prompted:
        queue_first(work, _CONTINUE, purpose="continue")
    elif not task.queue:
        queue_first(work, first_prompt(work))  # It was withdrawn before the agent had it.


def first_prompt(work: Work) -> str:
    return next(e.data.text for e in work.history(0) if isinstance(e.data, f.MessageQueued))


def offer_again(work: Work, message: Message) -> None:
    """For a prompt of which it is not known whether it arrived. It waits for a person."""
    work.emit(f.Notice("It is not known whether the last message reached the agent", "warning"))
    queued = text_of(work, message.revision)
    text = _PERHAPS_SEEN + queued.text.removeprefix(_PERHAPS_SEEN)
    queue_first(work, text, purpose=queued.purpose or "continue", answers=queued.answers)


def answer_as_message(work: Work, request: QuestionRequest, response: Response, by: str) -> None:
    answers = response.answers or {}
    given = [(q, answers[q.id]) for q in request.questions if q.id in answers]
    told = tuple(
        f.Told(q.prompt, tuple(o.label for o in q.options if o.id in answer.options), answer.text)
        for q, answer in given
    )
    text = "\n\n".join(f"You asked: {q.prompt}\nMy answer: {spoken(q, a)}" for q, a in given)
    queue_first(work, text, by, "answer", told)


def undelivered(work: Work, request_id: str, withdrawn: bool) -> None:
    """A response certainly did not reach the agent. An answer is still worth telling it."""
    request = requests.find(work.batch.db, request_id)
    response = request.response
    if withdrawn or not (isinstance(request, QuestionRequest) and response and response.answers):
        work.delivered(request_id, "never")
        return
    work.delivered(request_id, "as_message")
    answer_as_message(work, request, response, request.decided_by or WAKEFUL)


def answers_missed(work: Work, ref: str | None = None) -> None:
    """The agent has stopped waiting for one call, or for all.

    The journal is in order, so an answer with no receipt yet came too late for it.
    """
    for request_id in runs.take_back_answers(work, ref):
        undelivered(work, request_id, withdrawn=False)


def text_of(work: Work, revision: int) -> f.MessageQueued:
    fact = work.event(revision).data
    assert isinstance(fact, f.MessageQueued)
    return fact


def begin(work: Work) -> None:
    message = work.task.queue[0]
    queued = text_of(work, message.revision)
    work.emit(f.TurnStarted(work.task.turns + 1, message, continues=queued.purpose is not None))
    meta: dict[str, Any] = telemetry.trace_context(work)
    if queued.purpose:
        prompt = text_of(work, work.task.asked).text if work.task.asked else None
        meta["wakeful"] = {"purpose": queued.purpose, "answers": queued.answers, "prompt": prompt}
    runs.send(work, runs.agent(work).prompt(queued.text, meta), prompt=True)


def stop(work: Work, by: str) -> None:
    """Ask the agent to end its turn, and keep it."""
    turn = work.task.turn
    if turn is None or turn.stop_by or work.task.plain:
        return
    work.emit(f.TurnStopRequested(by, work.batch.now + timedelta(seconds=_STOP_SECONDS)))
    runs.withdraw_inputs(work)
    runs.send(work, runs.agent(work).cancel())
    asks.void(work, [r for r in work.task.pending if r.id in work.run.asks], "stopped")
    asks.let_all_go(work, "stopped")


def close(work: Work, end: TurnEnd, unsent: bool = False) -> None:
    """With `unsent`, the agent never took the turn's message, which goes back in the queue."""
    turn = work.task.turn
    if turn:
        asks.let_all_go(work, "ended")
        work.emit(f.TurnEnded(end))
        if unsent and turn.message:
            work.emit(f.MessageReturned(turn.message))


def carry_on(work: Work) -> None:
    """Take the state that is left once nothing is pending and no turn is open."""
    task = work.task
    if task.pending or task.interrupted or task.unfinished or task.stop_requested:
        work.move_if_possible("wait")
    else:
        going_on = task.queue or not task.turns
        work.move_if_possible("proceed" if going_on else "finish" if task.finished else "wait")
