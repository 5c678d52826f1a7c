"""What the package raises and warns with."""

import difflib
import sys
import traceback
import warnings
from collections.abc import Iterable
from itertools import takewhile


class InputError(ValueError):
    """Bad input. The message names the place and the cure."""


class BackendError(RuntimeError):
    """A backend cannot run here. The message names the cause and the cure."""


class PhotonbenchWarning(UserWarning):
    """Something that a run accepts, but that its user may not have meant."""


def warn(message: str) -> None:
    """Python shows it at the caller's line that entered the package."""
    stack = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
    inside = takewhile(lambda module: module.startswith("photonbench."), stack)
    warnings.warn(message, PhotonbenchWarning, stacklevel=1 + len(list(inside)))


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the known word nearest to a mistyped one, with a leading space; or nothing."""
    by_folded = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
