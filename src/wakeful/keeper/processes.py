"""Who a process is, whose child it is, and how to signal it without hitting another."""

from __future__ import annotations

import _socket
import os
import struct
import sys

LINUX = sys.platform == "linux"
MARKER = "WAKEFUL_RUN"
"""Names the run's folder in an agent's environment, so that strays can be traced to it."""


def boot_id() -> str:
    if LINUX:
        return _read("/proc/sys/kernel/random/boot_id").strip()
    return _output("/usr/sbin/sysctl -n kern.bootsessionuuid").strip()


def table(pid: int = 0) -> dict[int, tuple[int, str]]:
    """The parent and start stamp of one live process, or of all. Zombies are dead."""
    found = {}
    if LINUX:
        for name in [str(pid)] if pid else filter(str.isdigit, os.listdir("/proc")):
            stat = _read(f"/proc/{name}/stat").rpartition(")")[2].split()
            # A leader that exited before its other threads also shows as a zombie.
            if stat and (stat[0] not in "ZX" or int(stat[17]) > 1):
                found[int(name)] = int(stat[1]), stat[19]
        return found
    which = f"-p {pid}" if pid else "-ax"
    for line in _output(f"exec /bin/ps {which} -o pid=,ppid=,state=,ucomm=,lstart=").splitlines():
        number, parent, state, *rest = line.split()
        if state[0] != "Z" and (int(parent), rest[0]) != (os.getpid(), "ps"):
            found[int(number)] = int(parent), "-".join(rest[-5:])
    return found


def start_stamp(pid: int) -> str | None:
    entry = table(pid).get(pid) if pid > 0 else None
    return entry[1] if entry else None


def send_signal(pid: int, start: str, number: int) -> None:
    """Signal a process only if it is still the one that was seen."""
    if start_stamp(pid) == start:
        try:
            os.kill(pid, number)
        except OSError:
            return  # Gone, or not ours to end: the caller looks again.


def family(roots: dict[int, str], folder: str) -> dict[int, str]:
    """Live processes, by start stamp, that are a root, carry the run's marker, or descend so."""
    processes = table()
    children: dict[int, list[int]] = {}
    for pid, (parent, _) in processes.items():
        children.setdefault(parent, []).append(pid)
    waiting = [pid for pid, start in roots.items() if processes.get(pid, (0, None))[1] == start]
    waiting += _marked(processes, f"{MARKER}={folder}")
    found: dict[int, str] = {}
    while waiting:
        pid = waiting.pop()
        if pid in processes and pid not in found:
            found[pid] = processes[pid][1]
            waiting += children.get(pid, [])
    found.pop(os.getpid(), None)
    return found


def run_of(pid: int, runs_folder: str) -> str | None:
    """The run whose keeper a process descends from; "" if the process cannot be traced."""
    sign = f" keep {runs_folder}/"
    run = None
    lineage = [pid]
    while lineage[-1] > 1:
        at = lineage[-1]
        command = command_line(at)
        if sign in command:
            run = command.rpartition("/")[2].strip()  # The outermost wins: it cannot be faked.
        if entry := table(at).get(at):
            lineage.append(entry[0])
        elif at == pid:
            return ""
        elif table(lineage[-2]).get(lineage[-2], (0,))[0] == at:
            break  # Another user's, hidden from us, so no keeper of ours.
        else:
            lineage = [pid]  # It died just now, and its child has a new parent.
    # Its keeper may be dead, and the server about to end what that left behind.
    marked = (_marker(at).partition(f"{runs_folder}/")[2] for at in lineage)
    return run or next(filter(None, marked), None)


def peer_pid(connection: _socket.socket) -> int:
    """The process at the other end of a Unix socket; 0 if it is in another pid namespace."""
    level, option = (_socket.SOL_SOCKET, _socket.SO_PEERCRED) if LINUX else (0, 2)  # LOCAL_PEERPID
    return int(struct.unpack_from("i", connection.getsockopt(level, option, 12))[0])


def _marker(pid: int) -> str:
    """The run's folder that a process's environment names, if any. macOS does not say."""
    variables = _read(f"/proc/{pid}/environ").split("\0") if LINUX else []
    return next((entry for entry in variables if entry.startswith(f"{MARKER}=")), "")


def _marked(processes: dict[int, tuple[int, str]], marker: str) -> list[int]:
    if LINUX:
        return [pid for pid in processes if marker in _read(f"/proc/{pid}/environ").split("\0")]
    lines = _output("/bin/ps -axEww -o pid=,command=").splitlines()
    return [int(line.split()[0]) for line in lines if f" {marker} " in line + " "]


def command_line(pid: int) -> str:
    if LINUX:
        return _read(f"/proc/{pid}/cmdline").replace("\0", " ")
    return _output(f"/bin/ps -ww -p {pid} -o command=")


def _read(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _output(command: str) -> str:
    with os.popen(f"export LC_ALL=C TZ=UTC; {command}") as pipe:
        return pipe.read()


if not LINUX:
    _output(":")  # popen imports on first use, which must not be after an upgrade.
