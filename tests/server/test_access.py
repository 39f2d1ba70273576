"""Who may do what."""

import json
import sys

import pytest

from tests.support.waiting import until

AS_AGENT = """
import http.client, json, os, socket, sys
home, other, request = sys.argv[1:]
def call(method, path, body={}):
    connection = http.client.HTTPConnection("localhost")
    connection.sock = socket.socket(socket.AF_UNIX)
    os.chdir(home)
    connection.sock.connect("server.sock")
    connection.request(method, "/api/v1" + path, json.dumps(body))
    return connection.getresponse().status
own = os.environ["WAKEFUL_TASK"]
keeper = socket.socket(socket.AF_UNIX)
os.chdir(os.environ["WAKEFUL_RUN"])
keeper.connect("socket")
print(json.dumps({
    "keeper": keeper.recv(1).decode(),
    "allowed": [call("GET", f"/tasks/{own}"), call("GET", f"/tasks/{own}/events")],
    "refused": [
        call("GET", f"/tasks/{other}"), call("GET", "/tasks"), call("GET", "/stream"),
        call("GET", f"/requests/{request}"), call("GET", f"/requests?task={other}"),
        call("POST", f"/requests/{request}/respond", {"decision": "deny"}),
        call("POST", "/tokens"), call("POST", "/pairings"), call("POST", f"/tasks/{own}/cancel"),
        call("POST", "/pairings/redeem", {"code": "x"}), call("POST", "/server/stop"),
        call("POST", "/tasks", {"command": ["true"], "cwd": "/"}),
    ],
}))
"""


def with_scopes(server, *scopes):
    return server.client(server.post("/tokens", scopes=scopes)["token"])


def test_every_route_needs_a_token(shared):
    open_to_all = set()
    with shared.client(None) as anyone, shared.client("wk_wrong") as stranger:
        for path, methods in shared.get("/openapi.json")["paths"].items():
            for method in methods:
                url = shared.url + path.replace("{", "").replace("}", "")
                if {client.request(method, url).status_code for client in (anyone, stranger)} != {
                    401
                }:
                    open_to_all.add(path)
    assert open_to_all <= {"/healthz", "/readyz", "/api/v1/pairings/redeem"}


def test_scopes_limit_a_token(shared):
    request = shared.request(shared.run({"permission": "ls"}))
    task = {"agent": "scripted", "prompt": "Hi", "cwd": str(shared.work), "start": False}
    held_command = shared.run(command=["true"], start=False)
    with with_scopes(shared, "read") as reader, with_scopes(shared, "read", "run") as runner:
        assert reader.get("/tasks").status_code == 200
        assert reader.post("/tasks", json=task).status_code == 403
        assert runner.post("/tasks", json=task).status_code == 201
        for path, body in [
            ("/tasks", {"command": ["true"], "cwd": "/"}),
            ("/tasks", task | {"mode": "bypassPermissions"}),
            ("/tasks", task | {"env": {"LD_PRELOAD": "x"}}),
            (f"/tasks/{held_command}/start", {}),
            (f"/requests/{request['id']}/respond", {"decision": "deny"}),
            ("/tokens", {}),
            ("/pairings", {}),
        ]:
            assert runner.post(path, json=body).json()["code"] == "forbidden", path
    narrowed = shared.http.post("/tokens", headers={"Wakeful-Scopes": "read,run"})
    assert narrowed.status_code == 403


def test_an_agents_processes_can_only_read_their_own_task(shared):
    other = shared.run({"permission": "ls"})
    request = shared.request(other)
    # As an orphan in a session of its own, which still descends from its keeper.
    line = 'setsid "$@" > seen.new && mv seen.new seen &\nuntil [ -e seen ]; do sleep 0.02; done'
    probe = [sys.executable, "-c", AS_AGENT, str(shared.home), other, request["id"]]
    shared.wait(shared.run(command=["sh", "-c", line, "sh", *probe]), "completed")
    seen = json.loads((shared.work / "seen").read_text())
    assert seen == {"keeper": "r", "allowed": [200, 200], "refused": [403] * 12}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example:80"},
        {"Origin": "https://evil.example"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_another_sites_page_or_name_is_refused(shared, headers):
    assert shared.http.get("/tasks", headers=headers).status_code == 403
    assert shared.http.get(shared.url, headers=headers).status_code == 403


def test_configured_names_are_answered(servers):
    server = servers('public_url = "https://box.example"\nallowed_hosts = ["nas"]').start()
    for headers in [{"Host": "nas:80"}, {"Host": "box.example"}, {"Origin": "https://box.example"}]:
        assert server.http.get("/tasks", headers=headers).status_code == 200


def test_a_pairing_link_works_once_and_a_revoked_device_loses_its_stream(shared):
    code = shared.post("/pairings")["path"].partition("=")[2]
    with shared.client(None) as anyone:
        device = anyone.post("/pairings/redeem", json={"code": code, "name": "Phone"}).json()
        assert anyone.post("/pairings/redeem", json={"code": code}).status_code == 410
    assert device["id"] in [token["id"] for token in shared.get("/tokens")["items"]]
    with shared.client(device["token"]) as phone:
        with phone.stream("GET", "/stream") as stream:
            lines = stream.iter_lines()
            assert next(lines) == "event: hello"
            shared.post(f"/tokens/{device['id']}/revoke")
            secret = shared.run(start=False)
            assert secret not in "".join(lines)
        assert phone.get("/tasks").status_code == 401


def test_a_process_gains_nothing_when_its_keeper_dies(server):
    line = (
        "trap '' TERM; touch up; until [ -e go ]; do sleep 0.01; done; \"$@\" token create 2> said"
    )
    task_id = server.run(command=["sh", "-c", line, "sh", *server.command])
    until((server.work / "up").exists)
    server.kill()  # Or it would end the process.
    (keeper,) = (process for process in server.processes() if "keep" in process.cmdline())
    keeper.kill()
    (server.home / "runs" / f"{task_id}-1/agent").unlink()
    server.start()
    (server.work / "go").touch()
    until(lambda: not server.processes())
    assert "can only read that task" in (server.work / "said").read_text()
