"""The exceptions that pass between a handler and the SDK."""

from wakeful.core.text import clip

_REASON_CHARS = 2000


class Declined(Exception):
    """The person said no. It is never retried; uncaught, it ends the turn with its message."""


class Denied(Declined):
    """An approval was denied, or expired."""


class Skipped(Declined):
    """A question was skipped."""


class Failure(Exception):
    """An error worded for the person.

    With `final`, a step spends no more attempts on it. With `afresh`, the steps and questions
    inside the failed step are done again by its next attempt; effects never are.
    """

    def __init__(
        self, reason: str, code: str = "step_failed", final: bool = False, afresh: bool = False
    ) -> None:
        super().__init__(reason)
        self.code = code
        self.final = final
        self.afresh = afresh


def cause(error: BaseException) -> BaseException:
    """The error itself, or the one that matters most in a task group's."""
    while isinstance(error, BaseExceptionGroup):
        error = (error.split(Declined)[1] or error).exceptions[0]
    return error


def explain(error: BaseException) -> str:
    kind = "" if isinstance(error, Failure | Declined) else type(error).__name__
    return clip(": ".join(filter(None, (kind, str(error)))), _REASON_CHARS)
