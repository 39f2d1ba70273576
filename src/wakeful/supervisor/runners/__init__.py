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
    if name not in config.runners:
        others = f". Choose from: {', '.join(config.runners)}" if config.runners else ""
        raise Problem("unknown_runner", f"There is no [runners.{name}] in config.toml{others}")
    # Most servers have no other machine, and start sooner without these.
    from wakeful.supervisor.runners.kubernetes import Kubernetes
    from wakeful.supervisor.runners.ssh import Ssh

    return (Ssh if config.runners[name].ssh else Kubernetes)(name, config, home)
