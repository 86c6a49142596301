"""What the benchmarks share: the corpus, timing, and a time limit for peers."""

import copy
import functools
import json
import multiprocessing
import os
import resource
import signal
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

os.environ.setdefault("PGM_TIER", "numba")  # the kernels count as loaded

import pgm

CORPUS = Path(os.environ.get("PGM_CORPUS") or sys.exit("Set PGM_CORPUS to the corpus folder."))


def networks(
    least: int = 0, only: Sequence[str] = ()
) -> Iterator[tuple[str, pgm.Model, dict[str, Any]]]:
    """Each network of at least that many variables, with its answers; or those named in argv."""
    for path in sorted((CORPUS / "networks" / "answers").glob("*.json")):
        answers = json.loads(path.read_text())
        if answers["variables"] >= least and path.stem in (sys.argv[1:] or only or [path.stem]):
            yield path.stem, pgm.load(CORPUS / "networks" / answers["network"]), answers


def best_time(job: Callable[[Any], Any], setup: Callable[[], Any] = tuple) -> tuple[float, Any]:
    """The least of up to 25 runs, or of fewer once they have taken a second, and the result."""
    times: list[float] = []
    while len(times) < 25 and sum(times) < 1:
        argument = setup()
        start = time.perf_counter()
        result = job(argument)
        times.append(time.perf_counter() - start)
    return min(times), result


def unplanned(model: pgm.Model) -> Callable[[], pgm.Model]:
    """Makes copies that have the same tables and a new engine, as a peer's new engine has."""
    return functools.partial(copy.copy, model)


def limited(job: Callable[[], Any], seconds: float, memory: int = 8 * 2**30) -> Any:
    """Run a job in a child process. None if it fails, or passes either limit."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def work() -> None:
        os.setpgrp()  # so that any workers that a peer starts end with it
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        try:
            sender.send(job())
        except Exception as error:  # pyAgrum reports a lack of memory as a bare Exception
            print(f"failed: {error}", file=sys.stderr)
            sender.send(None)

    child = context.Process(target=work)
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(seconds) else None
    except EOFError:
        return None
    finally:
        os.killpg(child.pid, signal.SIGKILL)
        child.join()


def to_pyagrum(model: pgm.Model) -> Any:
    """The same float64 tables in pyAgrum, whose own BIF reader rounds them to float32."""
    import pyagrum

    peer = pyagrum.BayesNet()
    for name in model.variables:
        peer.add(pyagrum.LabelizedVariable(name, "", list(model.states(name))))
    for name in model.variables:
        for parent in reversed(model.parents(name)):  # its first parent runs fastest
            peer.addArc(parent, name)
        peer.cpt(name).fillWith(model.table(name).values.ravel().tolist())
    return peer


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_head(*cells: str) -> None:
    print_row(*cells)
    print_row("---", *["---:"] * (len(cells) - 1))


def print_mean(ratios: Sequence[float]) -> None:
    mean, median = statistics.geometric_mean(ratios), statistics.median(ratios)
    print(f"\nGeometric mean of {len(ratios)} ratios: {mean:.2f}.", end=" ")
    print(f"The median: {median:.1f}. The least: {min(ratios):.2f}.")
