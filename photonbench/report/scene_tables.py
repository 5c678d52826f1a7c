"""What `check` prints."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from photonbench.inspection.contents import Contents, MaterialEntry, SurfaceEntry, VolumeEntry
from photonbench.inspection.findings import Finding
from photonbench.report.markdown import table
from photonbench.scene.structure import plain_name
from photonbench.words import counted

_ROWS = 60
_FINDINGS_A_TOPIC = 15
_LEVELS = 12


def contents_text(name: str, contents: Contents) -> str:
    volumes = contents.volumes
    totals = [
        counted(len(volumes), "volume"),
        counted(sum(volume.copies for volume in volumes), "placement"),
        counted(len(contents.materials), "material"),
        counted(len(contents.surfaces), "surface"),
        counted(sum(volume.sensors for volume in volumes), "sensor"),
    ]
    tables = [
        _table(["Volume", "Solid", "Material", "Size (mm)", "Copies", "Sensors"], [*map(_volume, _folded(volumes))], 4),
        _table(["Material", "RINDEX", "Other properties"], [*map(_material, contents.materials)], 3),
        _table(["Surface", "Model", "Finish", "Type", "On", "Properties"], [*map(_surface, contents.surfaces)], 6),
    ]
    return "\n\n".join([f"{name}: {', '.join(totals)}", *filter(None, tables)])


def finding_lines(findings: Sequence[Finding]) -> Iterator[str]:
    """The gravest last, where they stay in sight."""
    for severity in ("warning", "problem", "error"):
        counts: Counter[str] = Counter()
        for finding in findings:
            if finding.severity == severity:
                counts[finding.topic] += 1
                if counts[finding.topic] <= _FINDINGS_A_TOPIC:
                    yield f"{severity.capitalize()}: {finding.message}"
        for topic, count in counts.items():
            if count > _FINDINGS_A_TOPIC:
                yield f"... and {count - _FINDINGS_A_TOPIC:,} more {topic} {severity}s, which check.json lists."


def verdict(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    found = [counted(counts[kind], kind) for kind in ("error", "problem", "warning") if counts[kind]]
    return f"{'FAIL' if counts['error'] or counts['problem'] else 'PASS'}: {', '.join(found) or 'nothing found'}."


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]], words: int) -> str:
    more = f"\n... and {len(rows) - _ROWS:,} more, which check.json lists." * (len(rows) > _ROWS)
    return table(headings, rows[:_ROWS], left=words) + more if rows else ""


def _folded(volumes: Sequence[VolumeEntry]) -> list[VolumeEntry]:
    """Exporters write many volumes that differ only in the address after the name. They share a row."""
    rows: dict[VolumeEntry, VolumeEntry] = {}
    for entry in volumes:
        kind = replace(entry, name=plain_name(entry.name), copies=0, sensors=0)
        if earlier := rows.get(kind):
            entry = replace(kind, copies=earlier.copies + entry.copies, sensors=earlier.sensors + entry.sensors)
        rows[kind] = entry
    return list(rows.values())


def _volume(entry: VolumeEntry) -> list[str]:
    size = " x ".join(f"{length:.6g}" for length in entry.size)
    counts = f"{entry.copies:,}", f"{entry.sensors:,}" if entry.sensors else ""
    return [". " * min(entry.level, _LEVELS) + _cell(entry.name), entry.solid, _cell(entry.material), size, *counts]


def _material(entry: MaterialEntry) -> list[str]:
    index = " to ".join(dict.fromkeys(f"{value:.5g}" for value in entry.index or ())) or "none"
    return [_cell(entry.name), index, _cell(" ".join(name for name in entry.properties if name != "RINDEX"))]


def _surface(entry: SurfaceEntry) -> list[str]:
    places = [counted(count, kind) for count, kind in ((entry.skins, "skin"), (entry.borders, "border")) if count]
    on = ", ".join(places) or "nothing"
    return [_cell(entry.name), entry.model, entry.finish, entry.type, on, _cell(" ".join(entry.properties))]


def _cell(name: str) -> str:
    """Names are for copying into a glob, so they are escaped only where they would upset a terminal."""
    return name if name.isprintable() else ascii(name)
