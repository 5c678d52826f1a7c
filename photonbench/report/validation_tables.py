"""A validation as Markdown."""

from collections.abc import Iterator

from photonbench.report.markdown import table, text
from photonbench.validation.aligned import Agreement, Group
from photonbench.validation.differences import TOLERANCES
from photonbench.validation.outcome import Validation
from photonbench.validation.statistical import OTHER_HISTORIES, Statistics, history_table
from photonbench.words import counted

_HISTORY_ROWS = 15
_GROUP_ROWS = 15  # validation.json has them all


def validation_text(validation: Validation) -> str:
    """The verdict comes last, where a terminal shows it."""
    parts = [heading(validation), histories_table(validation), evidence_table(validation), rule(validation)]
    return "\n\n".join(filter(None, [*parts, *validation.notes, validation.verdict]))


def heading(validation: Validation) -> str:
    first, second = (
        f"{text(label)} ({counted(summary.photons, 'photon')})"
        for label, summary in zip(validation.labels, validation.summaries, strict=True)
    )
    scenes = dict.fromkeys(text(run["scene"]["name"]) for run in validation.runs if run)
    method = "photon by photon" if isinstance(validation.evidence, Agreement) else "statistically"
    return f"{' and '.join(scenes)}{': ' if scenes else ''}{first} against {second}, {method}."


def histories_table(validation: Validation) -> str:
    """Empty if histories were not saved."""
    if (found := history_table(*validation.summaries)) is None:
        return ""
    names, counts = found
    shown = min(_HISTORY_ROWS, len(names) - 1)
    rows = list(zip(names[:shown], counts.T.tolist(), strict=False))
    if (others := counts[:, shown:].sum(axis=1)).any():
        rows.append((OTHER_HISTORIES, others.tolist()))
    photons = [summary.photons for summary in validation.summaries]
    cells = (
        [name, f"{a:,}", f"{b:,}", f"{a * photons[1] / (b * photons[0]):.4f}" if b else "-"] for name, (a, b) in rows
    )
    return table(["history", *map(text, validation.labels), "ratio"], cells)


def evidence_table(validation: Validation) -> str:
    """The tests, or the places where photons part; empty if none does."""
    evidence = validation.evidence
    if isinstance(evidence, Statistics):
        return table(["test", "result", "chi-square", "degrees of freedom", "p"], _tests(evidence), left=2)
    if not evidence.groups:
        return ""
    headings = ["first part in", "at surface", "by", *map(text, validation.labels), "real", "rounding", "example"]
    return table(headings, _groups(evidence.groups), left=5)


def rule(validation: Validation) -> str:
    evidence = validation.evidence
    if isinstance(evidence, Statistics):
        return f"Rule: FAIL if any test has p below {evidence.threshold:.2g}. Rare entries are pooled."
    limits = TOLERANCES[evidence.precision]
    advice = " `photonbench explain`, with these options and --photon, shows an example." if evidence.groups else ""
    return (
        f"Rule, in {evidence.precision} precision: a photon differs if its history, steps or hits do, or its end by "
        f"{limits.mm:g} mm, {limits.ns:g} ns, {limits.nm:g} nm or {limits.rad:g} rad. That is rounding if a backend "
        f"parts from itself as early once the start is nudged by {limits.nudge:g} of its value, and else real. "
        f"FAIL if more than {evidence.allowed:,} are real.{advice}"
    )


def _tests(statistics: Statistics) -> Iterator[list[str]]:
    for name, test in statistics.tests.items():
        if test.freedom == 0:
            yield [name, "only one pooled bin", "-", "0", "-"]
        else:
            result = "differ" if name in statistics.failed else "agree"
            yield [name, result, f"{test.value:,.1f}", f"{test.freedom:,}", f"{test.p_value:.2g}"]


def _groups(groups: tuple[Group, ...]) -> Iterator[list[str]]:
    for group in groups[:_GROUP_ROWS]:
        place, step = group.place, "" if group.step is None else f", step {group.step}"
        words = [text(place.volume), text(place.surface), place.aspect, *place.outcomes]
        yield [*words, f"{group.real:,}", f"{group.rounding:,}", f"photon {group.photon}{step}"]
    if rest := groups[_GROUP_ROWS:]:
        counts = sum(group.real for group in rest), sum(group.rounding for group in rest)
        yield [f"({len(rest):,} other places)", "", "", "", "", *(f"{count:,}" for count in counts), ""]
