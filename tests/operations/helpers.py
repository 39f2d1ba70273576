import contextlib
import sqlite3

import psycopg

from tests.support.server import script
from tests.support.waiting import until


def sql(server, statement):
    """Straight on the server's database, behind its back."""
    if url := server.env.get("WAKEFUL_DATABASE_URL"):
        connection = psycopg.connect(url, autocommit=True)
    else:
        connection = sqlite3.connect(server.home / "wakeful.db", isolation_level=None)
    with contextlib.closing(connection):
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def readiness(server):
    reply = server.http.get(f"{server.url}/readyz")
    assert reply.status_code == (200 if reply.json()["ok"] else 503)
    return {check["name"]: check for check in reply.json()["checks"]}


def turns(server, name, ok):
    """The readiness check, once it is so."""
    return until(lambda: c if (c := readiness(server)[name])["ok"] == ok else None, f"{name} {ok}")


def findings(server):
    return {check["name"]: check for check in server.get("/doctor")["checks"] if not check["ok"]}


def artifact(name, text):
    return {"call": "_wakeful/artifact", "params": {"name": name, "text": text, "final": True}}


def subtask(*steps):
    return {"call": "_wakeful/start_subtask", "params": {"key": "one", "prompt": script(*steps)}}


def finished(server, *steps, **fields):
    """A task that has been accepted, and whose agent is gone."""
    task_id = server.wait(server.run(*steps, **fields), "review")["id"]
    server.post(f"/tasks/{task_id}/accept")
    server.wait(task_id, lambda task: task["supervision"]["liveness"] == "dead")
    return task_id


def listed(server):
    return {task["id"] for task in server.get("/tasks", archived="any")["items"]}


def holding(folder, marker):
    """The files that hold a text."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if marker.encode() in path.read_bytes()]
