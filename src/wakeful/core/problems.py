"""The one error that crosses every interface, as an RFC 9457 problem document."""

from __future__ import annotations

from http import HTTPStatus
from typing import Any, Literal, get_args

Code = Literal[
    "invalid_request",
    "invalid_response",
    "invalid_config",
    "unknown_agent",
    "unknown_runner",
    "agent_not_installed",
    "ambiguous_id",
    "unauthorized",
    "forbidden",
    "unknown_host",
    "not_found",
    "method_not_allowed",
    "already_answered",
    "proposal_changed",
    "changed_since_review",
    "merge_failed",
    "wrong_state",
    "over_budget",
    "operation_reused",
    "secret_already_shown",
    "expired",
    "too_large",
    "idempotency_key_reused",
    "internal_error",
    "temporarily_unavailable",
    "outcome_unknown",
]

STATUS: dict[str, int] = dict.fromkeys(get_args(Code), 400) | {
    "unauthorized": 401,
    "forbidden": 403,
    "unknown_host": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "already_answered": 409,
    "proposal_changed": 409,
    "changed_since_review": 409,
    "merge_failed": 409,
    "wrong_state": 409,
    "over_budget": 409,
    "operation_reused": 409,
    "secret_already_shown": 409,
    "expired": 410,
    "too_large": 413,
    "idempotency_key_reused": 422,
    "internal_error": 500,
    "temporarily_unavailable": 503,
    "outcome_unknown": 504,
}


class Problem(Exception):
    """Something was refused. `detail` names the cause; `extra` is for programs."""

    def __init__(self, code: Code, detail: str, **extra: Any) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.extra = extra

    @property
    def status(self) -> int:
        return STATUS[self.code]

    def document(self) -> dict[str, Any]:
        return {
            "type": "about:blank",
            "title": HTTPStatus(self.status).phrase,
            "status": self.status,
            "code": self.code,
            "detail": self.detail,
            **self.extra,
        }
