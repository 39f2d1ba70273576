import click

from wakeful.cli import acting, daemon
from wakeful.cli.draw.tasks import listing
from wakeful.cli.draw.values import counted
from wakeful.cli.output import hang, say, say_lines
from wakeful.cli.params import go_ahead, yes_option
from wakeful.client import Client, Problem
from wakeful.core.views import TaskView


@click.command()
@click.option("--all", "everything", is_flag=True, help="Cancel the tasks first.")
@yes_option
def command(everything: bool, yes: bool) -> None:
    """It says which tasks keep running. No budget can act while the server is down, so it asks
    before it leaves a task with one at work.
    """
    home = daemon.local_home()
    if not (server := daemon.running(home)):
        if not everything or not home.runs.exists():
            say("The server is not running.")
            return
        server = daemon.start(home)  # Only a server can end the tasks and record that.
    client = Client(home=home)
    states = ("queued", "working", "needs_input", "review")
    unfinished = list(client.all_tasks(state=states, archived="any"))
    running = [task for task in unfinished if task.supervision.run or task.state == "working"]
    if everything:
        # The queue goes first, or it would take the slots that the others free.
        _cancel(
            client,
            [task for task in unfinished if task.state == "queued" and "start" not in task.actions]
            + running,
        )
    elif budgeted := _budgeted(running, unfinished):
        say_lines(
            hang("", "While the server is down, these can spend past their budgets:", "warning")
        )
        say_lines(listing(budgeted))
        go_ahead("Stop the server and leave them running?", yes, "The server is still running.")
    daemon.stop(home, server)
    say("The server has stopped.")
    if running and not everything:
        say(f"{counted(len(running), 'task')} will keep running, and nothing will be lost:")
        say_lines(listing(running))
        say_lines(
            hang(
                "", "`wakeful start` takes them up again; `wakeful stop --all` cancels them.", "dim"
            )
        )


def _budgeted(running: list[TaskView], unfinished: list[TaskView]) -> list[TaskView]:
    by_id: dict[str | None, TaskView] = {task.id: task for task in unfinished}

    def covered(task: TaskView | None) -> bool:
        return task is not None and (task.budget is not None or covered(by_id.get(task.parent)))

    return [task for task in running if task.state == "working" and covered(task)]


def _cancel(client: Client, tasks: list[TaskView]) -> None:
    asked = [client.cancel(task.id) for task in tasks]
    outcomes = [acting.stopped(client, task) for task in asked]
    for task in outcomes:
        acting.report(task, as_json=False)
    if any(task.stop_requested for task in outcomes):
        detail = "Some processes are not confirmed gone, so the server is left running to end them"
        raise Problem("outcome_unknown", detail)
