"""Tokens, and the one-use links that sign a browser in."""

import secrets
from datetime import timedelta

from msgspec.structs import asdict

from wakeful.api.access import PAIRING_SECONDS, digest
from wakeful.api.call import Call, Json, reply
from wakeful.api.routing import route
from wakeful.core.shapes import IssuedToken, NewToken, Page, Pairing, Redeem, Scope, TokenInfo
from wakeful.store import tokens
from wakeful.store.ids import new_id
from wakeful.supervisor.batch import Batch


@route("GET", "/tokens", "admin")
async def list_tokens(call: Call) -> Json[Page[TokenInfo]]:
    """Every token and signed-in device, oldest first."""
    return reply(Page(sorted(call.app.access.tokens.values(), key=lambda t: t.created_at)))


@route("POST", "/tokens", "admin", status=201)
async def create_token(call: Call, body: NewToken) -> Json[IssuedToken]:
    """Make a token. It is shown this once."""
    return await _issue(call, body.name, tuple(dict.fromkeys(body.scopes)), device=False)


@route("POST", "/tokens/{id}/revoke", "admin")
async def revoke_token(call: Call, id: str) -> Json[TokenInfo]:
    """End a token, and the streams that were opened with it."""
    access = call.app.access

    def revoke(batch: Batch) -> TokenInfo:
        token = tokens.remove(batch.db, id)
        before = access.tokens
        access.tokens = tokens.by_digest(batch.db)
        batch.on_rollback.append(lambda: setattr(access, "tokens", before))
        return token

    revoked = await call.act(revoke)
    for watcher in call.app.hub.watchers():
        watcher.news.set()
    return revoked


@route("POST", "/pairings", "admin", status=201)
async def create_pairing(call: Call) -> Json[Pairing]:
    """Make a link that signs one browser in, with the caller's scopes."""
    path = f"/#pair={call.app.access.new_pairing(call.caller.scopes)}"
    return await call.act(lambda b: Pairing(path, b.now + timedelta(seconds=PAIRING_SECONDS)))


@route("POST", "/pairings/redeem", None, status=201, public=True)
async def redeem_pairing(call: Call, body: Redeem) -> Json[IssuedToken]:
    """Exchange a link's code for a token. It needs none itself."""
    if call.caller.task:
        call.caller.need("admin")
    return await _issue(call, body.name, call.app.access.redeem(body.code), device=True)


async def _issue(
    call: Call, name: str, scopes: tuple[Scope, ...], device: bool
) -> Json[IssuedToken]:
    def issue(batch: Batch) -> IssuedToken:
        secret = f"wk_{secrets.token_urlsafe(32)}"
        info = TokenInfo(
            id=new_id(8), name=name, scopes=scopes, device=device, created_at=batch.now
        )
        tokens.add(batch.db, digest(secret), info)
        # Nobody has the secret before the commit, so it can be made valid first.
        access, before = call.app.access, call.app.access.tokens
        access.tokens = before | {digest(secret): info}
        batch.on_rollback.append(lambda: setattr(access, "tokens", before))
        return IssuedToken(**asdict(info), token=secret)

    return await call.act(issue)
