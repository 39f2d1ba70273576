"""What a Pod is made from, and what its status means. No I/O."""

from typing import Any, Literal

from msgspec import Struct

from wakeful.config import RunnerConfig
from wakeful.supervisor.runners.session import SOURCES

Json = dict[str, Any]
ROOT = "/wakeful"
CONTAINER = "agent"
_PULL_FAILURES = (
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
    "ImageInspectError",
    "SignatureValidationFailed",
)
_START_FAILURES = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")


class Pod(Struct):
    uid: str
    state: Literal["pending", "running", "broken", "ended"]
    """A broken one can never start. An ended one was stopped from outside."""
    reason: str = ""
    deleted: bool = False


def manifest(
    table: RunnerConfig, name: str, task: str, volume: str | None, run: str | None, whole: bool
) -> Json:
    """With no `run` it only gives access to the volume: to the task's folder, or the `whole`."""
    given = table.kubernetes
    assert given
    hold = [table.python, "-I", "-S", "-c", SOURCES["remote_hold.py"].decode()]
    # An agent sees no other task's files, nor its keeper's socket.
    mount = {"name": "wakeful", "mountPath": ROOT} | ({} if whole else {"subPath": task})
    container = {
        "name": CONTAINER,
        "image": given.image,
        "command": [*hold, f"{ROOT}/runs/{run}"] if run else hold,
        "resources": given.resources,
        "envFrom": [{"secretRef": {"name": secret}} for secret in given.secrets if run],
        "volumeMounts": [mount],
    }
    source = {"persistentVolumeClaim": {"claimName": volume}} if volume else {"emptyDir": {}}
    defaults = {"automountServiceAccountToken": False, "enableServiceLinks": False}
    spec = {
        "restartPolicy": "Never",
        "containers": [_merged(container, given.container)],
        "volumes": [{"name": "wakeful", **source}],
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": name,
            "labels": {"app.kubernetes.io/managed-by": "wakeful", "wakeful/task": task},
        },
        "spec": defaults | _merged(spec, given.pod),
    }


def _merged(ours: Json, theirs: Json) -> Json:
    """The user's lists extend ours, and nothing that a run depends on is replaced."""
    both = {
        key: [*value, *theirs[key]]
        for key, value in ours.items()
        if isinstance(value, list) and isinstance(theirs.get(key), list) and key != "command"
    }
    return theirs | {key: value for key, value in ours.items() if value} | both


def read(pod: Json) -> Pod:
    status, metadata = pod.get("status", {}), pod["metadata"]
    state, reason = _state(status, pod["spec"]["containers"][0]["image"])
    return Pod(metadata["uid"], state, reason, deleted="deletionTimestamp" in metadata)


def _state(status: Json, image: str) -> tuple[Any, str]:
    containers = status.get("containerStatuses", [])
    ours: Json = next((c["state"] for c in containers if c["name"] == CONTAINER), {})
    ended = ours.get("terminated", {})
    if ended.get("reason") == "StartError":
        return "broken", f"Its container could not start: {_words(ended)}"
    if ended or status.get("phase") in ("Failed", "Succeeded"):
        return "ended", _words(status) or _words(ended) or "it has ended"
    if "running" in ours:
        return "running", ""
    waiting = ours.get("waiting", {})
    if waiting.get("reason") in _PULL_FAILURES:
        return "broken", f"The image {image} cannot be pulled: {_words(waiting)}"
    if waiting.get("reason") in _START_FAILURES:
        return "broken", f"Its container could not start: {_words(waiting)}"
    for condition in status.get("conditions", []):
        if condition["type"] == "PodScheduled" and condition["status"] != "True":
            return "pending", _words(condition)
    return "pending", waiting.get("message") or "its Pod is starting"


def _words(state: Json) -> str:
    return str(state.get("message") or state.get("reason") or "")
