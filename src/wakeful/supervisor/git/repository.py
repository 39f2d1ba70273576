"""Running git, in such a way that a repository cannot make it run anything else."""

import asyncio
import functools
import os
import re
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, TypeVar

from wakeful.core.problems import Problem
from wakeful.core.text import clip, visible

T = TypeVar("T")

_SECONDS = 1800
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.ignoreStat": "false",
    "core.splitIndex": "false",
    "core.safecrlf": "false",
    "checkout.workers": "0",  # One for each core.
    "gc.auto": "0",
    "maintenance.auto": "false",
    "submodule.recurse": "false",
    "merge.verifySignatures": "false",
    # A folder is removed once its work is saved, so the save must outlast a power cut.
    "core.fsync": "committed,reference",
    "core.fsyncMethod": "batch",
}
_KEPT_VARIABLES = re.compile(r"(?!GIT_)|GIT_(AUTHOR|COMMITTER|CONFIG_(GLOBAL|(NO)?SYSTEM)|EXEC)")
_DRIVER = re.compile(r"(filter|merge|hook)\.(.+)\.(clean|smudge|process|driver|command)")
_LFS = re.compile(r"git-lfs (clean -- %f|smudge (--skip )?-- %f|filter-process( --skip)?)")
# Threads of its own, so that a large checkout keeps no keeper from being launched.
_threads = ThreadPoolExecutor(8, "git")


async def off_loop(function: Callable[..., T], /, *arguments: Any) -> T:
    try:
        return await asyncio.get_running_loop().run_in_executor(_threads, function, *arguments)
    except OSError as error:
        raise GitError(visible(str(error))) from error


class GitError(Problem):
    def __init__(self, detail: str) -> None:
        super().__init__("wrong_state", detail)


class Git:
    """Runs git in one folder."""

    def __init__(self, folder: Path, settings: dict[str, str], git_dir: Path | None = None) -> None:
        self.folder = folder
        self.settings = settings
        self._git_dir = git_dir
        self._env = {k: v for k, v in os.environ.items() if _KEPT_VARIABLES.match(k)} | {
            "LC_ALL": "C",
            "GIT_ALLOW_PROTOCOL": "",
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_NO_REPLACE_OBJECTS": "1",
            "GIT_CONFIG_COUNT": str(len(settings)),
        }
        for index, (key, value) in enumerate(settings.items()):
            self._env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        if git_dir:
            self._env |= {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(folder)}

    def with_settings(self, more: dict[str, str]) -> "Git":
        return Git(self.folder, self.settings | more, self._git_dir)

    def attempt(
        self,
        *arguments: str | Path,
        input: bytes = b"",
        env: dict[str, str] | None = None,
        into: IO[bytes] | None = None,
        seconds: float = _SECONDS,
    ) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                ["git", *arguments],
                input=input,
                stdout=into or subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=self.folder,
                env=self._env | (env or {}),
                timeout=seconds,
                # A Ctrl-C that is meant for the server must not stop a merge halfway.
                start_new_session=True,
            )
        except subprocess.TimeoutExpired:
            raise GitError(f"git {arguments[0]} did not finish in {seconds:g} s") from None
        except OSError as error:
            raise GitError(visible(f"{error.filename}: {error.strerror}")) from None

    def run(self, *arguments: str | Path, **options: Any) -> bytes:
        done = self.attempt(*arguments, **options)
        if done.returncode:
            raise self.failure(done)
        return done.stdout

    def line(self, *arguments: str | Path, **options: Any) -> str:
        return os.fsdecode(self.run(*arguments, **options)).removesuffix("\n")

    def fields(self, *arguments: str | Path, **options: Any) -> list[str]:
        """The output of a command that is given `-z`."""
        return os.fsdecode(self.run(*arguments, **options)).split("\0")[:-1]

    def ask(self, *arguments: str | Path, **options: Any) -> str | None:
        """For the commands whose exit status 1 means "no"."""
        done = self.attempt(*arguments, **options)
        if done.returncode not in (0, 1):
            raise self.failure(done)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def failure(self, done: subprocess.CompletedProcess[bytes]) -> GitError:
        said = done.stderr.decode(errors="backslashreplace").strip()
        detail = f"git {done.args[1]}: {clip(said, 1500) or f'exit status {done.returncode}'}"
        if "filter" in said and "" in self.settings.values():
            detail += (
                "\nwakeful does not run a filter that the repository's own config defines. "
                "To allow it: git config --global --add wakeful.trust PATH-OF-THE-CHECKOUT"
            )
        return GitError(visible(detail))

    def resolve(self, name: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", name)

    def tip(self, branch: str) -> str | None:
        return self.resolve(f"refs/heads/{branch}")

    def branch(self) -> str | None:
        """None while HEAD is detached."""
        ref = self.ask("symbolic-ref", "--quiet", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", ancestor, commit) is not None

    def tree_of(self, commit: str) -> str:
        return self.line("rev-parse", f"{commit}^{{tree}}")

    def commit_tree(self, tree: str, parents: list[str], message: str) -> str:
        named = (word for parent in parents for word in ("-p", parent))
        return self.line("commit-tree", tree, *named, input=message.replace("\0", "").encode())

    def status(self, untracked: bool, seconds: float = _SECONDS) -> list[str]:
        """The paths that differ from HEAD. It does not enter submodules, whose config is theirs."""
        options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty")
        listing = "-unormal" if untracked else "-uno"
        return [line[3:] for line in self.fields("status", *options, listing, seconds=seconds)]


class Repository(Git):
    """One of the user's own checkouts."""

    def __init__(self, folder: str | Path) -> None:
        super().__init__(Path(folder), safe_settings(Path(folder), Path(folder)))

    @functools.cached_property
    def common(self) -> Path:
        """The `.git` folder that all of its worktrees share."""
        return (self.folder / self.line("rev-parse", "--git-common-dir")).resolve()

    def empty_tree(self) -> str:
        return self.line("mktree")


def safe_settings(checkout: Path, folder: Path, git_dir: Path | None = None) -> dict[str, str]:
    """Undo each command that a repository's config names, and see that commits have an author.

    Each worktree is asked for itself, since a config can include others by branch or by folder.
    """
    listed = Git(folder, _SETTINGS, git_dir).fields("config", "--list", "--show-scope", "-z")
    users: dict[str, str] = {}
    own: dict[str, str] = {}
    trusted = False
    for scope, entry in zip(listed[::2], listed[1::2], strict=True):
        key, _, value = entry.partition("\n")
        local = scope in ("local", "worktree")
        (own if local else users)[key] = value
        if key == "wakeful.trust" and not local:
            trusted |= Path(value).expanduser().resolve() == checkout.resolve()
    author = {"user.name": "wakeful", "user.email": os.environ.get("EMAIL") or "wakeful@localhost"}
    settings = {key: value for key, value in author.items() if not (users | own).get(key)}
    for key, value in (users | own).items():
        driver = _DRIVER.fullmatch(key)
        if driver and driver[1] == "hook":
            settings[f"hook.{driver[2]}.enabled"] = "false"
        elif not driver or trusted or value == users.get(key) or _LFS.fullmatch(value):
            continue
        elif driver[1] == "merge":
            settings[key] = "false"  # Its files then conflict.
        else:
            # Not just left out: a filter may be what keeps a secret encrypted.
            settings |= {key: "", f"filter.{driver[2]}.required": "true"}
    return _SETTINGS | settings


def shown(path: str) -> str:
    """A name from the file system, as text that JSON can hold."""
    return os.fsencode(path).decode(errors="backslashreplace")


def listing(paths: list[str], most: int = 5) -> str:
    more = f" and {len(paths) - most} more" if len(paths) > most else ""
    return ", ".join(visible(shown(path)) for path in paths[:most]) + more


def joined(paths: list[str]) -> bytes:
    """As input to a command that is given `-z`."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
