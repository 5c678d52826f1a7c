"""The parts of a record as tables."""

from collections.abc import Mapping
from typing import Any

from photonbench.report.markdown import table, text

_LONGEST = 300  # characters of a value, such as a source with a long spectrum; the record has it whole
_MACHINE_NAMES = {"cpu": "CPU", "gpus": "GPUs", "memory_gb": "memory (GB)", "driver_cuda": "driver's CUDA"}


def facts_table(columns: Mapping[str, Mapping[str, Any]]) -> str:
    """A column for each record, and a row for each key of which any of them has a value."""
    keys = dict.fromkeys(key for facts in columns.values() for key, value in facts.items() if value not in (None, []))
    rows = [[text(key.replace("_", " ")), *(_cell(facts.get(key)) for facts in columns.values())] for key in keys]
    return table(["", *map(text, columns)], rows, left=1 + len(columns)) if rows else ""


def machine_table(machines: Mapping[str, Mapping[str, Any]]) -> str:
    named = {
        heading: {_MACHINE_NAMES.get(key, key): value for key, value in machine.items()}
        for heading, machine in machines.items()
    }
    return facts_table(named) or "The machine was not recorded."


def setup_of(record: Mapping[str, Any]) -> dict[str, Any]:
    """What was asked for in a run or a map; nothing for one side of a validation that another program made."""
    if not record:
        return {}
    scene = scene_facts({**record["scene"], "source": record["source"]})
    return {**scene, "first id": record["first_id"], **record["options"]}


def scene_facts(scene: Mapping[str, Any]) -> dict[str, Any]:
    return {"file": scene["file"], "digest": scene["digest"][:16], "edits": scene["edits"], "source": scene["source"]}


def _cell(value: Any) -> str:
    words = _words(value)
    return text(words if len(words) <= _LONGEST else f"{words[:_LONGEST]}…")


def _words(value: Any) -> str:
    match value:
        case None | []:
            return "-"
        case bool():
            return "yes" if value else "no"
        case dict():
            return "; ".join(f"{key} {_words(part)}" for key, part in value.items() if part not in (None, []))
        case list():
            return ", ".join(map(_words, value))
    return str(value)
