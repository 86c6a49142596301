"""Start the `pgm` program. Importing takes longer than most answers, so it is prepared for."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

_BLAS_PATIENCE = "OPENBLAS_THREAD_TIMEOUT"
"""The variable that says for how many cycles, as a power of 2, an idle thread of OpenBLAS spins."""

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
"""How many new objects start the cycle collector. Python's few hundred slow a large model."""


def main() -> None:
    """Import the program and run it."""
    with _without_collecting(), _without_spinning():
        from pgm.shell.program import run_program
    run_program()


def serve_marking() -> None:
    """Import the child process of `pgm mark`, and run it."""
    with _without_collecting():
        from pgm.shell.marker.serving import serve
    serve()


def __getattr__(name: str) -> object:
    """Return the group of commands as `program`, for those who run it with click's own tools."""
    if name != "program":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pgm.shell.program import program

    return program


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Keep the cycle collector away from what the block makes, which lasts as long as the process.

    It would search the modules again and again: as they load, as the command runs, and at exit.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()


@contextmanager
def _without_spinning() -> Iterator[None]:
    """Make the threads of OpenBLAS sleep soon when idle, if NumPy is first imported in the block.

    They would otherwise keep every core busy for the first tenth of a second. There are as many of
    them as ever, and neither the user's own setting nor a child's environment is changed.
    """
    if _BLAS_PATIENCE in os.environ:
        yield
        return
    os.environ[_BLAS_PATIENCE] = "18"
    try:
        yield
    finally:
        del os.environ[_BLAS_PATIENCE]
