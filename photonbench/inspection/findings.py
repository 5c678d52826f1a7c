"""What a check can find."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Finding:
    """An error keeps the scene from running. A problem lets it run, but hardly as meant. A warning may be harmless."""

    severity: Literal["error", "problem", "warning"]
    topic: Literal["file", "optics", "overlap", "heap", "protrusion", "solid", "sensor", "surface", "precision"]
    message: str
