"""The user's standing rules: which of them, if any, decides an approval."""

import os
import re
import shlex
from fnmatch import fnmatchcase
from pathlib import Path

from wakeful.config import Rule
from wakeful.core.proposals import Proposal
from wakeful.core.task import Task
from wakeful.core.text import visible
from wakeful.drivers.acp.wire import words
from wakeful.home import Home

# What lets a line run a second command, or say something other than it seems to.
_SHELL_SYNTAX = re.compile(r"[;&|`$<>(){}\n\r]")
_GLOB = re.compile(r"[*?[]")
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "destination")


def deciding(rules: tuple[Rule, ...], proposal: Proposal, task: Task, home: Home) -> Rule | None:
    """A deny rule wins over any allow rule."""
    rules = tuple(
        rule
        for rule in rules
        if rule.agent in (None, task.spec.agent) and rule.kind in (None, proposal.kind)
    )
    if not rules:
        return None
    folder = _resolved(task.folder, Path("/"))
    paths = [_resolved(path, folder) for path in _paths(proposal)]
    for rule in rules:
        if rule.action == "deny" and _denies(rule, proposal, paths, folder):
            return rule
    allowing = (r for r in rules if r.action == "allow" and _allows(r, proposal, paths, folder))
    first = next(allowing, None)
    return first if first and not _may_touch_home(proposal, paths, task, home) else None


def _denies(rule: Rule, proposal: Proposal, paths: list[Path], folder: Path) -> bool:
    if rule.path and not any(_within(rule.path, path, folder) for path in paths):
        return False
    line = proposal.command or proposal.title
    parts = (" ".join(part.split()) for part in (line, *_SHELL_SYNTAX.split(line)))
    return not rule.command or any(fnmatchcase(part, rule.command) for part in parts)


def _allows(rule: Rule, proposal: Proposal, paths: list[Path], folder: Path) -> bool:
    if rule.path and not (paths and all(_within(rule.path, path, folder) for path in paths)):
        return False
    line = proposal.command
    if line is None:
        return not rule.command and proposal.kind != "execute"
    if _SHELL_SYNTAX.search(line) or visible(line) != line:
        return False
    # The paths that an agent lists for a command do not bound what the command does.
    return fnmatchcase(line.strip(), rule.command) if rule.command else rule.kind == "execute"


def _may_touch_home(proposal: Proposal, paths: list[Path], task: Task, home: Home) -> bool:
    if proposal.kind in ("edit", "delete", "move") and not paths:
        return True
    folder = _resolved(task.folder, Path("/"))
    try:
        arguments = shlex.split(proposal.command or "")
    except ValueError:
        return True
    if start := words(proposal.input, "cwd") or words(proposal.input, "workdir"):
        folder = _resolved(start, folder)
        paths = [*paths, folder]
    named = [word.rpartition("=")[2] for word in arguments]
    named += [word[2:] for word in arguments if word.startswith("-")]
    own = home.worktrees / task.id
    for path in (*paths, *(_resolved(word, folder) for word in named if word)):
        pairs = zip(home.path.parts, path.parts, strict=False)
        # Wakeful's home, something in it, or a folder above it, even by a wildcard.
        related = all(fnmatchcase(part, given) or part == given for part, given in pairs)
        above = len(path.parts) < len(home.path.parts)
        if related and not path.is_relative_to(own) and (not above or _writes(proposal)):
            return True
    return False


def _writes(proposal: Proposal) -> bool:
    return proposal.kind not in ("read", "search", "fetch", "think")


def _paths(proposal: Proposal) -> list[str]:
    given = (words(proposal.input, key) for key in _PATH_KEYS)
    return [*proposal.locations, *(diff.path for diff in proposal.diffs), *filter(None, given)]


def _resolved(path: str, folder: Path) -> Path:
    return Path(os.path.realpath(folder / os.path.expanduser(path.replace("\0", ""))))


def _within(pattern: str, path: Path, folder: Path) -> bool:
    """A pattern that is not absolute starts at the task's folder. `*` also crosses folders."""
    head = _GLOB.split(pattern, 1)[0]
    fixed = head if head == pattern else head[: head.rfind("/") + 1]
    base, rest = _resolved(fixed, folder), pattern[len(fixed) :]
    if not path.is_relative_to(base):
        return False
    return not rest or fnmatchcase(str(path.relative_to(base)), rest.replace("**/", "*"))
