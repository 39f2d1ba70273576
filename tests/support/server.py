"""A real server process on a scratch home, and the scripted agent's own account of what it got."""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import httpx
import psutil

from tests.support.waiting import until
from wakeful.home import socket_path

SCRIPTED_AGENT = Path(__file__).with_name("scripted_agent.py")


def script(*steps):
    """A prompt that makes the scripted agent play these steps."""
    return "SCRIPT " + json.dumps(steps)


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Server:
    """Everything lives under `folder`. The port and the token stay the same across restarts."""

    def __init__(self, folder, config="", env=None, database=None):
        self.folder = Path(folder)
        self.home = self.folder / "home"
        self.work = self.folder / "work"
        self.logs = self.folder / "agent-logs"
        for path in (self.home, self.work, self.logs, self.folder / "user"):
            path.mkdir(parents=True, exist_ok=True)
        # Nothing of the developer's own: no coding client on the PATH, no key, no settings.
        self.env = {
            "HOME": str(self.folder / "user"),
            "PATH": "/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "WAKEFUL_DEBUG": "1",
            "WAKEFUL_HOME": str(self.home),
            **({"WAKEFUL_DATABASE_URL": database} if database else {}),
            **(env or {}),
        }
        self.command = [sys.executable, "-m", "wakeful"]
        self.port = 0
        self.process = self.url = self.token = self.http = None
        self.configure(config)

    def configure(self, config=""):
        """Write config.toml: this text, then the agent "scripted"."""
        command = json.dumps([sys.executable, "-I", "-S", str(SCRIPTED_AGENT), str(self.logs)])
        draft = self.home / "config.new"
        draft.write_text(f"{config}\n[agents.scripted]\ncommand = {command}\n")
        draft.replace(self.home / "config.toml")

    # The process

    def start(self):
        output = self.folder / "server.out"
        with output.open("wb") as file:
            self.process = subprocess.Popen(
                [*self.command, "serve", "--port", str(self.port)],
                env=self.env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )

        def listening():
            assert self.process.poll() is None, output.read_text()
            return output.read_text().partition("listening at ")[2].partition("\n")[0]

        self.url = until(listening, "the server to listen", 60)
        self.port = int(self.url.rpartition(":")[2])
        self.token = self.token or self.local("POST", "/tokens", {"name": "tests"})["token"]
        if self.http:
            self.http.close()
        self.http = self.client(self.token)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(30) == 0, (self.folder / "server.out").read_text()

    def restart(self):
        """`kill -9`, then start again."""
        self.kill()
        return self.start()

    def processes(self):
        """Keepers and all that they started: whatever names this home's runs."""
        runs, found, children = f"{self.home.resolve()}/runs/", [], defaultdict(list)
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                children[process.ppid()].append(process)
                command = process.cmdline()
                keeper = command[-2:-1] == ["keep"] and command[-1].startswith(runs)
                if keeper or process.environ().get("WAKEFUL_RUN", "").startswith(runs):
                    found.append(process)
        for process in found:
            found += children.pop(process.pid, [])
        return [process for process in dict.fromkeys(found) if alive(process.pid)]

    def power_cut(self):
        """Everything stops at the same instant."""
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGSTOP)
            self.kill()
        while victims := self.processes():
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for process in victims:
                    with contextlib.suppress(psutil.Error):
                        process.send_signal(number)

    def shutdown(self):
        """SIGTERM to everything, as the system sends before it goes down."""
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                process.terminate()
        self.stop()
        until(lambda: not self.processes(), "every process to end")

    def close(self):
        if self.http:
            self.http.close()
        self.power_cut()

    def as_fixture(self):
        """Yields itself, started. Afterwards no process is left, and it must have had no fault."""
        try:
            yield self.start()
        finally:
            self.close()
        assert not self.errors()

    def errors(self):
        """What the server has logged as its own faults."""
        log = self.home / "server.log"
        lines = log.read_text().splitlines() if log.exists() else []
        return [line for line in lines if line.startswith("ERROR") or '"level":"error"' in line]

    def cli(self, *arguments, **options):
        options = {"env": self.env, "cwd": self.work, "timeout": 60, **options}
        return subprocess.run(
            [*self.command, *arguments], capture_output=True, text=True, **options
        )

    # The API

    def client(self, token):
        headers = {"authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers=headers,
            timeout=30,
            trust_env=False,
            verify=False,
        )

    def local(self, method, path, body=None):
        """A call through the Unix socket."""
        with contextlib.closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            with socket_path(self.home / "server.sock") as name:
                connection.sock.connect(name)
            connection.request(method, f"/api/v1{path}", json.dumps(body or {}))
            return json.load(connection.getresponse())

    def get(self, path, **params):
        return _checked(self.http.get(path, params=params))

    def post(self, path, **body):
        return _checked(self.http.post(path, json=body))

    def run(self, *steps, **fields):
        """Start the scripted agent on these steps, and return the task's id."""
        if "command" not in fields:
            fields = {"agent": "scripted", "prompt": script(*steps), **fields}
        return self.post("/tasks", **{"cwd": str(self.work), **fields})["id"]

    def send(self, task_id, *steps):
        return self.post(f"/tasks/{task_id}/messages", text=script(*steps))["message"]

    def task(self, task_id):
        return self.get(f"/tasks/{task_id}")

    def wait(self, task_id, wanted, seconds=30):
        """The task, once it is in the state `wanted`, or once that function of it is true."""
        test = wanted if callable(wanted) else lambda task: task["state"] == wanted
        return until(
            lambda: task if test(task := self.task(task_id)) else None,
            lambda: f"{wanted}: {self.task(task_id)}\n{self.events(task_id)[-8:]}",
            seconds,
        )

    def request(self, task_id, kind=None):
        """The task's first pending request, once it has one."""

        def pending(task):
            return [request for request in task["pending"] if kind in (None, request["kind"])]

        return pending(self.wait(task_id, pending))[0]

    def respond(self, request, **response):
        """The raw reply, whatever its status."""
        return self.http.post(f"/requests/{request['id']}/respond", json=response)

    def decide(self, request, decision, **more):
        if decision == "approve":
            more = {"digest": request["digest"], **more}
        return _checked(self.respond(request, decision=decision, **more))

    def answer(self, request, label):
        question = request["questions"][0]
        option = next(option["id"] for option in question["options"] if option["label"] == label)
        return _checked(self.respond(request, answers={question["id"]: {"options": [option]}}))

    def events(self, task_id, type=None):
        found = []
        while items := self.get(f"/tasks/{task_id}/events", after=len(found))["items"]:
            found += items
        return [event for event in found if type in (None, event["type"])]

    def text(self, task_id):
        return "".join(event["data"]["text"] for event in self.events(task_id, "text"))

    # The agents' side

    def agent_log(self, event=None):
        """What really reached the scripted agents, in order."""
        texts = [path.read_text() for path in self.logs.glob("*.jsonl")]
        entries = [json.loads(line) for text in texts for line in text.split("\n")[:-1]]
        return sorted((e for e in entries if event in (None, e["event"])), key=lambda e: e["ns"])

    def wait_log(self, event, count=1, seconds=30):
        def enough():
            return found if len(found := self.agent_log(event)) >= count else None

        return until(enough, event, seconds)

    def gate(self, name="gate"):
        """A step at which the agent waits, and a function that lets it go on."""
        path = self.folder / name
        return {"wait_for": str(path)}, path.touch

    def signal(self, task_id, role, number):
        """Signal the task's "keeper" or its "agent", and return that process's pid."""
        pid = self.wait(task_id, lambda task: task["supervision"][role])["supervision"][role]["pid"]
        os.kill(pid, number)
        return pid


def _checked(response):
    assert response.is_success, f"{response.status_code} {response.text}"
    return response.json()
