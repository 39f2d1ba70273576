"""Sorting an agent's errors by what a person, or a retry, can do about them."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from wakeful.core.requests import Category, Fault
from wakeful.core.text import clip, parse_duration

AUTHENTICATION_REQUIRED = -32000
_LONGEST_WAIT = timedelta(days=32)


def _words(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


def _status(codes: str) -> str:
    return rf"(?<![\w.:/-])(?:{codes})(?![\w/-]|\.\d)"


# In order: a spent quota often comes as a 429 or a 403, and only its words tell it apart.
_KINDS: tuple[tuple[Category, str, str, re.Pattern[str]], ...] = (
    (
        "limit",
        "context_limit",
        "The conversation is too long for the model",
        _words(r"context.?(length|window)", r"prompt is too long", r"token count.{0,40}exceeds"),
    ),
    (
        "quota",
        "quota_spent",
        "The provider's quota is spent",
        _words(
            r"quota",
            r"(usage|spend|session|weekly|daily|hour).?limit",
            r"hit your limit",
            r"credit balance",
            r"billing",
            r"exhausted your capacity",
            r'"status": ?"rejected"',
            _status("402"),
        ),
    ),
    (
        "sign_in",
        "sign_in_required",
        "The agent is not signed in",
        _words(
            r"authenticat",
            r"unauthori[sz]ed",
            r"api.?key",
            r"not (logged|signed) in",
            r"/login",
            r"ProviderAuth",
            _status("401|403"),
        ),
    ),
    (
        "transient",
        "provider_unavailable",
        "The model's provider did not answer",
        _words(
            r"rate.?limit",
            r"too many requests",
            r"overloaded",
            r"high demand",
            r"(temporarily|service) unavailable",
            r"server.?error",
            r"timed out",
            r"connection (error|refused|reset|closed)",
            r"(cannot|unable to) connect",
            r"fetch failed",
            r"stream disconnected",
            r"\bE(CONNRESET|CONNREFUSED|TIMEDOUT|AI_AGAIN|NOTFOUND)\b",
            _status("408|429|500|502|503|504|529"),
        ),
    ),
)


_RATE_LIMIT = _words(r"rate.?limit", r"too many requests", _status("429"))


def classify(text: str, at: datetime, code: int | None = None, details: str = "") -> Fault:
    """`text` is for people; `details` is the rest of the error, searched but not shown."""
    reason = clip(text.strip(), 2000) or "The agent gave no reason"
    evidence = f"{code if code and code > 0 else ''} {reason} {details[:4000]}"
    found = next((kind for kind in _KINDS if kind[3].search(evidence)), None)
    if found is _KINDS[2] and _RATE_LIMIT.search(evidence):
        found = _KINDS[3]  # It only mentions the key whose limit it is.
    if found is None and code == AUTHENTICATION_REQUIRED:
        found = _KINDS[2]
    if found is None:
        return Fault("unknown", "agent_error", "The agent reported an error", reason)
    resets_at = _reset_time(evidence, at) if found[0] in ("quota", "transient") else None
    category, name, headline, _ = _KINDS[1] if resets_at else found
    return Fault(category, name, headline, reason, resets_at=resets_at)


_LEAD = r"(?:reset|try again|retry|available again)\w*"
_EPOCH = _words(r'(?:reached\||resets?_?at"?\s*[:=]?\s*)(\d{10})')
_ISO = _words(_LEAD + r"\D{0,12}(\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z|[+-]\d\d:?\d\d))")
_SECONDS = _words(r'(?:resets_in_seconds|retry.?after|retryDelay)"?\s*[:=]\s*"?(\d{1,7})')
_WAIT = _words(_LEAD + r" (?:in|after) ((?:\d+(?:\.\d+)? ?(?:ms|d|h|m|s)[a-z]*,? ?(?:and )?){1,4})")
_CLOCK = _words(
    _LEAD + r" (?:at |on )?(?:([a-z]{3})[a-z]* (\d\d?)\w*,? (?:\d{4},? )?(?:at )?)?"
    r"(\d\d?)(?::(\d\d))? ?([ap])m(?: \(([\w/+-]+)\))?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def _reset_time(text: str, at: datetime) -> datetime | None:
    try:
        if found := _EPOCH.search(text):
            when = datetime.fromtimestamp(int(found[1]), UTC)
        elif found := _ISO.search(text):
            when = datetime.fromisoformat(found[1])
        elif found := _SECONDS.search(text):
            when = at + timedelta(seconds=int(found[1]))
        elif found := _WAIT.search(text):
            parts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|d|h|m|s)", found[1].lower())
            when = at + timedelta(seconds=parse_duration("".join(map("".join, parts))))
        elif found := _CLOCK.search(text):
            when = _next_clock_time(found, at)
        else:
            return None
    except (ValueError, OverflowError, OSError, ZoneInfoNotFoundError):
        return None
    return when.astimezone(UTC) if abs(when - at) < _LONGEST_WAIT else None


def _next_clock_time(found: re.Match[str], at: datetime) -> datetime:
    month, day, hour, minute, half, zone_name = found.groups()
    zone: tzinfo | None = ZoneInfo(zone_name) if zone_name else None
    when = at.astimezone(zone).replace(
        hour=int(hour) % 12 + 12 * (half.lower() == "p"),
        minute=int(minute or 0),
        second=0,
        microsecond=0,
    )
    # The time is given to the minute, so the reset may come at any second of it.
    when += timedelta(minutes=1)
    if month:
        when = when.replace(month=_MONTHS.index(month.lower()) + 1, day=int(day))
        return when if when >= at else when.replace(year=when.year + 1)
    return when if when >= at else when + timedelta(days=1)
