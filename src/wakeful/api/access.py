"""Who is calling, and whether they may."""

import hashlib
import ipaddress
import os
import pwd
import secrets
import time
from urllib.parse import urlsplit

from msgspec import Struct
from starlette.datastructures import Headers

from wakeful.config import Config
from wakeful.core.problems import Problem
from wakeful.core.shapes import SCOPES, Scope, TokenInfo

PAIRING_SECONDS = 300
UNIX = "unix:"
"""How a peer on the Unix socket is named. The run that it descends from, if any, follows."""
UNTRACED = "?"


class Caller(Struct):
    name: str
    scopes: tuple[Scope, ...]
    token: str | None = None
    """Its digest."""
    task: str | None = None
    """Set for an agent's own process, which may only read that task."""

    def need(self, scope: Scope, for_what: str = "This") -> None:
        if self.task:
            raise Problem("forbidden", "A task's own processes can only read that task")
        if scope not in self.scopes:
            raise Problem("forbidden", f"{for_what} needs the scope `{scope}`")


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class Access:
    def __init__(self, tokens: dict[str, TokenInfo]) -> None:
        self.tokens = tokens
        self._pairings: dict[str, tuple[float, tuple[Scope, ...]]] = {}
        try:
            self._owner = pwd.getpwuid(os.getuid()).pw_name
        except KeyError:  # A container may run as a user with no name.
            self._owner = f"user {os.getuid()}"

    def caller(self, peer: str, headers: Headers) -> Caller:
        run = peer.removeprefix(UNIX) if peer.startswith(UNIX) else UNTRACED
        if run and run != UNTRACED:
            task_id = run.partition("-")[0]
            return Caller(f"task {task_id}", (), task=task_id)
        if given := headers.get("authorization"):
            caller = self._bearer(given)
        elif not run:
            caller = Caller(self._owner, SCOPES)
        else:
            detail = "Send `Authorization: Bearer TOKEN`; `wakeful token create` makes a token"
            raise Problem("unauthorized", detail)
        if narrowed := headers.get("wakeful-scopes"):
            wanted = narrowed.replace(",", " ").split()
            caller.scopes = tuple(scope for scope in caller.scopes if scope in wanted)
        return caller

    def still_valid(self, caller: Caller) -> bool:
        return caller.token is None or caller.token in self.tokens

    def new_pairing(self, scopes: tuple[Scope, ...]) -> str:
        now = time.time()
        self._pairings = {key: kept for key, kept in self._pairings.items() if kept[0] > now}
        code = secrets.token_urlsafe(18)
        self._pairings[digest(code)] = now + PAIRING_SECONDS, scopes
        return code

    def redeem(self, code: str) -> tuple[Scope, ...]:
        expires, scopes = self._pairings.pop(digest(code), (0, ()))
        if expires <= time.time():
            detail = "This link has been used or has expired; `wakeful open` makes another"
            raise Problem("expired", detail)
        return scopes

    def _bearer(self, header: str) -> Caller:
        scheme, _, secret = header.partition(" ")
        key = digest(secret.strip())
        if scheme.lower() != "bearer" or key not in self.tokens:
            raise Problem("unauthorized", "The token is not known; it may have been revoked")
        token = self.tokens[key]
        return Caller(f"{token.name} ({token.id})", token.scopes, key)


def check_site(headers: Headers, config: Config) -> None:
    """Refuse another site's page, and a name that someone else has pointed at this machine."""
    host = headers.get("host", "")
    name = _hostname(f"//{host}")
    if name != "localhost" and not _is_address(name) and name not in _trusted_names(config):
        detail = f"This server does not answer to {name[:200]!r}; see allowed_hosts in config.toml"
        raise Problem("unknown_host", detail)
    origin = headers.get("origin")
    if origin is None or origin.partition("://")[2] == host:
        return
    # A proxy may rewrite the Host header, but then the page's own address has been configured.
    public = origin == (config.public_url or "").rstrip("/")
    if not public and origin.partition("://")[2] not in config.allowed_hosts:
        raise Problem("forbidden", "Pages of other sites cannot call this server")


def _trusted_names(config: Config) -> set[str]:
    named = (f"//{name}" for name in (config.host, *config.allowed_hosts))
    return {_hostname(address) for address in (*named, config.public_url or "")} - {""}


def _hostname(address: str) -> str:
    try:
        return (urlsplit(address).hostname or "").rstrip(".")
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        return name == "127.0.0.1" or bool(ipaddress.ip_address(name))
    except ValueError:
        return False
