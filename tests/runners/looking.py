"""What the runners' tests look at."""

import re
import subprocess
from pathlib import Path

GIT_ENV = {"PATH": "/usr/bin:/bin", "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *words):
    done = subprocess.run(["git", *words], cwd=folder, env=GIT_ENV, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, **files):
    """Commit these files, in a new repository if need be."""
    if not (folder / ".git").exists():
        git(folder, "init", "-qb", "main")
        git(folder, "config", "user.name", "Tester")
        git(folder, "config", "user.email", "tester@example.com")
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Change " + ", ".join(files))


def worktree(server, task_id) -> Path:
    return server.home / "worktrees" / task_id


def steps(server, task_id):
    titles = (event["data"].get("title", "") for event in server.events(task_id, "tool_call"))
    return [int(found[1]) for title in titles if (found := re.search(r"\[\[(\d+):", title))]


def output(server, task_id):
    return "".join(event["data"]["text"] for event in server.events(task_id, "output"))


def notices(server, task_id):
    return " ".join(event["data"]["text"] for event in server.events(task_id, "notice"))


def happened(server):
    """Of what reached the agents, the things that must never happen twice."""
    events = (entry["event"] for entry in server.agent_log())
    return [event for event in events if event in ("started", "prompt", "asked", "answered")]


def uncertain(task):
    return [warning["text"] for warning in task["warnings"]] == ["Task connection is uncertain"]


def parked(task):
    return task["state"] == "review" and task["parked"]
