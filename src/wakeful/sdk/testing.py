"""Run a handler in a unit test: no server, no process, and a script in place of the person."""

import asyncio
import base64
import mimetypes
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

from wakeful.core.value import Value
from wakeful.sdk.errors import Failure, cause, explain
from wakeful.sdk.journal import Journal
from wakeful.sdk.link import Answer, Proposal, Question, StepKind, StepStatus
from wakeful.sdk.task import Handler
from wakeful.sdk.turns import Turn

Outcome = Literal["finished", "stopped", "interrupted"]


class Unscripted(BaseException):
    """The handler asked what the test has no answer to. No `except Exception` hides this."""


class Published(Value):
    content: str | bytes
    final: bool
    edited: bool = False


class Trial:
    """One task. Its attributes hold what the person would have seen.

    `answers` maps each question to its answer, or to None for Skip. `approve` decides every
    proposal. `decisions` settles spent steps in order, and after those the turn stops.
    `agents` has the handlers for sub-tasks, by name.
    """

    def __init__(
        self,
        handler: Handler,
        *,
        answers: Mapping[str, Answer | None] | None = None,
        approve: bool | Callable[[Proposal], bool] = True,
        decisions: Sequence[Literal["retry", "skip"]] = (),
        agents: Mapping[str, Handler] | None = None,
    ) -> None:
        self.handler = handler
        self.answers = dict(answers or {})
        self.approve = approve
        self.decisions = list(decisions)
        self.agents = dict(agents or {})

        self.said: list[str] = []
        self.progress: list[tuple[int, int, str | None]] = []
        self.questions: list[Question] = []
        self.proposals: list[Proposal] = []
        self.failures: list[dict[str, Any]] = []
        self.steps: dict[str, str] = {}
        """The latest status under each name; `effects` is the same for effects."""
        self.effects: dict[str, str] = {}
        self.artifacts: dict[str, list[Published]] = {}
        self.charges: dict[str, Decimal] = {}
        self.subtasks: dict[str, Trial] = {}

        self._prompt = ""
        self._disk: dict[str, bytes] = {}

    @property
    def cost(self) -> Decimal:
        """Sub-tasks included."""
        return sum([*self.charges.values(), *(t.cost for t in self.subtasks.values())], Decimal(0))

    def run(self, prompt: str, *, cut_power_at: int | None = None) -> Outcome:
        """Send a prompt. Raises what the handler raises.

        `cut_power_at` counts from 0 through the moments at which a cut makes a difference:
        before each message to wakeful, and before each write to the journal.
        """
        self._prompt = prompt
        return asyncio.run(self._turn(None, cut_power_at))

    def resume(self, *, cut_power_at: int | None = None) -> Outcome:
        """Continue work that was stopped, interrupted or failed."""
        return asyncio.run(self._turn("continue", cut_power_at))

    def edit(self, name: str, text: str) -> None:
        """Edit an artifact, as a person would."""
        self.artifacts[name].append(Published(text, final=False, edited=True))

    def current(self, name: str) -> Published:
        """The version of an artifact that a person is shown."""
        versions = self.artifacts[name]
        return ([version for version in versions if version.edited] or versions)[-1]

    async def _turn(self, purpose: str | None, cut_power_at: int | None) -> Outcome:
        meta = {"wakeful": {"purpose": purpose, "prompt": self._prompt}}
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for file, data in self._disk.items():
                (folder / file).write_bytes(data)
            power = _Power(folder, cut_power_at)
            try:
                with closing(_Journal(folder, power)) as journal:
                    turn = Turn("trial", journal, _Script(self, power), self._prompt, meta)
                    end = await turn.run(self.handler)
            except asyncio.CancelledError:
                if power.left is None:
                    raise
            finally:
                self._disk = _read(folder) if power.left is None else power.left
        if power.left is not None:
            return "interrupted"
        return "finished" if end == "end_turn" else "stopped"


def _read(folder: Path) -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in folder.iterdir()}


class _Power:
    def __init__(self, folder: Path, moments: int | None) -> None:
        self._folder = folder
        self._moments = moments
        self.left: dict[str, bytes] | None = None
        """What was on the disk at the cut."""

    def use(self) -> None:
        if self._moments == 0:
            if self.left is None:
                self.left = _read(self._folder)
            raise asyncio.CancelledError
        if self._moments is not None:
            self._moments -= 1


class _Journal(Journal):
    def __init__(self, folder: Path, power: _Power) -> None:
        super().__init__(folder)
        self._power = power

    def commit(self) -> None:
        self._power.use()
        super().commit()


class _Script:
    """Stands in for wakeful and the person."""

    def __init__(self, trial: Trial, power: _Power) -> None:
        self._trial = trial
        self._power = power
        self._titles: dict[str, str] = {}

    async def say(self, text: str, join: bool) -> None:
        self._power.use()
        said = self._trial.said
        said.append(said.pop() + text if join and said else text)

    async def begin_step(self, step_id: str, title: str, kind: StepKind) -> None:
        self._titles[step_id] = title
        await self.update_step(step_id, "in_progress")

    async def update_step(
        self, step_id: str, status: StepStatus, output: str = "", attempt: int | None = None
    ) -> None:
        self._power.use()
        self._trial.steps[self._titles[step_id]] = status

    async def ask(self, question: Question) -> Answer | None:
        self._power.use()
        self._trial.questions.append(question)
        if question.prompt not in self._trial.answers:
            raise Unscripted(f"`answers` has nothing for {question.prompt!r}")
        answer = self._trial.answers[question.prompt]
        chosen = [answer] if isinstance(answer, str) else answer or []
        if question.options and not set(chosen) <= set(question.options):
            raise Unscripted(f"{answer!r} is not among the options {question.options}")
        return chosen if question.multiple and answer is not None else answer

    async def approve(self, step_id: str, proposal: Proposal, note: str | None) -> bool:
        self._power.use()
        self._titles[step_id] = proposal.title
        self._trial.proposals.append(proposal)
        approve = self._trial.approve
        return approve(proposal) if callable(approve) else approve

    async def notify(self, method: str, **params: Any) -> None:
        self._power.use()
        if method == "progress":
            self._trial.progress.append((params["done"], params["total"], params["label"]))
        elif method == "effect":
            self._trial.effects[params["title"]] = params["status"]
        elif method == "charge":
            usd = -params["usd"] if params.get("kind") == "refund" else params["usd"]
            self._trial.charges.setdefault(params["operation"], usd)

    async def call(self, method: str, **params: Any) -> dict[str, Any]:
        self._power.use()
        reply: dict[str, Any] = await getattr(self, f"_{method}")(params)
        return reply

    async def _step_failed(self, failure: dict[str, Any]) -> dict[str, Any]:
        self._trial.failures.append(failure)
        decision = self._trial.decisions.pop(0) if self._trial.decisions else "cancel"
        if decision == "skip" and not failure["skippable"]:
            raise Unscripted(f"{failure['headline']}, and it is not skippable")
        return {"decision": decision}

    async def _artifact(self, params: dict[str, Any]) -> dict[str, Any]:
        content = params["text"] if "text" in params else base64.b64decode(params["base64"])
        version = Published(content, params["final"])
        versions = self._trial.artifacts.setdefault(params["name"], [])
        if [version] != [v for v in versions if not v.edited][-1:]:
            versions.append(version)
        return {"version": len(versions), "edited": self._trial.current(params["name"]).edited}

    async def _read_artifact(self, params: dict[str, Any]) -> dict[str, Any]:
        name = params["name"]
        owner = self._trial.subtasks[params["task"]] if params["task"] else self._trial
        if name not in owner.artifacts:
            raise Failure(f"There is no artifact {name}", "not_found", final=True)
        current = owner.current(name)
        data = current.content.encode() if isinstance(current.content, str) else current.content
        return {
            "base64": base64.b64encode(data).decode(),
            "media_type": mimetypes.guess_type(name)[0] or "application/octet-stream",
            "version": owner.artifacts[name].index(current) + 1,
            "final": current.final,
            "edited": current.edited,
        }

    async def _start_subtask(self, params: dict[str, Any]) -> dict[str, Any]:
        parent, agent = self._trial, params["agent"]
        if agent and agent not in parent.agents:
            raise Unscripted(f"`agents` has no handler for {agent!r}")
        child = Trial(
            parent.agents.get(agent, parent.handler),
            answers=parent.answers,
            approve=parent.approve,
            agents=parent.agents,
        )
        child._prompt = params["prompt"]
        parent.subtasks.setdefault(params["key"], child)
        return {"id": params["key"]}

    async def _await_subtask(self, params: dict[str, Any]) -> dict[str, Any]:
        child = self._trial.subtasks[params["id"]]
        try:
            outcome = await child._turn("continue", None)
        except Exception as error:
            return {"state": "failed", "reason": explain(cause(error))}
        if outcome == "stopped":
            return {"state": "failed", "reason": child.failures[-1]["reason"]}
        cost = child.cost if child.charges or child.subtasks else None
        return {"state": "completed", "result": "".join(child.said[-1:]), "cost": cost}
