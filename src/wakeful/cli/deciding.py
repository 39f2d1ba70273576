"""What the verbs that settle a request share: finding it, asking, and saying what won."""

import click

from wakeful.cli import forms
from wakeful.cli.draw import requests as draw
from wakeful.cli.output import say_json, say_lines
from wakeful.client import Client, Problem
from wakeful.core.requests import Request, Response
from wakeful.core.views import TaskView


def look_up(client: Client, name: str) -> TaskView | Request:
    """The task or the request that an id names."""
    try:
        task = client.task(name)
    except Problem as problem:
        if problem.code != "not_found":
            raise
        if request := _request(client, name):
            return request
        raise Problem(
            "not_found", f"No task or request has an id that starts with {name!r}"
        ) from None
    if task.id != name and (request := _request(client, name)) and request.task != task.id:
        raise Problem("ambiguous_id", f"{name!r} could be task {task.id} or request {request.id}")
    return task


def _request(client: Client, name: str) -> Request | None:
    try:
        return client.request(name)
    except Problem as problem:
        if problem.code in ("not_found", "ambiguous_id", "forbidden"):
            return None
        raise


def find(client: Client, name: str, *kinds: type) -> tuple[Request, bool]:
    """A request of one of these kinds, and whether it was named by its own id."""
    found = look_up(client, name)
    wanted = " or ".join(draw.KINDS[kind] for kind in kinds)
    if not isinstance(found, TaskView):
        if isinstance(found, kinds):
            return found, True
        kind = draw.KINDS[type(found)]
        detail = f"This {kind} is no {wanted}. Use {' or '.join(draw.commands(found))}"
        raise Problem("invalid_response", detail)
    fitting = [request for request in found.pending if isinstance(request, kinds)]
    if len(fitting) == 1:
        return fitting[0], False
    listed = "".join(
        f"\n  {request.id}  {draw.KINDS[type(request)]}: {draw.subject(request)}"
        for request in fitting or found.pending
    )
    if fitting:
        raise Problem("ambiguous_id", f"Task {found.id} has several; name one:{listed}")
    rest = f". It has:{listed}" if listed else f" ({found.indicator.label})"
    raise Problem("not_found", f"Task {found.id} has no pending {wanted}{rest}")


def ask(request: Request) -> Response:
    """Show a request on the terminal, and read the response."""
    if request.state != "pending":
        raise Problem("expired", f"It is no longer open: {request.verdict}")
    say_lines(draw.request(request, asking=True))
    form = forms.form(request)
    step = next(form)
    say_lines(draw.step(step, request))
    try:
        while True:
            last, step = (
                step,
                form.send(click.prompt("›", "", show_default=False, prompt_suffix=" ")),
            )
            same = step[:2] == last[:2]
            say_lines(draw.step_error(step) if same else draw.step(step, request))
    except StopIteration as done:
        response: Response = done.value
        return response


def settle(client: Client, request: Request, response: Response, as_json: bool) -> None:
    try:
        claim = client.respond(request.id, response)
    except Problem as problem:
        if problem.code == "already_answered" and (
            won := draw.answered(client.request(request.id))
        ):
            raise Problem(problem.code, f"{problem.detail}: {won}") from None
        raise
    if as_json:
        say_json(claim)
    else:
        say_lines(draw.verdict(claim.request, "" if claim.claimed else "Already done. "))
