"""The arithmetic of GDML. An expression is parsed into postfix steps, which run on numbers or on arrays of them."""

import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from photonbench import elementary
from photonbench.scene.units import IN_EXPRESSIONS

BUILT_IN = {"pi": math.pi, "e": math.e, "gamma": 0.577215664901532861, **IN_EXPRESSIONS}

Value = Any  # a float, or an array with one for each turn of a loop


class ExpressionError(Exception):
    """Why an expression has no value, as a clause."""


class UnknownNameError(ExpressionError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name!r} is not defined")
        self.name = name


class _Call(NamedTuple):
    function: Callable[..., Value]
    arity: int


@dataclass
class _Group:
    """An open parenthesis, and the function before it if there is one."""

    function: str | None
    arguments: int = 1


def _power(base: Value, exponent: Value) -> Value:
    return base * base if np.ndim(exponent) == 0 and exponent == 2 else elementary.power(base, exponent)


def _sinh(x: Value) -> Value:
    series = x * (1 + x * x / 6 * (1 + x * x / 20 * (1 + x * x / 42 * (1 + x * x / 72))))  # where exp would cancel
    return np.where(abs(x) < 0.1, series, (elementary.exp(x) - elementary.exp(-x)) / 2)[()]


def _cosh(x: Value) -> Value:
    return (elementary.exp(x) + elementary.exp(-x)) / 2


def _tanh(x: Value) -> Value:
    x = np.clip(x, -20.0, 20.0)
    return _sinh(x) / _cosh(x)


def _log10(x: Value) -> Value:
    near = elementary.log(x) / 2.302585092994046
    return np.where(elementary.power(10.0, np.rint(near)) == x, np.rint(near), near)[()]


def _truth(test: Callable[[Value, Value], Value]) -> _Call:
    return _Call(lambda left, right: test(left, right) * 1.0, 2)


_FUNCTIONS = {
    **{name: _Call(getattr(elementary, name), 1) for name in ("sin", "cos", "tan", "asin", "acos", "atan", "exp")},
    "log": _Call(elementary.log, 1),
    "log10": _Call(_log10, 1),
    "sinh": _Call(_sinh, 1),
    "cosh": _Call(_cosh, 1),
    "tanh": _Call(_tanh, 1),
    "abs": _Call(abs, 1),
    "sqrt": _Call(np.sqrt, 1),
    "atan2": _Call(elementary.atan2, 2),
    "pow": _Call(_power, 2),
    "min": _Call(np.minimum, 2),
    "max": _Call(np.maximum, 2),
}
# Each with its precedence. All group from the left, also the power: 2^3^2 is 64 in Geant4.
_OPERATORS = {
    "||": (1, _truth(np.logical_or)),
    "&&": (2, _truth(np.logical_and)),
    "==": (3, _truth(operator.eq)),
    "!=": (3, _truth(operator.ne)),
    "<": (4, _truth(operator.lt)),
    "<=": (4, _truth(operator.le)),
    ">": (4, _truth(operator.gt)),
    ">=": (4, _truth(operator.ge)),
    "+": (5, _Call(operator.add, 2)),
    "-": (5, _Call(operator.sub, 2)),
    "*": (6, _Call(operator.mul, 2)),
    "/": (6, _Call(operator.truediv, 2)),
    "^": (8, _Call(_power, 2)),
    "**": (8, _Call(_power, 2)),
}
_NEGATION = (7, _Call(lambda value: 0.0 - value, 1))
_TOKEN = re.compile(
    r"(?P<hex>0[xX][0-9a-fA-F]+)|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
    r"|(?P<function>[A-Za-z]\w*)\s*\(|(?P<name>[A-Za-z]\w*)|(?P<symbol>\*\*|\|\||&&|[=!<>]=|\S)",
    re.ASCII,
)


def evaluate(text: str, names: Mapping[str, Value] = BUILT_IN) -> Value:
    """The value of an expression, which is finite."""
    stack: list[Value] = []
    try:
        with np.errstate(all="raise", under="ignore"):
            for step in _postfix(text):
                if isinstance(step, _Call):
                    stack[-step.arity :] = [step.function(*stack[-step.arity :])]
                else:
                    stack.append(names[step] if isinstance(step, str) else step)
    except KeyError as error:
        raise UnknownNameError(error.args[0]) from None
    except (ArithmeticError, ValueError):
        stack = [math.nan]
    value = stack[0]
    if not (math.isfinite(value) if isinstance(value, float) else np.isfinite(value).all()):
        raise ExpressionError("it has no finite value")
    return value


@lru_cache(maxsize=4096)
def _postfix(text: str) -> list[float | str | _Call]:
    steps: list[float | str | _Call] = []
    waiting: list[tuple[int, _Call] | _Group] = []

    def release(precedence: int) -> None:
        while waiting and not isinstance(top := waiting[-1], _Group) and top[0] >= precedence:
            steps.append(top[1])
            waiting.pop()

    wants_value = True
    for match in _TOKEN.finditer(text):
        kind, token = match.lastgroup, match[match.lastgroup or 0]
        if wants_value and kind in ("hex", "number", "name"):
            steps.append(token if kind == "name" else float.fromhex(token) if kind == "hex" else float(token))
            wants_value = False
        elif wants_value and (kind == "function" or token == "("):
            waiting.append(_Group(token if kind == "function" else None))
        elif wants_value and token in ("+", "-"):
            waiting += [_NEGATION] * (token == "-")
        elif not wants_value and token in _OPERATORS:
            release(_OPERATORS[token][0])
            waiting.append(_OPERATORS[token])
            wants_value = True
        elif not wants_value and token in (",", ")"):
            release(0)
            group = waiting[-1] if waiting else None
            if not isinstance(group, _Group) or (token == "," and not group.function):
                raise ExpressionError(f"{token!r} is out of place" + " (decimals take a point)" * (token == ","))
            if wants_value := token == ",":
                group.arguments += 1
            else:
                waiting.pop()
                steps += [_function(group.function, group.arguments)] if group.function else []
        else:
            raise ExpressionError(f"{token!r} is out of place" + " (is a * missing?)" * (kind == "name"))
    release(0)
    if wants_value or waiting:
        raise ExpressionError("it ends too early" if wants_value else "a parenthesis is never closed")
    return steps


def _function(name: str, arguments: int) -> _Call:
    if name not in _FUNCTIONS:
        raise ExpressionError(f"{name!r} is none of the functions {', '.join(sorted(_FUNCTIONS))}")
    if _FUNCTIONS[name].arity != arguments:
        raise ExpressionError(f"{name} takes {_FUNCTIONS[name].arity} arguments, not {arguments}")
    return _FUNCTIONS[name]
