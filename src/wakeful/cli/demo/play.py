"""Leading a person through the demo's task, or playing it alone."""

from contextlib import suppress

from wakeful.cli import links
from wakeful.cli.demo.stage import Stage
from wakeful.cli.draw import tasks
from wakeful.cli.draw.feed import Feed
from wakeful.cli.following import updates
from wakeful.cli.output import Styled, hang, join, paint, say, say_lines
from wakeful.cli.transcript import Transcript
from wakeful.core.questions import Answer
from wakeful.core.requests import ApprovalRequest, QuestionRequest, Request, Response
from wakeful.core.states import TERMINAL
from wakeful.core.views import TaskView


def guide(text: str) -> list[Styled]:
    """The demo's own voice, set apart from the product's."""
    return hang(paint("★ ", "running"), text, "running")


def introduce(stage: Stage, browse: bool) -> None:
    say_lines(
        guide("This demo has a server of its own, in a scratch folder. The agent uses no model.")
    )
    link = links.sign_in_link(stage.client, stage.url, stage.task.id)
    if browse and links.browse(link):
        say_lines(guide("The same task is open in your browser; you can answer in either place."))
    else:
        say_lines(guide("To see the same task in a browser:"))
        say("  ", link)
    say()


def with_person(stage: Stage) -> bool:
    from wakeful.cli.live.commands import Command
    from wakeful.cli.live.session import Session

    session = Session(stage.client, stage.task)
    stage.tell = lambda text: session.tell(guide(text))
    session.commands["/kill"] = Command("Kill the server", lambda _: stage.kill(), lambda _: True)
    session.leaving = "Ctrl-C ends the demo"
    session.before_request = lambda _: (
        [] if stage.kills else _invitation(stage, "or type /kill here")
    )
    task = session.run()
    stage.tell = lambda text: say_lines(guide(text))
    say()
    if task.state not in TERMINAL:
        say_lines(guide("The demo is over. A real task would go on after Ctrl-C."))
        return True
    _conclude(stage, task)
    with suppress(EOFError, KeyboardInterrupt):
        input("Press Enter to close the page's server and remove the scratch folder. ")
    return task.state != "failed"


def as_transcript(stage: Stage, auto: bool) -> bool:
    """With `auto` it takes the person's part; without, someone answers in the page."""
    transcript = Transcript(Feed(stage.task))
    stage.tell = lambda text: transcript.write(guide(text))
    if auto:
        transcript.write(guide("Nobody is asked: the demo plays the person's part itself."))
    else:
        transcript.write(_invitation(stage, "at any time"))
    task = stage.task
    for events, changed in updates(stage.client, task, 0, lambda _: None):
        transcript.add(events)
        task = changed or task
        if task.state in TERMINAL:
            break
        if auto and changed:
            _take_part(stage, task)
    transcript.finish()
    say()
    _conclude(stage, task)
    return task.state == "completed"


def _invitation(stage: Stage, more: str) -> list[Styled]:
    return [
        *guide(f"Try killing the server. Run this in another terminal, {more}:"),
        join("    ", paint(f"kill -9 {stage.server.pid}", "bold")),
    ]


def _take_part(stage: Stage, task: TaskView) -> None:
    for request in task.pending:
        if isinstance(request, ApprovalRequest) and not stage.kills:
            stage.tell(f"With that approval still open: kill -9 {stage.server.pid}")
            stage.kill()
            stage.wait_until_back()
        stage.client.respond(request.id, _response(request))
    if "accept" in task.actions:
        stage.client.accept(task.id)


def _response(request: Request) -> Response:
    if isinstance(request, QuestionRequest):
        return Response(answers={q.id: Answer((q.options[0].id,)) for q in request.questions})
    if isinstance(request, ApprovalRequest):
        return Response(decision="approve", digest=request.digest)
    return Response(decision="cancel")


def _conclude(stage: Stage, task: TaskView) -> None:
    say_lines(tasks.status(task))
    if stage.kills:
        kinds = [event.type for event in stage.client.history(task.id)]
        text = (
            f"The server was killed {_times(stage.kills)}. By the record, the agent was started "
            f"{_times(kinds.count('run_started'))} and prompted "
            f"{_times(kinds.count('turn_delivered'))}."
        )
        say_lines(guide(text))
    say_lines(
        guide("Now try a real agent: `wakeful agents` lists them, and `wakeful run` starts one.")
    )


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")
