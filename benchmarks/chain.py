"""How time and memory grow from a chain of 10,000 variables to one of 100,000."""

import multiprocessing
import os
import resource
import time

os.environ.setdefault("PGM_TIER", "numba")

import pgm


def measure(length):
    pgm.load("rusty_robot").marginals()
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    start = time.perf_counter()
    chain = pgm.parse(
        f"P(X[1]) = 0.5  for t in 2..{length} {{ P(X[t] | X[t-1]) = T: 0.9  F: 0.3 }}"
    )
    found = chain.marginals(f"X[{length}]")[f"X[{length // 2}]"]["T"]
    seconds = time.perf_counter() - start
    assert abs(found - 0.75) < 1e-9
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def main():
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        _, short, long = pool.map(measure, [100, 10_000, 100_000], chunksize=1)
    for unit, a, b in zip(("s", "MB"), short, long, strict=True):
        print(f"{a:.2f} {unit} and {b:.2f} {unit}: {b / a:.1f} times as much")


if __name__ == "__main__":
    main()
