"""The command on a real pseudo-terminal, with an emulator to read the screen."""

import signal

import pexpect
import pyte

from tests.support.waiting import until

UP, DOWN, CTRL_C, CTRL_U = "\x1b[A", "\x1b[B", "\x03", "\x15"


class Terminal:
    def __init__(self, server, arguments, columns=100, env=None, cwd=None):
        rows = 200
        self.raw = ""
        self._screen = pyte.Screen(columns, rows)
        self._stream = pyte.Stream(self._screen)
        self.process = pexpect.spawn(
            server.command[0],
            [*server.command[1:], *arguments],
            env={**server.env, "TERM": "xterm-256color", **(env or {})},
            cwd=cwd or server.work,
            dimensions=(rows, columns),
            encoding="utf-8",
        )
        self.process.delaybeforesend = None
        self.process.ptyproc.delayafterclose = 0

    def _read(self):
        """False at the end of the output."""
        try:
            while True:
                data = self.process.read_nonblocking(1 << 16, timeout=0)
                self.raw += data
                self._stream.feed(data)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False

    @property
    def text(self):
        self._read()
        rows = (self._screen.buffer[y] for y in range(self._screen.cursor.y + 1))
        return "\n".join("".join(row[x].data for x in sorted(row)).rstrip() for row in rows)

    @property
    def line(self):
        """What stands on the input line."""
        return self.text.rpartition("\n")[2].removeprefix("›").strip()

    def shows(self, wanted, times=1):
        until(lambda: self.text.count(wanted) >= times, lambda: f"{wanted!r} in:\n{self.text}")
        return self.text

    def hides(self, gone):
        until(lambda: gone not in self.text, lambda: f"{gone!r} to leave:\n{self.text}")

    def press(self, keys):
        self.process.send(keys)

    def enter(self, text):
        self.press(text + "\r")

    def choose(self, keys):
        """Type a response, and return once the line has been taken."""
        self.press(keys)
        until(lambda: self.line, lambda: f"{keys!r} to be typed:\n{self.text}")
        self.press("\r")
        until(lambda: not self.line, lambda: f"the line to be taken:\n{self.text}")

    def exit_status(self):
        until(lambda: not self._read(), lambda: f"the command to end:\n{self.text}")
        return self.process.wait()

    def close(self):
        if self.process.isalive():
            self.process.kill(signal.SIGKILL)
            self.process.wait()
        self.process.close()
