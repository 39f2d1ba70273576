import asyncio
import itertools
from functools import partial

import pytest
from a2a import helpers, types
from a2a.server.context import ServerCallContext

from tests.a2a.peer import words
from wakeful.a2a.bridge import relay
from wakeful.a2a.content import File, files_of
from wakeful.a2a.remote import read_settings
from wakeful.sdk.steps import Budget
from wakeful.sdk.testing import Published, Trial

RESEND = "The message may already have reached the remote agent. Send it again?"


@pytest.fixture(autouse=True)
def no_waits_between_attempts(monkeypatch):
    monkeypatch.setattr(Budget, "delays", lambda budget: [0] * budget.attempts)


def bridge(peer, environment=(), **script):
    return Trial(partial(relay, read_settings(peer.url, dict(environment))), **script)


async def asks_for_a_colour(update, text):
    if text == "go":
        await update.requires_input(words(update, "Which colour?"))
    else:
        await update.complete(words(update, f"Painted {text}"))


@pytest.mark.parametrize(
    ("binding", "path", "version", "streaming"),
    [
        ("JSONRPC", "/rpc", "1.0", True),
        ("JSONRPC", "/rpc", "1.0", False),
        ("JSONRPC", "/rpc", "0.3", True),
        ("HTTP+JSON", "/rest", "1.0", True),
    ],
)
def test_messages_and_artifacts_arrive(peer, binding, path, version, streaming):
    [interface] = peer.card.supported_interfaces
    interface.url, interface.protocol_binding = peer.url + path, binding
    interface.protocol_version, peer.card.capabilities.streaming = version, streaming
    trial = bridge(peer)

    async def behave(update, text):
        await update.start_work(words(update, "Writing"))
        await update.add_artifact([types.Part(text="one ")], "a", "notes.md")
        await peer.until(lambda: trial.artifacts)
        await update.add_artifact([types.Part(text="two")], "a", append=True)
        await update.complete(words(update, "Written"))

    peer.behave = behave
    assert trial.run("go") == "finished"
    assert trial.said == ["Writing", "Written"]
    versions = trial.artifacts["notes.md"]
    assert (versions[0], versions[-1]) == (Published("one ", False), Published("one two", True))


def test_every_request_carries_the_trace_context(peer):
    traceparent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"

    async def traced(task, prompt):
        task.traceparent = traceparent
        await relay(read_settings(peer.url, {}), task, prompt)

    Trial(traced).run("go")
    assert {headers["traceparent"] for headers in peer.headers} == {traceparent}


def test_a_plain_reply_needs_no_task(peer):
    peer.plain_reply = "Hello"
    trial = bridge(peer)
    assert (trial.run("hi"), trial.said) == ("finished", ["Hello"])


def test_an_answer_goes_to_the_same_task_and_the_next_prompt_to_the_same_context(peer):
    peer.behave = asks_for_a_colour
    trial = bridge(peer, answers={"Which colour?": "red"})
    trial.run("go")
    trial.run("blue")
    assert trial.said == ["Painted red", "Painted blue"]
    first, answer, later = peer.heard
    assert first.task_id == answer.task_id != later.task_id
    assert first.context_id == later.context_id


def test_a_skipped_question_cancels_the_remote_task(peer):
    peer.behave = asks_for_a_colour
    assert bridge(peer, answers={"Which colour?": None}).run("go") == "finished"
    assert peer.canceled == [peer.heard[0].task_id]


def test_a_need_for_authorisation_is_a_choice_that_takes_no_secret(peer):
    async def behave(update, text):
        if text == "go":
            return await update.requires_auth(words(update, "Sign in at the portal"))
        return await update.complete()

    peer.behave = behave
    trial = bridge(peer, answers={"The remote agent needs you to authorise it": "I have done so"})
    assert (trial.run("go"), trial.said) == ("finished", ["Peer has finished."])
    assert trial.questions[0].detail == "Sign in at the portal"


@pytest.mark.parametrize(
    ("method", "fault"),
    [
        ("SubscribeToTask", "cut"),
        ("SubscribeToTask", "hang"),
        ("SubscribeToTask", "refuse"),
        ("GetTask", "refuse"),
    ],
)
def test_a_dropped_stream_or_a_timeout_is_followed_by_a_fetch(peer, method, fault):
    async def behave(update, text):
        await peer.until(lambda: peer.calls[method] > 1)
        await update.complete(words(update, "The real end"))

    peer.behave, peer.faults = behave, {method: iter([fault] * 2)}
    trial = bridge(peer, {"A2A_TIMEOUT": "1s"})
    assert trial.run("go") == "finished"
    assert (trial.said, trial.failures, len(peer.heard)) == (["The real end"], [], 1)


def test_an_agent_that_stays_silent_is_a_failure_and_a_retry_only_looks_again(peer):
    peer.faults = {"GetTask": itertools.repeat("hang")}
    trial = bridge(peer, {"A2A_TIMEOUT": "1s"})
    assert trial.run("go") == "stopped"
    assert (trial.failures[0]["code"], trial.said) == ("remote_unreachable", [])
    peer.faults = {}
    assert trial.resume() == "finished"
    assert (trial.said, len(peer.heard)) == (["You said go"], 1)


def test_an_unavailable_agent_spends_the_budget(peer):
    peer.faults = {"/.well-known/agent-card.json": iter(["refuse"] * 3)}
    trial = bridge(peer, decisions=["retry"])
    assert trial.run("go") == "finished"
    [failure] = trial.failures
    assert (failure["code"], len(failure["tried"])) == ("remote_unavailable", 3)


@pytest.mark.parametrize("fault", ["lose", "refuse"])
def test_a_message_arrives_once_whether_it_or_its_reply_was_lost(peer, fault):
    peer.faults = {"SendMessage": iter([fault])}
    trial = bridge(peer)
    assert trial.run("go") == "finished"
    assert (trial.said, len(peer.heard)) == (["You said go"], 1)


def test_a_message_in_doubt_is_sent_again_only_by_a_persons_choice(peer):
    peer.faults = {"SendMessage": iter(["lose"]), "ListTasks": itertools.repeat("refuse")}
    trial = bridge(peer, answers={RESEND: None})
    trial.run("go")
    assert (len(trial.questions), len(peer.heard)) == (1, 1)


@pytest.mark.parametrize(
    ("end", "code"), [("failed", "remote_failed"), ("reject", "remote_rejected")]
)
def test_a_remote_failure_is_shown_and_its_retry_is_a_new_remote_task(peer, end, code):
    async def behave(update, text):
        await getattr(update, end if len(peer.heard) == 1 else "complete")(words(update, "Because"))

    peer.behave = behave
    trial = bridge(peer)
    assert trial.run("go") == "stopped"
    [failure] = trial.failures
    assert (failure["code"], len(peer.heard)) == (code, 1)
    assert failure["reason"].endswith(": Because")
    assert trial.resume() == "finished"
    assert len({message.task_id for message in peer.heard}) == 2


def test_a_task_that_the_agent_has_forgotten_is_not_taken_as_finished(peer):
    peer.faults = {"GetTask": itertools.repeat("refuse")}
    trial = bridge(peer, {"A2A_TIMEOUT": "1s"})
    trial.run("go")
    asyncio.run(peer.store.delete(peer.heard[0].task_id, ServerCallContext()))
    peer.faults = {}
    assert (trial.resume(), trial.failures[-1]["code"]) == ("stopped", "remote_lost")


def test_a_power_cut_at_any_moment_sends_the_prompt_and_the_answer_once(peer, monkeypatch):
    monkeypatch.setattr("wakeful.a2a.follow._SHORTEST_PAUSE", 0.01)
    peer.behave = asks_for_a_colour
    for moment in itertools.count():
        peer.heard.clear()
        trial = bridge(peer, answers={"Which colour?": "red", RESEND: "Send it again"})
        cut = trial.run("go", cut_power_at=moment) == "interrupted"
        assert not cut or trial.resume() == "finished"
        assert [helpers.get_message_text(message) for message in peer.heard] == ["go", "red"]
        assert (set(trial.said), peer.canceled) == ({"Painted red"}, [])
        if not cut:
            break
    assert moment > 20


def test_the_token_goes_only_to_the_configured_address(peer):
    trial = bridge(peer, {"A2A_TOKEN": "secret"})
    assert trial.run("go") == "finished"
    assert {headers["authorization"] for headers in peer.headers} == {"Bearer secret"}
    peer.card.supported_interfaces[0].url = peer.url.replace("127.0.0.1", "localhost") + "/rpc"
    assert trial.run("again") == "stopped"
    assert (trial.failures[0]["code"], len(peer.heard)) == ("remote_elsewhere", 1)


@pytest.mark.parametrize(
    ("address", "environment", "message"),
    [
        ("agent.example.com", {}, "must look like"),
        ("https://me:secret@agent.example.com", {}, "as A2A_TOKEN"),
        ("https://agent.example.com", {"A2A_TOKEN": "secret\nmore"}, "A2A_TOKEN holds"),
        ("https://agent.example.com", {"A2A_TIMEOUT": "soon"}, "A2A_TIMEOUT"),
    ],
)
def test_a_bad_setting_is_named_without_its_secret(address, environment, message):
    with pytest.raises(ValueError, match=message) as caught:
        read_settings(address, environment)
    assert "secret" not in str(caught.value)


def test_every_kind_of_part_becomes_a_file_with_a_safe_name():
    png = [types.Part(raw=half, media_type="image/png") for half in (b"\x89P", b"NG")]
    files = files_of(
        [
            types.Artifact(name="../a b", parts=[helpers.new_data_part({"count": 2})]),
            types.Artifact(name="a b", parts=png),
            types.Artifact(parts=[types.Part(url="https://example.com/x")]),
        ]
    )
    assert files == {
        "a-b": File('{\n  "count": 2\n}\n', "application/json"),
        "2-a-b": File(b"\x89PNG", "image/png"),
        "result": File("https://example.com/x\n", "text/plain"),
    }
