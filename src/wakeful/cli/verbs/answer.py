import click

from wakeful.cli import deciding
from wakeful.cli.draw import requests
from wakeful.cli.forms import read_answer
from wakeful.cli.output import interactive, remark
from wakeful.cli.params import RequestId, json_option
from wakeful.client import Client, Problem
from wakeful.core.requests import QuestionRequest, Response


@click.command()
@click.argument("name", type=RequestId(QuestionRequest), metavar="REQUEST|TASK")
@click.argument("answers", nargs=-1, metavar="[ANSWER]...")
@json_option
def command(name: str, answers: tuple[str, ...], as_json: bool) -> None:
    """Give one ANSWER for each question, in order: an option's number or label, several with
    commas between, or your own text. "" takes the default. With none, it asks.
    """
    client = Client()
    request, _ = deciding.find(client, name, QuestionRequest)
    assert isinstance(request, QuestionRequest)
    questions = request.questions
    if not answers and interactive():
        response = deciding.ask(request)
    elif 0 < len(answers) <= len(questions):
        padded = (*answers, *[""] * len(questions))
        given = {q.id: read_answer(q, text) for q, text in zip(questions, padded, strict=False)}
        response = Response(answers=given)
    else:
        for line in requests.request(request):
            remark(line)
        detail = "Give one answer for each question, with quotes around one that has spaces"
        raise Problem("invalid_response", detail)
    deciding.settle(client, request, response, as_json)
