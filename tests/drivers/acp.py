"""Driving the ACP driver by hand. It goes through its checkpoint before every line."""

import json
from datetime import UTC, datetime

import msgspec

from wakeful.drivers import AcpDriver
from wakeful.drivers.acp.session import Session

NOW = datetime(2030, 1, 1, 12, tzinfo=UTC)


class Talk:
    def __init__(self, **session):
        self.driver = AcpDriver(Session("/work", **session))

    def raw(self, line):
        self.driver = msgspec.json.decode(msgspec.json.encode(self.driver), type=AcpDriver)
        return self.driver.stdout(line, NOW)

    def hear(self, **message):
        return self.raw(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def reply(self, **result):
        return self.hear(id=self.driver.session.calls, result=result)

    def update(self, name, /, **fields):
        return self.hear(
            method="session/update", params={"update": {"sessionUpdate": name, **fields}}
        )

    def ready(self):
        self.driver.begin()
        self.reply(protocolVersion=1)
        self.reply(sessionId="s")
        self.driver.prompt("Go", {})
        return self


def sent(send):
    return json.loads(send.data)
