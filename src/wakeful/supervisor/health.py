"""Readiness: whether a task that was started now could be expected to run."""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from weakref import WeakKeyDictionary

from wakeful.config import Config
from wakeful.core.problems import Problem
from wakeful.core.reports import Check
from wakeful.core.text import duration
from wakeful.core.value import Value
from wakeful.drivers.profiles import Profile, profiles
from wakeful.home import Home
from wakeful.store import migrate, schema
from wakeful.supervisor import agents, environments, runners
from wakeful.supervisor.supervisor import Supervisor
from wakeful.supervisor.threads import detached

_LOW_BYTES = 256 << 20
_LOW_SHARE = 0.05


class _Probe(Value):
    name: str
    look: Callable[[], Awaitable[str]]
    """Says what it found, or raises Problem."""
    mend: str
    bound: float = 3
    kept: float = 2
    """Seconds for which its result stands, so that callers cannot make it run more often."""


class _Cache:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.running: dict[str, asyncio.Task[Check]] = {}
        self.until: dict[str, float] = {}


_caches: WeakKeyDictionary[Supervisor, _Cache] = WeakKeyDictionary()


async def readiness(supervisor: Supervisor, fresh: bool = False) -> list[Check]:
    config, cache = supervisor.config.last_good, _caches.get(supervisor)
    if cache is None or cache.config is not config:
        cache = _caches[supervisor] = _Cache(config)
    for probe in _probes(supervisor, config):
        last = cache.running.get(probe.name)
        if not last or (last.done() and (fresh or cache.until[probe.name] <= time.monotonic())):
            cache.until[probe.name] = 0
            cache.running[probe.name] = supervisor.spawn(_run(probe, cache))
    return await asyncio.gather(*map(asyncio.shield, cache.running.values()))


async def _run(probe: _Probe, cache: _Cache) -> Check:
    try:
        async with asyncio.timeout(probe.bound):
            check = Check(probe.name, True, await probe.look())
    except TimeoutError:
        check = Check(probe.name, False, f"No answer in {duration(probe.bound)}", probe.mend)
    except Problem as problem:
        check = Check(probe.name, False, problem.detail, problem.extra.get("mend") or probe.mend)
    except OSError as error:
        check = Check(probe.name, False, error.strerror or str(error), probe.mend)
    cache.until[probe.name] = time.monotonic() + probe.kept
    return check


def _probes(supervisor: Supervisor, config: Config) -> Iterator[_Probe]:
    home, known = supervisor.home, profiles(config)
    mend = "Start or free the database. Agents go on meanwhile, and their output is kept"
    yield _Probe("database", partial(_database, supervisor), mend)
    mend = "Free some space, with `wakeful prune --older-than 30d` for one"
    yield _Probe("disk", partial(detached, partial(_disk, home)), mend)
    for name in dict.fromkeys(filter(None, (*config.agents, config.default_agent))):
        mend = f"Install it, or correct [agents.{name}] in config.toml"
        yield _Probe(f"agent {name}", partial(detached, partial(_agent, config, name, home)), mend)
        profile = known.get(name)
        if profile and profile.check:
            mend = f"Run the `check` of [agents.{name}] yourself to see why. {profile.sign_in}"
            yield _Probe(f"check {name}", partial(_command, profile, home), mend, 5, 10)
        if profile and profile.a2a:
            mend = f"Start the remote agent, or correct `a2a` in [agents.{name}]"
            yield _Probe(f"peer {name}", partial(detached, partial(_peer, profile.a2a)), mend, 3, 5)
    for name in runners.names(config):
        mend = f"Bring it back, or correct [runners.{name}] in config.toml"
        yield _Probe(f"runner {name}", partial(_runner, name, config, home), mend, 5, 10)


async def _database(supervisor: Supervisor) -> str:
    """Through the writer, whose lock and connection are the ones that matter. It writes nothing."""
    try:
        found = await supervisor.writer.act(
            lambda batch: migrate.stored_format(batch.db), time.monotonic() + 1.5
        )
    except Problem as problem:
        reason = problem.detail.removeprefix("Nothing was changed; try again ")
        raise Problem(problem.code, f"It takes no writes {reason}") from None
    if found != schema.FORMAT:
        detail = f"The record's format is now {found}, and this server's is {schema.FORMAT}"
        raise Problem("invalid_config", detail, mend="Run `wakeful restart`")
    return f"{'PostgreSQL' if supervisor.database.url else 'SQLite'}, format {found}"


def _disk(home: Home) -> str:
    total, _, free = shutil.disk_usage(home.path)
    detail = f"{free >> 20:,} MiB free"
    if free < min(_LOW_BYTES, total * _LOW_SHARE):
        raise Problem("temporarily_unavailable", f"Only {detail} for {home.path}")
    if not os.access(home.path, os.W_OK):
        raise Problem("invalid_config", f"{home.path} is read-only", mend="Make it writable")
    return detail


def _agent(config: Config, name: str, home: Home) -> str:
    profile = agents.named(config, name)
    return agents.command_for(profile, environments.base(None), str(home.path), home)[0]


async def _command(profile: Profile, home: Home) -> str:
    """What it prints is not kept, since a check of credentials may well print them."""
    command, env = profile.check or (), environments.base(None) | profile.env
    agents.check_command(command, env, str(home.path))
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=home.path,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        status = await process.wait()
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    if status:
        raise Problem("temporarily_unavailable", f"It exited with status {status}")
    return "It passed"


def _peer(address: str) -> str:
    import http.client
    import urllib.error
    import urllib.request

    card = f"{address.rstrip('/')}/.well-known/agent-card.json"
    try:
        urllib.request.urlopen(card, timeout=4).close()
    except urllib.error.HTTPError as error:
        error.close()
        if error.code not in (401, 403):  # No credentials are sent; a `check` can try those.
            raise Problem("temporarily_unavailable", f"It answers {error.code}") from None
    except urllib.error.URLError as error:
        raise Problem("temporarily_unavailable", f"It is out of reach: {error.reason}") from None
    except (http.client.HTTPException, ValueError):
        raise Problem("temporarily_unavailable", "No HTTP server is at its address") from None
    return "It answers"


async def _runner(name: str, config: Config, home: Home) -> str:
    await runners.named(name, config, home).check()
    return "It answers"
