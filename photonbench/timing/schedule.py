"""Which counts a backend has time for."""

from collections.abc import Callable, Sequence

from photonbench.timing.statistics import RESOLVING_GROWTH, fit_line

_FIRST_PROBE = 100  # photons


def first_round(
    counts: Sequence[int], budget: float, rounds: int, sample: Callable[[int], float], probe: Callable[[int], float]
) -> list[int]:
    """Samples rising counts for as long as `rounds` passes over all of them would fit in the budget, and lists them.

    `sample` and `probe` fly a count and give its seconds; a probe is not recorded. If even the least count is too
    slow, smaller ones take its place, so that there is something to extrapolate from.
    """
    chosen: list[int] = []
    left = budget / rounds
    seen = {(start := min(_FIRST_PROBE, counts[0])): probe(start)}

    def fits(count: int) -> bool:
        last = sorted(seen)[-2:]
        expected = fit_line(last, [seen[each] for each in last]).seconds(count)
        at_worst = seen[last[-1]] * count / last[-1]
        return bool(expected <= left and at_worst <= budget)

    def may_be_overhead() -> bool:
        return seen[max(seen)] < RESOLVING_GROWTH * min(seen.values())

    for count in counts:
        # Overhead hides the cost of a photon, and makes a count look dearer than it is: come closer, and look again.
        while not fits(count) and (closer := min(10 * max(seen), count)) > max(seen):
            if seen[max(seen)] * closer / max(seen) > (budget if may_be_overhead() else left):
                break
            seen[closer] = probe(closer)
        if not fits(count):
            break
        seen[count] = sample(count)
        left -= seen[count]
        chosen.append(count)
    if not chosen:
        chosen = [count for count in sorted(seen) if seen[count] <= left][-2:] or [start]
        for count in chosen:
            sample(count)
    return chosen
