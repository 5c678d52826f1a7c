"""Kernels are compiled once, by any number of processes, and again if their file is damaged."""

import subprocess
import sys

import pytest

from photonbench.cache import cached_file
from photonbench.errors import BackendError, InputError
from photonbench.simulation.simulation import propagate

FILL = """
import sys, time
from photonbench.cache import cached_file

def make(path):
    with path.open("w") as file:
        for part in range(20):
            print(sys.argv[1], file=file, flush=True)
            time.sleep(0.01)

print(cached_file("test", ["key"], make).read_text().split())
"""


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def test_an_entry_is_made_once_and_again_when_damaged():
    made = []

    def fetch():
        return cached_file("test", ["key"], lambda path: made.append(path.write_text("content")))

    assert fetch() == fetch()
    assert len(made) == 1
    fetch().write_text("cont")
    assert fetch().read_text() == "content"
    assert len(made) == 2


def test_processes_that_fill_it_at_once_each_get_a_whole_entry():
    fillers = [
        subprocess.Popen([sys.executable, "-c", FILL, name], stdout=subprocess.PIPE, text=True) for name in "abc"
    ]
    wholes = [f"{[name] * 20}\n" for name in "abc"]
    assert all(filler.communicate()[0] in wholes for filler in fillers)


def test_a_failure_leaves_no_entry():
    def fail(path):
        path.write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_file("test", ["key"], fail)
    assert cached_file("test", ["key"], lambda path: path.write_text("whole")).read_text() == "whole"


def test_a_cache_that_cannot_be_written_names_the_cure(tmp_path):
    (tmp_path / "photonbench").write_text("a file in the folder's place")
    with pytest.raises(InputError, match="XDG_CACHE_HOME"):
        cached_file("test", ["key"], lambda path: path.touch())


@pytest.mark.parametrize(("named", "message"), [("no-such-compiler", "needs a C"), ("false", "could not compile")])
def test_a_missing_or_broken_compiler_is_named(named, message, monkeypatch):
    monkeypatch.setenv("CXX", named)
    with pytest.raises(BackendError, match=message):
        propagate("tank", count=10, backend="cpu")
