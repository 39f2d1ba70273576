"""The supervisors that are measured, behind one interface."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import psutil

from benchmarks.measure import Http
from tests.support.postgres import free_port
from tests.support.server import SCRIPTED_AGENT, Server, script
from tests.support.waiting import until


class Wakeful:
    name = "wakeful"
    burst = 100_000
    stored = 100_000

    def __init__(self, folder, database=None):
        self.server = Server(folder, "max_running = 1000", database=database)
        del self.server.env["WAKEFUL_DEBUG"]
        self.server.start()
        self.http = self.connect()

    def connect(self):
        return Http(self.server.port, self.server.token)

    def create(self, *steps, **more):
        body = {"agent": "scripted", "prompt": script(*steps), "cwd": str(self.server.work), **more}
        return self.http.call("POST", "/tasks", body)["id"]

    def watch(self, task_id):
        """Subscribes now, and gives what arrives."""
        stream = self.connect()
        stream.send("GET", f"/tasks/{task_id}/stream")
        parts = stream.parts()
        next(parts)
        return parts

    def approvals(self, task_id, parts):
        """For each request that arrives, a function that approves it."""
        for part in parts:
            for line in part.split(b"\n") if b"request_opened" in part else ():
                for event in json.loads(line[6:]) if line.startswith(b"data: ") else ():
                    if request := event["data"].get("request"):
                        path = f"/requests/{request['id']}/respond"
                        body = {"decision": "approve", "digest": request["digest"]}
                        yield lambda path=path, body=body: self.http.raw("POST", path, body)

    def list_tasks(self):
        return self.http.raw("GET", "/tasks?limit=50")

    def store_task(self):
        self.create({"say": "Stored."}, start=False)

    def kill(self):
        self.server.kill()

    def start(self, task_ids):
        """Returns once it has every task back."""
        self.server.start()
        self.http = self.connect()
        until(lambda: self.http.raw("GET", "/tasks").count(b"Server restarted") == len(task_ids))

    def processes(self):
        return [psutil.Process(self.server.process.pid), *self.server.processes()]

    def close(self):
        self.server.close()


class Kandev:
    """Run it only where there is no network but loopback: it checks for updates."""

    name = "Kandev"
    burst = 2000
    stored = 1000

    def __init__(self, folder, bundle):
        networks = [name for name, stats in psutil.net_if_stats().items() if stats.isup]
        assert networks == ["lo"], "run this under `unshare -n`, with only `lo` up"
        self.server = Server(folder)  # Only for its folders, and the agents' logs.
        self.port, self.bundle, programs = free_port(), Path(bundle), Path(folder) / "bin"
        programs.mkdir()
        agent = f"exec {sys.executable} -I -S {SCRIPTED_AGENT} {self.server.logs}"
        (programs / "kimi").write_text(f'#!/bin/sh\n[ "$1" = acp ] && {agent}\necho 1.0.0\n')
        (programs / "kimi").chmod(0o755)
        self.env = {
            "HOME": self.server.env["HOME"],
            "PATH": f"{programs}:/usr/bin:/bin",
            "KANDEV_BUNDLE_DIR": str(bundle),
            "KANDEV_SERVER_HOST": "127.0.0.1",
            "KANDEV_SERVER_PORT": str(self.port),
            "KANDEV_DOCKER_ENABLED": "false",
            "KANDEV_NO_BROWSER": "1",
            "KANDEV_FEATURES_AGENT_SURVIVAL": "true",
        }
        self.started = set()
        self._start()
        workspace = self.http.call("GET", "/workspaces")["workspaces"][0]["id"]
        workflow = self.http.call("GET", f"/workspaces/{workspace}/workflows")["workflows"][0]["id"]
        self.place = {"workspace_id": workspace, "workflow_id": workflow}
        self.profile = until(self._profile, "Kandev to find the agent", 60)

    def _start(self):
        self.process = subprocess.Popen(
            [self.bundle / "bin/kandev", "__backend"],
            env=self.env,
            cwd=self.server.work,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        until(self._answers, "Kandev to start", 60)

    def _answers(self):
        try:
            self.http = Http(self.port)
            return self.http.call("GET", "/workspaces")["workspaces"]
        except (OSError, AssertionError, IndexError):
            return None

    def _profile(self):
        agents = self.http.call("GET", "/agents")["agents"]
        return next(
            (p["id"] for a in agents if a["name"] == "kimi-acp" for p in a["profiles"]), None
        )

    def create(self, *steps, start=True):
        body = self.place | {"title": "Task", "description": script(*steps)}
        body |= {"start_agent": True, "agent_profile_id": self.profile} if start else {}
        return self.http.call("POST", "/tasks", body)["id"]

    def _session(self, task_id):
        path = f"/tasks/{task_id}/sessions"
        return until(lambda: self.http.call("GET", path)["sessions"])[0]["id"]

    def watch(self, task_id):
        from websockets.sync.client import connect

        self.socket = socket = connect(
            f"ws://127.0.0.1:{self.port}/ws", max_size=None, proxy=None, ping_interval=None
        )
        self._ask("session.subscribe", session_id=self._session(task_id))
        socket.recv()
        return iter(lambda: socket.recv(40, decode=False), None)

    def _ask(self, action, **payload):
        message = {
            "id": os.urandom(8).hex(),
            "type": "request",
            "action": action,
            "payload": payload,
        }
        self.socket.send(json.dumps(message))

    def approvals(self, task_id, parts):
        for line in (line for part in parts for line in part.split(b"\n")):
            if b"session.message.added" in line and b"permission_request" in line:
                message = json.loads(line)["payload"]
                ids = {key: message["metadata"][key] for key in ("request_id", "pending_id")}
                ids |= {"task_id": task_id, "session_id": message["session_id"]}
                yield lambda ids=ids: self._ask("permission.respond", **ids, option_id="once")

    def list_tasks(self):
        return self.http.raw("GET", f"/workspaces/{self.place['workspace_id']}/tasks?page_size=50")

    def store_task(self):
        self.create({"say": "Stored."}, start=False)

    def kill(self):
        self.processes()
        self.process.kill()
        self.process.wait()

    def start(self, task_ids):
        self._start()

    def processes(self):
        own = psutil.Process(self.process.pid)
        self.started |= {own, *own.children(recursive=True)}
        return [process for process in self.started if process.is_running()]

    def close(self):
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                self.started.update(process.children(recursive=True))
        for process in self.started:
            with contextlib.suppress(psutil.Error):
                process.kill()
        self.process.wait()
