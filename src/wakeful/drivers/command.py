"""The driver for a plain command, whose output is just text."""

import codecs
from datetime import datetime
from typing import Literal

from msgspec import Struct

from wakeful.core.facts import Output
from wakeful.drivers.signals import Outputs

Stream = Literal["stdout", "stderr"]


class CommandDriver(Struct, tag="command"):
    partial: dict[Stream, bytes] = {}
    """The start of a character that a read cut in two."""

    def stdout(self, data: bytes, at: datetime) -> Outputs:
        return self._text("stdout", data)

    def stderr(self, data: bytes) -> Outputs:
        return self._text("stderr", data)

    def close(self) -> Outputs:
        return [Output(stream, "\ufffd") for stream, rest in self.partial.items() if rest]

    def _text(self, stream: Stream, data: bytes) -> Outputs:
        data = self.partial.get(stream, b"") + data
        text, used = codecs.utf_8_decode(data, "replace", False)
        self.partial[stream] = data[used:]
        return [Output(stream, text)] if text else []
