"""wakeful's additions to ACP, for agents that want them. docs/agents.md describes each."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from wakeful.core.facts import EffectReported, Progressed
from wakeful.core.requests import Attempt, Fault
from wakeful.core.shapes import NewCharge
from wakeful.core.task import Progress
from wakeful.drivers.signals import (
    AwaitSubtask,
    Call,
    Outputs,
    Publish,
    ReadArtifact,
    StartSubtask,
    StepFailed,
    StepWorked,
)

STEP_FAILED = "_wakeful/step_failed"
CALLS: dict[str, type[Call]] = {
    "_wakeful/artifact": Publish,
    "_wakeful/read_artifact": ReadArtifact,
    "_wakeful/start_subtask": StartSubtask,
    "_wakeful/await_subtask": AwaitSubtask,
}


class _StepFailure(Struct):
    headline: str
    reason: str
    code: str = "step_failed"
    tried: Annotated[tuple[Attempt, ...], Meta(max_length=100)] = ()
    skippable: bool = False


def step_failed(ref: str, params: Any) -> StepFailed:
    step = msgspec.convert(params, _StepFailure)
    fault = Fault("unknown", step.code, step.headline, step.reason)
    return StepFailed(ref, fault, step.tried, step.skippable)


def notification(method: str, params: Any) -> Outputs:
    match method:
        case "_wakeful/progress":
            return [Progressed(msgspec.convert(params, Progress))]
        case "_wakeful/effect":
            return [msgspec.convert(params, EffectReported)]
        case "_wakeful/step_worked":
            return [StepWorked()]
        case "_wakeful/charge" if isinstance(params, dict):
            own = {name: params[name] for name in NewCharge.__struct_fields__ if name in params}
            return [msgspec.convert(own, NewCharge)]
    return []
