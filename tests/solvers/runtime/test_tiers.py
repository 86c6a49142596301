"""The choice between plain Python and Numba."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import pgm
from pgm_solvers.runtime import kernel_cache
from pgm_solvers.runtime.jit import COMPILING_SECONDS, LOADING_SECONDS, Tier, tier
from pgm_solvers.runtime.jobs import run_jobs


@pytest.fixture
def fresh(monkeypatch):
    """A tier that has done no work, on a machine whose cache is full."""
    monkeypatch.delenv("PGM_TIER", raising=False)
    monkeypatch.setattr(kernel_cache, "is_full", lambda: True)
    return Tier()


def test_numba_is_used_once_the_work_so_far_outweighs_loading_it(fresh):
    for _ in range(2):
        fresh.expect(0.75 * LOADING_SECONDS)
    assert fresh.name == "numpy"
    fresh.expect(0.001)
    assert fresh.name == "numba"


def test_numba_is_used_for_a_job_that_outweighs_loading_it(fresh):
    fresh.expect(1.1 * LOADING_SECONDS)
    assert fresh.name == "numba"


def test_only_a_job_that_outweighs_compiling_waits_for_it(fresh, monkeypatch):
    monkeypatch.setattr(kernel_cache, "is_full", lambda: False)
    for _ in range(10):
        fresh.expect(0.9 * COMPILING_SECONDS)
    with pgm.limits(timeout=5):
        fresh.expect(2 * COMPILING_SECONDS)
    assert fresh.name == "numpy"
    fresh.expect(2 * COMPILING_SECONDS)
    assert fresh.name == "numba"


def test_a_choice_lasts_for_its_block_alone(fresh):
    with fresh.using("numba"):
        assert fresh.compiled
    assert not fresh.compiled
    fresh.load()
    with fresh.using("numpy"):
        assert not fresh.compiled
    assert fresh.compiled


@pytest.mark.parametrize("name", ["numpy", "numba"])
def test_workers_run_in_the_tier_of_their_caller(name):
    with ThreadPoolExecutor(2) as pool, pgm.parallel(pool), tier.using(name):
        assert list(run_jobs(lambda _: tier.name, range(3), "Jobs")) == [name] * 3
