"""Git, as wakeful uses it. Every call blocks, so the server makes them through `off_loop`."""

from wakeful.supervisor.git.repository import GitError, Repository, off_loop
from wakeful.supervisor.git.worktree import Worktree

__all__ = ["GitError", "Repository", "Worktree", "off_loop"]
