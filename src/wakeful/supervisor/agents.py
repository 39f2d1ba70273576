"""Finding an agent's program: on the PATH, or through npx once a person has agreed."""

import os
import shutil
from pathlib import Path
from urllib.parse import quote

from wakeful.config import Config
from wakeful.core.problems import Problem
from wakeful.core.shapes import AgentInfo
from wakeful.core.task import Task
from wakeful.drivers.profiles import Profile, profiles
from wakeful.home import Home


def named(config: Config, name: str) -> Profile:
    known = profiles(config)
    if name not in known:
        detail = f"There is no agent {name!r}. Choose from: {', '.join(known)}"
        raise Problem("unknown_agent", detail, agents=list(known))
    if not known[name].command:
        raise Problem("invalid_config", f"[agents.{name}] in config.toml needs a `command`")
    return known[name]


def profile_of(task: Task, config: Config) -> Profile | None:
    return profiles(config).get(task.spec.agent or "")


def chosen(config: Config, name: str | None, env: dict[str, str], home: Home) -> Profile:
    """With no name: the configured default, or the only agent that is installed."""
    if name := name or config.default_agent:
        return named(config, name)
    found = describe(config, env, home)
    usable = [agent.name for agent in found if agent.status in ("installed", "through_npx")]
    if len(usable) == 1:
        return named(config, usable[0])
    choices = usable or [agent.name for agent in found]
    lead = "Several agents are installed" if usable else "No agent is installed"
    detail = f"{lead}. Name one, or set default_agent in config.toml: {', '.join(choices)}"
    raise Problem("unknown_agent", detail, agents=choices)


def describe(config: Config, env: dict[str, str], home: Home) -> list[AgentInfo]:
    found = []
    for name, profile in profiles(config).items():
        info = AgentInfo(
            name=name,
            status="missing",
            command=profile.command,
            package=profile.package,
            asking_mode=profile.mode,
            reports_cost=profile.reports_cost,
            default=name == config.default_agent,
        )
        variables = env | profile.env
        if profile.command and _which(profile.command[0], variables, str(home.path)):
            info.status = "installed"
        elif profile.package and _which("npx", variables, str(home.path)):
            info.status = "through_npx" if _agreement(home, profile).exists() else "downloadable"
        found.append(info)
    return found


def allow_download(home: Home, profile: Profile) -> None:
    if not profile.package:
        raise Problem("invalid_request", f"wakeful knows no package for {profile.name}")
    _agreement(home, profile).touch()


def command_for(profile: Profile, env: dict[str, str], cwd: str, home: Home) -> tuple[str, ...]:
    env = env | profile.env
    program = profile.command[0]
    if _which(program, env, cwd):
        return profile.command
    detail = _not_found(program, env, cwd)
    if not profile.package:
        raise Problem("agent_not_installed", detail)
    detail += f". Install it with `npm install -g {profile.package}`"
    if not _which("npx", env, cwd):
        raise Problem("agent_not_installed", detail)
    if not _agreement(home, profile).exists():
        detail += ", or let wakeful fetch it with npx"
        raise Problem("agent_not_installed", detail, agent=profile.name, package=profile.package)
    # With --prefix, the task's folder cannot put a package or a registry of its own in its place.
    npx = ("npx", "--yes", f"--prefix={home.downloads}", f"--package={profile.package}", "--")
    return (*npx, *profile.command)


def check_command(command: tuple[str, ...], env: dict[str, str], cwd: str) -> None:
    if not _which(command[0], env, cwd):
        raise Problem("invalid_request", _not_found(command[0], env, cwd))


def _agreement(home: Home, profile: Profile) -> Path:
    return home.downloads / quote(profile.package or "", safe="@")


def _which(program: str, env: dict[str, str], cwd: str) -> str | None:
    if "/" in program:
        return shutil.which(os.path.join(cwd, program))
    return shutil.which(program, path=env.get("PATH", os.defpath))


def _not_found(program: str, env: dict[str, str], cwd: str) -> str:
    if "/" in program:
        return f"`{os.path.join(cwd, program)}` is not an executable file"
    return f"`{program}` was not found on the PATH ({env.get('PATH', os.defpath)})"
