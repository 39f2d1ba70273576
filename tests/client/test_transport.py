"""Every call ends in bounded time, and has one effect however often it had to be sent."""

import signal

import pytest

from tests.client.wire import Last, reply
from wakeful.client import Client, Problem, Unreachable
from wakeful.core.shapes import NewTask

SPOILED = {
    "dropped": lambda _: None,
    "cut short": lambda _: Last(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"),
    "malformed": reply(200, b'{"hello": 1}'),
    "from a gateway": reply(502, b"<h1>Bad gateway</h1>"),
}


def held(server, **fields):
    return NewTask(str(server.work), prompt="Hello", start=False, **fields)


@pytest.mark.parametrize("fault", SPOILED)
def test_a_spoiled_reply_is_asked_for_again_with_one_effect(shared, client, wire, fault):
    wire.faults = [SPOILED[fault]] * 2
    task = Client(wire.url, shared.token).create(held(shared, title=fault))
    assert wire.connections == 3
    assert [each.id for each in client.all_tasks() if each.title == fault] == [task.id]


def test_an_approval_whose_reply_was_dropped_still_won_and_is_delivered_once(shared, client, wire):
    task = client.wait(shared.run({"permission": "ls"}))
    before = len(shared.agent_log("answered"))
    wire.faults = [SPOILED["dropped"]]
    assert Client(wire.url, shared.token).approve(task.pending[0]).claimed
    assert client.wait(task.id).state == "review"
    assert len(shared.agent_log("answered")) == before + 1


def test_with_no_reply_the_outcome_is_unknown_and_the_key_finds_it(shared, client, wire):
    wire.faults = [lambda _: b""] * 5
    with pytest.raises(Problem) as raised:
        Client(wire.url, shared.token, timeout=0.3).create(held(shared, title="silent"))
    assert raised.value.code == "outcome_unknown"
    task = client_for(shared).create(
        held(shared, title="silent"), key=raised.value.extra["idempotency_key"]
    )
    assert [each.id for each in client.all_tasks() if each.title == "silent"] == [task.id]


def client_for(server):
    return Client(server.url, server.token)


def test_a_frozen_server_is_told_from_an_absent_one(shared, tmp_path):
    shared.process.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(Unreachable, match=r"did not answer within 0\.2 s") as frozen:
            Client(home=shared.home, timeout=0.2).server()
    finally:
        shared.process.send_signal(signal.SIGCONT)
    with pytest.raises(Unreachable, match="not running") as absent:
        Client(home=tmp_path / ("long" * 40)).cancel("abc")
    assert (frozen.value.absent, absent.value.absent) == (False, True)


def test_a_reply_from_something_else_is_named_as_such(shared, wire):
    wire.faults = [reply(404, b"<h1>Not found</h1>")]
    with pytest.raises(Problem, match="HTTP 404, is not wakeful's"):
        Client(wire.url, shared.token).server()


def test_the_environments_token_goes_only_to_the_environments_address(shared, wire, monkeypatch):
    monkeypatch.setenv("WAKEFUL_URL", shared.url + "/")
    monkeypatch.setenv("WAKEFUL_TOKEN", shared.token + "\n")
    assert "tests" in Client().server().caller
    with pytest.raises(Problem) as raised:
        Client(wire.url).server()
    assert (raised.value.code, raised.value.status) == ("unauthorized", 401)


@pytest.mark.parametrize("url", ["box:7477", "ftp://box", "http://box:x", "http://me:pw@box"])
def test_a_malformed_address_is_refused_at_once(url):
    with pytest.raises(Problem, match="must look like"):
        Client(url)


def test_a_token_cannot_add_a_header(shared):
    with pytest.raises(Problem, match="characters that no token has"):
        Client(shared.url, "a\r\nHost: b")


def test_a_client_can_narrow_its_own_scopes(shared):
    narrowed = Client(home=shared.home, scopes=["read", "run"])
    request = narrowed.wait(shared.run({"permission": "ls"})).pending[0]
    with pytest.raises(Problem) as raised:
        narrowed.approve(request)
    assert raised.value.code == "forbidden"
