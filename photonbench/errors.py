"""What the package raises and warns with."""

import difflib
import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the place and the cure."""


class BackendError(RuntimeError):
    """A backend cannot run here. The message names the cause and the cure."""


class PhotonbenchWarning(UserWarning):
    """Something that a run accepts, but that its user may not have meant."""


def warn(message: str) -> None:
    warnings.warn(message, PhotonbenchWarning, stacklevel=2)


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the known word nearest to a mistyped one, with a leading space; or nothing."""
    by_folded = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
