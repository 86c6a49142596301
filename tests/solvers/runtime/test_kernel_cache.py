"""Machine code is reused only if it is whole, and was made from the source that is running."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pgm_solvers

pytestmark = pytest.mark.slow

KERNEL = """
from pgm_solvers.layout import PAIR, SCALE
from pgm_solvers.runtime.jit import Kernel

@Kernel
def first(pair):
    return SCALE * pair.first
"""
LAYOUT = """
from collections import namedtuple
Pair = namedtuple("Pair", "first second")
PAIR, SCALE = Pair(first=3, second=5), 1
"""


@pytest.fixture
def site(tmp_path):
    """A copy of the solvers, with a kernel that reads a tuple and a constant from another file."""
    solvers = tmp_path / "pgm_solvers"
    source = Path(pgm_solvers.__file__).parent
    shutil.copytree(source, solvers, ignore=shutil.ignore_patterns("__pycache__"))
    (solvers / "tiny.py").write_text(KERNEL)
    (solvers / "layout.py").write_text(LAYOUT)
    return tmp_path


def run(site, before="pass", **environment):
    """Return the kernel's answer in a new process, and what that said about compiling."""
    program = f"from pgm_solvers.tiny import *; {before}; print(first.compiled(PAIR))"
    done = subprocess.run(
        [sys.executable, "-B", "-c", program],
        cwd=site,
        env=os.environ | {"NUMBA_CACHE_DIR": str(site / "cache")} | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return int(done.stdout), done.stderr


def test_a_change_to_another_file_retires_the_code(site):
    assert "Compiling" in run(site)[1]
    assert run(site) == (3, "")
    upgraded = LAYOUT.replace("first second", "second first").replace("), 1", "), 10")
    (site / "pgm_solvers" / "layout.py").write_text(upgraded)
    assert run(site)[0] == 30


def test_a_process_that_outlives_an_upgrade_leaves_no_code(site):
    upgrade = "p = Path('pgm_solvers/layout.py'); p.write_text(p.read_text() + 'SCALE = 10')"
    assert run(site, f"from pathlib import Path; import time; time.sleep(0.05); {upgrade}")[0] == 3
    assert run(site)[0] == 30


def test_damaged_files_are_made_again(site):
    run(site)
    for spoil in [
        lambda data: data[: len(data) // 2],
        lambda data: data[:1000] + bytes(1000) + data[2000:],
    ]:
        [file] = site.rglob("*.nbc")
        file.write_bytes(spoil(file.read_bytes()))
        answer, said = run(site)
        assert (answer, "Compiling" in said) == (3, True)
    assert run(site) == (3, "")


def test_with_nowhere_to_write_the_kernel_still_runs(site):
    # Not even the administrator can make a folder inside a file.
    (blocked := site / "pgm_solvers" / "__pycache__").touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked / "x"))
    answer, said = run(site, **places)
    assert (answer, "is not kept" in said) == (3, True)


def test_loading_a_kernel_leaves_the_compiler_unimported(site):
    run(site)
    check = "first.compiled(PAIR); import sys; assert 'numba.np.linalg' not in sys.modules"
    assert run(site, check) == (3, "")


def test_a_full_cache_serves_though_it_cannot_be_written(site):
    beside_the_code = {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(site / "home")}
    cache = "from pgm_solvers.runtime import kernel_cache as c"
    run(site, f"{cache}; first.compiled(PAIR); c.mark_full(c.folder())", **beside_the_code)
    read_only = f"{cache}; c.tempfile = None; assert c.is_full()"
    assert run(site, read_only, **beside_the_code) == (3, "")
