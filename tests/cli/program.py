"""The command line, in this process or in one of its own."""

import subprocess
import sys
import time

import pytest

from photonbench.cli import main

PROGRAM = [sys.executable, "-m", "photonbench"]


def status_of(*arguments):
    with pytest.raises(SystemExit) as end:
        main([str(argument) for argument in arguments])
    return end.value.code


def finished(*arguments, launcher=(), **options):
    command = [*launcher, *PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, stdin=subprocess.DEVNULL, **options)


def stopped_by(signal, *arguments, folder, once):
    """Send the signal as soon as a file in `folder` matches the glob `once`. Returns the status and stderr."""
    with subprocess.Popen([*PROGRAM, *map(str, arguments)], stderr=subprocess.PIPE, text=True) as process:
        try:
            deadline = time.monotonic() + 120
            while not any(folder.glob(once)):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.02)
            process.send_signal(signal)
            _, errors = process.communicate(timeout=120)
        finally:
            process.kill()
    return process.returncode, errors
