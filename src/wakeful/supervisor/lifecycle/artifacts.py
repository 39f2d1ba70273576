"""Saving a version of an artifact."""

import hashlib
import mimetypes
import re

from wakeful.core import facts as f
from wakeful.core import limits
from wakeful.core.artifacts import Artifact, Version
from wakeful.core.problems import Problem
from wakeful.core.task import Task
from wakeful.core.text import visible
from wakeful.drivers.signals import Publish
from wakeful.store import artifacts as store
from wakeful.supervisor.batch import Work

_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+", re.ASCII)


def named(task: Task, name: str) -> Artifact:
    if artifact := _find(task, name):
        return artifact
    raise Problem("not_found", f"Task {task.id} has no artifact {name[:200]!r}")


def publish(work: Work, call: Publish) -> dict[str, object]:
    name = call.name
    if "/" in name or "\\" in name or name.strip(". ") == "" or visible(name) != name:
        raise Problem("invalid_request", f"{name!r} is not a plain file name")
    if (call.text is None) == (call.base64 is None):
        raise Problem("invalid_request", "Give an artifact's content as `text` or as `base64`")
    known = _find(work.task, name)
    if known is None and len(work.task.artifacts) >= limits.ARTIFACTS:
        raise Problem("too_large", f"A task can have {limits.ARTIFACTS} artifacts")
    media_type = call.media_type or _guess(name, call.text is not None)
    if not _MEDIA_TYPE.fullmatch(media_type):
        raise Problem("invalid_request", f"{media_type!r} is not a media type such as text/csv")
    content = call.base64 or (call.text or "").encode()
    number = _save(work, name, content, media_type, call.final, by=None)
    return {"version": number, "edited": named(work.task, name).current.by is not None}


def read(work: Work, name: str) -> dict[str, object]:
    current = named(work.task, name).current
    return {
        "version": current.number,
        "edited": current.by is not None,
        "final": current.final,
        "media_type": current.media_type,
        "base64": store.content(work.batch.db, work.task.id, name, current.number),
    }


def edit(work: Work, name: str, text: str, by: str) -> None:
    current = named(work.task, name).current
    _save(work, name, text.encode(), current.media_type, current.final, by)


def _save(work: Work, name: str, content: bytes, media: str, final: bool, by: str | None) -> int:
    if len(content) > limits.ARTIFACT_BYTES:
        raise Problem("too_large", f"An artifact can have {limits.ARTIFACT_BYTES >> 20} MiB")
    db, task = work.batch.db, work.task
    digest = f"{hashlib.sha256(content).hexdigest()} {final}"
    if by is None and (number := store.repeated(db, task.id, name, digest)):
        return number
    known = _find(task, name)
    version = Version(known.latest + 1 if known else 1, work.at, len(content), media, final, by)
    store.add(db, task.id, name, version.number, by is None, digest, content)
    work.emit(f.ArtifactSaved(name, version))
    return version.number


def _find(task: Task, name: str) -> Artifact | None:
    return next((artifact for artifact in task.artifacts if artifact.name == name), None)


def _guess(name: str, text: bool) -> str:
    mimetypes.add_type("text/markdown", ".md")
    return mimetypes.guess_type(name)[0] or ("text/plain" if text else "application/octet-stream")
