"""People on bad connections, who keep tasks going and remember what they were told."""

import contextlib
import itertools
import json
import socket
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.support.server import script

OPEN = "queued,working,needs_input,review"


class People:
    def __init__(self, server, random, runner):
        self.server, self.random, self.runner = server, random, runner
        self.created = {}
        """Each task's own word, which is in its prompt and its requests."""
        self.won = {}
        """Each request that the server said had been settled, with the response."""
        self.canceled = set()
        self.watched = {}
        """The events that a slow reader was given, by task."""
        self.counts = Counter()
        self._words = (f"w{number}x" for number in itertools.count())
        self._making = True
        self._over = threading.Event()

    @contextlib.contextmanager
    def at_work(self, tasks):
        """On leaving, no more tasks are made, and those that are open are seen to their end."""
        self.http = self.server.client(self.server.token)
        with self.http, ThreadPoolExecutor(2) as pool:
            working, reading = pool.submit(self._work, tasks), pool.submit(self._read_slowly)
            try:
                yield
                self._making = False
                working.result(180)
            except TimeoutError:
                stuck = self.call("GET", f"/tasks?state={OPEN}").json()["items"]
                raise AssertionError(f"tasks are stuck: {stuck[:2]}") from None
            finally:
                self._over.set()
            reading.result()

    def call(self, method, path, body=None):
        """Until there is a definite reply. Some are first sent by a client that hangs up."""
        key = uuid.uuid4().hex
        if method == "POST" and self.random.random() < 0.3:
            self._send_and_hang_up(path, json.dumps(body), key)
        while not self._over.is_set():
            with contextlib.suppress(httpx.TransportError):
                reply = self.http.request(method, path, json=body, headers={"Idempotency-Key": key})
                if reply.status_code not in (503, 504):
                    assert reply.status_code < 500, reply.text
                    return reply
            time.sleep(0.05)
        raise InterruptedError

    def _send_and_hang_up(self, path, body, key):
        request = (
            f"POST /api/v1{path} HTTP/1.1\r\nHost: localhost\r\nIdempotency-Key: {key}\r\n"
            f"Authorization: Bearer {self.server.token}\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}"
        )
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self.server.port)) as wire,
        ):
            wire.sendall(request.encode())
            time.sleep(0.002)
            self.counts["lost replies"] += 1

    def _work(self, most):
        while True:
            tasks = self.call("GET", f"/tasks?state={OPEN}&limit=1000").json()["items"]
            for request in self.call("GET", "/requests").json()["items"]:
                self._respond(request)
            for task in tasks:
                self._mind(task)
            if not self._making and not tasks and not self.call("GET", "/requests").json()["items"]:
                return
            for _ in range(most - len(tasks) if self._making else 0):
                self._create(
                    self.random.choice(tasks)["id"]
                    if tasks and self.random.random() < 0.2
                    else None
                )
            time.sleep(0.1)

    def _create(self, parent):
        word = next(self._words)
        steps = [{"say": word}]
        for number in range(self.random.randint(2, 5)):
            about = f"{word} {number}"
            steps.append({"tools": self.random.randint(1, 150), "rate": 200})
            steps.append(
                self.random.choice([{"permission": about}, {"ask": about, "options": ["a", "b"]}])
            )
        runner = self.runner if self.random.random() < 0.04 else None
        body = {"agent": "scripted", "prompt": script(*steps), "cwd": str(self.server.work)}
        reply = self.call("POST", "/tasks", body | {"parent": parent, "runner": runner})
        if reply.status_code == 201:
            self.created[reply.json()["id"]] = word
            self.counts["tasks"] += 1
        else:
            assert reply.json()["code"] == "wrong_state", reply.text

    def _respond(self, request):
        if request["kind"] == "question":
            response = {"answers": {"choice": {"options": [self.random.choice("12")]}}}
        elif request["kind"] == "failure":
            response = {"decision": "retry" if request["round"] < 3 else "cancel"}
        elif self.random.random() < 0.7:
            response = {"decision": "approve", "digest": request["digest"]}
        else:
            response = {"decision": "deny"}
        reply = self.call("POST", f"/requests/{request['id']}/respond", response)
        assert reply.status_code in (200, 410) or reply.json()["code"] == "wrong_state", reply.text
        if reply.status_code == 200:
            self.won[request["id"]] = response
            self.counts["responses"] += 1

    def _mind(self, task):
        path = f"/tasks/{task['id']}"
        if (
            self.random.random() < 0.004
            and not self.call("POST", f"{path}/cancel", {}).json()["note"]
        ):
            self.canceled.add(task["id"])
        elif "accept" in task["actions"]:
            self.call("POST", f"{path}/accept", {})
        elif "continue" in task["actions"] and not task["pending"]:
            self.call("POST", f"{path}/resume", {"continue": True})

    def _read_slowly(self):
        for turn in itertools.count():
            if self._over.wait(0.05):
                return
            for task_id in list(self.created)[-1 - turn % 3 :][:1]:
                seen = self.watched.setdefault(task_id, [])
                cursor = {"Last-Event-ID": str(len(seen))}
                with (
                    contextlib.suppress(httpx.HTTPError),
                    self.http.stream(
                        "GET", f"/tasks/{task_id}/stream", headers=cursor, timeout=0.5
                    ) as reply,
                ):
                    for line in itertools.islice(reply.iter_lines(), 100):
                        seen += json.loads(line[6:]) if line.startswith("data: ") else []
                        time.sleep(0.005)
