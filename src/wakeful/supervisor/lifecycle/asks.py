"""An agent's questions and approvals: opening them, and voiding those that lose their point."""

from collections.abc import Iterable
from datetime import timedelta

from wakeful.core import facts as f
from wakeful.core import limits, wording
from wakeful.core.proposals import Proposal, digest
from wakeful.core.questions import Option
from wakeful.core.requests import (
    ApprovalRequest,
    Delivery,
    Expiry,
    FailureRequest,
    QuestionRequest,
    Request,
    RequestState,
    Response,
)
from wakeful.core.text import one_line, visible
from wakeful.drivers import signals as s
from wakeful.store.ids import new_id
from wakeful.supervisor import rules
from wakeful.supervisor.batch import Work
from wakeful.supervisor.lifecycle import runs

DENY = Response(decision="deny")


def request_id() -> str:
    return f"r-{new_id(10)}"


def accepting(work: Work, ref: str) -> bool:
    """Refuse the call at once if no person should be troubled with it."""
    task = work.task
    stopping = task.stop_requested or (task.turn and task.turn.stop_by) or task.terminal
    if asked_by(work, ref):
        return True  # It changes a request that is open already.
    crowded = len(task.requests) >= limits.PENDING_REQUESTS
    if crowded:
        text = f"A request was refused, since {limits.PENDING_REQUESTS} are pending already"
        work.emit(f.Notice(text, "warning"))
    if stopping or crowded or (task.run and task.run.ending):
        runs.reply(work, ref, None)
        return False
    return True


def question(work: Work, asked: s.Asked) -> None:
    several = len(asked.questions) > 1
    headline = asked.message or asked.questions[0].prompt
    if several and not asked.message:
        headline = f"Answer {len(asked.questions)} questions"
    request = QuestionRequest(
        id=request_id(),
        task=work.task.id,
        turn=work.task.turns,
        created_at=work.at,
        headline=visible(one_line(headline, limits.TITLE_CHARS)),
        questions=asked.questions,
        message=asked.message,
    )
    work.open(request)
    work.run.asks[request.id] = asked.ref


def new_approval(
    work: Work,
    proposal: Proposal,
    tool_call: str | None = None,
    once: bool = True,
    grants: tuple[Option, ...] = (),
) -> ApprovalRequest:
    return ApprovalRequest(
        id=request_id(),
        task=work.task.id,
        turn=work.task.turns,
        created_at=work.at,
        headline=wording.approval_headline(proposal),
        proposal=proposal,
        digest=digest(proposal),
        # From now: nobody could have decided it while there was no server.
        expires_at=work.batch.now + timedelta(seconds=work.batch.config.approval_expiry),
        tool_call=tool_call,
        once=once,
        grants=grants,
    )


def approval(work: Work, proposed: s.Proposed) -> None:
    if proposed.incomplete:
        calls = (event.data for event in work.latest() if isinstance(event.data, f.ToolCall))
        proposed = runs.agent(work).completed(proposed, calls)
    request = new_approval(
        work, proposed.proposal, proposed.tool_call, proposed.once, proposed.grants
    )
    if earlier := asked_by(work, proposed.ref):
        if isinstance(earlier, ApprovalRequest) and earlier.digest == request.digest:
            return
        del work.run.asks[earlier.id]
        work.settle(f.RequestSettled(earlier.id, "expired", expiry="superseded"))
    work.open(request)
    work.run.asks[request.id] = proposed.ref
    rule = rules.deciding(work.batch.config.rules, request.proposal, work.task, work.batch.home)
    if rule and rule.action == "deny":
        decide(work, request, DENY, "config", str(rule))
    elif rule and request.once:
        approve = Response(decision="approve", digest=request.digest)
        decide(work, request, approve, "config", str(rule))


def decide(
    work: Work, request: ApprovalRequest, response: Response, by: str, rule: str | None = None
) -> None:
    approved = response.decision == "approve"
    ref = take_call(work, request)
    delivery: Delivery | None = "waiting" if ref else None
    state: RequestState = "approved" if approved else "denied"
    work.settle(f.RequestSettled(request.id, state, response, by, rule, delivery=delivery))
    if ref:
        runs.reply(work, ref, response, request.id, request.expires_at.timestamp() * approved)


def asked_by(work: Work, ref: str) -> Request | None:
    found = (work.task.request(key) for key, call in work.run.asks.items() if call == ref)
    return next(found, None)


def take_call(work: Work, request: Request) -> str | None:
    """The driver's name for the call that waits on this request, if one still does."""
    return work.checkpoint.asks.pop(request.id, None) if work.checkpoint else None


def void(work: Work, requests: Iterable[Request], expiry: Expiry) -> None:
    for request in requests:
        if request.state == "retrying":
            work.settle(f.RequestSettled(request.id, "given_up"))
            continue
        work.settle(f.RequestSettled(request.id, "expired", expiry=expiry))
        if ref := take_call(work, request):
            runs.reply(work, ref, DENY if expiry == "timed_out" else None)


def let_go(work: Work, request: Request, expiry: Expiry) -> None:
    """The agent waits no longer. A question stays answerable: its answer becomes a message."""
    if not isinstance(request, QuestionRequest):
        void(work, [request], expiry)
    elif ref := take_call(work, request):
        runs.reply(work, ref, None)


def let_all_go(work: Work, expiry: Expiry) -> None:
    run = work.checkpoint
    for request in work.task.pending:
        if run and request.id in run.asks:
            let_go(work, request, expiry)
    for ref in run.waits if run else ():
        runs.reply(work, ref, None)
    if run:
        run.waits.clear()


def expire_due(work: Work) -> None:
    for request in work.task.requests:
        if isinstance(request, ApprovalRequest) and request.expires_at <= work.batch.now:
            void(work, [request], "timed_out")


def pending_failure(work: Work) -> FailureRequest | None:
    return next((r for r in work.task.pending if isinstance(r, FailureRequest)), None)
