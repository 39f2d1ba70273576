"""The places where a task can run, each behind the same few methods. All of them are real."""

import contextlib
import copy
import getpass
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from tests.runners.network import Network
from tests.support.server import SCRIPTED_AGENT
from tests.support.waiting import until

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin:/sbin")
KUBECONFIG = os.environ.get("WAKEFUL_TEST_KUBECONFIG")
IMAGE = os.environ.get("WAKEFUL_TEST_IMAGE")
MANUAL = Path(__file__).parents[2] / "docs" / "runners.md"


def toml(value):
    if isinstance(value, dict):
        pairs = (f"{json.dumps(k)} = {toml(v)}" for k, v in value.items() if v is not None)
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value)


class Here:
    runner = None

    def __init__(self, server):
        self.server = server

    def start(self, config="", **table):
        self.configure(config, **table)
        return self.server.start()

    def configure(self, config="", **table):
        self.server.configure(config)

    def run(self, *steps, **fields):
        return self.server.run(*steps, runner=self.runner, **fields)

    def signal(self, task_id, role, number):
        self.server.signal(task_id, role, number)

    def busy(self):
        """Whether anything of any run is left."""
        return bool(self.server.processes())

    def close(self):
        pass


class Far(Here):
    runner = "far"

    def configure(self, config="", **table):
        table = {"patience": "5s", **self.table(**table)}
        self.server.configure(f"{config}\n[runners]\nfar = {toml(table)}")


class Sshd:
    """An sshd with keys, a config and a HOME of its own, for whoever runs the tests."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("host", "user"):
            keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name]
            subprocess.run(keygen, check=True)
        (folder / "home").mkdir()
        (folder / "home/.bashrc").write_text("echo Welcome; printf 'no newline'; echo Mail >&2\n")
        (folder / "known").write_text(f"box {(folder / 'host.pub').read_text()}")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        (folder / "config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {folder}/host\nPidFile none\n"
            f"AuthorizedKeysFile {folder}/user.pub\nAuthenticationMethods publickey\n"
            "StrictModes no\nUsePAM no\nPermitUserRC no\nKexAlgorithms curve25519-sha256\n"
            f"SetEnv HOME={folder}/home PATH=/usr/bin:/bin ON_THE_RUNNER=yes\n"
        )
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)  # Its service would have made it.
        log = folder / "log"
        self.process = subprocess.Popen([SSHD, "-D", "-f", folder / "config", "-E", log], env={})
        until(lambda: log.exists() and "listening" in log.read_text(), log.read_text)

    def client_config(self, port):
        return (
            f"Host box\nHostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\n"
            f"IdentityFile {self.folder}/user\nIdentitiesOnly yes\nIdentityAgent none\n"
            f"HostKeyAlias box\nUserKnownHostsFile {self.folder}/known\nGlobalKnownHostsFile none\n"
        )

    def close(self):
        self.process.terminate()
        self.process.wait()


class OverSsh(Far):
    def __init__(self, server, sshd, direct=False):
        super().__init__(server)
        self.network = Network(("127.0.0.1", sshd.port))
        self.ssh_config = server.folder / "ssh_config"
        self.ssh_config.write_text(sshd.client_config(sshd.port if direct else self.network.port))
        self.root = server.folder / "far's folder"
        self.host = copy.copy(server)  # Only for finding and ending the processes there.
        self.host.home = self.root

    def table(self, **table):
        ssh = {"ssh": "box", "ssh_options": ["-F", str(self.ssh_config)]}
        return {**ssh, "python": sys.executable, "folder": str(self.root), **table}

    def busy(self):
        return bool(self.host.processes() or list(self.root.glob("runs/*")))

    def files(self):
        return list(self.root.glob("tasks/*"))

    def close(self):
        self.network.close()
        self.host.power_cut()


class Cluster:
    """A namespace in the cluster from scripts/cluster, whose one node shares this file system.

    wakeful gets an account with the manual's role, and no more.
    """

    def __init__(self, folder):
        self.folder = folder
        self.name = f"wakeful-test-{secrets.token_hex(3)}"
        self.kubectl("create", "namespace", self.name)
        role = re.search(r"```yaml\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
        self.kubectl("apply", "-f", "-", input=role.replace("agents", self.name))
        self.volume = folder / self.name
        self.volume.mkdir()
        size, modes = {"storage": "1Gi"}, ["ReadWriteOnce"]
        host_path = {"path": str(self.volume)}
        self.create(
            "PersistentVolume",
            self.name,
            spec={"capacity": size, "accessModes": modes, "hostPath": host_path},
        )
        claim = {"resources": {"requests": size}, "accessModes": modes, "volumeName": self.name}
        self.create("PersistentVolumeClaim", "work", spec=claim)
        self.token = self.kubectl("create", "token", "wakeful", "--duration=2h").strip()
        config = json.loads(self.kubectl("config", "view", "--minify", "--flatten", "-o", "json"))
        self.address = config["clusters"][0]["cluster"]
        self.kubectl("wait", "pvc/work", "--for=jsonpath={.status.phase}=Bound")

    def kubectl(self, *words, **options):
        command = ["kubectl", f"--kubeconfig={KUBECONFIG}", f"--namespace={self.name}", *words]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def create(self, kind, name, **fields):
        manifest = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}
        self.kubectl("create", "-f", "-", input=json.dumps(manifest))

    def pods(self):
        return json.loads(self.kubectl("get", "pods", "-o", "json"))["items"]

    def close(self):
        self.kubectl("delete", f"namespace/{self.name}", f"pv/{self.name}", "--wait=false")


class InCluster(Far):
    def __init__(self, server, cluster, direct=False):
        super().__init__(server)
        self.cluster = cluster
        api = urlsplit(cluster.address["server"])
        self.network = Network((api.hostname, api.port))
        self.kubeconfig = server.folder / "kubeconfig"
        self._port = api.port if direct else self.network.port
        self.use_context("tests")
        server.env["PATH"] = f"{Path(shutil.which('kubectl')).parent}:{server.env['PATH']}"

    def use_context(self, name):
        address = {**self.cluster.address, "server": f"https://127.0.0.1:{self._port}"}
        contexts = [
            {"name": context, "context": {"cluster": "c", "user": "u", "namespace": namespace}}
            for context, namespace in (("tests", self.cluster.name), ("other", "default"))
        ]
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "contexts": contexts,
            "clusters": [{"name": "c", "cluster": address}],
            "users": [{"name": "u", "user": {"token": self.cluster.token}}],
        }
        self.kubeconfig.write_text(json.dumps(config))

    def table(self, kubernetes=(), **table):
        shared = dict(enumerate(map(str, (self.server.folder, SCRIPTED_AGENT.parent))))
        volumes = [{"name": f"v{n}", "hostPath": {"path": path}} for n, path in shared.items()]
        mounts = [{"name": f"v{n}", "mountPath": path} for n, path in shared.items()]
        agent = ["/opt/agent/bin/python3", "-IS", str(SCRIPTED_AGENT), str(self.server.logs)]
        kubernetes = {
            "image": IMAGE,
            "kubeconfig": str(self.kubeconfig),
            "volume": "work",
            "pod": {"volumes": volumes},
            "container": {"volumeMounts": mounts},
            **dict(kubernetes),
        }
        return {"kubernetes": kubernetes, "commands": {"scripted": agent}, **table}

    def pod(self, task_id):
        return f"wakeful-{self.server.task(task_id)['supervision']['run']}"

    def signal(self, task_id, role, number):
        task = self.server.wait(task_id, lambda task: task["supervision"][role])
        pid = str(task["supervision"][role]["pid"])
        self.cluster.kubectl("exec", self.pod(task_id), "--", "kill", f"-{int(number)}", pid)

    def busy(self):
        return any("deletionTimestamp" not in pod["metadata"] for pod in self.cluster.pods())

    def files(self):
        tasks = self.server.get("/tasks", archived="any")["items"]
        return [path for task in tasks if (path := self.cluster.volume / task["id"]).exists()]

    def close(self):
        self.network.close()
        with contextlib.suppress(AssertionError):
            self.cluster.kubectl("delete", "pods", "--all", "--grace-period=1", "--wait=false")
