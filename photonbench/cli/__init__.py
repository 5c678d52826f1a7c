"""Options and printing. A command imports what it needs when it runs, so that `--help` is quick."""

from photonbench.cli.app import main

__all__ = ["main"]
