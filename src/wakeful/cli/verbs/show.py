from itertools import islice

import click

from wakeful.cli.deciding import look_up
from wakeful.cli.draw import requests, tasks
from wakeful.cli.draw.markdown import markdown
from wakeful.cli.draw.values import moment
from wakeful.cli.output import Styled, hang, join, paint, printed, say_json, say_lines
from wakeful.cli.params import TaskId, json_option
from wakeful.client import Client
from wakeful.core.ledger import usd
from wakeful.core.requests import ApprovalRequest, Request
from wakeful.core.shapes import Page
from wakeful.core.summary import Summary
from wakeful.core.text import clip, one_line
from wakeful.core.views import TaskView

RECENT = 20


@click.command()
@click.argument("name", type=TaskId(), metavar="TASK|REQUEST")
@click.option("--audit", is_flag=True, help="Only the requests: each in full, with who decided it.")
@json_option
def command(name: str, audit: bool, as_json: bool) -> None:
    """`--audit --json` exports who decided what, and when."""
    client = Client()
    found = look_up(client, name)
    if not isinstance(found, TaskView):
        if as_json:
            say_json(found)
        else:
            say_lines(_in_full(found))
        return
    if as_json and not audit:
        say_json(found)
        return
    every = list(client.all_requests(state="any", task=found.id))
    if as_json:
        say_json(Page(every))
    elif audit:
        say_lines([line for request in every for line in (*_in_full(request), Styled())][:-1])
    else:
        say_lines(_task(client, found, [r for r in every if r.state != "pending"]))


def _in_full(request: Request) -> list[Styled]:
    decided = request.decided_at
    lines = requests.request(request)
    lines += tasks.fields(
        [
            ("Request", f"{request.id}, of task {request.task}"),
            ("Asked", moment(request.created_at)),
            ("Digest", request.digest if isinstance(request, ApprovalRequest) else None),
            (
                "Decided",
                f"{moment(decided)} by {request.decided_by}" if decided else None,
            ),
        ]
    )
    if request.state == "pending":
        return lines + [paint(f"  {command}", "dim") for command in requests.commands(request)]
    return lines + requests.verdict(request, about=False)


def _task(client: Client, task: TaskView, settled: list[Request]) -> list[Styled]:
    summary = client.summary(task.id)
    subtasks = list(islice(client.all_tasks(parent=task.id, archived="any"), 100))
    denied = [request for request in settled if request.state == "denied"]
    sections = {
        "Refusals & warnings": [
            *(x for warning in task.warnings for x in hang(paint("⚠ ", "warning"), warning.text)),
            *(x for request in denied[-RECENT:] for x in requests.verdict(request)),
        ],
        "Prompt": hang("  ", clip(summary.prompt.strip(), 600)) if summary.prompt else [],
        "Latest output" if task.command else "Latest reply": _result(task, summary),
        "Plan": [x for step in summary.plan for x in hang("  ", f"{step.text} ({step.status})")],
        "Queued messages": [
            x for m in task.queue for x in hang(join(m.id, "  "), one_line(m.preview, 200))
        ],
        "Artifacts": tasks.artifacts(task) if task.artifacts else [],
        "Sub-tasks": tasks.listing(subtasks) if subtasks else [],
        "Work and effects": tasks.effects(summary),
        "Ledger": _ledger(summary),
        "Decisions": _decisions(task, settled),
        "Waiting for you": [x for request in task.pending for x in requests.request(request)],
    }
    lines = tasks.head(task)
    for title, body in sections.items():
        if body:
            lines += [Styled(), paint(title, "bold"), *body]
    commands = tasks.next_commands(task)
    return lines + ([Styled(), *commands] if commands else [])


def _result(task: TaskView, summary: Summary) -> list[Styled]:
    if not task.command:
        return markdown(summary.result)
    output = printed(summary.result).strip("\n")
    return [join("  ", line) for line in output.split("\n")[-10:] if output]


def _ledger(summary: Summary) -> list[Styled]:
    """Only where there is more to it than an agent's running total."""
    lines = []
    for entry in [entry for entry in summary.ledger if entry.charge.total is None][-RECENT:]:
        charge = entry.charge
        of = f" ({charge.kind} of {charge.of})" if charge.of else ""
        lines += hang(join(f"{usd(charge.usd):>9}  "), charge.operation + of)
    return lines


def _decisions(task: TaskView, settled: list[Request]) -> list[Styled]:
    lines = [line for request in settled[-RECENT:] for line in requests.verdict(request)]
    if len(settled) > RECENT:
        lines.insert(0, paint(f"… For all {len(settled)}: wakeful show {task.id} --audit", "dim"))
    return lines
