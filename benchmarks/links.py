"""Each kind of link to a keeper, with durability and auth on.

    python -m benchmarks.links [--runs 3]
    scripts/cluster WORKDIR .venv/bin/python -m benchmarks.links

The other machine is this one, so the figures are what wakeful and its transport cost, with no
network's delay. Kubernetes is measured only under scripts/cluster. Figures are medians of the runs.
"""

import argparse
import contextlib
import functools
import statistics
import tempfile
from pathlib import Path

from benchmarks.server import approval, first_output, latency, throughput
from benchmarks.subjects import Wakeful
from tests.runners import machines


class Linked(Wakeful):
    def __init__(self, folder, machine):
        super().__init__(folder)
        self.machine = machine(self.server)
        self.server.stop()
        self.machine.start("max_running = 1000", patience="10s")
        self.http = self.connect()

    def create(self, *steps, **more):
        return super().create(*steps, runner=self.machine.runner, **more)

    def close(self):
        super().close()
        self.machine.close()


def kinds(stack, folder):
    yield "local", machines.Here
    if machines.SSHD:
        sshd = stack.enter_context(contextlib.closing(machines.Sshd(folder)))
        yield "ssh", functools.partial(machines.OverSsh, sshd=sshd, direct=True)
    if machines.KUBECONFIG:
        cluster = stack.enter_context(contextlib.closing(machines.Cluster(folder)))
        yield "kubernetes", functools.partial(machines.InCluster, cluster=cluster, direct=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for name, machine in kinds(stack, folder):
            found = []
            for _ in range(runs):
                with contextlib.closing(Linked(tempfile.mkdtemp(dir=folder), machine)) as subject:
                    steps = (latency, approval, throughput, first_output)
                    found.append({k: v for step in steps for k, v in step(subject).items()})
            for label in found[0]:
                values = [figures[label] for figures in found]
                median, spread = (
                    statistics.median(values),
                    f"{min(values):,.1f} to {max(values):,.1f}",
                )
                print(f"{name:<11}{label:<45}{median:>10,.1f}  ({spread})", flush=True)


if __name__ == "__main__":
    main()
