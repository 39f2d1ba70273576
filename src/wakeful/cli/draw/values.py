"""Times, sums and sizes, as people read them."""

from datetime import UTC, datetime
from decimal import Decimal

from wakeful.core.ledger import usd
from wakeful.core.text import duration


def moment(at: datetime) -> str:
    """Local time, with the date unless it is today."""
    local = at.astimezone()
    today = local.date() == datetime.now().astimezone().date()
    return f"{local:%H:%M:%S}" if today else f"{local:%Y-%m-%d %H:%M}"


def since(at: datetime) -> str:
    return duration(max((datetime.now(UTC) - at).total_seconds(), 0))


def age(at: datetime) -> str:
    return " ".join(since(at).split()[:2])


def cost(value: Decimal | None) -> str:
    return "–" if value is None else usd(value)


def size(count: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if count < 1024:
            return f"{count:.0f} {unit}"
        count /= 1024
    return f"{count:.1f} GiB"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
