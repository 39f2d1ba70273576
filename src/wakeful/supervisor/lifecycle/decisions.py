"""The one path by which any request is claimed: a question, an approval or a failure."""

from msgspec.structs import replace

from wakeful.core import facts as f
from wakeful.core import ledger, wording
from wakeful.core.problems import Problem
from wakeful.core.questions import check_answers
from wakeful.core.requests import (
    ApprovalRequest,
    Delivery,
    FailureRequest,
    QuestionRequest,
    Request,
    RequestState,
    Response,
)
from wakeful.core.shapes import Claim
from wakeful.core.views import present_request
from wakeful.store import requests
from wakeful.supervisor.batch import Batch, Work
from wakeful.supervisor.lifecycle import asks, budgets, recovery, runs, stopping, turns, workspace


def respond(batch: Batch, request_id: str, response: Response, by: str) -> Claim:
    request = requests.find(batch.db, request_id)
    response = _checked(request, response)
    if request.state != "pending":
        return _too_late(request, response)
    work = batch.work(request.task)
    if isinstance(request, ApprovalRequest):
        _approval(work, request, response, by)
    elif isinstance(request, QuestionRequest):
        _question(work, request, response, by)
    else:
        failure(work, request, response, by)
    return Claim(True, present_request(work.settled[request.id]))


def _too_late(request: Request, response: Response) -> Claim:
    shown = present_request(request)
    if request.response == response:
        return Claim(False, shown)
    if request.response:
        detail = f"Another response came first. {shown.verdict}"
        raise Problem("already_answered", detail, request=shown, response=request.response)
    raise Problem("expired", shown.verdict or "It has expired", request=shown)


def _checked(request: Request, response: Response) -> Response:
    """The response in a normal form, so that a repeat of it compares equal."""
    if isinstance(request, QuestionRequest):
        if response == Response(skip=True):
            return response
        if response.answers is None or response != Response(answers=response.answers):
            raise _invalid("A question takes `answers`, or `skip`")
        return Response(answers=check_answers(request.questions, response.answers))
    if isinstance(request, ApprovalRequest):
        return _checked_approval(request, response)
    if response == Response(skip=True):
        response = Response(decision="skip")
    plain = Response(decision=response.decision)
    if response.decision not in request.actions or replace(response, budget=None) != plain:
        raise _invalid(f"This failure takes a `decision`: {', '.join(request.actions)}")
    if (response.decision == "raise") != (response.budget is not None):
        raise _invalid("`raise` takes the new `budget`, and no other decision does")
    try:
        return replace(plain, budget=response.budget and ledger.amount(response.budget, "budget"))
    except Problem as problem:
        raise _invalid(problem.detail) from None


def _checked_approval(request: ApprovalRequest, response: Response) -> Response:
    others = replace(response, decision=None, digest=None, grant=None)
    if response.decision not in ("approve", "deny") or others != Response():
        raise _invalid("An approval takes the `decision` approve or deny")
    if response.decision == "deny":
        return asks.DENY
    if response.digest is None:
        raise _invalid("To approve, give the `digest` of the proposal that was reviewed")
    if response.digest != request.digest:
        detail = "That is not the digest of this proposal; review it again"
        raise Problem("proposal_changed", detail, request=present_request(request))
    grants = [grant.id for grant in request.grants]
    if response.grant is None and not request.once:
        raise _invalid(f"The agent offers no way to allow this once; choose a `grant`: {grants}")
    if response.grant is not None and response.grant not in grants:
        raise _invalid(f"There is no such `grant`; this request offers {grants}")
    return response


def _invalid(detail: str) -> Problem:
    return Problem("invalid_response", detail)


def _approval(work: Work, request: ApprovalRequest, response: Response, by: str) -> None:
    if request.expires_at <= work.batch.now:  # Its timer is a moment behind.
        detail = f"It expired at {wording.clock(request.expires_at)}"
        raise Problem("expired", detail, request=present_request(request))
    asks.decide(work, request, response, by)
    if not workspace.decided(work, request, response) and work.task.turn is None:
        turns.carry_on(work)


def _question(work: Work, request: QuestionRequest, response: Response, by: str) -> None:
    state: RequestState = "skipped" if response.answers is None else "answered"
    ref = asks.take_call(work, request)
    late: Delivery | None = None if response.answers is None else "as_message"
    work.settle(
        f.RequestSettled(request.id, state, response, by, delivery="waiting" if ref else late)
    )
    if ref:
        runs.reply(work, ref, response, request.id)
    elif response.answers is not None:
        turns.answer_as_message(work, request, response, by)
    if work.task.turn or work.task.pending:
        return
    if response.answers is not None and not ref:
        recovery.go_on(work, by)
    else:
        turns.carry_on(work)


def failure(
    work: Work, request: FailureRequest, response: Response, by: str, proceed: bool = False
) -> None:
    """`proceed` is for a failed recovery, whose retry otherwise only brings the agent back."""
    decision = response.decision

    def settle(state: RequestState) -> None:
        work.settle(f.RequestSettled(request.id, state, response, by))

    if decision == "cancel":
        settle("given_up")
        if ref := asks.take_call(work, request):
            runs.reply(work, ref, None)
        stopping.request(work, by)
    elif decision == "raise":
        assert response.budget is not None
        budgets.raise_to(work, request, response.budget, by)
        settle("resolved")
        budgets.resume(work)
    elif ref := asks.take_call(work, request):
        settle("resolved" if decision == "skip" else "retrying")
        runs.reply(work, ref, response)
    elif not workspace.failure_decided(work, request, response, by):
        settle("retrying")
        recovery.retry(work, request, decision == "fresh", proceed, by)
