"""Where a keeper runs. Runners differ only in how it is launched and how its bytes are carried."""

from wakeful.config import Config
from wakeful.core.problems import Problem
from wakeful.home import Home
from wakeful.supervisor.runners.base import Runner
from wakeful.supervisor.runners.local import Local


def names(config: Config) -> tuple[str, ...]:
    return tuple(config.runners)


def named(name: str | None, config: Config, home: Home) -> Runner:
    """None is this machine."""
    if name is None:
        return Local(home, config)
    raise Problem("unknown_runner", f"There is no [runners.{name}] in config.toml")
