"""The OpenAPI document, from the handlers' types. Run this module to print it."""

import functools
import inspect
import re
import sys
from typing import Any, get_args

import msgspec
from msgspec import Struct

import wakeful.api.routes  # noqa: F401
from wakeful import __version__
from wakeful.api.routing import ROUTES, Route
from wakeful.core.problems import Code
from wakeful.core.shapes import Body

Schema = dict[str, Any]
_KEY = {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}}


class ProblemDocument(Struct):
    """RFC 9457. Some codes add members, such as the `request` that another response settled."""

    type: str
    title: str
    status: int
    code: Code
    detail: str


@functools.cache
def document() -> Schema:
    types = [ProblemDocument, *(shape for route in ROUTES for shape in _shapes(route))]
    schemas, components = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    of = dict(zip(types, schemas, strict=True))
    queries = {r.types["query"].__name__ for r in ROUTES if "query" in r.types}
    paths: dict[str, Schema] = {}
    for route in ROUTES:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, of, components)
    whole = {
        "openapi": "3.1.0",
        "info": {"title": "wakeful", "version": __version__},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": {name: kept for name, kept in components.items() if name not in queries},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
    # Money is a decimal inside, which msgspec describes as text; this API sends numbers.
    text = msgspec.json.encode(whole).replace(
        b'"type":"string","format":"decimal"', b'"type":"number"'
    )
    return msgspec.json.decode(text, type=Schema)


def _shapes(route: Route) -> list[Any]:
    given = [route.types.get("body", Body), *get_args(route.types["return"])]
    return [*given, route.types["query"]] if "query" in route.types else given


def _operation(route: Route, of: dict[Any, Schema], components: dict[str, Schema]) -> Schema:
    summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n\n")
    scope = f"Needs the scope `{route.scope}`." if route.scope else ""
    parameters: list[Schema] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"{(\w+)}", route.path)
    ]
    if query := route.types.get("query"):
        fields = components[query.__name__]
        parameters += [
            {"name": name, "in": "query", "required": name in fields["required"], "schema": schema}
            for name, schema in fields["properties"].items()
        ]
    result = {"schema": of[get_args(route.types["return"])[0]]} if not route.media else {}
    operation: Schema = {
        "operationId": route.handler.__name__,
        "summary": summary,
        "description": f"{description} {scope}".strip(),
        "parameters": parameters,
        "responses": {
            str(route.status): {
                "description": "Done",
                "content": {route.media or "application/json": result},
            },
            "default": {
                "description": "Refused",
                "content": {"application/problem+json": {"schema": of[ProblemDocument]}},
            },
        },
    }
    if route.method == "POST":
        parameters.append(_KEY)
        body = {"application/json": {"schema": of[route.types.get("body", Body)]}}
        operation["requestBody"] = {"content": body}
    return operation | ({"security": []} if route.public else {})


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(document())) + b"\n")
