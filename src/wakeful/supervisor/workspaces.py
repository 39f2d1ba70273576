"""Deciding where a new task works."""

from wakeful.core.shapes import NewTask


async def plan(new: NewTask) -> tuple[bool, str | None]:
    """Whether it gets a workspace of its own, and anything that its maker should know."""
    return False, None
