"""The variables that a task's processes get. They are kept in a private file, not the record."""

import os
from pathlib import Path

from wakeful.core.problems import Problem
from wakeful.home import Home
from wakeful.keeper import frames

_SECRETS = ("WAKEFUL_TOKEN", "WAKEFUL_DATABASE_URL", "WAKEFUL_URL")


def check(env: dict[str, str]) -> None:
    for name, value in env.items():
        if not name or "=" in name or "\0" in name + value:
            raise Problem("invalid_request", f"{name[:80]!r} cannot be an environment variable")


def save(home: Home, task_id: str, env: dict[str, str]) -> Path:
    path = home.environments / task_id
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(frames.pack(**_without_secrets(env)))
        file.flush()
        os.fsync(file.fileno())
    return path


def saved(home: Home, task_id: str) -> dict[str, str] | None:
    try:
        return frames.unpack((home.environments / task_id).read_bytes())
    except FileNotFoundError:
        return None


def base(env: dict[str, str] | None) -> dict[str, str]:
    """That of the command which made the task, or else the server's."""
    return _without_secrets(dict(os.environ)) if env is None else env


def _without_secrets(env: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in _SECRETS}
