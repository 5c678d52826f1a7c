"""The samples of one curve. They are taken in rounds over all counts, so that no count has a bad moment to itself."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple

from photonbench.simulation.ranks import Ranks
from photonbench.timing.contenders import Contender
from photonbench.timing.plan import Plan
from photonbench.timing.samples import Sample
from photonbench.timing.schedule import first_round
from photonbench.timing.stopwatch import Stopwatch
from photonbench.timing.yardstick import Yardstick, yardstick

_LEAST_REPEATS = 2  # taken even past the budget, since one gives no error


class Series:
    def __init__(
        self,
        watch: Stopwatch,
        contender: Contender,
        plan: Plan,
        ranks: Ranks,
        earlier: Iterable[Sample],
        keep: Callable[[Sample], None],
    ) -> None:
        """Those of the `earlier` samples that belong to this curve are not taken again."""
        self._watch, self._contender, self._plan, self._ranks, self._keep = watch, contender, plan, ranks, keep
        self._walls = {
            (sample.repeat + (0 if sample.warmup else plan.warmups), sample.photons): sample.wall_s
            for sample in earlier
            if (sample.scene, sample.backend, sample.precision, sample.threads, sample.ranks)
            == (watch.workload.case.name, *astuple(contender))
        }
        self._yardstick = Yardstick(0.0, 0.0)
        self.counts: list[int] = []

    def rounds(self, also: Iterable[int] = ()) -> Iterator[None]:
        """Yields after each round. The counts in `also` are taken whatever the budget says."""
        plan = self._plan
        if self._walls and plan.warmups:  # resumed, in a process that is cold again
            self._probe(max(count for _, count in self._walls))
        self._gauge_machine()
        if any(number > 0 for number, _ in self._walls):
            self.counts = sorted({count for _, count in self._walls})
        else:
            chosen = first_round(
                self._watch.workload.counts, plan.budget, plan.warmups + plan.repeats, self._sample, self._probe
            )
            self.counts = sorted({*chosen, *also, *(count for _, count in self._walls)})
        for number in range(plan.warmups + plan.repeats):
            if number >= plan.warmups + _LEAST_REPEATS and self._is_out_of_time(number):
                return
            if number:
                self._gauge_machine()
            for count in self.counts:
                self._sample(count, number)
            yield

    def _is_out_of_time(self, number: int) -> bool:
        """Only where the first round took longer than was foreseen. A round that was begun is always finished."""
        begun = any(taken >= number for taken, _ in self._walls)
        return not begun and sum(self._walls.values()) > self._plan.budget

    def _gauge_machine(self) -> None:
        self._yardstick = max(self._ranks.gather(yardstick(self._contender.threads)))

    def _probe(self, count: int) -> float:
        return self._watch.fly(count, self._contender.ranks).wall

    def _sample(self, count: int, number: int = 0) -> float:
        if (number, count) in self._walls:
            return self._walls[number, count]
        plan, contender, watch = self._plan, self._contender, self._watch
        warmup = number < plan.warmups
        repeat = number if warmup else number - plan.warmups
        flight = watch.fly(count, contender.ranks, plan.repeats + repeat if warmup else repeat)
        self._keep(
            Sample(
                scene=watch.workload.case.name,
                backend=contender.backend,
                precision=contender.precision,
                photons=count,
                repeat=repeat,
                warmup=int(warmup),
                wall_s=flight.wall,
                propagate_s=flight.totals.seconds["propagate"],
                steps=flight.totals.steps,
                hits=flight.totals.fates["detected"],
                cut=flight.totals.fates["cut"],
                threads=contender.threads,
                ranks=contender.ranks,
                seed=flight.seed,
                generate_s=flight.totals.seconds["generate"],
                upload_s=flight.totals.seconds["upload"],
                download_s=flight.totals.seconds["download"],
                setup_s=watch.setup_s,
                compile_s=watch.compile_s,
                yardstick_s=self._yardstick.seconds,
                contention=self._yardstick.contention,
            )
        )
        self._walls[number, count] = flight.wall
        return flight.wall
