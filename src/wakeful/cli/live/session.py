"""One person following one task: what is shown, and what their lines mean."""

import asyncio
import re
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any

from wakeful.cli import forms
from wakeful.cli.draw import requests as draw_requests
from wakeful.cli.draw.feed import Feed
from wakeful.cli.following import requests_below, updates
from wakeful.cli.live import panel
from wakeful.cli.live.commands import Commands
from wakeful.cli.live.screen import Screen, in_thread
from wakeful.cli.output import Styled, hang, paint, say_lines
from wakeful.client import Client, Problem, busy
from wakeful.core.facts import RequestSettled, SubtaskChanged
from wakeful.core.requests import Request, Response
from wakeful.core.views import TaskView

_RETRYABLE = ("temporarily_unavailable", "outcome_unknown", "internal_error")
# A line entered this soon after a request was settled elsewhere was meant for that request.
_NOTICING_SECONDS = 1


@dataclass
class Asking:
    request: Request
    form: forms.Form
    step: forms.Step


class Session:
    def __init__(self, client: Client, task: TaskView, after: int = 0, full: bool = False) -> None:
        self.task = task
        self.commands = Commands(client)
        self.leaving = "Ctrl-C detaches"
        self.before_request: Callable[[Request], list[Styled]] = lambda request: []
        self._client = client
        self._after = after
        self._feed = Feed(task, full, asking=True)
        self._screen = Screen(self)
        self._caught_up = False
        self._online = True
        self._asking: Asking | None = None
        self._settled: set[str] = set()
        self._below: list[Request] = []
        self._subtasks_changed = asyncio.Event()
        self._sending = False
        self._deaf_until = 0.0
        self._error: str | None = None

    def run(self) -> TaskView:
        """Return the task once it has ended, or as it is when the person detaches."""

        def begin() -> None:
            for work in (self._follow(), self._follow_subtasks(), self._animate()):
                self._start(work)

        try:
            self._screen.app.run(pre_run=begin, set_exception_handler=False)
        except EOFError:
            pass  # The terminal is gone.
        finally:
            say_lines(self._feed.finish())
        return self.task

    def tell(self, lines: list[Styled]) -> None:
        """Add to the transcript, from any thread."""
        self._from_thread(lambda: self._feed.write("aside", lines))

    # What the screen asks for

    def scrollback(self) -> list[Styled]:
        self._choose_request()
        return self._feed.take()

    def panel(self, rows: int) -> list[Styled]:
        asking, typed = self._asking, self._screen.input.text
        form = draw_requests.step(asking.step, asking.request, typed) if asking else []
        if asking and self._feed.last != "request":
            form = [Styled(), draw_requests.reminder(asking.request), *form]
        return panel.draw(
            self.task,
            self._feed,
            rows,
            form=form,
            offered=[*(k for k, v in self.commands.items() if v.offered(self.task)), self.leaving],
            online=self._online,
            sending=self._sending,
            held_back=not asking and bool(typed and self._pending()),
            error=self._error,
        )

    def choices(self) -> list[str]:
        return [choice.key for choice in self._asking.step.choices] if self._asking else []

    def locked(self) -> bool:
        return self._sending

    def enter(self, text: str) -> None:
        if self._sending:
            return
        self._error = None
        word, _, rest = text.strip().partition(" ")
        if word in self.commands and not rest:
            self._submit(partial(self.commands[word].run, self.task))
        elif word == "/say" and rest:
            self._submit(partial(self._client.send, self.task.id, rest))
        elif re.fullmatch(r"/[a-z]+", text.strip()) and not (self._asking and word == forms.SKIP):
            self._error = f"There is no {word}; /help lists the commands"
        elif time.monotonic() < self._deaf_until:
            self._error = "That request was settled elsewhere just now, so nothing was sent"
        elif self._asking:
            self._answer(self._asking, text)
        elif text.strip():
            self._submit(partial(self._client.send, self.task.id, text))

    # Following

    async def _follow(self) -> None:
        def connection(online: bool) -> None:
            self._from_thread(lambda: setattr(self, "_online", online))

        stream = updates(self._client, self.task, self._after, connection)
        while True:
            events, task = await in_thread(partial(next, stream))
            self._feed.add(events)
            for event in events:
                if isinstance(event.data, RequestSettled):
                    self._settled.add(event.data.id)
                elif isinstance(event.data, SubtaskChanged):
                    self._subtasks_changed.set()
            if task:
                self.task, self._caught_up = task, True
                # A failed command is more often mended than run again as it is.
                ended = task.state == "failed" and (task.command or not task.pending)
                if ended or task.state in ("completed", "canceled"):
                    self._screen.leave()
            self._screen.app.invalidate()

    async def _follow_subtasks(self) -> None:
        """A parent may wait on a sub-task that waits on the person."""
        while True:
            self._subtasks_changed.clear()
            try:
                below, any_left = await in_thread(
                    partial(requests_below, self._client, self.task.id)
                )
                for gone in {each.id for each in self._below} - {each.id for each in below}:
                    settled = await in_thread(partial(self._client.request, gone))
                    self._feed.write("verdict", draw_requests.verdict(settled))
            except Problem as problem:
                below, any_left = (self._below, True) if problem.code in _RETRYABLE else ([], False)
            if below != self._below:
                self._below = below
                self._screen.app.invalidate()
            await (asyncio.sleep(1) if any_left else self._subtasks_changed.wait())

    async def _animate(self) -> None:
        while True:
            moving = self._sending or (busy(self.task) and self._online)
            if moving:
                self._screen.app.invalidate()
            await asyncio.sleep(panel.FRAME_SECONDS if moving else 0.5)

    # Requests

    def _pending(self) -> list[Request]:
        waiting = [*self.task.pending, *self._below] if self._caught_up else []
        return [request for request in waiting if request.id not in self._settled]

    def _choose_request(self) -> None:
        pending = self._pending()
        if self._asking and self._asking.request.id not in {request.id for request in pending}:
            # Half an answer must become neither a message nor the answer to the next request.
            draft = self._screen.input.text
            if len(draft) > 3 and not self._sending:
                self._feed.write("aside", hang("  ", f"Not sent: {draft}", "dim"))
            self._screen.set_input()
            self._asking = None
            self._deaf_until = time.monotonic() + _NOTICING_SECONDS * (not self._sending)
        # A message that is being written keeps the input line.
        free = not (self._asking or self._screen.input.text or self._sending)
        if pending and free and not self._screen.app.is_done:
            request = pending[0]
            lines = draw_requests.request(request, asking=True)
            if request.task != self.task.id:
                lines.insert(0, paint(f"↳ From sub-task {request.task}", "dim"))
            self._feed.write("aside", self.before_request(request))
            self._feed.write("request", lines)
            self._ask(request, forms.form(request))

    def _ask(self, request: Request, form: forms.Form) -> None:
        self._asking = Asking(request, form, next(form))

    def _answer(self, asking: Asking, text: str) -> None:
        try:
            asking.step = asking.form.send(text)
        except StopIteration as done:
            self._sending = True
            self._start(self._respond(asking.request, done.value))
        else:
            if not asking.step.error or text.strip() in ("", forms.SKIP) or asking.step.choices:
                self._screen.set_input()

    async def _respond(self, request: Request, response: Response) -> None:
        try:
            await in_thread(partial(self._client.respond, request.id, response))
            self._asking = None
            self._settled.add(request.id)
        except Problem as problem:
            if problem.code in _RETRYABLE:
                self._ask(request, forms.again(request, response, problem.detail))
            elif problem.code in ("already_answered", "expired"):
                self._settled.add(request.id)
                self._feed.write("aside", hang(paint("⚠ ", "warning"), problem.detail))
            else:
                self._error = problem.detail
                self._ask(request, forms.form(request))
        self._screen.set_input()
        self._sending = False
        self._screen.app.invalidate()

    # Messages and commands

    def _submit(self, call: Callable[[], object]) -> None:
        """The line is cleared only once the server has taken it."""

        async def submit() -> None:
            try:
                result = await in_thread(call)
            except Problem as problem:
                self._error = problem.detail
                if self._screen.input.text.strip() in self.commands:
                    self._screen.set_input()
            else:
                self._screen.set_input()
                if isinstance(result, list):
                    self._feed.write("aside", result)
                elif isinstance(result, TaskView) and result.note:
                    self._feed.write("aside", hang("  ", result.note))
            self._sending = False
            self._screen.app.invalidate()

        self._sending = True
        self._start(submit())

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        async def guarded() -> None:
            try:
                await work
            except Exception as error:
                self._screen.leave(error)

        self._screen.app.create_background_task(guarded())

    def _from_thread(self, change: Callable[[], None]) -> None:
        app = self._screen.app
        if app.loop and not app.loop.is_closed():
            app.loop.call_soon_threadsafe(change)
            app.invalidate()
