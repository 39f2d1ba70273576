"""The keeper by itself, spoken to over its socket."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wakeful.keeper
from tests.support.waiting import until
from wakeful.home import socket_path
from wakeful.keeper import frames
from wakeful.keeper.journal import SEGMENT_BYTES
from wakeful.keeper.remains import remains
from wakeful.supervisor.runners.base import keeper_spec

MAIN = Path(wakeful.keeper.__file__).with_name("__main__.py")


class Attached:
    def __init__(self, folder, offset=0):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(30)
        with socket_path(folder / "socket") as path:
            self.socket.connect(path)
        self.received, self.journal, self.offset = bytearray(), bytearray(), offset
        self.send(frames.ATTACH, offset=offset)

    def send(self, kind, /, **fields):
        self.socket.sendall(frames.frame(kind, frames.pack(**fields)))

    def input(self, number, data, deadline=0):
        self.socket.sendall(
            frames.frame(frames.INPUT, frames.INPUT_HEAD.pack(number, deadline) + data)
        )

    def read_until(self, wanted):
        """Journal frames, up to the first whose payload holds `wanted`."""
        found = []
        while not found or wanted not in found[-1][1]:
            if taken := frames.take(self.journal, 1):
                ((kind, _, payload),) = taken
                self.offset += frames.HEADER.size + len(payload)
                found.append((kind, payload))
                continue
            data = self.socket.recv(1 << 20)
            assert data, found
            self.received += data
            for kind, _, payload in frames.take(self.received):
                self.journal += payload if kind == frames.JOURNAL else b""
        return found


@pytest.fixture
def keep(servers):
    folder = servers().home / "runs/t-1"

    def launch(line):
        spec = keeper_spec(("sh", "-c", line), str(folder), {"PATH": "/bin"}, {"line_limit": 1000})
        subprocess.run([sys.executable, "-I", "-S", MAIN, "keep", folder], input=spec, check=True)
        return folder

    return launch


def of_kind(kind, found):
    return b"".join(payload for each, payload in found if each == kind)


def test_an_input_is_written_once_however_often_it_is_sent(keep):
    first = Attached(folder := keep("cat"))
    first.input(1, b"one\n")
    first.read_until(b"one")
    second = Attached(folder, first.offset)
    second.input(1, b"one\n")
    second.input(2, b"late\n", deadline=1)
    second.input(3, b"three\n")
    found = second.read_until(b"three")
    assert of_kind(frames.STDOUT, found) == b"three\n"
    assert of_kind(frames.RECEIPT, found) == b"id=2\0result=expiredid=3\0result=written"


def test_a_run_gets_one_agent_however_often_it_is_launched(keep):
    line = "echo started >> starts; echo up; read line"
    link = Attached(folder := keep(line))
    link.read_until(b"up")
    keep(line)
    link.input(1, b"\n")
    link.read_until(b"status=0")
    until(lambda: list(remains(str(folder), 0)))
    keep(line)
    assert (folder / "starts").read_text() == "started\n"


def test_journal_that_the_record_has_is_deleted(keep):
    link = Attached(folder := keep(f"yes | head -c {4 * SEGMENT_BYTES}; echo end; cat"))
    link.read_until(b"end")
    assert len(list((folder / "journal").iterdir())) > 3
    link.send(frames.ACK, offset=link.offset)
    until(lambda: len(list((folder / "journal").iterdir())) == 1)


def test_it_imports_nothing_of_wakeful_and_little_else():
    probe = f"import sys; sys.path.append({str(MAIN.parents[1])!r}); "
    probe += "import keeper.start; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-I", "-S", "-c", probe], text=True).split()
    assert not {"wakeful", "typing", "enum", "re", "json"} & set(loaded)


@given(st.lists(st.binary(max_size=50)), st.integers(1, 30), st.binary(max_size=12))
def test_frames_are_whole_however_the_stream_is_cut_and_a_torn_end_is_left(payloads, size, torn):
    stream = b"".join(frames.frame(frames.STDOUT, payload) for payload in payloads) + torn
    buffer, found = bytearray(), []
    for at in range(0, len(stream), size):
        buffer += stream[at : at + size]
        found += [payload for _, _, payload in frames.take(buffer)]
    assert (found, buffer) == (payloads, torn)
