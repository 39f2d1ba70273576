"""Finding a local run's processes from its folder alone."""

from pathlib import Path

from wakeful.keeper import folder as layout
from wakeful.keeper import frames, processes


def of_run(folder: Path) -> list[int]:
    return sorted(processes.family(recorded(folder), str(folder)))


def recorded(folder: Path) -> dict[int, str]:
    """Its keeper and then its agent, with their start stamps."""
    try:
        known = frames.unpack((folder / layout.AGENT).read_bytes())
    except OSError:
        return {}
    if known.get("boot") != processes.boot_id():
        return {}
    return {int(known[f"{who}pid"]): known.get(f"{who}start", "") for who in ("", "agent_")}
