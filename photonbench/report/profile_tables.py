"""A profile as Markdown."""

from collections.abc import Iterator, Mapping

from photonbench.report.markdown import count, duration, figure, table, text
from photonbench.timing.nsight import KERNEL
from photonbench.timing.profiles import Profile

_ROWS = 15  # of volumes or processes; profile.json has them all
_KINDS = {"generate": "making photons", "upload": "copy", "propagate": "kernel", "download": "copy"}


def profile_text(profile: Profile) -> str:
    steps = profile.steps
    traced = sum(steps.by_volume.values())
    rate = profile.photons * profile.runs / profile.wall_s
    untraced = f" The tables cover {traced / steps.total:.1%} of them." if traced < steps.total else ""
    parts = [
        f"{text(profile.scene)} on {profile.backend}: {profile.runs} warm runs of {count(profile.photons)} photons, "
        f"at {figure(rate)} photons/s. Set-up took {duration(profile.setup_s)} and compilation "
        f"{duration(profile.compile_s)}.",
        table(["phase", "kind", "share of wall", "calls", "mean", "least", "greatest"], _phases(profile), left=2),
        f"{steps.photons:,} traced photons took {steps.total / steps.photons:.2f} steps each.{untraced}",
        table(["volume", "share of steps", "steps a photon"], _shares(steps.by_volume, steps.photons)),
        table(["process", "share of steps", "steps a photon"], _shares(steps.by_process, steps.photons)),
    ]
    if profile.kernel:
        rows = ([name, figure(value)] for name, value in profile.kernel.items())
        parts.append(table([f"Nsight Compute on {KERNEL}", "value"], rows))
    return "\n\n".join(parts)


def _phases(profile: Profile) -> Iterator[list[str]]:
    for phase in profile.phases:
        times = map(duration, (phase.total_s / phase.calls, phase.least_s, phase.greatest_s))
        yield [phase.name, _KINDS[phase.name], f"{phase.total_s / profile.wall_s:.1%}", f"{phase.calls:,}", *times]
    if (rest := 1 - sum(phase.total_s for phase in profile.phases) / profile.wall_s) > 0:  # unless phases overlap
        yield ["the rest", "host", f"{rest:.1%}", "-", "-", "-", "-"]


def _shares(steps: Mapping[str, int], photons: int) -> Iterator[list[str]]:
    rows, total = [(text(name), number) for name, number in steps.items()], sum(steps.values())
    if len(rows) > _ROWS + 1:
        rows[_ROWS:] = [(f"({len(rows) - _ROWS:,} others)", sum(number for _, number in rows[_ROWS:]))]
    return ([name, f"{number / total:.1%}", f"{number / photons:.3f}"] for name, number in rows)
