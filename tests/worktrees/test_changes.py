import os

from tests.worktrees.repo import GIT


def patches(repo, task, **query):
    """Every page of them."""
    query = {"tree": repo.changes(task)["tree"], **query}
    while True:
        page = repo.server.http.get(f"/tasks/{task['id']}/changes/patches", params=query).json()
        yield from page["items"]
        if not (cursor := page["next"]):
            return
        query["cursor"] = cursor


def texts(repo, task, **query):
    return {patch["path"]: patch["patch"] for patch in patches(repo, task, **query)}


def test_committed_uncommitted_and_new_files_are_shown_together(repo):
    task = repo.work(
        f"echo done > committed; git add .; {GIT} commit -m x; sed -i.env s/two/2/ a.txt; "
        "mv a.txt.env .env; mv src/b.txt moved; printf '\\0\\1' > blob; : > empty"
    )
    files = {file.pop("path"): tuple(file.values()) for file in repo.changes(task)["files"]}
    assert files == {
        "a.txt": ("modified", None, 1, 1, False),
        "blob": ("added", None, 0, 0, True),
        "committed": ("added", None, 1, 0, False),
        "empty": ("added", None, 0, 0, False),
        "moved": ("renamed", "src/b.txt", 0, 0, False),
    }
    assert texts(repo, task) == dict.fromkeys(files, "") | {
        "a.txt": "@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n",
        "committed": "@@ -0,0 +1 @@\n+done\n",
    }
    assert repo.git("-C", repo.folder(task), "diff", "--cached") == ""


def test_odd_names_are_shown_and_merged(repo):
    names = ["a b", "-rf", "new\nline", 'q"uo\\te', "tab\t", "*", ":(top)x", "é漢", "diff --git a"]
    names += [os.fsdecode(b"latin\xe9")] if os.uname().sysname == "Linux" else []
    task = repo.work()
    for number, name in enumerate(names):
        (repo.folder(task) / name).write_text(f"diff --git {number}\n")
    wanted = {
        name.replace("\udce9", "\\xe9"): f"@@ -0,0 +1 @@\n+diff --git {number}\n"
        for number, name in enumerate(names)
    }
    assert texts(repo, task) == wanted
    assert list(texts(repo, task, path=["*", "-rf"])) == ["*", "-rf"]
    repo.merge(task)
    assert set(names) < set(os.listdir(repo.path))


def test_files_that_become_folders_or_links(repo):
    repo.commit({"c": "sea\n", "z": "zed\n"})
    task = repo.work(
        "rm -r a.txt src c; mkdir a.txt; echo in > a.txt/x; ln -s a.txt src; ln -s z c"
    )
    shown = texts(repo, task)
    assert list(shown) == ["a.txt", "a.txt/x", "c", "src", "src/b.txt"]
    assert "-sea\n" in shown["c"] and "+z\n" in shown["c"] and "-bee\n" in shown["src/b.txt"]
    assert list(texts(repo, task, path="a.txt")) == ["a.txt"]
    repo.merge(task)
    assert (repo.read("src/x"), repo.read("c")) == ("in\n", "zed\n")


def test_a_large_change_comes_in_pages_and_a_huge_patch_is_cut(repo):
    task = repo.work("for n in $(seq 700); do echo $n > n$n; done; seq 300000 > huge")
    found = {patch["path"]: patch for patch in patches(repo, task)}
    assert list(found) == list(repo.changed(task))
    assert all(found[f"n{n}"]["patch"].endswith(f"+{n}\n") for n in range(1, 701))
    assert found["huge"]["truncated"] and len(found["huge"]["patch"]) <= 1 << 20


def test_patches_belong_to_the_tree_that_was_listed(repo):
    task = repo.work("echo first > x")
    tree = repo.changes(task)["tree"]
    repo.more(task, "echo second > x")
    assert texts(repo, task, tree=tree) == {"x": "@@ -0,0 +1 @@\n+first\n"}
    path = f"/tasks/{task['id']}/changes/patches"
    for bad, status in (("0" * 40, 404), ("--output=x", 400), ("HEAD", 400)):
        assert repo.server.http.get(path, params={"tree": bad}).status_code == status


def test_comments_reach_the_agent_as_one_message(repo):
    task = repo.work("echo x > a.txt")
    comments = [
        {"path": "a.txt", "line": 1, "text": "Why x?", "code": "x"},
        {"path": "a.txt", "line": 2, "side": "old", "text": "Keep this"},
    ]
    repo.server.post(f"/tasks/{task['id']}/comments", comments=comments)
    repo.server.wait(task["id"], lambda _: repo.server.text(task["id"]) == "Noted.")
    assert repo.server.agent_log("prompt")[-1]["text"].endswith(
        "a.txt, line 1:\n\n    x\n\nWhy x?\n\na.txt, line 2 of the old version:\n\nKeep this"
    )
