"""An agent's mode and model. The protocol has an older and a newer way to offer each."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from wakeful.core.task import Settings
from wakeful.drivers.acp.wire import dig, items, words

Topic = Literal["mode", "model"]


class Offer(Struct, omit_defaults=True):
    labels: dict[str, str] = {}
    config_id: str | None = None
    """Set where it is chosen through `session/set_config_option`."""

    def find(self, wanted: str) -> str:
        named = (key for key, label in self.labels.items() if label.lower() == wanted.lower())
        return wanted if wanted in self.labels else next(named, wanted)


def read_offers(result: Any) -> dict[Topic, tuple[Offer, str | None]]:
    """What a reply or an update offers, and which of it is in force."""
    found: dict[Topic, tuple[Offer, str | None]] = {}
    if models := dig(result, "models"):
        labels = _labels(items(models, "availableModels"), "modelId")
        found["model"] = Offer(labels), words(models, "currentModelId")
    for option in items(result, "configOptions"):
        for topic in ("mode", "model"):
            if dig(option, "category") == topic:
                groups = (items(entry, "options") or [entry] for entry in items(option, "options"))
                labels = _labels([entry for group in groups for entry in group], "value")
                found[topic] = Offer(labels, words(option, "id")), words(option, "currentValue")
    if modes := dig(result, "modes"):
        labels = _labels(items(modes, "availableModes"), "id")
        found["mode"] = Offer(labels), words(modes, "currentModeId")
    return found


def choose(topic: Topic, offer: Offer, value: str) -> tuple[str, dict[str, str]]:
    """The method and parameters that set it."""
    if offer.config_id:
        return "session/set_config_option", {"configId": offer.config_id, "value": value}
    return f"session/set_{topic}", {f"{topic}Id": value}


def with_value(settings: Settings, topic: Topic, offer: Offer, value: str) -> Settings:
    return replace(settings, **{topic: value, f"{topic}_label": offer.labels.get(value, value)})


def _labels(entries: list[Any], key: str) -> dict[str, str]:
    return {value: words(e, "name") or value for e in entries if (value := words(e, key))}
