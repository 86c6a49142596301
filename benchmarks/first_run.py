"""What a new machine costs: a large command and many small queries, with no kernel compiled."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from common import CORPUS, print_head, print_row

RUNS = 5
PGM = Path(sys.executable).with_name("pgm")
COMMAND = [PGM, "marginals", CORPUS / "networks" / "munin1.bif.gz", "--json"]

QUERIES = """
import sys, time, pgm
robot = pgm.load("rusty_robot")

def timed(number):
    start = time.perf_counter()
    found = robot.marginals({"Wet": number % 2 == 0})["Rains"]["T"]
    assert abs(found - [91 / 106, 259 / 394][number % 2]) < 1e-12
    return time.perf_counter() - start

slowest = max(map(timed, range(1500)))
print(slowest)

# The loop goes on until it has outlasted the compiler, and then asks 1,500 more.
deadline = time.monotonic() + 600
while "numba" not in sys.modules:
    assert time.monotonic() < deadline, "the tier never changed"
    slowest = max(slowest, timed(0), timed(1))
print(max(slowest, *map(timed, range(1500))))
"""


def run(command, cache):
    """The seconds that a process takes with this cache of kernels, and what it prints."""
    unset = ("PGM_TIER", "PGM_BACKGROUND_COMPILE", "PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    start = time.perf_counter()
    output = subprocess.check_output(command, env=environment | {"NUMBA_CACHE_DIR": cache})
    return time.perf_counter() - start, output.decode()


def on_an_empty_cache(command):
    """Run the command on a new cache, and then stop the compiler that it has left at work there."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        found = run(command, cache)
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "cwd").readlink().is_relative_to(cache):
                    os.kill(int(process.name), signal.SIGKILL)
        return found


def flat(output):
    return [p for posterior in json.loads(output)["marginals"].values() for p in posterior.values()]


def main(full):
    compiling = run([PGM, "compile"], full)[0]
    turns = [(on_an_empty_cache(COMMAND), run(COMMAND, full)) for _ in range(RUNS)]
    (first, answer), (later, expected) = map(min, zip(*turns, strict=True))
    np.testing.assert_allclose(flat(answer), flat(expected), atol=1e-9, rtol=0)
    print_head("Job", "seconds", "over the later command")
    print_row("`pgm marginals` on `munin1`, later", f"{later:.2f}", "1")
    print_row("the same, with an empty cache", f"{first:.2f}", f"{first / later:.2f}")
    jobs = ("the slowest of 1,500 small queries", "the same, going on through the change of tier")
    times = map(float, on_an_empty_cache([sys.executable, "-c", QUERIES])[1].split())
    for job, slowest in zip(jobs, times, strict=True):
        print_row(job, f"{slowest:.3f}", f"{slowest / later:.2f}")
    print_row("`pgm compile`", f"{compiling:.0f}", "")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
