"""No job waits for the compiler, which works in a child process."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="the children are found in /proc"),
]

# This is more work than loading the kernels is, and far less than compiling them.
QUERIES = """
import sys, time, pgm
model = pgm.parse("P(X[0]) = 0.5  for t in 1..400 { P(X[t] | X[t-1]) = T: 0.9  F: 0.2 }")
for i in range(40):
    found = model.marginals({"X[0]": i % 2 == 0})["X[1]"]["T"]
    assert abs(found - [0.9, 0.2][i % 2]) < 1e-12
print("numba" in sys.modules)
"""


@pytest.fixture
def cache(tmp_path):
    yield tmp_path
    for child in compilers(tmp_path):
        os.kill(child, signal.SIGKILL)


def compilers(cache):
    """Return the processes that are filling this cache."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").readlink().is_relative_to(cache):
                found.append(int(process.name))
        except OSError:  # It has ended, or is another user's.
            pass
    return found


def start(cache, arguments=("-c", QUERIES), **settings):
    ours = ("PGM_TIER", "PGM_BACKGROUND_COMPILE")
    environment = {name: value for name, value in os.environ.items() if name not in ours}
    return subprocess.Popen(
        [sys.executable, "-W", "error", *arguments],
        env=environment | {"NUMBA_CACHE_DIR": str(cache)} | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def output(process):
    """Return what a process prints. A child that held its pipes would keep this waiting."""
    printed, complaints = process.communicate()
    assert (process.returncode, complaints) == (0, "")
    return printed.strip()


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_commands_on_an_empty_cache_answer_at_once_and_share_one_compiler(cache):
    together = [start(cache), start(cache)]
    assert list(map(output, together)) == ["False", "False"]
    [first] = compilers(cache)
    assert os.getpriority(os.PRIO_PROCESS, first) == 19
    assert os.getsid(first) == first
    if (session := Path(f"/proc/{first}/autogroup")).exists() and session.read_text():
        assert session.read_text().split()[-1] == "19"

    # A child that is killed halfway leaves no lock, and nothing that passes for a full cache.
    wait_until(lambda: any(cache.rglob("*.nbc")))
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: not compilers(cache))
    assert output(start(cache)) == "False"
    assert len(compilers(cache)) == 1

    # A process that is running changes its tier once the cache is full.
    idling = "while 'numba' not in sys.modules: model.marginals(); time.sleep(0.2)"
    waiting = "\n".join([QUERIES, idling, QUERIES])
    assert output(start(cache, ["-c", waiting])).split() == ["False", "True"]
    wait_until(lambda: not compilers(cache))
    assert output(start(cache)) == "True"
    assert compilers(cache) == []

    # A damaged kernel is made again, in the background too.
    [kernel] = cache.rglob("*reduced_scopes*.nbc")
    whole = kernel.stat().st_size
    kernel.write_bytes(kernel.read_bytes()[: whole // 2])
    output(start(cache))
    wait_until(lambda: not compilers(cache))
    assert kernel.stat().st_size > 0.9 * whole
    assert str(cache) in output(start(cache, ["-m", "pgm", "compile"]))

    # A process that has found the cache full can do without it. Compiling would print a notice.
    deleting = f"import shutil; shutil.rmtree({str(cache)!r}); model.mpe()"
    assert output(start(cache, ["-c", QUERIES + deleting])) == "True"


@pytest.mark.parametrize(
    "setting",
    [{"PGM_BACKGROUND_COMPILE": "0"}, {"PGM_BACKGROUND_COMPILE": "Off"}, {"PGM_TIER": "numpy"}],
)
def test_a_setting_turns_the_compiler_off(cache, setting):
    assert output(start(cache, **setting)) == "False"
    assert compilers(cache) == []


def test_with_nowhere_to_write_jobs_run_and_compile_says_why_it_cannot(cache):
    (blocked := cache / "file").touch()
    assert output(start(blocked / "cache")) == "False"
    command = start(blocked / "cache", ["-m", "pgm", "compile"])
    assert "NUMBA_CACHE_DIR" in command.communicate()[1]
    assert command.returncode == 1
