import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import pgm
from pgm_solvers.compiling import compile_kernels
from pgm_solvers.runtime import kernel_cache
from pgm_solvers.runtime.jit import tier as current

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=12)


def is_quick(config):
    return config.option.markexpr == "not slow"


def pytest_configure(config):
    settings.load_profile("quick" if is_quick(config) else "seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if "corpus" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def kernels(request):
    """Keep the quick tests in the NumPy tier, and compile everything before the others."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PGM_BACKGROUND_COMPILE", "0")  # No test may leave a process behind.
        if is_quick(request.config):
            with current.using("numpy"):
                yield
            return
        compile_kernels()
        compiled_ahead = set(kernel_cache._used)
        yield
        # A kernel that was missed, or that takes other types too, would keep some user waiting.
        assert kernel_cache._used == compiled_ahead


@pytest.fixture(autouse=True)
def no_history(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp()))


@pytest.fixture(params=["numpy", pytest.param("numba", marks=pytest.mark.slow)])
def tier(request):
    """Run the test once in each tier."""
    with current.using(request.param):
        yield request.param


@pytest.fixture(scope="session")
def corpus():
    if "PGM_CORPUS" not in os.environ:
        pytest.skip("PGM_CORPUS is not set")
    return Path(os.environ["PGM_CORPUS"])


@pytest.fixture
def robot():
    return pgm.load("rusty_robot")
