from datetime import UTC, datetime
from decimal import Decimal

import pytest

from wakeful.cli.forms import again, form, read_answer
from wakeful.core.proposals import Proposal
from wakeful.core.questions import Answer, Option, Question
from wakeful.core.requests import ApprovalRequest, FailureRequest, QuestionRequest, Response

NOW = datetime.now(UTC)
COMMON = {"id": "r", "task": "t", "turn": 1, "created_at": NOW, "headline": "Decide"}


def options(*labels):
    return tuple(Option(f"id-{label}", label) for label in labels)


def fill(steps, *lines):
    """The response, and the errors that were shown on the way."""
    next(steps)
    errors = [steps.send(line).error for line in lines[:-1]]
    with pytest.raises(StopIteration) as done:
        steps.send(lines[-1])
    return done.value.value, [error for error in errors if error]


def approval(**more):
    proposal = Proposal("execute", "ls")
    return ApprovalRequest(**COMMON, proposal=proposal, digest="d", expires_at=NOW, **more)


@pytest.mark.parametrize(
    ("kind", "labels", "typed", "chosen", "text"),
    [
        ("choice", ["Red", "Green"], "2", ["Green"], None),
        ("choice", ["Red", "Green"], " green ", ["Green"], None),
        ("choice", ["Red", "Green"], "Blue, or teal", [], "Blue, or teal"),
        ("choice", ["2", "4", "8", "16"], "4", ["4"], None),
        ("choice", ["2", "4", "8", "16"], "3", [], "3"),
        ("choices", ["Red", "Green"], "1, green, a bit of blue", ["Red", "Green"], "a bit of blue"),
        ("choices", ["Red, dark", "Red"], "red, dark", ["Red, dark"], None),
    ],
)
def test_what_is_typed_chooses_by_number_or_label(kind, labels, typed, chosen, text):
    question = Question("q", "Which?", kind, options=options(*labels))
    assert read_answer(question, typed) == Answer(tuple(f"id-{x}" for x in chosen), text)


def test_a_bundle_is_checked_field_by_field():
    questions = (
        Question("where", "Where?", options=options("Staging", "Live"), default=("id-Staging",)),
        Question("count", "How many?", "integer", maximum=5),
        Question("note", "Anything else?", "text", required=False),
    )
    request = QuestionRequest(**COMMON, questions=questions)
    response, errors = fill(form(request), "", "", "many", "9", "3", "")
    assert response.answers == {"where": Answer(("id-Staging",)), "count": Answer(text="3")}
    assert errors == ["An answer is required", "Enter a whole number", "Enter at most 5"]
    assert fill(form(request), "1", "/skip")[0] == Response(skip=True)


def test_an_approval_has_no_default_and_a_grant_is_a_choice_of_its_own():
    request = approval(grants=options("Always"))
    response, errors = fill(form(request), "", "yes please", "y")
    assert (response, len(errors)) == (Response(decision="approve", digest="d"), 2)
    assert fill(form(request), "1")[0].grant == "id-Always"
    assert fill(form(request), "NO")[0] == Response(decision="deny")


def test_yes_gives_no_wider_grant_where_once_is_not_offered():
    response, errors = fill(form(approval(grants=options("Always"), once=False)), "y", "yes", "n")
    assert (response.decision, len(errors)) == ("deny", 2)


def test_raising_a_budget_asks_for_a_higher_amount():
    request = FailureRequest(
        **COMMON,
        category="limit",
        code="budget_exhausted",
        reason="Spent",
        actions=("raise", "cancel"),
        labels={"raise": "Raise the budget", "cancel": "Cancel the run"},
        series="r",
        budget=Decimal(2),
    )
    response, errors = fill(form(request), "1", "lots", "NaN", "2", "$2.50")
    assert (response, len(errors)) == (Response(decision="raise", budget=Decimal("2.5")), 3)


def test_a_response_that_did_not_get_through_is_kept_or_changed():
    kept = Response(decision="approve", digest="d")
    assert fill(again(approval(), kept, "Busy"), "")[0] == kept
    assert fill(again(approval(), kept, "Busy"), "c", "n")[0].decision == "deny"
