"""All that wakeful sends an agent is valid by the protocol's official schema."""

import json

import jsonschema
import pytest

from tests.drivers.acp import Talk, sent
from tests.real_agents.offline import MODULES
from wakeful.core.questions import Answer
from wakeful.core.requests import Response

pytestmark = pytest.mark.real_agents


def check(value, name):
    schema = json.loads((MODULES / "@agentclientprotocol/sdk/schema/v1/schema.json").read_text())
    jsonschema.validate(value, {"$ref": f"#/$defs/{name}", "$defs": schema["$defs"]})


@pytest.mark.parametrize(
    ("restore", "abilities", "opening"),
    [
        (None, {}, "NewSessionRequest"),
        ("s", {"loadSession": True}, "LoadSessionRequest"),
        ("s", {"sessionCapabilities": {"resume": {}}}, "ResumeSessionRequest"),
    ],
)
def test_requests(restore, abilities, opening):
    talk = Talk(restore=restore, relay=("/bin/relay", "x"), wanted={"model": "m", "mode": "ask"})
    check(sent(talk.driver.begin())["params"], "InitializeRequest")
    check(sent(talk.reply(protocolVersion=1, agentCapabilities=abilities)[-1])["params"], opening)
    offer = [{"id": "model", "category": "model", "options": [{"value": "m"}]}]
    check(
        sent(talk.reply(sessionId="s", configOptions=offer)[-1])["params"],
        "SetSessionConfigOptionRequest",
    )
    check(sent(talk.reply()[-1])["params"], "SetSessionModeRequest")
    check(sent(talk.driver.prompt("Go", {"traceparent": "x"}))["params"], "PromptRequest")
    check(sent(talk.driver.cancel())["params"], "CancelNotification")


def test_replies():
    talk = Talk().ready()
    options = [{"optionId": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
    permission = {"toolCall": {"toolCallId": "1"}, "options": options}
    form = {"requestedSchema": {"properties": {"n": {"type": "integer"}}}}
    decisions = [Response(decision="approve"), Response(decision="deny"), None]
    answers = [Response(answers={"n": Answer(text="2")}), Response(skip=True), None]
    for method, params, responses, name in [
        ("session/request_permission", permission, decisions, "RequestPermissionResponse"),
        ("elicitation/create", form, answers, "CreateElicitationResponse"),
    ]:
        for response in responses:
            ref = talk.hear(id=0, method=method, params=params)[-1].ref
            check(sent(talk.driver.respond(ref, response)[1])["result"], name)
