"""The agent's process tree: its pipes, what is written to it, and its end."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import os
import time

from . import frames, processes
from .journal import Journal
from .tools import Channels

READ_BYTES = 1 << 16
_END_BYTES = 1 << 20
_RESET_SIGNALS = ("SIGPIPE", "SIGXFSZ", "SIGINT", "SIGQUIT", "SIGHUP", "SIGTERM")


class Agent:
    def __init__(
        self, spec: dict[str, str], folder: str, journal: Journal, tools: _socket.socket
    ) -> None:
        """Start the process, or raise OSError."""
        self.folder = folder
        self.journal = journal
        self.line_limit = int(spec["line_limit"])
        """Above 0, the agent speaks in lines and takes input; a plain command does neither."""
        self.channels = Channels(tools, folder, journal, self.line_limit)
        self.status: int | None = None
        self.inputs: list[tuple[int, float, bytes]] = []
        self.last_input = 0
        self._input_written = 0
        self._line = bytearray()
        self._skipping = False

        stdin, self.stdin = os.pipe()
        stdout, stdout_end = os.pipe()
        stderr, stderr_end = os.pipe()
        self.outputs = {stdout: frames.STDOUT, stderr: frames.STDERR}
        for descriptor in (self.stdin, stdout, stderr):
            os.set_blocking(descriptor, False)
        if not self.line_limit:
            # Not the pipe: some tools, given one, search it in place of the folder.
            os.close(stdin)
            self.close_input()
            stdin = os.open(os.devnull, os.O_RDONLY)
        self.pid = _spawn(spec, folder, (stdin, stdout_end, stderr_end))
        self.start = processes.start_stamp(self.pid)
        self._family = {os.getpid(): processes.start_stamp(os.getpid()) or ""}

    def read(self, descriptor: int) -> int:
        """Journal what is waiting in a pipe, and say how much it was."""
        kind = self.outputs[descriptor]
        data = os.read(descriptor, READ_BYTES)
        if not data:
            self.close_output(descriptor)
        elif kind == frames.STDOUT and self.line_limit:
            self._read_lines(data)
        else:
            self.journal.append(frames.frame(kind, data))
        return len(data)

    def close_output(self, descriptor: int) -> None:
        os.close(descriptor)
        if self.outputs.pop(descriptor) == frames.STDOUT and self._line:
            self._read_lines(b"\n")

    def _read_lines(self, data: bytes) -> None:
        """Frames hold whole lines, so the server never has half a line to remember."""
        if self._skipping:
            # Its end is kept: a tool's output with no newline runs into the agent's next message.
            skipped, newline, data = data.partition(b"\n")
            self._line += skipped
            del self._line[:-_END_BYTES]
            if not newline:
                return
            self.journal.append(frames.frame(frames.OVERLONG_END, bytes(self._line)))
            self._line.clear()
            self._skipping = False
        cut = data.rfind(b"\n") + 1
        if cut:
            self.journal.append(frames.frame(frames.STDOUT, bytes(self._line) + data[:cut]))
            self._line.clear()
        self._line += data[cut:]
        if len(self._line) > self.line_limit:
            self.journal.append(frames.frame(frames.OVERLONG, bytes(self._line[:1024])))
            self._skipping = True

    def accept_input(self, number: int, deadline: float, data: bytes) -> None:
        """Ids only rise, so one that is not new has been taken before."""
        if number > self.last_input:
            self.last_input = number
            self.inputs.append((number, deadline, data))

    def forget_inputs(self) -> None:
        """Their sender has gone, and may have changed its mind. If not, it sends them again."""
        begun = 1 if self._input_written else 0
        if len(self.inputs) > begun:
            self.last_input = self.inputs[begun][0] - 1
            del self.inputs[begun:]

    def withdraw_inputs(self, up_to: int) -> None:
        begun = 1 if self._input_written else 0  # Half a line cannot be taken back.
        for entry in self.inputs[begun:]:
            if entry[0] <= up_to:
                self.inputs.remove(entry)
                self._receipt(entry[0], "withdrawn")

    def write(self) -> None:
        while self.inputs:
            number, deadline, data = self.inputs[0]
            channel, data = frames.address(data)
            if self.stdin < 0:
                result = "failed"
            elif not self._input_written and 0 < deadline <= time.time():
                result = "expired"
            elif channel:
                result = "written" if self.channels.write(channel, data) else "failed"
            else:
                try:
                    rest = memoryview(data)[self._input_written :]
                    self._input_written += os.write(self.stdin, rest)
                except (BlockingIOError, BrokenPipeError):
                    return  # A broken pipe is also seen by the keeper's select, which closes it.
                if self._input_written < len(data):
                    return
                result = "written"
            del self.inputs[0]
            self._input_written = 0
            self._receipt(number, result)

    def close_input(self) -> None:
        if self.stdin >= 0:
            os.close(self.stdin)
            self.stdin = -1
            self.write()

    def _receipt(self, number: int, result: str) -> None:
        self.journal.append(frames.frame(frames.RECEIPT, frames.pack(id=number, result=result)))

    def reap(self) -> bool:
        """Collect children that have ended, and say whether any is left."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if not pid:
                return True
            if pid == self.pid:
                self.status = os.waitstatus_to_exitcode(status)

    def alive(self) -> bool:
        """Whether anything that the agent started still runs."""
        # On Linux the keeper adopts every orphan, so no children means no descendants.
        return self.reap() or (not processes.LINUX and bool(self._members()))

    def signal_all(self, number: int) -> None:
        for pid, start in self._members().items():
            processes.send_signal(pid, start, number)
            processes.send_signal(pid, start, _signal.SIGCONT)

    def _members(self) -> dict[int, str]:
        members = processes.family(self._family, self.folder)
        self._family.update(members)  # Without a subreaper, an orphan is known only from here.
        return members


def _spawn(spec: dict[str, str], folder: str, stdio: tuple[int, int, int]) -> int:
    command = [value for name, value in spec.items() if name.startswith("arg.")]
    env = {name[4:]: value for name, value in spec.items() if name.startswith("env.")}
    env[processes.MARKER] = folder
    env["PWD"] = spec["cwd"]
    # Not posix_spawn: in a Python built for an old libc, as conda's is, it has no `setsid`.
    errors, errors_end = os.pipe()
    culprit = spec["cwd"]
    if not (pid := os.fork()):
        try:
            os.setsid()
            for name in _RESET_SIGNALS:
                _signal.signal(getattr(_signal, name), _signal.SIG_DFL)
            for target, descriptor in enumerate(stdio):
                os.dup2(descriptor, target)
            os.chdir(culprit)
            culprit = command[0]
            os.execvpe(culprit, command, env)
        except OSError as error:
            os.write(errors_end, frames.pack(errno=error.errno, file=culprit))
        finally:
            os._exit(127)
    for descriptor in (*stdio, errors_end):
        os.close(descriptor)
    failed = frames.unpack(os.read(errors, READ_BYTES))  # A successful exec closes the pipe.
    os.close(errors)
    if failed:
        os.waitpid(pid, 0)
        raise OSError(int(failed["errno"]), os.strerror(int(failed["errno"])), failed["file"])
    return pid
