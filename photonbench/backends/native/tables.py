"""What Python hands to the kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from photonbench.arrays import Array


@dataclass(frozen=True)
class Tables:
    """One struct of the kernel, and the part of `config.h` that goes with it.

    `fields` are the struct's members in order, 8 bytes each: an array becomes a pointer to a 16-byte aligned copy on
    the device, an int an i64, and a float a double. Changing them compiles nothing.
    `constants` become `constexpr bool` or `constexpr int`, and `types` become aliases. No text of a user's enters them.
    """

    fields: Mapping[str, Array | int | float]
    constants: Mapping[str, bool | int] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)
