"""A task's changes to its repository, as the API shows them, and a reviewer's comments."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from wakeful.core import limits
from wakeful.core.shapes import Body, Prompt
from wakeful.core.text import clip, visible


class FileChange(Struct):
    path: str
    """Bytes that are not UTF-8 are shown as backslash escapes."""
    status: Literal["added", "modified", "deleted", "renamed"]
    old_path: str | None
    added: int
    removed: int
    binary: bool


class Changes(Struct):
    """Committed, uncommitted and new files together, against the commit that the task began at."""

    tree: str
    """Names this exact state of the work. Give it to fetch patches, and as `reviewed` to accept."""
    base: str
    branch: str
    target: str | None
    files: list[FileChange]


class Patch(Struct):
    path: str
    patch: str
    """Unified-diff hunks, without file headers."""
    truncated: bool = False


class Comment(Body):
    path: str
    line: Annotated[int, Meta(ge=1)]
    text: Prompt
    side: Literal["new", "old"] = "new"
    code: str | None = None
    """The line that is commented on, to be quoted."""


class Comments(Body):
    comments: Annotated[list[Comment], Meta(min_length=1, max_length=limits.PAGE)]


def as_message(comments: list[Comment]) -> str:
    parts = ["I have reviewed your changes. Please address these comments."]
    for comment in comments:
        side = " of the old version" if comment.side == "old" else ""
        parts.append(f"{visible(comment.path)}, line {comment.line}{side}:")
        if comment.code and comment.code.strip():
            parts.append("\n".join(f"    {line}" for line in clip(comment.code, 2000).splitlines()))
        parts.append(comment.text)
    return "\n\n".join(parts)
