"""Making a task. All that can be known to be wrong is refused here, before anything is stored."""

import os
import shlex

from wakeful.core import facts as f
from wakeful.core import ledger, limits
from wakeful.core.problems import Problem
from wakeful.core.shapes import NewTask
from wakeful.core.task import Spec
from wakeful.core.text import one_line
from wakeful.store import tasks
from wakeful.store.ids import new_id
from wakeful.supervisor import agents, environments, runners
from wakeful.supervisor.batch import Batch, Work
from wakeful.supervisor.lifecycle import budgets, turns

_TITLE_CHARS = 80
_AGENT_ATTEMPTS = 3


def create(
    batch: Batch, new: NewTask, by: str, isolated: bool = False, key: str | None = None
) -> Work:
    check(new)
    budget = None if new.budget is None else ledger.amount(new.budget, "budget")
    parent = batch.find(new.parent) if new.parent else None
    depth = _depth_under(parent) if parent else 0
    if parent and budget is not None:
        budgets.check_room(parent, budget)
    env = new.env
    if env is None and parent:
        env = environments.saved(batch.home, parent.task.id)
    spec = _spec(batch, new, environments.base(env), parent.task.id if parent else None, isolated)

    task_id = new_id(6)
    while tasks.exists(batch.db, task_id):
        task_id = new_id(6)
    if env is not None:
        try:
            batch.on_rollback.append(environments.save(batch.home, task_id, env).unlink)
        except OSError as error:
            detail = f"The task's environment could not be saved: {error.strerror}"
            raise Problem("temporarily_unavailable", detail) from None
    given = one_line(new.title or "", limits.TITLE_CHARS)
    title = given or one_line(new.prompt or shlex.join(new.command or ()), _TITLE_CHARS)
    created = f.Created(task_id, title, spec, by, bool(given), budget, held=not new.start)
    work = batch.create(created, depth, key)
    if new.prompt:
        turns.queue(work, new.prompt, by)
    return work


def check(new: NewTask) -> None:
    """What can be told without the record."""
    if (new.prompt is None) == (new.command is None):
        raise Problem("invalid_request", "Give a `prompt` for an agent, or a `command`; not both")
    if new.command and (new.agent or new.model or new.mode):
        raise Problem("invalid_request", "A plain command has no agent, model or mode")
    if new.prompt is not None and not new.prompt.strip():
        raise Problem("invalid_request", "The prompt is empty")
    if any("\0" in word for word in (new.cwd, *(new.command or ()))):
        raise Problem("invalid_request", "A folder or a command cannot hold a NUL character")
    if new.budget is not None and not ledger.amount(new.budget, "budget"):
        raise Problem("invalid_request", "budget must be more than 0")
    environments.check(new.env or {})
    cwd = folder(new)
    if not os.path.isabs(cwd):
        raise Problem("invalid_request", f"cwd must be an absolute path, not {new.cwd[:200]!r}")
    if not os.path.isdir(cwd):
        raise Problem("invalid_request", f"The folder {cwd[:1000]} does not exist")


def folder(new: NewTask) -> str:
    return os.path.normpath(os.path.expanduser(new.cwd))


def _depth_under(parent: Work) -> int:
    if parent.task.terminal or parent.task.stop_requested:
        raise Problem("wrong_state", f"Task {parent.task.id} has ended, so it takes no sub-task")
    depth = len(list(budgets.lineage(parent)))
    if depth > limits.SUBTASK_DEPTH:
        raise Problem("too_large", f"Sub-tasks can be nested {limits.SUBTASK_DEPTH} deep")
    return depth


def _spec(
    batch: Batch, new: NewTask, env: dict[str, str], parent: str | None, isolated: bool
) -> Spec:
    cwd, config, home = folder(new), batch.config, batch.home
    runners.named(new.runner, config, home)
    command = tuple(new.command) if new.command else None
    profile = None if command else agents.chosen(config, new.agent, env, home)
    if new.runner is None and profile:
        agents.command_for(profile, env, cwd, home)
    elif new.runner is None and command:
        agents.check_command(command, env, cwd)
    return Spec(
        cwd=cwd,
        agent=profile.name if profile else None,
        command=command,
        model=new.model,
        mode=new.mode,
        timeout=new.timeout,
        attempts=new.attempts or (_AGENT_ATTEMPTS if profile else 1),
        parent=parent,
        reports_cost=profile.reports_cost if profile else False,
        runner=new.runner,
        isolated=isolated,
    )
