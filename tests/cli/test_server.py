"""Starting and stopping the server, and getting into it."""

import os
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

from tests.cli.running import record, refused, said
from tests.support.server import alive, script
from tests.support.waiting import until


def test_run_starts_one_server_and_restart_and_stop_leave_agents_running(unstarted):
    home = unstarted
    assert "wakeful start" in refused(home, "ls")
    with ThreadPoolExecutor() as pool:
        tasks = list(pool.map(lambda _: said(home, "run", script({"sleep": 600})).strip(), "ab"))
    agents = [entry["pid"] for entry in home.wait_log("prompt", 2)]
    first = record(home, "start")["identity"]["pid"]
    assert os.getsid(first) == first

    second = record(home, "restart")["identity"]["pid"]
    assert not alive(first)
    stopped = said(home, "stop")
    assert "2 tasks will keep running" in stopped
    assert all(task in stopped for task in tasks)
    assert not alive(second)
    assert all(map(alive, agents))
    assert "2 runs will be taken up" in home.cli("doctor").stdout

    assert said(home, "stop", "--all").count("Canceled") == 2
    until(lambda: not home.processes(), "the keepers to end")
    assert "not running" in said(home, "stop")


def test_a_server_that_cannot_start_says_why(unstarted):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is already in use" in refused(unstarted, "start", "--port", str(port))


def test_restart_keeps_the_port_and_risks_nothing_on_a_bad_config(unstarted):
    server = unstarted.start()
    server.configure("max_runing = 2")
    assert "max_runing" in refused(server, "restart")
    assert server.process.poll() is None
    server.configure("port = 0")
    assert record(server, "restart")["url"] == server.url
    assert server.process.wait() == 0


def test_stop_asks_before_it_leaves_a_budgeted_task_running(terminal, server):
    parent = server.run({"ask": "Go on?", "options": ["Yes"]}, budget=5)
    child = server.run({"sleep": 600}, parent=parent)
    server.request(parent)
    server.wait_log("prompt", 2)
    assert "--yes" in refused(server, "stop")
    screen = terminal(server, "stop")
    assert child in screen.shows("leave them running?")
    assert server.process.poll() is None
    screen.enter("y")
    assert screen.exit_status() == server.process.wait() == 0


def test_inspect_asks_the_keeper_with_the_server_down(server):
    task = server.run({"sleep": 600})
    server.wait_log("prompt")
    recorded = server.wait(task, lambda now: now["supervision"]["capture"])["supervision"]
    server.kill()
    assert record(server, "inspect", task[:4]) == recorded

    said(server, "inspect", task, "--observer-parent")
    shown = said(server, "inspect", task, "--observer-parent")
    assert f"Current observing process · process {os.getpid()} · Observing process started" in shown
    server.start()
    now = server.wait(task, lambda now: now["continuity"])
    labels = [entry["label"] for entry in now["supervision"]["history"]]
    assert labels == ["Current observing process", "Current server"]
    assert record(server, "inspect", task)["history"] == now["supervision"]["history"]

    server.kill()
    os.kill(recorded["keeper"]["pid"], signal.SIGSTOP)
    assert record(server, "inspect", task)["liveness"] == "unknown"
    server.power_cut()
    assert record(server, "inspect", task)["liveness"] == "dead"
    assert "No keeper here" in refused(server, "inspect", "nope")


def test_a_token_has_its_scopes_until_it_is_revoked(shared):
    assert record(shared, "token", "create")["scopes"] == ["read", "run", "decide", "admin"]
    issued = record(shared, "token", "create", "--name", "reader", "--scope", "read")
    env = {**shared.env, "WAKEFUL_URL": shared.url, "WAKEFUL_TOKEN": issued["token"]}
    said(shared, "ls", env=env)
    assert "scope" in refused(shared, "run", "x", env=env)
    listed = said(shared, "token", "list")
    assert "reader" in listed
    assert issued["token"] not in listed
    said(shared, "token", "revoke", issued["id"])
    refused(shared, "ls", env=env)
    assert "'root' is no scope" in refused(shared, "token", "create", "--scope", "root", status=2)


def test_open_and_pair_give_links_that_work_once(terminal, shared):
    def redeemed(link):
        code = link.strip().partition("#pair=")[2]
        return shared.http.post("/pairings/redeem", json={"code": code}).is_success

    task = shared.run(start=False)
    link = said(shared, "open", task[:4], "--print")
    assert link.startswith(f"{shared.url}/tasks/{task}#pair=")
    assert [redeemed(link), redeemed(link)] == [True, False]

    browser = shared.folder / "browser"
    browser.write_text('#!/bin/sh\necho "$1" > "$0.opened"\n')
    browser.chmod(0o700)
    assert "pair=" not in said(shared, "open", env={**shared.env, "BROWSER": str(browser)})
    assert redeemed(browser.with_suffix(".opened").read_text())

    screen = terminal(shared, "pair")
    assert screen.exit_status() == 0
    assert "▄" in screen.text
    assert "public_url" in screen.text
    assert redeemed(re.search(r"http\S+", screen.text)[0])


def test_npx_fetches_an_agent_only_once_the_person_agrees(terminal, shared):
    folder = shared.folder / "only-npx"
    folder.mkdir()
    agent = shared.get("/agents")["items"][-1]["command"]
    (folder / "npx").write_text(f'#!/bin/sh\necho "$@" > "$0.ran"\nexec {" ".join(agent)}\n')
    (folder / "npx").chmod(0o700)
    env = {"PATH": str(folder)}
    arguments = ["run", "-a", "opencode", "Hello"]
    assert "--allow-download opencode" in refused(shared, *arguments, env=shared.env | env)
    screen = terminal(shared, *arguments, env=env)
    screen.shows("Let npx download and run opencode-ai@")
    screen.enter("")
    assert screen.exit_status() == 1
    assert not (folder / "npx.ran").exists()

    screen = terminal(shared, *arguments, env=env)
    screen.shows("Let npx download")
    screen.enter("y")
    screen.shows("Noted.")
    assert "opencode-ai@" in (folder / "npx.ran").read_text()
    assert re.search(r"scripted.*installed", said(shared, "agents"))
