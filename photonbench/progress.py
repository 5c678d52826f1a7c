"""A progress bar on stderr, for terminals only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_showing: ContextVar[bool] = ContextVar("showing", default=False)


@contextmanager
def progress(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Gives a function that advances the bar. Inside another bar's work, only the outer one shows."""
    if _showing.get() or not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    token = _showing.set(True)
    try:
        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(escape(label), total=total)
            yield lambda amount: bar.advance(task, amount)
    finally:
        _showing.reset(token)
