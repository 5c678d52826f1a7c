"""Elementary functions that give the same bits on every machine, as those of libm and NumPy do not.

They use only operations that IEEE 754 rounds exactly, and are within an ulp or two of the true value. Each takes floats
or arrays, with the same results. Outside its domain a function returns NaN or an infinity, and raises nothing.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from photonbench.arrays import Floats

Real = TypeVar("Real", float, Floats)
_Number = Any  # a float or an array of them
_Pair = tuple[_Number, _Number]  # a number to twice the precision: its rounded value and the remainder

# Constants in parts so short that their products with a count of turns or doublings are exact.
_HALF_PI_PARTS = float.fromhex("0x1.921fb544p0"), float.fromhex("0x1.0b4611a6p-34"), 2.0222662487959506e-21
_LOG_2_PARTS = float.fromhex("0x1.62e42feep-1"), 1.9082149292705877e-10
_HALF_PI_REMAINDER = 6.123233995736766e-17
_ATAN_HALF = 0.4636476090008061, 2.2698777452961687e-17
_GREATEST_ANGLE = 1.6e6  # beyond it the error grows to that of the angle's own last bit
_GREATEST_EXPONENT = 750.0  # exp overflows before it, and underflows before its negative
_HUGE = 1e150  # far enough from overflow for `_exact_product`

# Taylor coefficients, highest power first, without the leading terms, which the functions add with more care.
_SINE = [(-1) ** n / math.factorial(2 * n + 1) for n in range(8, 0, -1)]
_COSINE = [(-1) ** n / math.factorial(2 * n) for n in range(9, 1, -1)]
_EXP = [1 / math.factorial(n) for n in range(14, 1, -1)]
_ATANH = [1 / (2 * n + 1) for n in range(12, 0, -1)]
_ATAN = [(-1) ** n / (2 * n + 1) for n in range(20, 0, -1)]


def sin(angle: Real) -> Real:
    return _apply(lambda x: _turned_sine(x, 0), np.sin, lambda x: (x != 0) & (abs(x) < math.inf), angle)


def cos(angle: Real) -> Real:
    return _apply(lambda x: _turned_sine(x, 1), np.cos, lambda x: abs(x) < math.inf, angle)


def tan(angle: Real) -> Real:
    return sin(angle) / cos(angle)


def asin(sine: Real) -> Real:
    return atan2(sine, _other_leg(sine))


def acos(cosine: Real) -> Real:
    return atan2(_other_leg(cosine), cosine)


def atan(tangent: Real) -> Real:
    return atan2(tangent, 1.0)


@overload
def atan2(y: float, x: float) -> float: ...
@overload
def atan2(y: ArrayLike, x: ArrayLike) -> Floats: ...
def atan2(y: _Number, x: _Number) -> _Number:
    return _apply(_angle_of, np.arctan2, lambda y, x: (y != 0) & (abs(y) < math.inf) & (abs(x) < math.inf), y, x)


def exp(exponent: Real) -> Real:
    return _apply(lambda x: _exp(x, 0.0), np.exp, lambda x: abs(x) < math.inf, exponent)


def log(value: Real) -> Real:
    return _apply(lambda x: _log(x)[0], np.log, lambda x: (x > 0) & (x < math.inf), value)


@overload
def power(base: float, exponent: float) -> float: ...
@overload
def power(base: ArrayLike, exponent: ArrayLike) -> Floats: ...
def power(base: _Number, exponent: _Number) -> _Number:
    """Exact wherever a whole power can be represented."""

    def is_ordinary(x: _Number, y: _Number) -> _Number:
        return (abs(x) < math.inf) & (abs(y) < _HUGE) & ((x > 0) | ((x < 0) & (y % 1 == 0)))

    return _apply(_power, np.power, is_ordinary, base, exponent)


def dot(a: ArrayLike, b: ArrayLike) -> Floats:
    """Of 3-vectors along the last axis."""
    terms = np.asarray(a, float) * np.asarray(b, float)
    return terms[..., 0] + terms[..., 1] + terms[..., 2]


def matmul(a: ArrayLike, b: ArrayLike) -> Floats:
    """`a @ b` for 3-vectors and stacks of matrices whose common dimension is 3."""
    left, right = np.asarray(a, float), np.asarray(b, float)
    if right.ndim == 1:
        return dot(left, right)
    columns = np.swapaxes(right, -1, -2)
    return dot(left, columns) if left.ndim == 1 else dot(left[..., :, None, :], columns[..., None, :, :])


def inverse(matrices: ArrayLike) -> Floats:
    """Of 3x3 matrices along the last two axes."""
    rows = np.asarray(matrices, float)
    cofactors = np.cross(rows[..., [1, 2, 0], :], rows[..., [2, 0, 1], :])
    determinant = np.asarray(dot(rows[..., 0, :], cofactors[..., 0, :]))
    return np.swapaxes(cofactors, -1, -2) / determinant[..., None, None]


def _apply(own: Callable[..., _Number], library: np.ufunc, is_ordinary: Callable[..., Any], *values: Any) -> _Number:
    """The library serves only zeros, infinities, NaN and arguments outside the domain, whose results are standard."""
    if all(isinstance(value, float | int) for value in values):
        numbers = [float(value) for value in values]
        if is_ordinary(*numbers):
            return own(*numbers)
        with np.errstate(all="ignore"):
            return float(library(*numbers))
    arrays = [np.asarray(value, float) for value in values]
    with np.errstate(all="ignore"):
        ordinary = is_ordinary(*arrays)
        return own(*arrays) if ordinary.all() else np.where(ordinary, own(*arrays), library(*arrays))


def _pick(condition: Any, chosen: _Number, other: _Number) -> _Number:
    if isinstance(condition, bool):
        return chosen if condition else other
    return np.where(condition, chosen, other)


def _series(x: _Number, coefficients: Sequence[float]) -> _Number:
    total = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


def _nearest_whole(x: _Number) -> _Number:
    shift = 1.5 * (1 << 52)
    return (x + shift) - shift


def _exact_sum(a: _Number, b: _Number) -> _Pair:
    """Knuth's two-sum."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def _exact_product(a: _Number, b: _Number) -> _Pair:
    """Dekker's product, from halves of 26 bits."""

    def halves(x: _Number) -> _Pair:
        spread = x * ((1 << 27) + 1)
        high = spread - (spread - x)
        return high, x - high

    (a_high, a_low), (b_high, b_low), product = halves(a), halves(b), a * b
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def _turned_sine(angle: _Number, quarter_turns: int) -> _Number:
    angle = _pick(abs(angle) > _GREATEST_ANGLE, angle % math.tau, angle)
    quarters = _nearest_whole(angle * (2 / math.pi))
    x, rest = _exact_sum(angle - quarters * _HALF_PI_PARTS[0], -quarters * _HALF_PI_PARTS[1])
    x, rest = _exact_sum(x, rest - quarters * _HALF_PI_PARTS[2])
    squared = x * x
    leading, dropped = _exact_sum(1.0, -squared / 2)
    sine = x + (x * squared * _series(squared, _SINE) + rest * leading)
    cosine = leading + (dropped + (squared * squared * _series(squared, _COSINE) - x * rest))
    quadrant = (quarters + quarter_turns) % 4
    return _pick(quadrant % 2 == 0, sine, cosine) * _pick(quadrant < 2, 1.0, -1.0)


def _other_leg(leg: _Number) -> _Number:
    """Of a right triangle whose hypotenuse is 1."""
    with np.errstate(all="ignore"):
        return np.sqrt((1.0 - leg) * (1.0 + leg))


def _angle_of(y: _Number, x: _Number) -> _Number:
    steep = abs(y) > abs(x)
    slope = _pick(steep, abs(x), abs(y)) / _pick(steep, abs(y), abs(x))
    # Measure from the nearest of the slopes 0, 1/2 and 1, whose angles are known.
    known = _pick(slope < 0.4, 0.0, _pick(slope < 0.7, 0.5, 1.0))
    high = _pick(known == 0.5, _ATAN_HALF[0], known * (math.pi / 4))
    low = _pick(known == 0.5, _ATAN_HALF[1], known * (_HALF_PI_REMAINDER / 2))
    t = (slope - known) / (1 + slope * known)
    high, rest = _exact_sum(high, t)
    low = rest + (low + t * (t * t) * _series(t * t, _ATAN))
    quarters = _pick(steep, 1.0, _pick(x < 0, 2.0, 0.0))
    sense = _pick(steep == (x < 0), 1.0, -1.0)
    high, rest = _exact_sum(quarters * (math.pi / 2), sense * high)
    return (high + (rest + (quarters * _HALF_PI_REMAINDER + sense * low))) * _pick(y < 0, -1.0, 1.0)


def _exp(high: _Number, low: _Number) -> _Number:
    within = abs(high) < _GREATEST_EXPONENT
    high, low = _pick(within, high, _pick(high < 0, -1.0, 1.0) * _GREATEST_EXPONENT), _pick(within, low, 0.0)
    doublings = _nearest_whole(high / (_LOG_2_PARTS[0] + _LOG_2_PARTS[1]))
    x, rest = _exact_sum(high - doublings * _LOG_2_PARTS[0], low - doublings * _LOG_2_PARTS[1])
    leading, dropped = _exact_sum(1.0, x)
    scaled = leading + (dropped + (rest * leading + x * x * _series(x, _EXP)))
    if isinstance(doublings, float):  # math.ldexp raises on overflow, where a product gives infinity
        return math.ldexp(scaled, int(doublings) // 2) * math.ldexp(1.0, (int(doublings) + 1) // 2)
    return np.ldexp(scaled, np.asarray(doublings).astype(np.int32))


def _log(value: _Number) -> _Pair:
    """From log(m) = 2 atanh((m - 1) / (m + 1)), with m near 1."""
    fraction, doublings = math.frexp(value) if isinstance(value, float) else np.frexp(value)
    small = fraction * fraction < 0.5
    fraction, doublings = _pick(small, 2 * fraction, fraction), doublings - small
    above, above_rest = _exact_sum(fraction, 1.0)
    t = (fraction - 1) / above
    product, product_rest = _exact_product(t, above)
    t_rest = (fraction - 1 - product - product_rest - t * above_rest) / above
    high, low = _exact_sum(doublings * _LOG_2_PARTS[0], 2 * t)
    tail = 2 * (t_rest * (1 + t * t) + t * (t * t) * _series(t * t, _ATANH))
    return _exact_sum(high, low + (doublings * _LOG_2_PARTS[1] + tail))


def _power(base: _Number, exponent: _Number) -> _Number:
    high, low = _log(abs(base))
    product, rest = _exact_product(exponent, high)
    return _exp(product, rest + exponent * low) * _pick((base < 0) & (exponent % 2 == 1), -1.0, 1.0)
