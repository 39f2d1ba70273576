"""A user's checkout, and tasks that work on it."""

import contextlib
import os
import subprocess
from pathlib import Path

from tests.support.waiting import until

ENV = {
    "PATH": "/usr/bin:/bin",
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{who}_NAME": "Tester" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "tester@example.com" for who in ("AUTHOR", "COMMITTER")},
}
GIT = "git -c user.name=Agent -c user.email=agent@example.com"


def shell(line):
    return {"shell": f"({line}) >&2"}


class Repo:
    def __init__(self, path, server, files=None):
        self.path, self.server = Path(path), server
        self.path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-b", "main")
        if files:
            self.commit(files)

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.path, env=ENV, capture_output=True)
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout).strip()

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def read(self, name):
        return (self.path / name).read_text()

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-m", "Change")

    def state(self):
        """All that a failed merge must leave as it was."""
        return self.git("for-each-ref"), self.git("status", "--porcelain"), self.git("diff", "HEAD")

    def start(self, line="true", **fields):
        return self.server.run(shell(line), **{"cwd": str(self.path), **fields})

    def work(self, line="true", **fields):
        """A task that has run this shell line and is ready for review."""
        return self.server.wait(self.start(line, **fields), "review")

    def more(self, task, line):
        ended = len(self.server.events(task["id"], "turn_ended"))
        self.server.send(task["id"], shell(line))
        until(lambda: len(self.server.events(task["id"], "turn_ended")) > ended)
        return self.server.wait(task["id"], "review")

    def changes(self, task):
        return self.server.get(f"/tasks/{task['id']}/changes")

    def changed(self, task):
        return {file["path"]: file["status"] for file in self.changes(task)["files"]}

    def accept(self, task, **body):
        return self.server.http.post(f"/tasks/{task['id']}/accept", json=body)

    def merge(self, task):
        reply = self.accept(task, merge=True, reviewed=self.changes(task)["tree"])
        assert reply.status_code == 200, reply.text
        return reply.json()

    def folder(self, task):
        return self.server.home / "worktrees" / task["id"]

    def released(self, task):
        until(lambda: not list(self.folder(task).parent.glob(f"{task['id']}*")), "its removal")

    def saved(self, task, name):
        return self.git("show", f"{task['workspace']['branch']}:{name}")

    def notices(self, task):
        return [event["data"]["text"] for event in self.server.events(task["id"], "notice")]

    @contextlib.contextmanager
    def slow_checkouts(self):
        """Until the block ends, the server's git stalls at any file with the filter `slow`."""
        gate = self.server.folder / "gate"
        slow = f"touch {gate}.reached; until test -e {gate}; do sleep 0.02; done; cat"
        (self.server.folder / "user/.gitconfig").write_text(f'[filter "slow"]\nsmudge = "{slow}"')
        try:
            yield lambda: until(gate.with_suffix(".reached").exists)
        finally:
            gate.touch()
