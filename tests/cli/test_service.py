"""The service's definitions, and its commands against a stand-in for `systemctl`."""

import plistlib
import shutil
import subprocess
import sys

import pytest

from tests.cli.running import record, refused, said
from tests.support.server import alive
from wakeful.cli.service import Launchd, Systemd
from wakeful.home import Home

# It runs the unit's own command, with the unit's own environment and nothing else.
SYSTEMCTL = """\
import os, re, shlex, subprocess, sys
with open(sys.argv[0] + ".calls", "a") as calls:
    print(*sys.argv[2:], file=calls)
if os.path.exists(sys.argv[0] + ".broken"):
    sys.exit("Failed to connect to bus")
if sys.argv[2] == "restart":
    with open(os.path.expanduser("~/.config/systemd/user/wakeful.service")) as file:
        unit = file.read()
    def words(key):
        return shlex.split(" ".join(re.findall(f"^{key}=(.*)", unit, re.M)))
    env = dict(word.split("=", 1) for word in words("Environment"))
    with open(words("StandardOutput")[0].removeprefix("append:"), "a") as out:
        subprocess.Popen(words("ExecStart"), env=env, stdout=out, stderr=out)
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")


@pytest.fixture
def systemctl(unstarted):
    path = unstarted.folder / "bin" / "systemctl"
    path.parent.mkdir()
    path.write_text(f"#!{sys.executable} -S\n{SYSTEMCTL}")
    path.chmod(0o700)
    unstarted.env["PATH"] = str(path.parent)
    return path


@pytest.fixture
def odd_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv("PATH", '/opt/my "tools"/100%h:/opt/$x\\y')
    monkeypatch.setenv("SOME_API_KEY", "secret")
    return Home(tmp_path / "50% of my home")


@pytest.mark.parametrize("kind", [Systemd, Launchd])
def test_a_definition_spares_agents_and_keeps_the_path_but_no_keys(kind, odd_home):
    definition = kind().definition(odd_home)
    installed = kind().read(definition)
    assert (installed.program, installed.spares_agents) == (sys.executable, True)
    assert installed.environment["PATH"] == '/opt/my "tools"/100%h:/opt/$x\\y'
    assert installed.environment["WAKEFUL_HOME"] == str(odd_home.path)
    assert b"secret" not in definition


def test_launchd_restarts_a_crash_but_not_a_stop(odd_home):
    job = plistlib.loads(Launchd().definition(odd_home))
    assert (job["KeepAlive"], job["AbandonProcessGroup"]) == ({"SuccessfulExit": False}, True)


ANALYZE = shutil.which("systemd-analyze")


@pytest.mark.skipif(not ANALYZE, reason="systemd is not installed")
def test_systemd_itself_finds_no_fault_in_the_unit(odd_home, tmp_path):
    unit = tmp_path / "wakeful.service"
    unit.write_bytes(Systemd().definition(odd_home))
    done = subprocess.run([ANALYZE, "verify", "--man=no", unit], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "wakeful.service" not in done.stderr


@on_linux
def test_install_takes_the_server_over_while_agents_go_on(unstarted, systemctl):
    home = unstarted.start()
    task = home.run({"sleep": 600})
    agent = home.wait_log("prompt")[0]["pid"]
    assert home.cli("service", "status").returncode == 1
    said(home, "service", "install")
    assert home.process.wait() == 0
    assert alive(agent)
    assert record(home, "show", task)["state"] == "working"
    assert "Running" in said(home, "service", "status")
    unit = home.folder / "user/.config/systemd/user/wakeful.service"
    assert unit.stat().st_mode & 0o077 == 0

    newer = home.folder / "newer"
    newer.mkdir()
    (newer / "npx").touch(0o700)
    status = home.cli("service", "status", env={**home.env, "PATH": f"{newer}:{systemctl.parent}"})
    assert "finds npx, but the service's PATH does not" in status.stdout
    unit.write_text(unit.read_text().replace("KillMode=process", ""))
    assert "would end the agents" in home.cli("service", "status").stdout

    said(home, "service", "uninstall")
    assert not unit.exists()
    assert "disable --now wakeful.service" in systemctl.with_suffix(".calls").read_text()


@on_linux
def test_a_refused_install_leaves_nothing(unstarted, systemctl):
    systemctl.with_suffix(".broken").touch()
    assert "Failed to connect to bus" in refused(unstarted, "service", "install")
    assert not list(unstarted.folder.glob("user/**/*.service"))
