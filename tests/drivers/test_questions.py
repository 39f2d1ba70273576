"""Forms of every field type, turned into questions and back."""

import pytest

from tests.drivers.acp import Talk, sent
from wakeful.core.problems import Problem
from wakeful.core.questions import Answer, check_answers
from wakeful.core.requests import Response

FIELDS = {
    "plain": {"type": "string", "enum": ["a", "b"]},
    "titled": {"type": "string", "oneOf": [{"const": "x1", "title": "Staging"}], "default": "x1"},
    "many": {"type": "array", "items": {"enum": ["a", "b", "c"]}, "maxItems": 2},
    "many_titled": {"type": "array", "items": {"anyOf": [{"const": "k", "title": "Kept"}]}},
    "flag": {"type": "boolean"},
    "count": {"type": "integer", "minimum": 1},
    "ratio": {"type": "number", "maximum": 1},
    "word": {"type": "string", "pattern": "^[a-z]+$", "minLength": 2},
    "mail": {"type": "string", "format": "email"},
    "link": {"type": "string", "format": "uri"},
    "day": {"type": "string", "format": "date"},
    "moment": {"type": "string", "format": "date-time"},
}
TYPED = {
    "count": "3",
    "ratio": "0.5",
    "word": "ok",
    "mail": "a@b.example",
    "link": "https://a.example",
}
TYPED |= {"day": "2030-01-31", "moment": "2030-01-31T10:00:00Z"}
CHOSEN = {"plain": "2", "titled": "1", "many": "31", "many_titled": "1", "flag": "2"}
GOOD = {key: Answer(text=text) for key, text in TYPED.items()}
GOOD |= {key: Answer(tuple(options)) for key, options in CHOSEN.items()}


def elicit(**params):
    talk = Talk().ready()
    return talk, talk.hear(id=0, method="elicitation/create", params=params)[-1]


def form():
    schema = {"properties": FIELDS, "required": ["plain"]}
    return elicit(mode="form", message="Set up", requestedSchema=schema)


def test_the_agent_gets_its_own_values_in_their_own_types():
    talk, asked = form()
    assert asked.questions[1].default == ("1",)
    response = Response(answers=check_answers(asked.questions, GOOD))
    assert sent(talk.driver.respond(asked.ref, response)[1])["result"]["content"] == TYPED | {
        "plain": "b",
        "titled": "x1",
        "many": ["a", "c"],
        "many_titled": ["k"],
        "flag": False,
        "count": 3,
        "ratio": 0.5,
    }


@pytest.mark.parametrize(
    ("field", "answer", "words"),
    [
        ("plain", Answer(), "required"),
        ("plain", Answer(("1", "2")), "only one"),
        ("plain", Answer(text="c"), "choose from"),
        ("many", Answer(("1", "2", "3")), "at most 2"),
        ("count", Answer(text="1.5"), "whole number"),
        ("count", Answer(text="0"), "at least 1"),
        ("ratio", Answer(text="nan"), "a number"),
        ("word", Answer(text="a"), "at least 2 characters"),
        ("word", Answer(text="AB"), "must match"),
        ("mail", Answer(text="nobody"), "email"),
        ("link", Answer(text="a.example"), "scheme"),
        ("day", Answer(text="01/02/2030"), "a date like"),
        ("moment", Answer(text="2030-01-31T10:00"), "a time like"),
    ],
)
def test_a_wrong_answer_says_what_is_wanted(field, answer, words):
    with pytest.raises(Problem, match=words):
        check_answers(form()[1].questions, GOOD | {field: answer})


def test_a_choice_and_its_companion_field_are_one_question():
    choice = {"type": "string", "oneOf": [{"const": "red", "title": "red"}]}
    schema = {"properties": {"question_0": choice, "question_0_custom": {"type": "string"}}}
    talk, asked = elicit(mode="form", message="Which?", requestedSchema=schema)
    (question,) = asked.questions
    assert (question.prompt, question.free_text) == ("Which?", True)
    _, reply = talk.driver.respond(asked.ref, Response(answers={question.id: Answer(text="teal")}))
    assert sent(reply)["result"]["content"] == {"question_0_custom": "teal"}


def test_an_address_is_shown_with_its_real_host_and_needs_consent():
    talk, asked = elicit(mode="url", message="Sign in", url="https://\u0430pple.example/x")
    assert asked.questions[0].detail == "This leads to xn--pple-43d.example"
    _, reply = talk.driver.respond(asked.ref, Response(answers={"confirm": Answer(("1",))}))
    assert sent(reply)["result"] == {"action": "accept"}
    assert "error" in sent(elicit(mode="url", url="javascript:alert(1)")[1])


@pytest.mark.parametrize(
    "pattern", ["(" * 3000 + ")" * 3000, "((a{150}){150}){150}", "(?=a)"], ids=len
)
def test_a_pattern_that_cannot_be_applied_is_left_to_the_agent(pattern):
    _, asked = elicit(requestedSchema={"properties": {"x": {"type": "string", "pattern": pattern}}})
    assert check_answers(asked.questions, {"x": Answer(text="b")})
