"""The ACP driver, with no process."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.drivers.acp import NOW, Talk, sent
from wakeful.core import facts as f
from wakeful.core.events import encoder
from wakeful.core.proposals import digest, display
from wakeful.core.requests import Response
from wakeful.drivers import CommandDriver
from wakeful.drivers import signals as s

MODES = {"currentModeId": "auto", "availableModes": [{"id": "auto"}, {"id": "ask", "name": "Ask"}]}


def content(text):
    return [{"type": "content", "content": {"type": "text", "text": text}}]


def test_a_restore_drops_replayed_history_and_sets_the_mode_again():
    talk = Talk(restore="s", wanted={"mode": "ask"})
    talk.driver.begin()
    (load,) = talk.reply(protocolVersion=1, agentCapabilities={"loadSession": True})
    assert sent(load)["method"] == "session/load"
    assert talk.update("agent_message_chunk", content={"type": "text", "text": "Old."}) == []
    *_, setting = talk.reply(modes=MODES)
    assert sent(setting)["params"] == {"sessionId": "s", "modeId": "ask"}
    changed, ready = talk.reply()
    assert (changed.settings.mode_label, ready) == ("Ask", s.Ready("s", True, restored=True))


def test_an_update_that_resends_content_stores_only_the_change():
    talk = Talk().ready()
    call = {"toolCallId": "1", "title": "Build", "rawInput": {"command": "make"}}
    talk.update("tool_call", **call, status="in_progress", content=content("one\n"))
    assert talk.update("tool_call_update", **call, content=content("one\n")) == []
    assert talk.update("tool_call_update", **call, content=content("one\ntwo\n")) == [
        f.ToolCall("1", more="two\n")
    ]
    assert len(talk.update("tool_call", toolCallId="2", title="Read", status="completed")) == 1


def test_a_proposal_is_the_merged_call_and_options_are_chosen_by_kind():
    talk = Talk().ready()
    talk.update("tool_call", toolCallId="1", title="Terminal", kind="execute")
    talk.update("tool_call_update", toolCallId="1", rawInput={"command": ["rm", "a b"]})
    kinds = ["allow_always", "allow_always", "reject_once", "allow_once"]
    options = [{"optionId": str(n), "name": kind, "kind": kind} for n, kind in enumerate(kinds)]
    params = {"toolCall": {"toolCallId": "1"}, "options": options}
    (proposed,) = talk.hear(id=0, method="session/request_permission", params=params)
    assert (proposed.proposal.command, len(proposed.grants)) == ("rm 'a b'", 2)
    assert sent(talk.driver.refusal(proposed.ref))["result"]["outcome"]["optionId"] == "2"
    _, reply = talk.driver.respond(proposed.ref, Response(decision="approve"))
    assert sent(reply)["result"]["outcome"]["optionId"] == "3"


def test_an_error_that_looks_like_success_is_an_error():
    talk = Talk().ready()
    talk.update("session_info_update", _meta={"codex": {"threadStatus": {"type": "systemError"}}})
    talk.update("agent_message_chunk", content={"type": "text", "text": "429 Too Many Requests"})
    (over,) = talk.reply(stopReason="end_turn")
    assert (over.end, over.fault.category) == ("error", "transient")


def test_a_call_left_open_at_the_end_of_a_turn_has_no_known_outcome():
    talk = Talk().ready()
    talk.update("tool_call", toolCallId="1", status="in_progress")
    assert talk.reply(stopReason="end_turn") == [
        f.ToolCall("1", status="unknown"),
        s.TurnOver("finished"),
    ]


@given(st.text(), st.integers(1, 5))
def test_a_commands_text_is_whole_however_it_is_cut(text, size):
    driver, data = CommandDriver(), text.encode()
    pieces = (driver.stdout(data[at : at + size], NOW) for at in range(0, len(data), size))
    assert "".join(output.text for piece in pieces for output in piece) == text


KEYS = (
    "update sessionUpdate toolCall toolCallId title kind status content type text locations path "
    "rawInput rawOutput command _meta wakeful entries cost amount currency options optionId mode "
    "url message requestedSchema properties required enum oneOf const items default minimum "
    "oldText newText configOptions category currentValue qwenQuestions requestId name id fields"
)
WORDS = "tool_call tool_call_update usage_update plan diff text string array number USD url mode"
values = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), st.sampled_from(WORDS.split()))
    | st.text(st.characters(), max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5)
    ),
    max_leaves=12,
)
updates = st.fixed_dictionaries(
    {"sessionUpdate": st.sampled_from(WORDS.split()[:4]), "toolCallId": st.sampled_from("12")},
    optional=dict.fromkeys(
        ["content", "rawInput", "rawOutput", "locations", "cost", "_meta"], values
    ),
)
messages = st.one_of(
    st.fixed_dictionaries(
        {"method": st.just("session/update"), "params": st.fixed_dictionaries({"update": updates})}
    ),
    st.fixed_dictionaries(
        {
            "id": st.integers(0, 3),
            "method": st.just("session/request_permission"),
            "params": st.fixed_dictionaries({"toolCall": updates, "options": st.just([])}),
        }
    ),
    st.fixed_dictionaries(
        {"method": st.sampled_from(["elicitation/create", "_wakeful/artifact", "_wakeful/charge"])},
        optional={"id": values, "params": values},
    ),
    st.fixed_dictionaries({"id": st.integers(0, 3)}, optional={"result": values, "error": values}),
)


@settings(max_examples=200)
@given(st.lists(messages | st.binary(max_size=40), max_size=5))
def test_nothing_that_an_agent_writes_breaks_the_driver_or_cannot_be_stored(lines):
    talk = Talk().ready()
    for line in lines:
        for output in talk.raw(line + b"\n") if isinstance(line, bytes) else talk.hear(**line):
            assert encoder.encode(output)
            if isinstance(output, s.Proposed):
                assert len(digest(output.proposal)) == 64
                assert all(shown.text for shown in display(output.proposal))


def test_raw_output_of_any_shape_is_kept():
    (call,) = Talk().ready().update("tool_call", toolCallId="1", rawOutput={"stdout": "hi"})
    assert call.output == '{"stdout":"hi"}'
