"""What is wrong in a file. A broken entry breaks all that refers to it, and is an error only if the world does."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from photonbench.errors import InputError, suggestion
from photonbench.gdml.document import Element

T = TypeVar("T")

_LISTED_ERRORS = 20
_LISTED_WARNINGS = 3
_FAULTS_OF_ONE_ENTRY = 10_000  # a long loop would repeat its fault for a minute
_SUGGESTIONS = 20  # each searches all names, so a file with countless bad references would take for ever


class GdmlError(InputError):
    """A file that cannot be run. `problems` has every reason, each with its file and line."""

    def __init__(self, problems: Sequence[str]) -> None:
        super().__init__(problems)
        self.problems = tuple(problems)

    def __str__(self) -> str:
        rest = len(self.problems) - _LISTED_ERRORS
        return "\n".join([*self.problems[:_LISTED_ERRORS], *[f"... and {rest:,} more."] * (rest > 0)])


class Fault(Exception):
    """One thing wrong with an element, or only the faults of what it refers to."""

    def __init__(self, element: Element, problem: str = "", causes: Iterable["Fault"] = ()) -> None:
        self.message = f"{element}: {problem}" if problem else ""
        self.causes = list(causes)


class Findings:
    """Gathers faults and doubts, so that one pass reports them all."""

    def __init__(self) -> None:
        self.broken: dict[Element, Fault] = {}  # entries that Geant4 must not be shown
        self._doubts: dict[str, dict[str, None]] = {}
        self._suggestions = 0

    def attempt(self, element: Element, read: Callable[[Element], T]) -> T | Fault:
        try:
            return read(element)
        except Fault as fault:
            self.broken.setdefault(element, fault.with_traceback(None))
            return fault

    def leave_out(self, element: Element) -> None:
        """Keep a harmless entry from Geant4."""
        self.broken.setdefault(element, Fault(element))

    def doubt(self, topic: str, case: object) -> None:
        """Note one case of something that deserves a warning."""
        self._doubts.setdefault(topic, {})[str(case)] = None

    def out_of_place(self, element: Element) -> None:
        self.doubt("As in Geant4, an element that is out of place is ignored", element)

    def hint(self, word: str, known: Iterable[str]) -> str:
        self._suggestions += 1
        return suggestion(word, known) if self._suggestions <= _SUGGESTIONS else ""

    def warnings(self, errors: Iterable[str]) -> list[str]:
        """One for each topic, and one for the faults that are not among `errors`."""
        fatal = set(errors)
        unused = [message for message in messages_of(self.broken.values()) if message not in fatal]
        heading = "Broken too, but perhaps not in use" if fatal else "Skipped, since nothing in the world uses it"
        topics = {heading: unused} | {topic: list(cases) for topic, cases in self._doubts.items()}
        return [_summary(topic, cases) for topic, cases in topics.items() if cases]


class Named(Generic[T]):
    """The entries of one kind by name, sound or broken."""

    def __init__(self, kind: str, findings: Findings) -> None:
        self.kind = kind
        self.entries: dict[str, T | Fault] = {}
        self.asked_for: set[str] = set()
        self.findings = findings

    def add(self, name: str, entry: T | Fault, element: Element) -> None:
        """As in Geant4, the first entry of a name counts."""
        if self.entries.setdefault(name, entry) is not entry:
            self.findings.doubt("Defined again; as in Geant4, the first definition counts", element)

    def get(self, name: str, user: Element) -> T:
        self.asked_for.add(name)
        entry = self.entries.get(name)
        if entry is None:
            hint = self.findings.hint(name, self.entries)
            raise Fault(user, f"no {self.kind} {name!r} is defined before this line.{hint}")
        if isinstance(entry, Fault):
            raise Fault(user, causes=[entry])
        return entry


def read_all(owner: Element, elements: Iterable[Element], read: Callable[[Element], T]) -> list[T]:
    """Read each element, and go on past a fault so that `owner` fails with all of them."""
    results, faults = [], []
    try:
        for element in elements:
            try:
                results.append(read(element))
            except Fault as fault:
                faults.append(fault.with_traceback(None))
                if len(faults) == _FAULTS_OF_ONE_ENTRY:
                    break
    except Fault as fault:  # of a loop that was to make more elements
        faults.append(fault.with_traceback(None))
    if faults:
        raise Fault(owner, causes=faults)
    return results


def messages_of(faults: Iterable[Fault]) -> list[str]:
    """The root causes, each once."""
    messages: dict[str, None] = {}
    seen: set[Fault] = set()
    waiting = list(faults)[::-1]
    while waiting:
        if (fault := waiting.pop()) not in seen:
            seen.add(fault)
            messages[fault.message] = None
            waiting += reversed(fault.causes)
    return [message for message in messages if message]


def _summary(topic: str, cases: Sequence[str]) -> str:
    if len(cases) == 1:
        return f"{topic}: {cases[0]}"
    rest = len(cases) - _LISTED_WARNINGS
    return "\n  ".join([f"{topic}:", *cases[:_LISTED_WARNINGS], *[f"... and {rest:,} more"] * (rest > 0)])
