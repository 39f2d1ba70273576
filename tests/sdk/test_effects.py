import asyncio
import itertools

import pytest

from wakeful.sdk.effects import HAPPENED, RUN_AGAIN
from wakeful.sdk.testing import Trial

CUT_OFF = "“Send” was cut off. Did it happen?"


class Service:
    def __init__(self, failures=0):
        self.calls = []
        self.failures = failures

    async def send(self, key, **fields):
        self.calls.append((key, fields))
        if len(self.calls) <= self.failures:
            raise OSError("down")
        return "receipt"

    def handler(self, **options):
        async def handler(task, prompt):
            await task.effect("Send", self.send, **{"fields": {"to": "a"}, "delay": 0} | options)

        return handler

    @property
    def keys(self):
        return {key for key, _ in self.calls}


def every_cut(make):
    """Yields a service and its trial, once for each moment at which the power can go."""
    for moment in itertools.count():
        service = Service()
        trial = make(service)
        if trial.run("go", cut_power_at=moment) != "interrupted":
            assert moment > 5
            return
        yield service, trial


def test_a_denied_effect_never_runs_and_is_not_proposed_again():
    service = Service()
    trial = Trial(service.handler(), approve=False)
    assert trial.run("go") == trial.resume() == "finished"
    assert (service.calls, len(trial.proposals), trial.effects) == ([], 1, {})
    assert trial.said[0].startswith("“Send” was not approved")


def test_what_runs_is_what_was_approved():
    service, recipients = Service(), ["a"]

    def approve(proposal):
        recipients.append("b")
        return True

    trial = Trial(service.handler(fields={"to": recipients}), approve=approve)
    trial.run("go")
    assert trial.proposals[0].fields == service.calls[0][1] == {"to": ["a"]}


def test_fields_that_change_during_the_approval_are_proposed_again():
    service, texts = Service(), iter(["old", "new", "new"])
    trial = Trial(service.handler(fields=lambda: {"text": next(texts)}))
    trial.run("go")
    assert [proposal.fields["text"] for proposal in trial.proposals] == ["old", "new"]
    assert [fields for _, fields in service.calls] == [{"text": "new"}]


@pytest.mark.parametrize(("idempotent", "failures_shown"), [(False, 2), (True, 0)])
def test_only_an_idempotent_effect_is_retried_unasked(idempotent, failures_shown):
    service = Service(failures=2)
    trial = Trial(service.handler(idempotent=idempotent), decisions=["retry", "retry"])
    assert trial.run("go") == "finished"
    assert (len(trial.failures), len(trial.proposals)) == (failures_shown, 1)
    assert (len(service.calls), len(service.keys), trial.effects) == (3, 1, {"Send": "done"})


def test_a_failed_effect_needs_a_new_approval_in_a_new_run_and_keeps_its_key():
    service = Service(failures=1)
    trial = Trial(service.handler())
    assert (trial.run("go"), trial.effects) == ("stopped", {"Send": "failed"})
    assert trial.resume() == "finished"
    assert (len(trial.proposals), len(service.calls), len(service.keys)) == (2, 2, 1)


def test_each_effect_has_a_key_of_its_own():
    service = Service()

    async def twice(task, prompt):
        await service.handler()(task, prompt)
        await service.handler()(task, prompt)

    trial = Trial(twice)
    trial.run("go")
    trial.run("go")
    Trial(twice).run("go")
    assert len(service.keys) == 6


def test_wherever_the_power_goes_an_effect_happens_once_if_the_person_answers_truly():
    asked = set()
    for service, trial in every_cut(lambda service: Trial(service.handler())):
        trial.answers[CUT_OFF] = HAPPENED if service.calls else RUN_AGAIN
        assert trial.resume() == "finished"
        assert (len(service.calls), trial.effects) == (1, {"Send": "done"})
        asked.update(trial.answers[question.prompt] for question in trial.questions)
    assert asked == {HAPPENED, RUN_AGAIN}


def test_wherever_the_power_goes_an_idempotent_effect_goes_on_with_its_key_and_no_question():
    counts = set()
    for service, trial in every_cut(lambda service: Trial(service.handler(idempotent=True))):
        assert trial.resume() == "finished"
        assert (len(service.keys), trial.questions, trial.effects) == (1, [], {"Send": "done"})
        counts.add(len(service.calls))
    assert counts == {1, 2}


def test_the_same_prompt_sent_again_after_a_cut_repeats_no_effect():
    service = Service()

    async def handler(task, prompt):
        await service.handler()(task, prompt)
        await task.step("fail", lambda: 1 / 0, attempts=1)

    trial = Trial(handler)
    assert trial.run("go") == trial.run("go") == "stopped"
    assert len(service.calls) == 1


def test_a_result_that_cannot_be_kept_does_not_repeat_the_effect():
    calls = []

    async def handler(task, prompt):
        await task.effect("Send", lambda key: calls.append(key) or (n for n in ()), idempotent=True)

    trial = Trial(handler)
    assert trial.run("go") == trial.resume() == "finished"
    assert len(calls) == 1


def test_an_effect_that_has_begun_is_seen_to_its_end_when_the_handler_leaves():
    async def handler(task, prompt):
        begun, leaving = asyncio.Event(), asyncio.Event()

        async def send(key):
            begun.set()
            await leaving.wait()
            await asyncio.sleep(0.01)

        handler.left_behind = asyncio.create_task(task.effect("Send", send))
        await begun.wait()
        leaving.set()

    trial = Trial(handler)
    trial.run("go")
    assert trial.effects == {"Send": "done"}
    assert handler.left_behind.cancelled()
