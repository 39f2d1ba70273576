"""Pods: how they are made, what keeps them from starting, and their loss."""

import http.server
import threading

import psutil
import pytest

from tests.runners.looking import commit, happened, notices, output, parked, steps, worktree
from tests.support.waiting import until

NO_VOLUME = {"volume": None}


def interrupted(task):
    return task["interrupted"]


def test_a_pod_gets_what_the_config_names_and_no_token(kubernetes):
    cluster = kubernetes.cluster
    cluster.create("Secret", "keys", stringData={"API_KEY": "from-the-secret"})
    resources = {"limits": {"memory": "512Mi"}, "requests": {"memory": "64Mi"}}
    table = {"secrets": ["keys"], "resources": resources}
    server = kubernetes.start(kubernetes=table, env={"PRIVATE": "hush"})
    line = "echo $API_KEY $PRIVATE; ls /var/run/secrets 2>/dev/null; ls /wakeful/tasks"
    task_id = kubernetes.run({"shell": line})
    server.wait(task_id, "review")
    assert output(server, task_id).split() == [
        "from-the-secret",
        "hush",
        task_id,
        f"{task_id}.lock",
    ]
    (pod,) = (it for it in cluster.pods() if it["metadata"]["name"] == f"wakeful-{task_id}-1")
    assert pod["spec"]["restartPolicy"] == "Never"
    assert pod["spec"]["containers"][0]["resources"] == resources
    assert "hush" not in str(pod)
    assert pod["metadata"]["uid"] in (server.home / "remotes" / f"{task_id}.json").read_text()

    # Under another context its Pod would seem to be gone.
    kubernetes.use_context("other")
    server.restart()
    server.send(task_id, {"say": "Still here."})
    server.wait_log("turn_ended", 2)
    assert len(server.agent_log("started")) == 1


def test_a_pending_pod_waits_with_the_schedulers_reason_and_can_be_canceled(kubernetes):
    server = kubernetes.start(kubernetes={"resources": {"requests": {"cpu": 4000}}})
    task_id = kubernetes.run({"say": "Hi"})
    task = server.wait(task_id, lambda task: "Insufficient cpu" in task["next_action"])
    assert task["next_action"].startswith("Wait for far to start it: 0/1 nodes are available")
    assert task["warnings"] == []
    server.post(f"/tasks/{task_id}/cancel")
    server.wait(task_id, "canceled")
    until(lambda: not kubernetes.busy(), "the Pod to be deleted")


@pytest.fixture
def empty_registry():
    class NotFound(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(404)

        do_GET = do_HEAD

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), NotFound) as registry:
        threading.Thread(target=registry.serve_forever, args=(0.05,), daemon=True).start()
        yield f"127.0.0.1:{registry.server_port}"
        registry.shutdown()


def test_a_pod_that_can_never_start_is_a_failure_that_says_why(kubernetes, empty_registry):
    server = kubernetes.start()
    for table, reason in (
        (
            {"image": f"{empty_registry}/agent:1"},
            f"image {empty_registry}/agent:1 cannot be pulled",
        ),
        ({"secrets": ["absent"]}, 'secret "absent" not found'),
        ({"namespace": "kube-system"}, "Forbidden"),
    ):
        kubernetes.configure(kubernetes=table)
        assert reason in server.request(kubernetes.run({"say": "Hi"}, attempts=1))["reason"]
    until(lambda: not kubernetes.busy(), "the Pods to be deleted")


def test_an_eviction_is_an_interruption_that_resumes_from_the_volume(kubernetes):
    server = kubernetes.start()
    task_id = kubernetes.run({"shell": "echo work >file; echo talk >~/session"}, {"sleep": 600})
    server.wait_log("shell")
    pod, cluster = kubernetes.pod(task_id), kubernetes.cluster
    eviction = f'{{"apiVersion":"policy/v1","kind":"Eviction","metadata":{{"name":"{pod}"}}}}'
    address = f"/api/v1/namespaces/{cluster.name}/pods/{pod}/eviction"
    cluster.kubectl("create", "--raw", address, "-f", "-", input=eviction)
    assert server.wait(task_id, interrupted)["indicator"]["label"] == "Interrupted by restart"
    server.post(f"/tasks/{task_id}/resume")
    server.wait(task_id, lambda task: not task["interrupted"])
    server.send(task_id, {"shell": "cat file ~/session"})
    server.wait(task_id, "review")
    assert output(server, task_id).split() == ["work", "talk"]
    assert len(server.agent_log("loaded")) == 1


def test_a_container_that_is_killed_outright_is_an_interruption(kubernetes):
    server = kubernetes.start()
    task_id = kubernetes.run({"permission": "make deploy"})
    server.request(task_id)
    processes = psutil.process_iter(["cmdline"])
    wanted = ["-c", f"/wakeful/runs/{task_id}-1"]
    (main,) = (it for it in processes if (it.info["cmdline"] or [])[3::2] == wanted)
    main.kill()
    assert server.wait(task_id, interrupted)["pending"] == []
    assert "Its Pod ended" in notices(server, task_id)


def delete_unseen(kubernetes):
    """A Pod that does more work and is then deleted, all while the server is down."""
    server = kubernetes.server
    commit(server.work, file="")
    gate, release = server.gate()
    task_id = kubernetes.run(gate, {"tools": 500}, {"shell": "echo late >file"}, {"sleep": 600})
    server.wait_log("waiting")
    pod = kubernetes.pod(task_id)
    server.kill()
    release()
    server.wait_log("shell")
    kubernetes.cluster.kubectl("delete", "pod", pod, "--grace-period=1")
    server.start().wait(task_id, interrupted)
    return task_id


def test_what_a_deleted_pod_left_on_its_volume_is_recovered(kubernetes):
    server = kubernetes.start()
    task_id = delete_unseen(kubernetes)
    assert steps(server, task_id) == list(range(500))
    until(lambda: not kubernetes.busy(), "the Pod that read the volume to be deleted")
    assert (worktree(server, task_id) / "file").read_text() == "late\n"
    assert "lost" not in notices(server, task_id)
    assert happened(server) == ["started", "prompt"]


def test_what_a_deleted_pod_took_with_it_is_reported(kubernetes):
    server = kubernetes.start(kubernetes=NO_VOLUME)
    task_id = delete_unseen(kubernetes)
    until(lambda: "Its Pod was deleted, with no volume" in notices(server, task_id))
    assert happened(server) == ["started", "prompt"]


def test_with_no_volume_the_work_and_the_session_are_carried_to_the_next_pod(kubernetes):
    server = kubernetes.start('park_after = "0.1s"', kubernetes=NO_VOLUME)
    commit(server.work, **{".wakeful.toml": 'setup = "echo built >built"', ".gitignore": "built"})
    task_id = kubernetes.run({"shell": "echo work >file; echo talk >~/session"})
    server.decide(server.request(task_id), "approve")
    server.wait(task_id, parked)
    server.send(task_id, {"shell": "cat built file ~/session; echo more >file"}, {"sleep": 600})
    server.wait_log("shell", 2)
    kubernetes.cluster.kubectl("delete", "pod", kubernetes.pod(task_id), "--timeout=20s")
    server.wait(task_id, interrupted)
    assert output(server, task_id).split() == ["built", "work", "talk"]
    assert (worktree(server, task_id) / "file").read_text() == "more\n"
    assert "lost" not in notices(server, task_id)
