"""The services in the config. Their URLs hold secrets, which go to the sender and nowhere else."""

import asyncio
import hashlib
import re
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import msgspec

from wakeful.config import Config
from wakeful.core.text import one_line
from wakeful.core.value import Value
from wakeful.supervisor import environments
from wakeful.supervisor.notifications import sender
from wakeful.supervisor.notifications.news import Note

_SCHEME = re.compile(r"[a-z0-9]{1,20}://", re.IGNORECASE)
_SECRET_CHARS = 4


class Service(Value):
    url: str
    name: str
    """Safe to show. Even a URL's host can be the secret."""


def configured(config: Config) -> dict[str, Service]:
    """By a digest of the URL, which stays the same when the list is edited."""
    services = {}
    for number, url in enumerate(config.notify, 1):
        scheme = _SCHEME.match(url)
        name = f"{scheme[0] if scheme else ''}… (entry {number})"
        services[hashlib.sha256(url.encode()).hexdigest()[:16]] = Service(url, name)
    return services


async def send(service: Service, note: Note) -> str | None:
    """Returns the reason if it failed."""
    job = msgspec.json.encode({"url": service.url, **msgspec.structs.asdict(note)})
    try:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", Path(sender.__file__)),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=environments.base(None),
        )
    except OSError as error:
        return f"The sender could not be started: {error.strerror}"
    try:
        _, said = await process.communicate(job)
    finally:
        if process.returncode is None:  # The server is stopping. The next one sends it.
            process.kill()
    if process.returncode == 0:
        return None
    if process.returncode == -signal.SIGALRM:
        return f"No answer in {sender.SECONDS} s"
    last = said.decode(errors="replace").strip().rpartition("\n")[2]
    return one_line(_without_secrets(last, service.url), 300) or "The sender was stopped"


def _without_secrets(text: str, url: str) -> str:
    rest = url.partition("://")[2] or url
    parts = {form for part in re.split(r"[/:@?&=#]", rest) for form in (part, unquote(part))}
    for part in sorted(parts, key=len, reverse=True):
        text = text.replace(part, "…") if len(part) >= _SECRET_CHARS else text
    return text
