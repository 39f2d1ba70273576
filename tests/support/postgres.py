"""A real PostgreSQL server, started from its binaries on a free port."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.waiting import until

_OWN = Path(__file__).parents[2] / ".tools/postgres/bin"


def binaries():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    found = shutil.which(
        "initdb", path=os.pathsep.join(map(str, [*debian, _OWN, os.environ["PATH"]]))
    )
    assert found, "PostgreSQL is not installed; scripts/test installs it"
    return Path(found).resolve().parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self):
        self.bin = binaries()
        self.folder = Path(tempfile.mkdtemp(prefix="wakeful-postgres-"))
        # It refuses to run as root.
        self.as_user = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}
        if self.as_user:
            shutil.chown(self.folder, "nobody")
        self.port = free_port()
        self.names = (f"record_{number}" for number in itertools.count())
        initdb = [self.bin / "initdb", "-D", self.folder, "-U", "wakeful", "-A", "trust", "-N"]
        subprocess.run([*initdb, "-E", "UTF8"], check=True, capture_output=True, **self.as_user)
        self.start()

    def start(self):
        settings = ["-p", str(self.port), "-h", "127.0.0.1", "-k", self.folder]
        self.process = subprocess.Popen(
            [self.bin / "postgres", "-D", self.folder, *settings],
            stderr=subprocess.DEVNULL,
            **self.as_user,
        )
        until(self._ready, "PostgreSQL to start", 60)

    def stop(self):
        """At once, as in a crash."""
        self.process.send_signal(3)
        self.process.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, name="postgres"):
        return f"postgresql://wakeful@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = next(self.names)
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _ready(self):
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True
