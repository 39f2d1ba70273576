"""What the server can ask of another machine: one session, about one task.

A session holds its task's lock from its first change to its end. So once a later session finds
that a run has not started, a start that was held up in the network can no longer happen.
"""

from __future__ import annotations

import fcntl
import io
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from typing import IO, Any

from . import folder as layout
from . import frames
from .peer import CHUNK_BYTES
from .remains import remains
from .remote_copy import SET_UP, Copy, remove_tree
from .remote_wire import DATA, FAILED, REPLY, Wire

_KEEPER = os.path.join(os.path.dirname(__file__), "__main__.py")
_EVERYTHING = 2**62
_STOP_SECONDS = 10


def main(verb: str, root: str) -> None:
    wire = Wire()
    try:
        opening = wire.next_call(io.BytesIO())
        wire.patience = opening.pop("patience")
        if verb == "attach":
            attach(wire, root, **opening)
        else:
            Session(wire, root, **opening).serve()
    except EOFError:
        pass
    except OSError as error:
        print(error, file=sys.stderr, flush=True)
    os._exit(0)  # A thread may be in the middle of a write that will never end.


def attach(
    wire: Wire, root: str, task: str, run: str, offset: int, host: str | None, outside: str | None
) -> None:
    """Become the run's link. If its keeper is dead, `outside` is what the server knows of why."""
    folder = os.path.join(root, "runs", run)
    journal = os.path.join(folder, layout.JOURNAL)
    if not os.path.exists(journal):
        os.close(_lock(root, task))
    if keeper := _connect(folder):
        wire.relay(keeper)
    elif host not in (None, os.uname().nodename) and not os.path.exists(journal):
        raise OSError(f"The run was started on {host}, and this is {os.uname().nodename}")
    else:
        for frame in remains(folder, offset):
            if frame.startswith(frames.GONE):
                gone = frames.unpack(frame[frames.HEADER.size :])
                frame = frames.frame(frames.GONE, frames.pack(**gone, outside=outside))
            wire.write(frame)


class Session:
    def __init__(self, wire: Wire, root: str, task: str) -> None:
        self.wire = wire
        self.root = root
        self.task = task
        self.copy = Copy(os.path.join(root, "tasks", task))

    def serve(self) -> None:
        _lock(self.root, self.task)
        with tempfile.TemporaryFile(dir=self.root) as file:
            while True:
                self._answer(file)
                file.seek(0)
                file.truncate()

    def _answer(self, file: IO[bytes]) -> None:
        """A call reads the file that came with it, or else may write one for its reply."""
        call = self.wire.next_call(file)
        came_with_file = file.tell()
        file.seek(0)
        owner, _, name = call.pop("call").rpartition(".")
        try:
            result = getattr(self.copy if owner else self, name)(file, **call)
        except Exception as error:
            self.wire.send(FAILED, json.dumps(str(error) or repr(error)).encode())
            return
        if not came_with_file:
            file.seek(0)
            while data := file.read(CHUNK_BYTES):
                self.wire.send(DATA, data)
        self.wire.send(REPLY, json.dumps(result).encode())

    def look(self, _: IO[bytes]) -> dict[str, Any]:
        return {
            "copy": os.path.isdir(self.copy.folder),
            "set_up": os.path.exists(os.path.join(self.copy.folder, SET_UP)),
            "host": os.uname().nodename,
            "time": time.time(),
        }

    def start(self, _: IO[bytes], run: str, spec: str, program: str | None) -> None:
        """The agent gets this machine's variables, and then those in `spec`."""
        inherited = frames.pack(**{f"env.{name}": value for name, value in os.environ.items()})
        whole = inherited + b"\0" + os.fsencode(spec)
        fields = frames.unpack(whole)
        os.makedirs(fields["cwd"], exist_ok=True)  # Git has no empty folders.
        path = fields.get("env.PATH", os.defpath)
        if program and "/" not in program and not shutil.which(program, path=path):
            raise OSError(f"`{program}` was not found on the PATH ({path})")
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-X", "utf8", _KEEPER, "keep", self._folder(run)],
            input=whole,
            capture_output=True,
        )
        if done.returncode > 0:
            raise OSError(f"Its keeper could not be started: {os.fsdecode(done.stderr)[-500:]}")

    def stop(self, _: IO[bytes], run: str) -> None:
        """End what is left of a run that the record is done with, such as an abandoned one."""
        folder = self._folder(run)
        with _connect(folder) or socket.socket(socket.AF_UNIX) as keeper:
            orders = frames.frame(frames.ATTACH, frames.pack(offset=_EVERYTHING))
            orders += frames.frame(frames.STOP, frames.pack(grace=0))
            orders += frames.frame(frames.ACK, frames.pack(offset=_EVERYTHING))
            try:
                keeper.sendall(orders)
            except OSError:
                pass  # It has ended already, as it usually has.
            deadline = time.monotonic() + _STOP_SECONDS
            while not list(remains(folder, _EVERYTHING)):
                if time.monotonic() > deadline:
                    raise OSError("The processes of its last run have not ended")
                time.sleep(0.05)

    def forget(self, _: IO[bytes], run: str) -> None:
        remove_tree(self._folder(run))

    def discard(self, _: IO[bytes], root_too: bool) -> None:
        self.copy.remove()
        os.unlink(_lock_path(self.root, self.task))
        if root_too:
            remove_tree(self.root)

    def _folder(self, run: str) -> str:
        return os.path.join(self.root, "runs", run)


def _lock_path(root: str, task: str) -> str:
    return os.path.join(root, "tasks", f"{task}.lock")


def _lock(root: str, task: str) -> int:
    os.makedirs(os.path.join(root, "tasks"), exist_ok=True)
    descriptor = os.open(_lock_path(root, task), os.O_RDWR | os.O_CREAT, 0o600)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    return descriptor


def _connect(folder: str) -> socket.socket | None:
    keeper = socket.socket(socket.AF_UNIX)
    try:
        os.chdir(folder)  # A socket's path has about 100 bytes, and the folder's may be longer.
        keeper.connect(layout.SOCKET)
    except (FileNotFoundError, ConnectionError):
        keeper.close()
        return None
    finally:
        os.chdir("/")
    return keeper
