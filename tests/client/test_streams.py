"""Streams miss nothing, repeat nothing, and never take silence for an end."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.waiting import until
from wakeful.client import Client, Problem, Removed, Unreachable, streams


def revisions_until_review(stream):
    seen = []
    for events in stream:
        seen += events
        if any(e.type == "state_changed" and e.data.state == "review" for e in events):
            return [event.revision for event in seen]
    raise AssertionError("the stream ended")


def test_each_event_comes_once_across_kills_of_the_server(server):
    first, go_first = server.gate("first")
    second, go_second = server.gate("second")
    task = server.run({"tools": 2000}, first, {"tools": 2000}, second, {"tools": 2000})
    client, changes = Client(home=server.home), []
    stream = client.stream(task, timeout=60, on_connection=changes.append)
    with ThreadPoolExecutor() as pool:
        followed = pool.submit(revisions_until_review, stream)
        waited = pool.submit(client.wait, task, timeout=60)
        for number, go in enumerate((go_first, go_second), 1):
            server.wait_log("waiting", number)
            server.kill()
            go()
            server.start()
            until(lambda n=number: changes.count(True) == n, "the stream to return")
    assert waited.result().state == "review"
    assert followed.result() == list(range(1, len(followed.result()) + 1))
    assert len(followed.result()) > 6000
    assert changes == [False, True, False, True]


def test_a_gap_in_the_stream_is_fetched(shared, wire):
    wait, go = shared.gate("gap")
    task = shared.run({"say": "lost on the way"}, wait)
    spoiled = []

    def blank_out(chunk):
        if b"lost on the way" not in chunk:
            return chunk
        spoiled.append(chunk)
        if b'"type":"text"' in chunk:
            go()
        return re.sub(rb"(?m)^data:", b":ata:", chunk)

    wire.faults = [blank_out]
    seen = revisions_until_review(Client(wire.url, shared.token).stream(task, timeout=30))
    assert spoiled
    assert seen == list(range(1, len(seen) + 1))


def test_a_connection_that_falls_silent_is_replaced(shared, wire, monkeypatch):
    monkeypatch.setattr(streams, "SILENCE", 0.2)
    task = shared.run()
    wire.faults = [lambda _: b""]
    assert revisions_until_review(Client(wire.url, shared.token).stream(task, timeout=30))[0] == 1


def test_waits_are_bounded_and_a_refusal_ends_them(shared, client, tmp_path):
    with pytest.raises(TimeoutError):
        client.wait(shared.run(start=False), timeout=0.1)
    with pytest.raises(Unreachable, match="has been away"):
        next(Client(home=tmp_path).stream("abc", patience=0.1))
    with pytest.raises(Problem) as raised:
        next(client.stream("nope"))
    assert raised.value.code == "not_found"


def test_watch_catches_up_with_what_changed_while_it_was_away(server):
    kept, archived = server.run(start=False), server.run(start=False)
    watch = Client(home=server.home).watch(timeout=30)
    assert {next(watch).id, next(watch).id} == {kept, archived}
    server.restart()
    server.post(f"/tasks/{archived}/archive")
    caught_up = next(watch)
    assert (caught_up.id, caught_up.archived) == (archived, True)
    server.post(f"/tasks/{kept}/rename", title="New")
    assert next(watch).title == "New"
    server.restart()
    server.post(f"/tasks/{archived}/delete")
    assert next(watch) == Removed(archived)
    watch.close()
