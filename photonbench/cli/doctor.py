"""`photonbench doctor`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer


def doctor(
    as_json: Annotated[bool, typer.Option("--json", help="Print the machine's record and the findings.")] = False,
) -> None:
    """Show what is installed, whether it fits together, and the cure where it does not."""
    from photonbench.backends.registry import BACKENDS
    from photonbench.simulation.engine import missing_backends
    from photonbench.timing.doctor import diagnose
    from photonbench.timing.probes import probed_record

    machine, missing = probed_record(), missing_backends()
    findings = diagnose(machine)
    if as_json:
        backends = {name: {"ready": name not in missing, "reason": missing.get(name)} for name in BACKENDS}
        listed = [asdict(finding) for finding in findings]
        record = {"format": "photonbench-doctor/1", "machine": machine, "findings": listed, "backends": backends}
        print(json.dumps(record, indent=1))
    else:
        print(f"photonbench {machine['photonbench']}, Python {machine['python']}, {machine['system']}")
        print(f"{machine['cpu']}, {machine['cores']} cores, {machine['memory_gb']} GB\n")
        for finding in findings:
            print(f"{finding.status:8} {finding.part:14} {finding.found}")
            if finding.advice:
                print(f"{'':23} {finding.advice}")
        print(f"\nBackends that can run: {', '.join(name for name in BACKENDS if name not in missing)}.")
        for name, reason in missing.items():
            print(f"Not {name}: {reason}")
    if any(finding.status == "problem" for finding in findings):
        raise typer.Exit(1)
