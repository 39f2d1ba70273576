"""The server as a user's service, under systemd or launchd.

Both managers would kill every keeper along with the server, unless told to end only the server.
Both also start it with a bare PATH, so the service is given that of the shell that installs it.
"""

import os
import re
import shlex
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from wakeful.core.problems import Problem
from wakeful.core.reports import Check
from wakeful.home import Home

SERVE = (sys.executable, "-P", "-m", "wakeful", "serve")
_PASSED_ON = re.compile(r"PATH|LANG|LC_ALL|TZ|WAKEFUL_DATABASE_URL|OTEL_\w+")
_REINSTALL = "Run `wakeful service install` again"


def output_file(home: Home) -> Path:
    """What a server in the background prints, such as why it could not start."""
    return home.path / "server.out"


def environment(home: Home) -> dict[str, str]:
    passed = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
    return passed | {"WAKEFUL_HOME": str(home.path)}


class Installed(NamedTuple):
    program: str
    environment: dict[str, str]
    spares_agents: bool


class Manager(ABC):
    file: Path
    advice: str

    @abstractmethod
    def definition(self, home: Home) -> bytes: ...

    @abstractmethod
    def read(self, definition: bytes) -> Installed: ...

    @abstractmethod
    def enable(self) -> None: ...

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def active(self) -> bool: ...

    @abstractmethod
    def disable(self) -> None:
        """Also stops the server."""

    def installed(self) -> Installed | None:
        try:
            return self.read(self.file.read_bytes())
        except FileNotFoundError:
            return None
        except (ValueError, LookupError):
            return Installed("", {}, False)

    def serves(self, home: Home) -> bool:
        installed = self.installed()
        return bool(installed and installed.environment.get("WAKEFUL_HOME") == str(home.path))

    def install(self, home: Home) -> None:
        """If the manager refuses, the file is left as it was."""
        definition = self.definition(home)
        before = self.file.read_bytes() if self.file.exists() else None
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.file.touch()
        self.file.chmod(0o600)  # A database's URL can hold a password.
        self.file.write_bytes(definition)
        try:
            self.enable()
        except Problem:
            if before is None:
                self.file.unlink()
            else:
                self.file.write_bytes(before)
            raise

    def uninstall(self) -> None:
        self.disable()
        self.file.unlink()

    def check(self, home: Home) -> Check:
        installed = self.installed()
        if installed is None:
            return Check("service", True, "Not installed; the server starts when a task is run")
        served = installed.environment.get("WAKEFUL_HOME")
        if served and served != str(home.path):
            return Check("service", True, f"Installed for another home, {served}")
        if fault := self._fault(installed):
            return Check("service", False, fault, _REINSTALL)
        if not self.active():
            detail = f"Installed in {self.file}, but not running"
            return Check("service", False, detail, "Run `wakeful restart`")
        return Check("service", True, f"Running, from {self.file}")

    def _fault(self, installed: Installed) -> str | None:
        from shutil import which

        from wakeful.drivers.profiles import BUILT_IN

        if not installed.spares_agents:
            return f"{self.file} would end the agents whenever the server stops"
        if not os.access(installed.program, os.X_OK):
            return f"It starts {installed.program}, which is gone"
        path = installed.environment.get("PATH", "")
        programs = ["git", "npx", *(profile.command[0] for profile in BUILT_IN.values())]
        if lost := [name for name in programs if which(name) and not which(name, path=path)]:
            return f"This shell finds {', '.join(lost)}, but the service's PATH does not: {path}"
        return None


class Systemd(Manager):
    UNIT = "wakeful.service"
    advice = "To keep it and its agents running after you log out: loginctl enable-linger"

    def __init__(self) -> None:
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.file = config / "systemd" / "user" / self.UNIT

    def definition(self, home: Home) -> bytes:
        lines = [
            "[Unit]",
            "Description=wakeful, the supervisor of agent tasks",
            "",
            "[Service]",
            "Type=exec",
            f"ExecStart={' '.join(map(self._quoted, SERVE))}",
            *(f"Environment={self._quoted(f'{k}={v}')}" for k, v in environment(home).items()),
            f"StandardOutput=append:{str(output_file(home)).replace('%', '%%')}",
            "Restart=on-failure",
            "RestartSec=1",
            "# Agents outlive the server, and one that runs out of memory ends alone.",
            "KillMode=process",
            "OOMPolicy=continue",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return os.fsencode("\n".join(lines) + "\n")

    @staticmethod
    def _quoted(word: str) -> str:
        if re.search(r"[\x00-\x1f\x7f]", word):
            name = word.partition("=")[0]
            raise Problem("invalid_request", f"A unit cannot hold the control character in {name}")
        return '"' + re.sub(r'(["\\])', r"\\\1", word).replace("%", "%%") + '"'

    def read(self, definition: bytes) -> Installed:
        text = os.fsdecode(definition).replace("%%", "%")

        def words(key: str) -> list[str]:
            return shlex.split(" ".join(re.findall(rf"^{key}=(.*)", text, re.MULTILINE)))

        return Installed(
            program=words("ExecStart")[0],
            environment=dict(word.split("=", 1) for word in words("Environment")),
            spares_agents=words("KillMode") + words("OOMPolicy") == ["process", "continue"],
        )

    def enable(self) -> None:
        _run("systemctl", "--user", "daemon-reload")
        _run("systemctl", "--user", "enable", self.UNIT)

    def start(self) -> None:
        _succeeds("systemctl", "--user", "reset-failed", self.UNIT)
        _run("systemctl", "--user", "restart", self.UNIT)

    def active(self) -> bool:
        return _succeeds("systemctl", "--user", "is-active", self.UNIT)

    def disable(self) -> None:
        _run("systemctl", "--user", "disable", "--now", self.UNIT)

    def uninstall(self) -> None:
        super().uninstall()
        _run("systemctl", "--user", "daemon-reload")


class Launchd(Manager):
    LABEL = "wakeful.server"
    advice = "It starts when you log in."

    def __init__(self) -> None:
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{self.LABEL}.plist"
        self.domain = f"gui/{os.getuid()}"
        self.target = f"{self.domain}/{self.LABEL}"

    def definition(self, home: Home) -> bytes:
        import plistlib

        return plistlib.dumps(
            {
                "Label": self.LABEL,
                "ProgramArguments": list(SERVE),
                "EnvironmentVariables": environment(home),
                "StandardOutPath": str(output_file(home)),
                "StandardErrorPath": str(output_file(home)),
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "AbandonProcessGroup": True,
                "ProcessType": "Interactive",  # Else macOS throttles it, and so its agents.
            }
        )

    def read(self, definition: bytes) -> Installed:
        import plistlib
        from xml.parsers.expat import ExpatError

        try:
            job = plistlib.loads(definition)
        except ExpatError as error:
            raise ValueError from error
        return Installed(
            program=job["ProgramArguments"][0],
            environment=job.get("EnvironmentVariables", {}),
            spares_agents=job.get("AbandonProcessGroup") is True,
        )

    def enable(self) -> None:
        _run("launchctl", "enable", self.target)

    def start(self) -> None:
        self.disable()  # launchd reads the file only when it loads the job.
        _run("launchctl", "bootstrap", self.domain, str(self.file))

    def active(self) -> bool:
        try:
            return "state = running" in _run("launchctl", "print", self.target)
        except Problem:
            return False

    def disable(self) -> None:
        if _succeeds("launchctl", "print", self.target):
            _run("launchctl", "bootout", self.target)


def manager() -> Manager:
    return Launchd() if sys.platform == "darwin" else Systemd()


def _run(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, errors="replace", timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Problem("temporarily_unavailable", f"Cannot run {command[0]}: {error}") from None
    if done.returncode:
        detail = f"`{shlex.join(command)}` failed: {done.stderr.strip() or done.stdout.strip()}"
        raise Problem("temporarily_unavailable", detail)
    return done.stdout


def _succeeds(*command: str) -> bool:
    try:
        _run(*command)
    except Problem:
        return False
    return True
