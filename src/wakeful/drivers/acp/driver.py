"""The ACP driver: routes each line from the agent, and words each command to it."""

import re
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from wakeful.core import facts as f
from wakeful.core import limits
from wakeful.core.problems import Problem
from wakeful.core.questions import Option
from wakeful.core.requests import Fault, Response
from wakeful.core.task import TurnEnd
from wakeful.core.text import one_line
from wakeful.drivers import signals as s
from wakeful.drivers.acp import extensions, forms, mcp, tools, wire
from wakeful.drivers.acp.asks import Ask, Choice
from wakeful.drivers.acp.session import Session, read_error
from wakeful.drivers.acp.wire import Update, dig, words
from wakeful.drivers.faults import classify
from wakeful.drivers.signals import Outputs

_ENDS: dict[str | None, TurnEnd] = {
    "end_turn": "finished",
    "max_tokens": "token_limit",
    "max_turn_requests": "step_limit",
    "refusal": "refusal",
}
_ID = re.compile(rb'"id"\s*:\s*(\d{1,18}|"[\w.-]{1,200}")')
_ECHO_CHARS = 24


class AcpDriver(Struct, tag="acp", omit_defaults=True):
    session: Session
    calls: tools.Calls = msgspec.field(default_factory=tools.Calls)
    asks: dict[str, Ask] = {}
    answered: dict[str, tuple[int, wire.RpcId]] = {}
    """The last few calls that were answered, since the agent's cancel may cross the answer."""
    asked: int = 0
    marks: dict[str, str] = {}
    """Fingerprints of the last plan and title, which agents send again unchanged."""
    prompts: tuple[str, ...] = ()
    """How the last two prompts began. Empty until the first, while history may be replayed."""
    error_text: str | None = None
    """Codex reports a model's error as a status, then text, then a normal end of turn."""

    # Commands

    def begin(self) -> s.Send:
        return self.session.begin()

    def prompt(self, text: str, meta: dict[str, Any]) -> s.Send:
        self.prompts = (*self.prompts[-1:], one_line(text, 200)[:_ECHO_CHARS])
        self.error_text, self.calls.stopping = None, False
        blocks = [{"type": "text", "text": text}]
        session = self.session
        return session.call("session/prompt", sessionId=session.id, prompt=blocks, _meta=meta)

    def cancel(self) -> s.Send:
        self.calls.stopping = True
        return wire.notify("session/cancel", sessionId=self.session.id)

    def refusal(self, ref: str) -> s.Send:
        """What to send if a decision for this call turns out to be too late."""
        return self.asks[ref].reply(Response(decision="deny"))

    def respond(self, ref: str, response: Response | None) -> tuple[list[f.ToolCall], s.Send]:
        ask = self.asks.pop(ref)
        if response and response.answers:
            self.answered = dict([*self.answered.items(), (ref, (ask.channel, ask.rpc))][-8:])
        facts = []
        if ask.way == "permission" and ask.tool_call:
            approved = response is not None and response.decision == "approve"
            facts = self.calls.set_status(ask.tool_call, "in_progress" if approved else "denied")
        return facts, ask.reply(response)

    def result(self, ref: str, result: dict[str, Any] | Problem) -> s.Send:
        """End a call that wakeful answers by itself."""
        return self.asks.pop(ref).outcome(result)

    def completed(self, proposed: s.Proposed, earlier: Iterable[f.ToolCall]) -> s.Proposed:
        self.calls.recall(proposed.tool_call, earlier)
        return self._proposed(proposed.ref)

    def waits(self, ref: str) -> bool:
        return ref in self.asks

    def impatient(self) -> dict[str, datetime]:
        """The calls that must be ended soon, and by when."""
        return {ref: ask.at + mcp.PATIENCE for ref, ask in self.asks.items() if ask.at}

    def last_moment(self, ref: str) -> float:
        """When the agent may have stopped waiting for this call, in seconds since 1970; else 0."""
        at = self.asks[ref].at
        return (at + mcp.LAST_MOMENT).timestamp() if at else 0

    # What the agent writes

    def stdout(self, data: bytes, at: datetime) -> Outputs:
        outputs: Outputs = []
        for line in data.split(b"\n"):
            if not line:
                continue
            if update := wire.read_update(line):
                self._update(update, outputs)
                continue
            for item in wire.read_messages(line):
                if isinstance(item, str):
                    outputs.append(f.Output("stdout", item + "\n"))
                else:
                    outputs += self._message(item, at)
        self.calls.lighten()
        return outputs

    def stderr(self, data: bytes) -> Outputs:
        return []  # An agent's logging. A failure shows the end of it.

    def tool_server(self, channel: int, data: bytes, at: datetime) -> Outputs:
        """Lines from one of the agent's copies of our MCP server; none when that has closed."""
        if not data:
            return self._dropped(channel)
        outputs: Outputs = []
        for message in (m for line in data.split(b"\n") for m in wire.read_messages(line)):
            if isinstance(message, str) or message.method is None:
                continue
            if message.method == "notifications/cancelled":
                outputs += self._dropped(channel, dig(message.params, "requestId"))
            elif message.id is not None and message.method == "tools/call":
                outputs.append(self._tool(Ask(message.id, "tool", channel=channel, at=at), message))
            elif message.id is not None:
                reply = mcp.plain_reply(message.id, message.method, message.params)
                outputs.append(s.Send(reply.data, channel))
        return outputs

    def _tool(self, ask: Ask, message: wire.Message) -> s.Signal:
        try:
            given = mcp.arguments(message.params)
        except ValueError as error:
            return ask.outcome(Problem("invalid_request", str(error)))
        ref = self._next_ref()
        if isinstance(given, mcp.AskUser):
            ask.fields = [forms.Field(given.asked())]
            return self._asked(ref, ask, None)
        self.asks[ref] = ask
        return s.Called(ref, mcp.as_call(given, f"{ask.at} {ref}"))

    def _dropped(self, channel: int, rpc: Any = ...) -> Outputs:
        calls = self.answered | {ref: (ask.channel, ask.rpc) for ref, ask in self.asks.items()}
        return [
            s.Dropped(ref) for ref, (of, id) in calls.items() if of == channel and rpc in (..., id)
        ]

    def overlong(self, head: bytes) -> Outputs:
        """A line past the limit was dropped. If it was a call, the agent must not wait for ever."""
        reason = f"The agent wrote a line of more than {limits.LINE_BYTES >> 20} MiB"
        outputs: Outputs = [f.Notice(f"{reason}, which was left out", "warning")]
        envelope = re.split(rb'"(?:params|result|error)"', head)[0]
        found = _ID.search(envelope)
        if found and b'"method"' in envelope:
            outputs.append(wire.refuse(msgspec.json.decode(found[1]), wire.INVALID_PARAMS, reason))
        elif found and found[1] == b"%d" % self.session.calls:
            fault = Fault("limit", "line_too_long", "The agent's reply was too large", reason)
            step, self.session.awaiting = self.session.awaiting, None
            prompted = step == "session/prompt"
            outputs += self._turn_over("error", fault) if prompted else [s.StartFailed(fault)]
        return outputs

    def overlong_end(self, tail: bytes, at: datetime) -> Outputs:
        """Only a whole message that ends the dropped line is taken from it."""
        last = wire.read_messages(tail)[-1:]
        return self._message(last[0], at) if last and isinstance(last[0], wire.Message) else []

    def close(self) -> Outputs:
        return [*self.calls.close()]

    def _message(self, message: wire.Message, at: datetime) -> Outputs:
        if message.method is None:
            return self._reply(message, at)
        try:
            if message.id is None:
                return self._notification(message.method, message.params)
            return self._call(message.id, message.method, message.params)
        except (ValueError, msgspec.ValidationError) as error:
            text = f"The agent sent a malformed {message.method[:100]}: {str(error)[:300]}"
            outputs: Outputs = [f.Notice(text, "warning")]
            if message.id is not None:
                outputs.append(wire.refuse(message.id, wire.INVALID_PARAMS, str(error)))
            return outputs

    def _reply(self, message: wire.Message, at: datetime) -> Outputs:
        step = self.session.awaiting
        if step is None or message.id != self.session.calls:
            return []
        self.session.awaiting = None
        if step != "session/prompt":
            if message.error is not None:
                return [self.session.failed(step, message.error, at)]
            return self.session.succeeded(step, message.result)
        if message.error is not None:
            return self._turn_over("error", read_error(message.error, at))
        if self.error_text is not None:
            return self._turn_over("error", classify(self.error_text, at))
        return self._turn_over(_ENDS.get(words(message.result, "stopReason"), "stopped"))

    def _turn_over(self, end: TurnEnd, fault: Fault | None = None) -> Outputs:
        return [*self.calls.close(), s.TurnOver(end, fault)]

    def _notification(self, method: str, params: Any) -> Outputs:
        outputs: Outputs = []
        if method == "session/update":
            self._update(msgspec.convert(dig(params, "update"), Update), outputs)
        elif method == "$/cancel_request":
            outputs += self._dropped(0, dig(params, "requestId"))
        else:
            outputs += extensions.notification(method, params)
        return outputs

    def _update(self, update: Update, outputs: Outputs) -> None:
        kind = update.session_update
        if kind in ("tool_call", "tool_call_update"):
            if update.tool_call_id is not None and self._live():
                self._tool_call(update.tool_call_id, update, outputs)
        elif kind in ("agent_message_chunk", "agent_thought_chunk"):
            if (text := wire.content_text(update.content)) and self._live():
                outputs.append(f.Text(text) if kind == "agent_message_chunk" else f.Thought(text))
                if self.error_text is not None:
                    self.error_text = (self.error_text + text)[:4000]
        elif kind == "usage_update":
            amount = dig(update.cost, "amount")
            if type(amount) in (int, float) and dig(update.cost, "currency") == "USD":
                outputs.append(s.CostTotal(Decimal(str(amount))))
        elif kind == "current_mode_update" and update.current_mode_id:
            outputs += self.session.set("mode", update.current_mode_id)
        elif kind == "config_option_update":
            outputs += self.session.offered({"configOptions": update.config_options})
        elif self._live():
            outputs += self._news(update)

    def _live(self) -> bool:
        """False while a restored agent may be replaying what the record already has."""
        return bool(self.prompts) or self.session.restore is None

    def _news(self, update: Update) -> Outputs:
        match update.session_update:
            case "plan":
                steps = (
                    f.PlanStep(words(entry, "content") or "", words(entry, "status") or "pending")
                    for entry in update.entries or ()
                )
                return self._if_new(f.Planned(tuple(steps)))
            case "notice" if update.title:
                text = ": ".join(filter(None, (update.title, update.description)))
                return [f.Notice(text, "neutral" if update.severity == "info" else "warning")]
            case "session_info_update":
                if dig(update.meta, "codex", "threadStatus", "type") == "systemError":
                    self.error_text = self.error_text or ""
                title = one_line(update.title or "", limits.TITLE_CHARS)
                if title and not title.startswith(self.prompts):  # Some only echo the last prompt.
                    return self._if_new(f.Retitled(title))
        return []

    def _if_new(self, fact: f.Fact) -> Outputs:
        before, self.marks[fact.type] = self.marks.get(fact.type), tools.mark(fact)
        return [fact] if self.marks[fact.type] != before else []

    def _tool_call(self, call_id: str, update: Update, outputs: Outputs) -> None:
        if change := self.calls.streamed(call_id, update):
            outputs.append(change)
        for ref, ask in self.asks.items():
            if ask.tool_call != call_id:
                continue
            if call_id not in self.calls.open:
                outputs.append(s.Dropped(ref))
            elif change and ask.way == "permission":
                outputs.append(self._proposed(ref))

    # Calls that wait on a person

    def _next_ref(self) -> str:
        self.asked += 1
        return str(self.asked)

    def _call(self, rpc: wire.RpcId, method: str, params: Any) -> Outputs:
        ref = self._next_ref()
        if method == "session/request_permission":
            return self._permission(ref, rpc, params)
        if method == "elicitation/create":
            link = words(params, "mode") == "url"
            fields = forms.read_link(params) if link else forms.read_form(params)
            ask = Ask(rpc, "link" if link else "form", words(params, "toolCallId"), fields=fields)
            return [self._asked(ref, ask, words(params, "message"))]
        if method == extensions.STEP_FAILED:
            signal = extensions.step_failed(ref, params)
            self.asks[ref] = Ask(rpc, "step")
            return [signal]
        if shape := extensions.CALLS.get(method):
            call = msgspec.convert(params, shape)
            self.asks[ref] = Ask(rpc, "call")
            return [s.Called(ref, call)]
        return [wire.refuse(rpc, wire.METHOD_NOT_FOUND, "Method not found")]

    def _asked(self, ref: str, ask: Ask, message: str | None) -> s.Asked:
        self.asks[ref] = ask
        questions = tuple(field.question for field in ask.fields)
        return s.Asked(ref, message if len(questions) > 1 else None, questions)

    def _permission(self, ref: str, rpc: wire.RpcId, params: Any) -> Outputs:
        update = msgspec.convert(dig(params, "toolCall"), Update)
        choices = msgspec.convert(dig(params, "options"), list[Choice])
        call_id = update.tool_call_id
        if call_id is None:
            raise ValueError("the tool call has no id")
        description = tools.text_of(update) or None
        self.calls.finished.pop(call_id, None)  # Some models use an id again.
        change = self.calls.merge(call_id, replace(update, status="pending"))
        outputs: Outputs = [change] if change else []
        if questions := wire.items(update.meta, "qwenQuestions"):
            ask = Ask(rpc, "qwen", call_id, choices, forms.read_qwen(questions))
            return [*outputs, self._asked(ref, ask, None)]
        declared = dig(update.meta, "wakeful")
        self.asks[ref] = Ask(rpc, "permission", call_id, choices, [], description, declared)
        return [*outputs, self._proposed(ref)]

    def _proposed(self, ref: str) -> s.Proposed:
        ask = self.asks[ref]
        call_id = ask.tool_call or ""
        wider = (choice for choice in ask.choices if choice.kind == "allow_always")
        return s.Proposed(
            ref,
            call_id,
            self.calls.proposal(call_id, ask.description, ask.declared),
            once=ask.choice("allow_once") is not None,
            grants=tuple(Option(choice.option_id, choice.name) for choice in wider),
            incomplete=call_id in self.calls.open and self.calls.open[call_id].incomplete,
        )
