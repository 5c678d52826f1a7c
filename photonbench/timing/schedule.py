"""Which counts a backend has time for."""

from collections.abc import Callable, Sequence

from photonbench.timing.statistics import fit_line

_FIRST_PROBE = 100  # photons


def first_round(
    counts: Sequence[int], budget: float, rounds: int, sample: Callable[[int], float], probe: Callable[[int], float]
) -> list[int]:
    """Samples rising counts for as long as `rounds` passes over all of them would fit in the budget, and lists them.

    `sample` and `probe` fly a count and give its seconds; a probe is not recorded. If even the least count is too
    slow, a smaller one takes its place, so that there is something to extrapolate from.
    """
    chosen: list[int] = []
    left = budget / rounds
    seen = {(start := min(_FIRST_PROBE, counts[0])): probe(start)}

    def fits(count: int) -> bool:
        largest = max(seen)
        expected = fit_line(list(seen), list(seen.values())).seconds(count)
        at_worst = seen[largest] * count / largest
        return bool(expected <= left and at_worst <= budget)

    for count in counts:
        # Far below the count, overhead hides the cost of a photon: come closer while that is cheap.
        while not fits(count) and 10 * max(seen) < count and 10 * seen[max(seen)] <= budget / 4:
            closer = 10 * max(seen)
            seen[closer] = probe(closer)
        if not fits(count):
            break
        seen[count] = sample(count)
        left -= seen[count]
        chosen.append(count)
    if not chosen:
        chosen.append(max((count for count, seconds in seen.items() if seconds <= left), default=start))
        sample(chosen[0])
    return chosen
