"""A2A's messages and artifacts, as text and files. An address in them is never fetched."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

from a2a import types
from a2a.helpers import get_data_parts


@dataclass(frozen=True)
class File:
    content: str | bytes
    media_type: str | None


def text_of(parts: Iterable[types.Part]) -> str:
    """Streamed text comes in many parts, which join up. Anything else gets its own lines."""
    text = ""
    for part in parts:
        if part.HasField("data"):
            block = json.dumps(_whole(get_data_parts([part])[0]), indent=2, ensure_ascii=False)
        else:
            block = part.url
        text += f"\n{block}\n" if block and text else f"{block}\n" if block else part.text
    return text


def _whole(value: object) -> object:
    """Protobuf makes every number a float."""
    if isinstance(value, dict):
        return {key: _whole(item) for key, item in sorted(value.items())}
    if isinstance(value, list):
        return [_whole(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def files_of(sources: Iterable[types.Artifact]) -> dict[str, File]:
    """An artifact's text is one file, and so are its bytes under each file name."""
    files: dict[str, File] = {}

    def add(name: str, file: File) -> None:
        safe = re.sub(r"[^\w.-]+", "-", name).strip(".-")[-100:] or "result"
        names = (safe if n == 1 else f"{n}-{safe}" for n in range(1, len(files) + 2))
        files[next(name for name in names if name not in files)] = file

    for source in sources:
        written = [part for part in source.parts if not part.HasField("raw")]
        if written:
            first = written[0]
            data = "application/json" if first.HasField("data") and len(written) == 1 else None
            media_type = "text/plain" if first.HasField("url") else first.media_type or data
            add(source.name or first.filename, File(text_of(written), media_type))
        raw: dict[str, list[types.Part]] = {}
        for part in source.parts:
            if part.HasField("raw"):
                raw.setdefault(part.filename or source.name, []).append(part)
        for name, parts in raw.items():
            add(name, File(b"".join(part.raw for part in parts), parts[0].media_type or None))
    return files
