import math

import numpy as np
import pytest

from photonbench import elementary

RANDOM = np.random.default_rng(1)
ANGLES = np.concatenate([RANDOM.uniform(-7, 7, 2000), RANDOM.uniform(-1e6, 1e6, 2000), np.arange(-99, 99) * np.pi / 4])
SPREAD = np.exp(RANDOM.uniform(-40, 40, 2000))
UNIT = np.concatenate([RANDOM.uniform(-1, 1, 2000), 1 / (1 + SPREAD)])
SPECIAL = [0.0, -0.0, 1.0, -1.0, 2.0, -2.0, math.inf, -math.inf, math.nan]


@pytest.mark.parametrize(
    ("name", "ulps", "arguments"),
    [
        ("sin", 1, [ANGLES]),
        ("cos", 1, [ANGLES]),
        ("tan", 2, [ANGLES]),
        ("asin", 2, [UNIT]),
        ("acos", 2, [UNIT]),
        ("atan", 1, [np.concatenate([UNIT, -SPREAD])]),
        ("atan2", 1, RANDOM.normal(size=(2, 4000))),
        ("exp", 1, [np.concatenate([UNIT, 700 * UNIT])]),
        ("log", 1, [np.concatenate([SPREAD, 1 + UNIT / 2])]),
        ("power", 1, [SPREAD, 15 * UNIT[:2000]]),
    ],
)
def test_floats_and_arrays_agree_with_each_other_and_with_libm(name, ulps, arguments):
    own, library = getattr(elementary, name), getattr(math, name, math.pow)
    rows = np.transpose(arguments).tolist()
    expected = np.array([library(*row) for row in rows])
    assert own(*arguments).tolist() == [own(*row) for row in rows]
    assert (abs(own(*arguments) - expected) <= ulps * np.spacing(abs(expected))).all()


@pytest.mark.parametrize("name", ["sin", "cos", "tan", "asin", "acos", "atan", "atan2", "exp", "log", "power"])
def test_special_arguments_give_the_standard_results(name):
    own, library = getattr(elementary, name), getattr(np, name)
    arguments = [grid.ravel() for grid in np.meshgrid(*[SPECIAL] * library.nin)]
    with np.errstate(all="ignore"):
        expected = library(*arguments)
    np.testing.assert_allclose(own(*arguments), expected, rtol=5e-16)
    np.testing.assert_allclose([own(*row) for row in np.transpose(arguments).tolist()], expected, rtol=5e-16)


def test_overflow_and_underflow_raise_nothing():
    assert (elementary.exp(710.0), elementary.exp(-1e9), elementary.power(-10, 401)) == (math.inf, 0, -math.inf)
    assert abs(elementary.sin(1e300)) <= 1


def test_whole_powers_are_exact():
    for base in [*range(-40, 0), *range(1, 1200)]:
        for exponent in range(54):
            if abs(base**exponent) < 2**53:
                assert elementary.power(base, exponent) == base**exponent
    assert elementary.power(2, np.arange(-1000, 1000)).tolist() == [2.0**n for n in range(-1000, 1000)]
    assert elementary.power(10, np.arange(23)).tolist() == [float(f"1e{n}") for n in range(23)]


def test_linear_algebra_broadcasts_like_numpy():
    stack, vector = RANDOM.normal(size=(5, 3, 3)), RANDOM.normal(size=3)
    for a, b in [(stack, stack), (stack[0], stack), (stack, vector), (vector, stack), (stack[:, 0], stack[1])]:
        np.testing.assert_allclose(elementary.matmul(a, b), a @ b)
    np.testing.assert_allclose(elementary.inverse(stack), np.linalg.inv(stack))
    np.testing.assert_allclose(elementary.inverse(stack[0]), np.linalg.inv(stack[0]))
