"""Structs and enums that Python and the kernel share, declared once.

A declaration gives the NumPy dtype that Python fills by name, and the C++ source with checks of every offset.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum as PythonEnum
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from photonbench.arrays import Array

SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)


class FloatTypes(NamedTuple):
    real: np.dtype = DOUBLE  # of the physics
    coord: np.dtype = DOUBLE  # of the geometry


_SCALARS = {"int": "i4", "u32": "u4", "i64": "i8", "u64": "u8", "float": "f4", "double": "f8"}
_TEMPLATES = {"Vector": (3,), "Rows": (3, 3), "Four": (4,)}  # of kernel/base/vector.h
_FOUR_ALIGNMENT = 16

FieldType: TypeAlias = "str | Struct | Enum | Repeated"
"""As text: a scalar such as `int` or `real`; `Vector<T>`, `Rows<T>` or `Four<T>` of one; or any pointer."""


class Repeated(NamedTuple):
    """A member that is an array."""

    item: FieldType
    length: int


@dataclass(frozen=True)
class Enum:
    name: str
    underlying: str
    members: Mapping[str, int]

    @classmethod
    def of(cls, name: str, underlying: str, members: type[PythonEnum], suffix: str = "") -> Self:
        """ROUGH_METAL becomes kRoughMetal, followed by the suffix."""
        names = {"k" + key.title().replace("_", "") + suffix: item.value for key, item in members.__members__.items()}
        return cls(name, underlying, names)

    def source(self, _: FloatTypes) -> str:
        members = "".join(f"  {name} = {value:d},\n" for name, value in self.members.items())
        return f"enum {self.name} : {self.underlying} {{\n{members}}};\n"


class Struct:
    """The members are the keywords, in order. With `align=16`, a GPU loads the struct 16 bytes at a time."""

    def __init__(self, name: str, /, *, align: int = 1, **members: FieldType) -> None:
        self.name, self.members, self._align = name, members, align
        self._layouts: dict[FloatTypes, tuple[np.dtype, int]] = {}

    def dtype(self, floats: FloatTypes = FloatTypes()) -> np.dtype:  # noqa: B008 (immutable)
        return self.layout(floats)[0]

    def offset(self, member: str) -> int:
        """In bytes, in double precision."""
        fields = self.dtype().fields
        assert fields
        return fields[member][1]

    def array(self, floats: FloatTypes, count: int, /, **columns: Any) -> Array:
        """`count` structs, from a column or one value for each member. A member that is left out is zero."""
        array = np.zeros(count, self.dtype(floats))
        for name, column in columns.items():
            array[name] = column
        return array

    def pack(self, floats: FloatTypes, values: Mapping[str, Any]) -> Array:
        """One struct, as a kernel's argument or a member of one. Every member must be given."""
        if values.keys() != self.members.keys():
            raise TypeError(f"{self.name} and its values differ in {sorted(values.keys() ^ self.members.keys())}")
        return np.array(tuple(map(values.__getitem__, self.members)), self.dtype(floats))

    def layout(self, floats: FloatTypes) -> tuple[np.dtype, int]:
        """The dtype and the alignment that a C++ compiler gives it."""
        if floats not in self._layouts:
            formats, offsets, size, strictest = [], [], 0, self._align
            for member in self.members.values():
                dtype, alignment = _layout(member, floats)
                formats.append(dtype)
                offsets.append(size + -size % alignment)
                size, strictest = offsets[-1] + dtype.itemsize, max(strictest, alignment)
            size += -size % strictest
            whole = np.dtype({"names": list(self.members), "formats": formats, "offsets": offsets, "itemsize": size})
            self._layouts[floats] = whole, strictest
        return self._layouts[floats]

    def source(self, floats: FloatTypes) -> str:
        dtype, alignment = self.layout(floats)
        members = "".join(f"  {_declarator(name, member)};\n" for name, member in self.members.items())
        checks = "".join(
            f"CHECK_OFFSET({self.name}, {name}, {field[1]});\n" for name, field in (dtype.fields or {}).items()
        )
        size = f'static_assert(sizeof({self.name}) == {dtype.itemsize}, "Python fills another size");\n'
        return f"struct alignas({alignment}) {self.name} {{\n{members}}};\n{size}{checks}"


class Header:
    """Declarations that the kernel includes as "interface/NAME.h". Each must follow those that it uses."""

    def __init__(self, name: str, *declarations: Struct | Enum, includes: tuple[str, ...] = ()) -> None:
        self.path, self._declarations, self._includes = f"interface/{name}.h", declarations, includes

    def source(self, floats: FloatTypes) -> str:
        includes = "".join(f'#include "{path}"\n' for path in ("base/vector.h", *self._includes))
        return "\n".join([f"#pragma once\n{includes}", *(each.source(floats) for each in self._declarations)])


def _layout(member: FieldType, floats: FloatTypes) -> tuple[np.dtype, int]:
    match member:
        case Struct():
            return member.layout(floats)
        case Enum():
            return _layout(member.underlying, floats)
        case Repeated():
            item, alignment = _layout(member.item, floats)
            return np.dtype((item.base, (member.length, *item.shape))), alignment
    if template := re.fullmatch(r"(\w+)<(\w+)>", member):
        scalar, alignment = _layout(template[2], floats)
        return np.dtype((scalar, _TEMPLATES[template[1]])), _FOUR_ALIGNMENT if template[1] == "Four" else alignment
    scalar = np.dtype("u8" if member.endswith("*") else (_SCALARS | floats._asdict())[member])
    return scalar, scalar.itemsize


def _declarator(name: str, member: FieldType) -> str:
    if isinstance(member, Repeated):
        return _declarator(f"{name}[{member.length}]", member.item)
    return f"{member if isinstance(member, str) else member.name} {name}"
