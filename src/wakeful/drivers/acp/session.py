"""Getting an agent ready: initialise, open or restore a session, then set its mode and model."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from wakeful import __version__
from wakeful.core.facts import SettingsChanged
from wakeful.core.requests import Fault
from wakeful.core.task import Settings
from wakeful.drivers.acp import mcp, wire
from wakeful.drivers.acp.settings import Offer, Topic, choose, read_offers, with_value
from wakeful.drivers.acp.wire import dig, words
from wakeful.drivers.faults import classify
from wakeful.drivers.signals import Outputs, Ready, Send, StartFailed

PROTOCOL_VERSION = 1


class Session(Struct, omit_defaults=True):
    cwd: str
    restore: str | None = None
    wanted: dict[Topic, str] = {}
    meta: dict[str, Any] = {}
    relay: tuple[str, ...] = ()
    """The command that gives the agent wakeful's tools, as the keeper has named it."""
    id: str = ""
    restorable: bool = False
    offers: dict[Topic, Offer] = {}
    settings: Settings = Settings()
    calls: int = 0
    awaiting: str | None = None
    """We have one call in flight at a time: its method, or the topic that it sets."""

    def call(self, method: str, awaiting: str | None = None, **params: Any) -> Send:
        self.calls += 1
        self.awaiting = awaiting or method
        return wire.call(self.calls, method, **params)

    def begin(self) -> Send:
        return self.call(
            "initialize",
            protocolVersion=PROTOCOL_VERSION,
            clientCapabilities={"elicitation": {"form": {}, "url": {}}},
            clientInfo={"name": "wakeful", "version": __version__},
        )

    def succeeded(self, step: str, result: Any) -> Outputs:
        if step == "initialize":
            return [self._open(result)]
        if step in self.wanted:
            outputs = self.set(step, self.wanted.pop(step))
        else:
            self.id = self.restore or words(result, "sessionId") or ""
            if not self.id:
                return [_failed("protocol_error", "It opened a session but gave it no id")]
            outputs = self.offered(result)
        return [*outputs, self._next_setting()]

    def failed(self, step: str, error: Any, at: datetime) -> StartFailed:
        fault = read_error(error, at)
        if step in self.wanted:
            return self._not_offered(step, fault.reason)
        if fault.category == "unknown" and step in ("session/load", "session/resume"):
            headline = "The agent could not restore its conversation"
            fault = replace(fault, code="restore_failed", headline=headline)
        return StartFailed(fault)

    def offered(self, result: Any) -> Outputs:
        before = self.settings
        for topic, (offer, value) in read_offers(result).items():
            self.offers[topic] = offer
            if value:
                self.set(topic, value)
            if topic == "model" and topic not in self.wanted:
                offer.labels = {}  # There can be hundreds, and every checkpoint would hold them.
        return [SettingsChanged(self.settings)] if self.settings != before else []

    def set(self, topic: Topic, value: str) -> Outputs:
        before = self.settings
        self.settings = with_value(before, topic, self.offers.get(topic, Offer()), value)
        return [SettingsChanged(self.settings)] if self.settings != before else []

    def _open(self, result: Any) -> Send | StartFailed:
        if (version := dig(result, "protocolVersion")) != PROTOCOL_VERSION:
            return _failed("protocol_error", f"It speaks ACP version {version}, and not version 1")
        abilities = dig(result, "agentCapabilities")
        resumes = dig(abilities, "sessionCapabilities", "resume") is not None
        self.restorable = resumes or dig(abilities, "loadSession") is True
        tools = {"name": mcp.SERVER, "args": self.relay[1:], "env": []}
        servers = [{**tools, "command": self.relay[0]}] if self.relay else []
        opening: dict[str, Any] = {"cwd": self.cwd, "mcpServers": servers, "_meta": self.meta}
        if not self.restore:
            return self.call("session/new", **opening)
        if not self.restorable:
            return _failed("restore_failed", "It can no longer restore a conversation")
        method = "session/resume" if resumes else "session/load"
        return self.call(method, sessionId=self.restore, **opening)

    def _next_setting(self) -> Send | Ready | StartFailed:
        # Even what looks right is set: after a restore, some agents forget their mode.
        for topic, wanted in self.wanted.items():
            offer = self.offers.get(topic, Offer())
            value = self.wanted[topic] = offer.find(wanted)
            if topic == "mode" and offer.labels and value not in offer.labels:
                return self._not_offered(topic, "It has no such mode")
            method, params = choose(topic, offer, value)
            return self.call(method, topic, sessionId=self.id, **params)
        return Ready(self.id, self.restorable, restored=self.restore is not None)

    def _not_offered(self, topic: Topic, reason: str) -> StartFailed:
        offered = ", ".join(self.offers.get(topic, Offer()).labels) or "none"
        headline = f"The agent could not be given the {topic} “{self.wanted[topic]}”"
        reason = f"{reason}. It offers: {offered}"
        return StartFailed(Fault("unknown", f"unknown_{topic}", headline, reason))


def read_error(error: Any, at: datetime) -> Fault:
    code, data = dig(error, "code"), dig(error, "data")
    said = [words(error, "message") or words(error)]
    said.append(words(data) or words(data, "details") or words(data, "message"))
    details = msgspec.json.encode(data).decode()
    text = ": ".join(dict.fromkeys(filter(None, said)))
    return classify(text, at, code if isinstance(code, int) else None, details)


def _failed(code: str, reason: str) -> StartFailed:
    return StartFailed(Fault("unknown", code, "The agent could not be started", reason))
