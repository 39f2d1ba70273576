"""The fold: duplicates, reordering, and what it refuses."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from wakeful.core import facts as f
from wakeful.core import wording
from wakeful.core.events import decode_events, encoder, make_event
from wakeful.core.reducer import Rejected, fold, reduce
from wakeful.core.states import TERMINAL, TRANSITIONS
from wakeful.core.supervision import Identity, Observer
from wakeful.core.task import Spec, Task

START = datetime(2030, 1, 1, tzinfo=UTC)
CREATED = f.Created("t", "Title", Spec("/", agent="a"), "me")
SERVER = Identity(10, "boot", "100")
MOVES = [f.StateChanged(t, to) for moves in TRANSITIONS.values() for t, to in moves.items()]
facts = st.one_of(
    st.sampled_from(MOVES),
    st.builds(f.Text, st.text()),
    st.builds(f.MessageQueued, st.sampled_from("abc"), st.text(), st.just("me")),
    st.builds(f.Charged, st.just("op"), st.decimals(0, 9, places=6)),
    st.builds(f.Interrupted, st.integers(1, 3)),
    st.builds(f.RecoveryEnded, st.integers(1, 3), st.booleans()),
    st.sampled_from([f.TurnStarted(1), f.TurnEnded("finished"), f.StopRequested("me")]),
)


def event(revision, fact):
    return make_event("t", revision, START + timedelta(seconds=revision), fact)


def after(*facts):
    return fold(event(number, fact) for number, fact in enumerate((CREATED, *facts), 1))


@st.composite
def histories(draw):
    """Events that the reducer accepted, and the state that it stored."""
    events = [event(1, CREATED)]
    task = reduce(None, events[0])
    for fact in draw(st.lists(facts, max_size=40)):
        try:
            task = reduce(task, following := event(task.revision + 1, fact))
        except Rejected:
            continue
        events.append(following)
    return events, task


@given(histories())
def test_replaying_stored_events_gives_the_stored_state(history):
    events, task = history
    stored = msgspec.json.decode(msgspec.json.encode(task), type=Task)
    assert fold(decode_events(encoder.encode(events))) == stored == task


@given(histories(), st.randoms())
def test_events_that_come_again_late_and_in_any_order_change_nothing(history, random):
    events, task = history
    arriving = []
    for index, each in enumerate(events):
        arriving += [each, *random.choices(events[: index + 1], k=2)]
    assert fold(arriving) == task


@given(histories(), facts)
def test_only_a_person_leaves_a_terminal_state(history, fact):
    _, task = history
    try:
        moved = reduce(task, event(task.revision + 1, fact))
    except Rejected:
        return
    if task.state in TERMINAL and moved.state != task.state:
        assert fact.trigger in ("retry", "reopen")


@given(histories())
def test_an_unfinished_task_names_its_next_action(history):
    assert history[1].terminal or wording.next_action(history[1])


def test_a_stale_revision_is_ignored():
    working, completed = f.StateChanged("start", "working"), f.StateChanged("exit", "completed")
    events = [event(1, CREATED), event(2, working), event(4, completed), event(3, working)]
    assert fold(events).state == "completed"


def test_an_id_reused_with_other_content_is_refused():
    with pytest.raises(Rejected, match="reused"):
        fold([event(1, CREATED), event(2, f.Text("a")), event(2, f.Text("b"))])


def test_an_impossible_transition_is_rejected():
    with pytest.raises(Rejected, match="from queued to completed"):
        after(f.StateChanged("accept", "completed"))


def test_a_stale_recovery_cannot_clear_a_newer_marker():
    marked = (f.Interrupted(1), f.RecoveryRequested(1, False, "me"), f.Interrupted(2))
    assert after(*marked, f.RecoveryEnded(1, True)).interrupted.generation == 2
    assert after(*marked, f.RecoveryEnded(2, True)).interrupted is None


def test_sums_of_money_are_exact():
    assert after(*[f.Charged("op", Decimal("0.1"))] * 3).cost == Decimal("0.3")


RUNNING = (
    f.StateChanged("start", "working"),
    f.RunStarted("t-1", SERVER),
    f.TurnStarted(1),
    f.HealthChanged("alive", "live", "open"),
)
# A later server that happens to have the same pid.
LATER = Observer("server", replace(SERVER, start="200"))
RESTART = f.ObserverAttached(LATER, previous_dead=True)
MONITOR = f.ObserverAttached(Observer("parent_process", Identity(77, "boot", "5")), True)


@pytest.mark.parametrize(
    ("evidence", "shown", "entries"),
    [
        ((), False, 0),
        ((RESTART, RESTART), True, 1),
        ((MONITOR, MONITOR), False, 1),
        ((RESTART, MONITOR), True, 2),
        ((f.ObserverAttached(LATER, previous_dead=False),), False, 1),
        ((f.ObserverAttached(Observer("server", Identity(11)), True),), False, 1),
        ((f.ObserverAttached(Observer("server", SERVER), True),), False, 0),
        ((RESTART, f.HealthChanged(liveness="unknown")), False, 1),
        ((RESTART, f.HealthChanged(capture="lost")), False, 1),
        ((RESTART, f.HealthChanged(input="unknown")), False, 1),
        ((RESTART, f.HealthChanged(input="closed")), True, 1),
        ((RESTART, f.TurnEnded("finished"), f.TurnStarted(2)), False, 1),
    ],
)
def test_a_restart_is_claimed_only_on_full_evidence(evidence, shown, entries):
    task = after(*RUNNING, *evidence)
    assert (wording.continuity(task) is not None) == shown
    assert len(task.supervision.history) == entries


def test_warnings_can_coexist():
    task = after(*RUNNING, f.HealthChanged("unknown", "lost", "lost"))
    assert len(wording.warnings(task)) == 3
