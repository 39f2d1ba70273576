"""Drafts, final versions and a person's edits."""

from tests.support.waiting import until


def publish(name, text, **more):
    return {"call": "_wakeful/artifact", "params": {"name": name, "text": text, **more}}


def test_a_persons_edit_is_never_replaced(either):
    gate, release = either.gate()
    draft = publish("report.md", "draft")
    task_id = either.run(draft, draft, gate, publish("report.md", "late", final=True))
    either.wait_log("waiting")
    path = f"/tasks/{task_id}/artifacts/report.md"
    (artifact,) = until(lambda: either.task(task_id)["artifacts"])
    assert (artifact["label"], artifact["current"]["number"]) == ("Draft", 1)
    either.post(path, text="mine")
    release()
    (artifact,) = either.wait(task_id, "review")["artifacts"]
    assert (artifact["label"], artifact["newer"]["number"]) == ("Edited", 3)
    assert artifact["notice"] == "The agent has written a newer version"
    assert either.http.get(path).text == "mine"
    versions = [either.http.get(path, params={"version": n}).text for n in (1, 2, 3)]
    assert versions == ["draft", "mine", "late"]


def test_an_artifact_is_never_served_as_a_page(shared):
    task_id = shared.run(publish('a"é.html', "<script>alert(1)</script>"))
    shared.wait(task_id, "review")
    headers = shared.http.get(f'/tasks/{task_id}/artifacts/a"é.html').headers
    assert headers["content-type"] == "application/octet-stream"
    assert headers["content-disposition"] == "attachment; filename*=UTF-8''a%22%C3%A9.html"
    assert "sandbox" in headers["content-security-policy"]


def test_a_name_that_is_a_path_is_refused(shared):
    task_id = shared.run(publish("../x", "a"))
    assert shared.wait(task_id, "review")["artifacts"] == []
    assert "not a plain file name" in shared.agent_log("answered")[-1]["reply"]["error"]["message"]
