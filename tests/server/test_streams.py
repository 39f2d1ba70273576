"""Pages and streams of events."""

import json
import shutil
import subprocess

import httpx
import pytest

from tests.support.postgres import free_port
from tests.support.waiting import until

NGINX = """
daemon off; master_process off; pid {folder}/pid; error_log {folder}/log;
events {{}}
http {{
    access_log off; gzip on; gzip_types *; gzip_proxied any; gzip_min_length 1;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {url}; }} }}
}}
"""


def streamed(response):
    for line in response.iter_lines():
        if line.startswith("data: ["):
            yield from json.loads(line[6:])


def up_to_review(events):
    found = []
    for event in events:
        found.append(event)
        if event["data"].get("state") == "review":
            break
    return found


def test_pages_start_and_end_at_any_revision(either):
    task_id = either.run({"tools": 700})
    last = either.wait(task_id, "review")["revision"]

    def revisions(**query):
        return [e["revision"] for e in either.get(f"/tasks/{task_id}/events", **query)["items"]]

    for edge in (0, 1, 2, 9, 300, last - 1, last, last + 1, last + 50):
        for limit in (1, 7, 400):
            everything = list(range(1, last + 1))
            assert revisions(after=edge, limit=limit) == everything[edge : edge + limit]
            assert revisions(before=edge, limit=limit) == everything[: max(edge - 1, 0)][-limit:]


def test_a_stream_resumes_where_it_was_cut(either):
    task_id = either.run({"tools": 3000, "rate": 6000})
    with either.http.stream("GET", f"/tasks/{task_id}/stream") as response:
        events = streamed(response)
        first = [next(events) for _ in range(500)]
    resume = {"Last-Event-ID": str(first[-1]["revision"])}
    with either.http.stream("GET", f"/tasks/{task_id}/stream?after=1", headers=resume) as response:
        rest = up_to_review(streamed(response))
    assert first + rest == either.events(task_id)


def test_a_client_that_reads_nothing_holds_nothing_up_and_misses_nothing(shared):
    gate, release = shared.gate("slow")
    task_id = shared.run(gate, {"tools": 60_000})
    with shared.http.stream("GET", f"/tasks/{task_id}/stream") as response:
        release()
        last = shared.wait(task_id, "review", 60)["revision"]
        revisions = [event["revision"] for event in up_to_review(streamed(response))]
    assert revisions == list(range(1, last + 1))


def test_the_board_stream_carries_each_tasks_latest_state(shared):
    with shared.http.stream("GET", "/stream") as response:
        task_id = shared.run({"permission": "ls"})
        task = next(t for t in streamed(response) if t["id"] == task_id and t["pending"])
    assert task == shared.task(task_id)


@pytest.mark.skipif(not shutil.which("nginx", path="/usr/sbin:/usr/bin"), reason="needs nginx")
def test_sparse_events_pass_through_nginx_at_once(shared, tmp_path):
    port = free_port()
    (config := tmp_path / "nginx.conf").write_text(
        NGINX.format(folder=tmp_path, port=port, url=shared.url)
    )
    nginx = shutil.which("nginx", path="/usr/sbin:/usr/bin")
    with subprocess.Popen([nginx, "-c", config, "-e", tmp_path / "log"]) as proxy:
        try:
            until((tmp_path / "pid").exists)
            gate, release = shared.gate("sparse")
            task_id = shared.run(gate, {"say": "One word."}, shared.gate("never")[0])
            url = f"http://127.0.0.1:{port}/api/v1/tasks/{task_id}/stream"
            headers = {"authorization": f"Bearer {shared.token}"}
            with httpx.stream("GET", url, headers=headers, timeout=30, trust_env=False) as response:
                release()
                assert next(e for e in streamed(response) if e["type"] == "text")
        finally:
            proxy.kill()


def test_a_large_page_is_compressed_for_a_client_that_takes_that(shared):
    task_id = shared.run({"tools": 1000})
    shared.wait(task_id, "review")
    packed = shared.http.get(f"/tasks/{task_id}/events")
    plain = shared.http.get(f"/tasks/{task_id}/events", headers={"accept-encoding": "identity"})
    assert (packed.headers["content-encoding"], packed.content) == ("gzip", plain.content)
    assert "content-encoding" not in plain.headers
