"""The bottom of the terminal, which is redrawn. What is printed above it is ordinary scrollback."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol, TypeVar

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import ANSI
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.output import create_output

from wakeful.cli.output import Styled, paint

T = TypeVar("T")


class Content(Protocol):
    def scrollback(self) -> list[Styled]:
        """Lines to print for good. Each is given once."""

    def panel(self, rows: int) -> list[Styled]:
        """At most so many lines, to stand above the input."""

    def choices(self) -> list[str]:
        """What the arrow keys put on the input line."""

    def enter(self, text: str) -> None: ...

    def locked(self) -> bool:
        """What was entered is on its way, and must not be edited."""


class Screen:
    def __init__(self, content: Content) -> None:
        self._content = content
        self.input = Buffer(multiline=True, read_only=Condition(content.locked))
        output = create_output()
        # Asking where the cursor is would cost a round trip for every line that is printed.
        output.enable_cpr = False  # type: ignore[attr-defined]
        panel = FormattedTextControl(self._panel)
        line = Window(
            BufferControl(self.input),
            wrap_lines=True,
            dont_extend_height=True,
            get_line_prefix=lambda row, wraps: (
                "  " if row or wraps else ANSI(paint("› ", "running"))
            ),
        )
        self.app: Application[None] = Application(
            Layout(HSplit([Window(panel, dont_extend_height=True), line]), line),
            key_bindings=self._keys(),
            output=output,
            erase_when_done=True,
            min_redraw_interval=0.03,
            before_render=self._print,
        )

    def set_input(self, text: str = "") -> None:
        self.input.reset()
        self.input.set_document(Document(text), bypass_readonly=True)

    def leave(self, error: BaseException | None = None) -> None:
        if self.app.future and not self.app.future.done():
            if error:
                self.app.exit(exception=error)
            else:
                self.app.exit()

    def _panel(self) -> ANSI:
        rows = self.app.output.get_size().rows - min(self.input.document.line_count, 5) - 1
        return ANSI("\n".join(self._content.panel(max(rows, 1))).expandtabs(4))

    def _print(self, _: object) -> None:
        if lines := self._content.scrollback():
            self.app.renderer.erase()
            self.app.output.enable_autowrap()
            self.app.output.write_raw("".join(f"{line}\n" for line in lines))

    def _keys(self) -> KeyBindings:
        keys, content = KeyBindings(), self._content
        keys.add("enter")(lambda _: content.enter(self.input.text))
        keys.add("escape", "enter")(lambda _: self.input.newline(copy_margin=False))
        keys.add("c-c")(lambda _: self.leave())
        keys.add("<sigint>")(lambda _: self.leave())
        keys.add("c-d", filter=Condition(lambda: not self.input.text))(lambda _: self.leave())
        keys.add("c-z")(lambda _: self.app.suspend_to_background())
        choosing = Condition(lambda: bool(content.choices()) and not content.locked())

        @keys.add("up", filter=choosing)
        @keys.add("down", filter=choosing)
        def move(event: KeyPressEvent) -> None:
            choices, text = content.choices(), self.input.text
            step = 1 if event.key_sequence[0].key == "down" else -1
            if text in choices:
                self.set_input(choices[(choices.index(text) + step) % len(choices)])
            elif not text:
                self.set_input(choices[min(step, 0)])

        return keys


async def in_thread(call: Callable[[], T]) -> T:
    """Unlike `asyncio.to_thread`, a call that is still blocked does not hold up the exit."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def work() -> None:
        try:
            result.set_result(call())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(result)
