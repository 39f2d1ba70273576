"""config.toml, read and checked."""

import difflib
import json
import re
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from wakeful.core import ledger, limits
from wakeful.core.problems import Problem
from wakeful.core.text import parse_duration, visible

Words = Annotated[tuple[str, ...], Meta(min_length=1)]
Text = Annotated[str, Meta(pattern=r"^[^\x00]+$")]
Variable = Annotated[str, Meta(pattern=r"^[^=\x00]+$")]


class Duration(float):
    """Seconds, written like "15m"."""


class Table(Struct, forbid_unknown_fields=True, frozen=True):
    pass


class AgentConfig(Table, frozen=True):
    """For a built-in agent, a key that is left out keeps its built-in value."""

    command: Words | None = None
    a2a: Annotated[str, Meta(pattern=r"^https?://\S+$")] | None = None
    env: dict[str, str] = {}
    check: Words | None = None
    mode: str | None = None
    model: str | None = None

    def __post_init__(self) -> None:
        if self.command and self.a2a:
            raise ValueError("an agent has a command or an a2a address, not both")


class Rule(Table, frozen=True):
    """A standing decision on approvals. It applies where all of its conditions hold."""

    action: Literal["allow", "deny"]
    command: str | None = None
    path: str | None = None
    kind: str | None = None
    agent: str | None = None

    def __post_init__(self) -> None:
        if not (self.command or self.path or self.kind):
            raise ValueError("a rule needs a command, a path or a kind")
        if (shown := visible(str(self))) != str(self):
            raise ValueError(f"a rule with an invisible character would not match: {shown}")

    def __str__(self) -> str:
        conditions = {name: getattr(self, name) for name in ("command", "path", "kind", "agent")}
        return " ".join([self.action, *(f'{k}="{v}"' for k, v in conditions.items() if v)])


class KubernetesConfig(Table, frozen=True):
    image: Text
    namespace: Text | None = None
    context: Text | None = None
    kubeconfig: Text | None = None
    resources: dict[Literal["requests", "limits"], dict[str, str | float]] = {}
    secrets: tuple[Text, ...] = ()
    """Secrets whose keys become the agent's variables."""
    volume: Text | None = None
    """A PersistentVolumeClaim, on which each task gets a folder."""
    pod: dict[str, Any] = {}
    """Further fields of the Pod's spec."""
    container: dict[str, Any] = {}

    def __post_init__(self) -> None:
        try:
            json.dumps([self.pod, self.container])
        except TypeError:
            raise ValueError("a Pod has no dates or times; put them in quotes") from None


class RunnerConfig(Table, frozen=True):
    ssh: Text | None = None
    ssh_options: tuple[Text, ...] = ()
    folder: Text | None = None
    """Where wakeful keeps its files on an SSH host."""
    kubernetes: KubernetesConfig | None = None
    python: Text = "python3"
    env: dict[Variable, Annotated[str, Meta(pattern=r"^[^\x00]*$")]] = {}
    pass_env: tuple[Variable, ...] = ()
    """The variables of the task's local environment that are sent."""
    commands: dict[str, Words] = {}
    """For an agent that is started differently there."""
    patience: Duration = Duration(10)

    def __post_init__(self) -> None:
        if (self.ssh is None) == (self.kubernetes is None):
            raise ValueError("a runner has either `ssh` or `kubernetes`")
        if self.ssh and not re.fullmatch(r"[^-\s]\S*", self.ssh):
            detail = "`ssh` must be one word that does not start with -"
            raise ValueError(f"{detail}; put options in `ssh_options`")
        if self.kubernetes and (self.ssh_options or self.folder):
            raise ValueError("`ssh_options` and `folder` are for an SSH runner")


class Config(Table, frozen=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 7477
    public_url: Annotated[str, Meta(pattern=r"^https?://[^/\s]+/?$")] | None = None
    allowed_hosts: tuple[str, ...] = ()
    default_agent: str | None = None
    max_running: Annotated[int, Meta(ge=1)] = 8
    approval_expiry: Duration = Duration(24 * 3600)
    park_after: Duration = Duration(15 * 60)
    start_timeout: Duration = Duration(5 * 60)
    daily_budget: Decimal | None = None
    prune_after: Duration | None = None
    notify: tuple[str, ...] = ()
    agents: dict[str, AgentConfig] = {}
    rules: tuple[Rule, ...] = ()
    runners: dict[str, RunnerConfig] = {}

    def __post_init__(self) -> None:
        if self.daily_budget is not None:
            ledger.amount(self.daily_budget, "daily_budget")


def load_config(path: Path) -> Config:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return Config()
    except UnicodeDecodeError:
        raise Problem("invalid_config", f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise Problem("invalid_config", f"{path}: {error}") from None
    try:
        _check_named_tables(document)
        return msgspec.convert(document, Config, dec_hook=_duration)
    except (msgspec.ValidationError, Problem) as error:
        raise Problem("invalid_config", f"{path}: {_explain(str(error))}") from None


def _check_named_tables(document: dict[str, Any]) -> None:
    """msgspec's errors leave out a dict's key, which here is the name that the user needs."""
    for key, shape in (("agents", AgentConfig), ("runners", RunnerConfig)):
        tables = document.get(key)
        for name, table in tables.items() if isinstance(tables, dict) else ():
            try:
                msgspec.convert(table, shape, dec_hook=_duration)
            except (msgspec.ValidationError, Problem) as error:
                raise msgspec.ValidationError(f"in [{key}.{name}]: {error}") from None


def _duration(_: type, value: object) -> Duration:
    seconds = parse_duration(str(value))
    if not 0 < seconds <= limits.SECONDS:
        raise ValueError(f"{value!r} must be more than nothing and at most a year")
    return Duration(seconds)


def _explain(message: str) -> str:
    message = message.replace("$.", "").replace(" | null", "")
    if unknown := re.search(r"Object contains unknown field `(.*?)`", message):
        keys = {key for table in Table.__subclasses__() for key in table.__struct_fields__}
        message = message.replace(unknown[0], f"unknown key `{unknown[1]}`")
        if unknown[1] in keys:
            return f"{message} (a key belongs to the [table] above it; is it under the right one?)"
        if close := difflib.get_close_matches(unknown[1].lower(), keys, n=1):
            return f"{message} (did you mean `{close[0]}`?)"
    return message


class ConfigFile:
    """The config as it is on disk now, so that an edit needs no restart."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stamp = self._stat()
        self.last_good = load_config(path)

    def current(self) -> Config:
        """Raises if the file has been edited into something invalid."""
        if (stamp := self._stat()) != self._stamp:
            self.last_good = load_config(self._path)
            self._stamp = stamp
        return self.last_good

    def _stat(self) -> tuple[int, int] | None:
        try:
            stat = self._path.stat()
        except OSError:
            return None
        return stat.st_mtime_ns, stat.st_size
