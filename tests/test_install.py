"""Installing as a user does, outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
pytestmark = pytest.mark.timeout(600)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="needs a git checkout")
def test_a_wheel_built_from_the_git_url_runs_the_demo_with_no_node(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    run(*pip, "wheel", "--no-deps", f"git+file://{CHECKOUT}", cwd=tmp_path)
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    run(*pip, "--python", python, "install", "--no-compile", *tmp_path.glob("*.whl"))
    assert list(tmp_path.glob("venv/lib/*/site-packages/wakeful/api/page/index.html"))
    (programs := tmp_path / "bin").mkdir()
    (programs / "sh").symlink_to(shutil.which("sh"))
    env = {"HOME": str(tmp_path), "PATH": str(programs), "LANG": "C.UTF-8"}
    shown = run(
        python.with_name("wakeful"), "demo", env=env, cwd=tmp_path, stdin=subprocess.DEVNULL
    )
    assert "killed once. By the record, the agent was started once and prompted once." in shown
