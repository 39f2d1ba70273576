"""A seeded storm of faults over many tasks, judged by the agents' own logs.

    python -m tests.faults.campaign [--kills 1000] [--seed 1] [--postgres]

The seed fixes the scripts and the order of faults; their timing is the machine's.
"""

import argparse
import contextlib
import os
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx
import psutil

from tests.faults.judge import judge
from tests.faults.people import People
from tests.runners import machines
from tests.support.postgres import Postgres
from tests.support.server import Server
from tests.support.waiting import until

FAULTS = ["server"] * 6 + ["keeper", "agent", "freeze", "freeze", "database", "disk", "link"]


class Campaign:
    def __init__(self, server, seed, postgres=None, far=None, small_disk=False):
        self.server, self.postgres, self.far, self.small_disk = server, postgres, far, small_disk
        self.random = random.Random(seed)
        self.people = People(server, random.Random(seed + 1), far and far.runner)
        self.done = Counter()
        self.hurt = set()
        """Agents, by pid, that were killed or lost their keeper."""

    def run(self, kills, tasks=30):
        """Returns what went wrong."""
        self.server.start()
        with self.people.at_work(tasks):
            while self.done["server"] < kills:
                time.sleep(self.random.uniform(0, 0.7))
                fault = self.random.choice(FAULTS)
                self.done[fault] += bool(getattr(self, f"_{fault}")())
        until(lambda: not self._left(), lambda: f"these to go: {self._left()}", 60)
        return judge(self.server, self.people, self.hurt)

    def _left(self):
        """Processes, and runs' folders, which go once their ends have been recorded."""
        hosts = [self.server, self.far.host] if self.far else [self.server]
        return [each for host in hosts for each in (*host.processes(), *host.home.glob("runs/*"))]

    def _server(self):
        return self.server.restart()

    def _victim(self, role):
        """A live process of some task, and its agent's pid."""
        with contextlib.suppress(httpx.HTTPError, AssertionError, IndexError, psutil.Error):
            found = self.server.get("/tasks", state="working,needs_input")["items"]
            live = [t["supervision"] for t in found if t["supervision"]["liveness"] == "alive"]
            known = self.random.choice([each for each in live if each["keeper"]])
            process = psutil.Process(known[role]["pid"])
            if known["run"] in " ".join([*process.cmdline(), *process.environ().values()]):
                return process, known["agent"]["pid"]
        return None, None

    def _kill(self, role):
        process, agent = self._victim(role)
        if process:
            self.hurt.add(agent)
            with contextlib.suppress(psutil.Error):
                process.kill()
        return process

    def _keeper(self):
        return self._kill("keeper")

    def _agent(self):
        return self._kill("agent")

    def _freeze(self):
        process, _ = self._victim(self.random.choice(["keeper", "agent"]))
        with contextlib.suppress(psutil.Error):
            if process:
                process.send_signal(signal.SIGSTOP)
                self.server.restart()
                self.done["server"] += 1
                process.send_signal(signal.SIGCONT)
        return process

    def _database(self):
        if self.postgres:
            self.postgres.stop()
            self.postgres.start()
        return self.postgres

    def _disk(self):
        if self.small_disk:
            filler = self.server.home / "filler"
            with contextlib.suppress(OSError), filler.open("wb", buffering=0) as file:
                while file.write(bytes(1 << 20)):
                    pass
            time.sleep(0.5)
            filler.unlink(missing_ok=True)
        return self.small_disk

    def _link(self):
        if self.far:
            self.far.network.drop()
        return self.far


@contextlib.contextmanager
def staged(folder, seed, postgres=None, disk_mib=128):
    """With a disk that can fill and a link that can drop, where this machine allows them."""
    with contextlib.ExitStack() as stack:
        server = Server(folder, database=postgres and postgres.new_database())
        mount = ["mount", "-t", "tmpfs", "-o", f"size={disk_mib}m", "tmpfs", server.home]
        small = os.geteuid() == 0 and not subprocess.run(mount, capture_output=True).returncode
        if small:
            stack.callback(subprocess.run, ["umount", server.home], check=True)
        machine = machines.Here(server)
        if machines.SSHD:
            (keys := Path(folder, "sshd")).mkdir()
            sshd = stack.enter_context(contextlib.closing(machines.Sshd(keys)))
            machine = stack.enter_context(contextlib.closing(machines.OverSsh(server, sshd)))
        machine.configure("max_running = 20")
        stack.callback(server.close)
        yield Campaign(server, seed, postgres, machine if machine.runner else None, small)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--round", type=int, default=100, help="kills between two judgements")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    totals, wrong = Counter(), []
    with contextlib.ExitStack() as stack:
        postgres = stack.enter_context(contextlib.closing(Postgres())) if options.postgres else None
        for seed, _ in enumerate(range(0, options.kills, options.round), options.seed):
            with (
                tempfile.TemporaryDirectory() as folder,
                staged(folder, seed, postgres) as campaign,
            ):
                found = campaign.run(min(options.round, options.kills))
                totals += campaign.done + campaign.people.counts
                print(
                    f"seed {seed}: {len(found)} wrong; so far {dict(totals)}",
                    *found,
                    sep="\n",
                    flush=True,
                )
                wrong += found
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    main()
