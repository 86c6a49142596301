"""Minimise a sum of costs with pytoulbar2. A child process runs this, with nothing else of ours."""

import signal
import time

_BYTES_PER_CHOICE, _BYTES_PER_OPEN_NODE = 128, 512  # a quarter of the budget for each, at most


def answer(
    sizes: list[int],
    tables: list[tuple[list[int], list[float]]],
    to_beat: float,
    memory: int,
    stop: float,
) -> tuple[list[int] | None, float]:
    """Return states that cost less than `to_beat`, if any are found, and a bound on all costs."""
    import pytoulbar2

    problem = pytoulbar2.CFN(to_beat, vac=1)  # Virtual arc consistency tightens the first bound.
    # With this many nodes waiting, the search goes on depth first, which needs no more memory.
    problem.Option.hbfsCPLimit = max(memory // _BYTES_PER_CHOICE, 1)
    problem.Option.hbfsOpenNodeLimit = max(memory // _BYTES_PER_OPEN_NODE, 1)
    for variable, size in enumerate(sizes):
        problem.AddVariable(f"x{variable}", range(size))
    for scope, costs in tables:
        problem.AddFunction(scope, costs)
    # Its own timer counts whole seconds of processor time. This sets a finer one in its place.
    problem.CFN.timer(1)
    signal.setitimer(signal.ITIMER_VIRTUAL, max(stop - time.monotonic(), 0.01))
    found = problem.Solve()
    states, least = (found[0], found[1]) if found else (None, to_beat)
    return states, min(problem.GetDDualBound(), least) if problem.Option.limited else least
