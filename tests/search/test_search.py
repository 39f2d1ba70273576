import pytest

from tests.support.server import Server, script
from wakeful.store import search
from wakeful.store.database import Database


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def both(request, tmp_path_factory):
    url = request.getfixturevalue("postgres").new_database() if request.param != "sqlite" else None
    server = Server(tmp_path_factory.mktemp("search"), database=url)
    yield from server.as_fixture()


def found(server, words, **filters):
    return [task["id"] for task in server.get("/tasks", q=words, **filters)["items"]]


def held(server, prompt, **fields):
    return server.run(prompt=prompt, start=False, **fields)


def test_titles_prompts_and_replies_are_found_at_once(both):
    task = both.run({"say": "The hippo"}, {"say": "potamus is lazy."}, title="Zebra crossing")
    both.wait(task, "review")
    both.post(f"/tasks/{task}/messages", text="Now the flamingo")
    for words in ("zebra", "hippopotamus", "FLAMINGO", "flamin", "lazy zebra flamingo", task):
        assert found(both, words) == [task], words
    assert found(both, "zebra unicorn") == []


def test_a_word_that_arrives_in_two_commits_is_found_whole(both):
    wait, go = both.gate()
    task = both.run({"say": "an arma"}, wait, {"say": "dillo"})
    both.wait(task, lambda _: both.text(task))
    assert found(both, "armadillo") == []
    go()
    both.wait(task, "review")
    assert found(both, "armadillo") == [task]


def test_messages_on_either_side_of_a_tool_call_are_not_joined(both):
    task = both.run({"say": "sea"}, {"tools": 1}, {"say": "horse"})
    both.wait(task, "review")
    assert found(both, "seahorse") == []


def test_a_new_title_replaces_the_old(both):
    task = held(both, "Anything", title="Okapi")
    assert found(both, "okapi") == [task]
    both.post(f"/tasks/{task}/rename", title="Tapir")
    assert (found(both, "okapi"), found(both, "tapir")) == ([], [task])


def test_any_language_is_found_without_case_or_accents(both):
    task = held(both, "Crème BRÛLÉE, Straße, ОШИБКА, 修复登录页面, ログイン, हिन्दी, parse_config()")
    for words in (
        "creme brûlée",
        "strasse",
        "ошибка",
        "登录",
        "页",
        "ログ",
        "हिन्दी",
        "parse_config",
    ):
        assert found(both, words) == [task], words
    assert found(both, "录登") == []


def test_what_is_typed_is_never_query_syntax(both):
    task = held(both, "A wombat\0 " + "x" * 5000)
    for words in ('"wombat', "wombat'", "wombat:*", "(wombat) & !", "wombat\0\\", "x" * 900):
        assert found(both, words) == [task], words
    for words in ("wombat OR", "wombat NEAR(", "%", "'; --", "*"):
        assert found(both, words) == [], words
    refused = both.http.get("/tasks", params={"q": " ".join(map(str, range(100)))})
    assert (refused.status_code, refused.json()["detail"]) == (400, "A search can have 64 words")


def test_results_are_filtered_and_paged_newest_first(both):
    first, second, third, fourth = (held(both, f"Quokka {n}") for n in range(4))
    both.post(f"/tasks/{second}/archive")
    both.post(f"/tasks/{third}/cancel")
    assert found(both, "quokka") == [fourth, third, first]
    assert found(both, "quokka", state="canceled,failed") == [third]
    page = both.get("/tasks", q="quokka", archived="any", limit=3)
    assert [task["id"] for task in page["items"]] == [fourth, third, second]
    assert found(both, "quokka", archived="any", cursor=page["next"]) == [first]


def test_a_long_text_is_found_by_its_first_and_last_words(both):
    task = held(both, " ".join(f"lemur{n}z" for n in range(3500)))
    both.wait(task, lambda _: found(both, "lemur0z lemur3499z lemur999z"))


def test_forgetting_a_task_leaves_the_others(both):
    gone, kept = held(both, "Numbat"), held(both, "Numbat")
    assert found(both, "numbat") == [kept, gone]
    db = Database(both.home / "wakeful.db", both.env.get("WAKEFUL_DATABASE_URL")).connect()
    with db.transaction():
        search.forget(db, gone)
    db.close()
    assert found(both, "numbat") == [kept]


def test_text_that_was_not_yet_indexed_survives_a_kill(both):
    task = held(both, script({"say": "pangolin"}))
    both.restart()
    assert found(both, "pangolin") == [task]
