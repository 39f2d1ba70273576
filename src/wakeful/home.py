"""Where wakeful keeps its files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_SOCKET_PATH_BYTES = 100


class Home:
    def __init__(self, path: Path | str | None = None) -> None:
        path = path or os.environ.get("WAKEFUL_HOME")
        if not path:
            import platformdirs

            path = platformdirs.user_data_path("wakeful")
        self.path = Path(path).expanduser().resolve()
        self.config = self.path / "config.toml"
        self.database = self.path / "wakeful.db"
        self.lock = self.path / "server.lock"
        self.socket = self.path / "server.sock"
        self.log = self.path / "server.log"
        self.runs = self.path / "runs"
        self.environments = self.path / "environments"
        self.states = self.path / "states"
        """A folder for each task's agent to keep its own state in."""
        self.worktrees = self.path / "worktrees"
        self.setups = self.path / "setups"
        """One file for each set-up command that a person has approved for good."""
        self.backups = self.path / "backups"
        self.downloads = self.path / "downloads"
        """One empty file for each package that a person has let npx fetch."""

    def create(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        self.path.chmod(0o700)
        for folder in (self.runs, self.environments, self.states, self.downloads):
            folder.mkdir(0o700, exist_ok=True)


@contextmanager
def socket_path(path: Path) -> Iterator[str]:
    """A name for a Unix socket that is short enough to bind or connect to."""
    if len(os.fsencode(path)) <= _SOCKET_PATH_BYTES:
        yield str(path)
        return
    import tempfile

    with tempfile.TemporaryDirectory(prefix="wakeful-", dir="/tmp") as short:
        os.symlink(path.parent, f"{short}/d")
        yield f"{short}/d/{path.name}"
