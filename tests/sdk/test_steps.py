import asyncio
from dataclasses import dataclass
from decimal import Decimal

import pytest

from wakeful.sdk import Failure, Skipped
from wakeful.sdk.steps import Budget
from wakeful.sdk.testing import Trial, Unscripted


@dataclass
class Report:
    lines: tuple


def failing(times, calls):
    def function():
        calls.append(len(calls))
        if len(calls) <= times:
            raise OSError(f"down {len(calls)}")
        return "up"

    return function


def test_a_replay_gives_recorded_results_with_their_types_and_says_nothing_twice():
    calls, seen = [], []

    def write(name):
        calls.append(name)
        return Report((name,))

    async def handler(task, prompt):
        await task.say("Starting")
        name = await task.ask("Which?", ["a", "b"])
        seen.append((prompt, await task.step("write", write, name)))
        await task.artifact("r.md", "draft")
        await task.artifact("r.md", "final", final=True)
        await task.charge("call", "0.10")

    trial = Trial(handler, answers={"Which?": "b"})
    assert trial.run("go") == trial.resume() == "finished"
    assert seen == [("go", Report(("b",)))] * 2
    assert (calls, trial.said, len(trial.questions)) == (["b"], ["Starting"], 1)
    assert [version.content for version in trial.artifacts["r.md"]] == ["draft", "final"]
    assert trial.cost == Decimal("0.10")


def test_a_new_prompt_is_new_work_that_keeps_the_memory():
    async def handler(task, prompt):
        task.memory.setdefault("prompts", []).append(prompt)
        await task.say(f"{await task.step('count', lambda: task.number)} {task.memory['prompts']}")

    trial = Trial(handler)
    trial.run("a")
    trial.run("a")
    trial.resume()
    trial.run("b")
    assert trial.said == ["1 ['a']", "2 ['a', 'a']", "3 ['a', 'a', 'b']"]


def test_concurrent_steps_keep_their_own_results_when_the_order_changes():
    order, results = [1, 2, 3], []

    async def double(number):
        return number * 2

    async def handler(task, prompt):
        doubled = await asyncio.gather(*(task.step("double", double, n) for n in order))
        results.append(dict(zip(order, doubled, strict=True)))

    trial = Trial(handler)
    trial.run("go")
    order.reverse()
    trial.resume()
    assert results == [{1: 2, 2: 4, 3: 6}] * 2


def test_a_step_inside_a_finished_one_is_not_mistaken_for_a_later_one():
    numbers, results = iter(range(9)), []

    async def handler(task, prompt):
        def draw():
            return task.step("draw", lambda: next(numbers))

        results.append((await task.step("outer", draw), await draw()))

    trial = Trial(handler)
    trial.run("go")
    trial.resume()
    assert results == [(0, 1), (0, 1)]


def test_a_spent_budget_shows_each_attempt_and_a_retry_gets_a_new_budget():
    calls = []

    async def handler(task, prompt):
        await task.say(await task.step("fetch", failing(3, calls), attempts=2, delay=0.01))

    trial = Trial(handler, decisions=["retry"])
    assert trial.run("go") == "finished"
    [failure] = trial.failures
    assert [(a.number, a.delay, a.result) for a in failure["tried"]] == [
        (1, 0, "OSError: down 1"),
        (2, 0.01, "OSError: down 2"),
    ]
    assert (len(calls), trial.said, trial.steps) == (4, ["up"], {"fetch": "completed"})


def test_waits_grow_fourfold_up_to_a_minute():
    assert Budget(6, 1, False).delays() == [0, 1, 4, 16, 60, 60]


def test_a_skipped_step_gives_none_and_stays_skipped():
    calls, results = [], []

    async def handler(task, prompt):
        results.append(await task.step("fetch", failing(1, calls), attempts=1, skippable=True))

    trial = Trial(handler, decisions=["skip"])
    trial.run("go")
    trial.resume()
    assert (results, len(calls)) == ([None, None], 1)


@pytest.mark.parametrize(("afresh", "inner_calls"), [(False, 1), (True, 2)])
def test_a_final_failure_spends_one_attempt_and_may_start_its_step_afresh(afresh, inner_calls):
    inner, sent = [], []

    async def handler(task, prompt):
        async def outer():
            await task.step("inner", lambda: inner.append(1))
            await task.effect("Send", sent.append)
            raise Failure("No", "no_good", final=True, afresh=afresh)

        await task.step("outer", outer)

    trial = Trial(handler, decisions=["retry"])
    assert trial.run("go") == "stopped"
    assert [(f["code"], len(f["tried"])) for f in trial.failures] == [("no_good", 1)] * 2
    assert (len(inner), len(sent)) == (inner_calls, 1)


def test_a_skipped_question_is_not_retried_and_ends_the_turn_in_words():
    async def handler(task, prompt):
        async with asyncio.TaskGroup() as group:
            group.create_task(task.step("choose", task.ask, "Which?"))

    trial = Trial(handler, answers={"Which?": None})
    assert trial.run("go") == "finished"
    assert (len(trial.questions), trial.failures) == (1, [])
    assert trial.said[0].startswith("The question “Which?” was skipped")


def test_a_caught_skip_is_replayed():
    async def handler(task, prompt):
        with pytest.raises(Skipped):
            await task.ask("Which?")

    trial = Trial(handler, answers={"Which?": None})
    assert trial.run("go") == trial.resume() == "finished"
    assert len(trial.questions) == 1


def test_each_attempt_starts_a_failed_subtask_anew_and_a_replay_starts_none():
    flaky = failing(1, [])

    async def child(task, prompt):
        await task.charge("call", 1)
        await task.say(f"{prompt} is {flaky()}")

    async def handler(task, prompt):
        async def consult():
            return await task.await_subtask(await task.start_subtask("it", agent="child"))

        result = await task.step("consult", consult, attempts=2, delay=0)
        await task.say(f"{result.text} for {result.cost}")

    trial = Trial(handler, agents={"child": child})
    trial.run("go")
    trial.resume()
    assert (trial.said, len(trial.subtasks), trial.cost) == (["it is up for 1"], 2, 2)


def test_a_refund_lowers_the_cost():
    async def handler(task, prompt):
        await task.charge("call", 0.3)
        await task.refund("unused", "0.1", of="call")

    trial = Trial(handler)
    trial.run("go")
    assert trial.cost == Decimal("0.2")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda task: None, "async def"),
        (lambda task: task.charge("a", "two"), "must be an amount"),
        (lambda task: task.charge("a", -1), "between 0 and"),
        (lambda task: task.charge("", 1), "operation"),
        (lambda task: task.progress(3, 2), "3 of 2"),
        (lambda task: task.ask("Which?", "ab"), "list of strings"),
        (lambda task: task.ask("Which?", multiple=True), "needs options"),
        (lambda task: task.step("a", "its result"), "the function itself"),
        (lambda task: task.step("a", print, attempts=0), "from 1 to 10"),
        (lambda task: task.step("a", lambda: (n for n in ())), "must be picklable"),
        (lambda task: task.artifact("a", {}), "text or bytes"),
        (lambda task: task.artifact("a", bytes(17 << 20)), "larger than 16 MiB"),
        (lambda task: task.effect("A", print, fields={"a": object()}), "plain data"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(Exception, match=message):
        Trial(lambda task, prompt: call(task)).run("go")


def test_a_question_that_the_test_did_not_expect_is_not_swallowed_by_a_step():
    with pytest.raises(Unscripted, match="Which"):
        Trial(lambda task, prompt: task.step("choose", task.ask, "Which?")).run("go")
