"""Where a task's own workspace comes into its life. `supervisor.workspaces` does the slow parts."""

import hashlib
import os
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from wakeful.core import facts as f
from wakeful.core.proposals import Proposal, digest
from wakeful.core.questions import Option
from wakeful.core.requests import (
    ApprovalRequest,
    Decision,
    FailureRequest,
    Fault,
    RequestState,
    Response,
)
from wakeful.core.task import Task
from wakeful.core.text import visible
from wakeful.supervisor import rules
from wakeful.supervisor.batch import Work
from wakeful.supervisor.lifecycle import asks, failures, recovery, turns

SETUP_FAILED = "setup_failed"
_ALWAYS = Option("always", "Always for this repository")
_MERGE_LABELS: dict[Decision, str] = {"retry": "Merge again", "skip": "Leave it unmerged"}
_HAND_OVER = (
    "Your work could not be merged into `{target}`. {reason}.\n\nIn your own folder, commit what "
    "you have, run `git merge {target}`, resolve any conflict so that the intent of both sides is "
    "kept, check the result, and commit it. Do not change `{target}` or any other checkout."
)


def change(work: Work, **changes: Any) -> None:
    assert work.task.workspace
    if (changed := replace(work.task.workspace, **changes)) != work.task.workspace:
        work.emit(f.WorkspaceChanged(changed))


def wanted(task: Task) -> bool:
    """A run is about to begin, or has."""
    due = (task.state == "working" and not task.retry) or task.recovery is not None
    return task.run is not None or (due and not task.stop_requested)


def ready(work: Work) -> bool:
    """Whether a run can begin. While a set-up command is due, the run is that command's."""
    task, space = work.task, work.task.workspace
    if not task.spec.isolated:
        return True
    if space is None or not space.present:
        return False
    if space.repository and not (work.batch.home.worktrees / task.id).is_dir():
        change(work, present=False)  # Someone has deleted it. It is made again from its branch.
        return False
    if space.merged:  # It was reopened.
        change(work, base=space.merged, merged=None)
    if space.setup and not space.approved and not task.pending:
        _ask_to_set_up(work)
    space = work.task.workspace
    assert space
    if space.setup is None:
        return True
    if not space.approved or task.spec.runner:  # A runner is handed the command instead.
        return False
    work.emit(f.Notice(f"Setting up: {visible(space.setup[-1])}"))
    return True


def not_made(work: Work, reason: str) -> None:
    fault = Fault("unknown", "workspace_failed", "The workspace could not be made", reason)
    failures.fail(work, fault, safe_to_retry=False)


# The repository's set-up command


def _proposal(task: Task) -> Proposal:
    assert task.workspace and task.workspace.setup
    line = task.workspace.setup[-1]
    return Proposal(
        kind="execute",
        title=line,
        command=line,
        description="The set-up command in this repository's .wakeful.toml",
        resource=task.workspace.repository,
        scope=f"Runs on {task.spec.runner or 'this machine'} as you, before the task begins",
    )


def _grant_file(work: Work, proposal: Proposal) -> Path:
    name = hashlib.sha256(f"{proposal.resource}\0{proposal.command}".encode()).hexdigest()[:32]
    return work.batch.home.setups / name


def _ask_to_set_up(work: Work) -> None:
    task, proposal = work.task, _proposal(work.task)
    request = asks.new_approval(work, proposal, grants=(_ALWAYS,))
    request = replace(request, headline="Review the repository's set-up command")
    work.open(request)
    rule = rules.deciding(work.batch.config.rules, proposal, task, work.batch.home)
    approve = Response(decision="approve", digest=request.digest)
    # Once an agent has worked here, the same command may run scripts that it has changed.
    standing = not task.turns
    if rule and rule.action == "deny":
        asks.decide(work, request, asks.DENY, "config", str(rule))
        change(work, setup=None)
    elif rule and standing:
        asks.decide(work, request, approve, "config", str(rule))
        change(work, approved=True)
    elif standing and _grant_file(work, proposal).exists():
        asks.decide(work, request, approve, f"the earlier choice “{_ALWAYS.label}”")
        change(work, approved=True)
    else:
        work.move_if_possible("wait")


def decided(work: Work, request: ApprovalRequest, response: Response) -> bool:
    """Act on an approval that has been settled, if it is the set-up command's."""
    task = work.task
    if not task.setting_up or request.digest != digest(_proposal(task)):
        return False
    if response.decision == "approve":
        change(work, approved=True)
    else:
        change(work, setup=None)
    if response.grant:
        _remember(work, request.proposal)
    if not task.recovery and not task.pending:
        work.move_if_possible("proceed")
    return True


def _remember(work: Work, proposal: Proposal) -> None:
    path = _grant_file(work, proposal)
    try:
        path.parent.mkdir(0o700, exist_ok=True)
        path.write_bytes(os.fsencode(f"{proposal.resource}\n{proposal.command}\n"))
        work.batch.on_rollback.append(path.unlink)
    except OSError as error:
        work.emit(f.Notice(f"The approval could not be kept: {error.strerror}", "warning"))


def setup_ended(work: Work, fault: Fault | None) -> None:
    if fault is None:
        change(work, setup=None, approved=False)
        failures.working_again(work)
        return
    if work.task.recovery:
        work.emit(f.RecoveryEnded(work.task.recovery.generation, succeeded=False))
    fault = replace(fault, code=SETUP_FAILED, headline="The set-up command failed")
    failures.report(work, fault, ("retry", "skip", "cancel"))
    work.move_if_possible("wait")


# Merging


def merge_failure(task: Task) -> FailureRequest | None:
    """The one that is pending, or being retried."""
    failed = (request for request in task.requests if isinstance(request, FailureRequest))
    return next((request for request in failed if request.code.startswith("merge_")), None)


def merge_failed(
    work: Work, code: str, reason: str, reviewed: str | None, actions: tuple[Decision, ...], by: str
) -> None:
    if (earlier := merge_failure(work.task)) and earlier.state == "pending":
        work.settle(f.RequestSettled(earlier.id, "retrying", Response(decision="retry"), by))
    recovery.unarchive(work, by)
    change(work, reviewed=reviewed)
    fault = Fault("unknown", code, "The work was not merged", reason)
    failures.report(work, fault, actions, labels=_MERGE_LABELS)
    work.move_if_possible("wait")


def drop_merge(work: Work, state: RequestState = "expired") -> None:
    """A failed merge that has since worked, or that something newer has overtaken."""
    if failure := merge_failure(work.task):
        expired = state == "expired"
        work.settle(f.RequestSettled(failure.id, state, expiry="ended" if expired else None))
        change(work, reviewed=None)
        if work.task.state == "needs_input" and work.task.turn is None:
            turns.carry_on(work)


def failure_decided(work: Work, request: FailureRequest, response: Response, by: str) -> bool:
    """Settle a failure and act on it, if it is the workspace's."""
    merging = request.code.startswith("merge_")
    if work.task.workspace is None or request.step or not (merging or request.code == SETUP_FAILED):
        return False
    retry = response.decision == "retry"
    work.settle(f.RequestSettled(request.id, "retrying" if retry else "resolved", response, by))
    if not merging:
        if not retry:
            change(work, setup=None, approved=False)
        recovery.go_on(work, by)
        return True
    if not retry:
        change(work, reviewed=None)
    if response.decision == "hand_over":
        text = _HAND_OVER.format(target=work.task.workspace.target, reason=request.reason)
        turns.queue_first(work, text, by)
    if work.task.turn is None:
        turns.carry_on(work)
    return True
