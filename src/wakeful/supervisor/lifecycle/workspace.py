"""Where a task's own workspace comes into its life."""

from wakeful.core.requests import ApprovalRequest, FailureRequest, Response
from wakeful.supervisor.batch import Work


def ready(work: Work) -> bool:
    """Whether a run can begin."""
    return not work.task.spec.isolated


def decided(work: Work, request: ApprovalRequest, response: Response) -> None:
    """An approval that no agent asked for has been settled."""


def failure_decided(work: Work, request: FailureRequest, response: Response, by: str) -> bool:
    """Settle a failure and act on it, if it is the workspace's."""
    return False
