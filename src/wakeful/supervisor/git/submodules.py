"""Submodules in a worktree. They are cloned from the user's own copies, never fetched."""

from pathlib import Path

from wakeful.supervisor.git.repository import Git, safe_settings

_GITLINK = "160000"
_CLONED = "refs/wakeful/cloned"
_LOCAL_ONLY = {"GIT_ALLOW_PROTOCOL": "file"}


def fill(parent: Git, git_dir: Path, checkout: Path) -> None:
    """Check out each submodule that the user has checked out, with the commit that is needed."""
    if not (parent.folder / ".gitmodules").exists():
        return
    for path, commit in _listed(parent):
        source = Git(checkout / path, parent.settings)
        if not (source.folder / ".git").exists() or not source.resolve(f"{commit}^{{commit}}"):
            continue
        own = git_dir / "modules" / path
        own.parent.mkdir(parents=True, exist_ok=True)
        options = ("--quiet", "--no-checkout", "--origin=origin", "--separate-git-dir", own)
        folder = parent.folder / path
        source.run("clone", *options, "--", ".", folder, env=_LOCAL_ONLY)
        module = _module(folder, own)
        module.run("checkout", "--quiet", "--force", "--detach", commit)
        module.run("update-ref", _CLONED, commit)
        if url := source.ask("config", "remote.origin.url"):
            module.run("config", "--", "remote.origin.url", url)
        fill(module, own, source.folder)


def with_work(parent: Git, git_dir: Path) -> list[str]:
    """Those that hold changes or commits which exist nowhere else, or of which that is unknown."""
    found = []
    for path, _ in _listed(parent):
        folder, own = parent.folder / path, git_dir / "modules" / path
        if not folder.is_dir() or not any(folder.iterdir()):
            continue
        module = _module(folder, own) if own.is_dir() else None
        known = ("--remotes", "--tags", f"--glob={_CLONED}*")
        if (
            module is None
            or module.status(untracked=True)
            or module.run("rev-list", "--max-count=1", "--all", "--not", *known)
            or with_work(module, own)
        ):
            found.append(path)
    return found


def _module(folder: Path, git_dir: Path) -> Git:
    return Git(folder, safe_settings(folder, folder, git_dir), git_dir)


def _listed(git: Git) -> list[tuple[str, str]]:
    entries = (line.partition("\t") for line in git.fields("ls-tree", "-r", "-d", "-z", "HEAD"))
    return [(path, head.split()[2]) for head, _, path in entries if head.startswith(_GITLINK)]
