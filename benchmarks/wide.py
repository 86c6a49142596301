"""Marginals with a noisy-OR of 200 parents, and given an `or` of 200 variables.

Each is timed in a fresh process, once its model is read. Leave PGM_TIER unset to see what a user
sees, switching of tiers included.
"""

import math
import multiprocessing
import sys
import time

import pgm

WIDTH = 200
PRIOR = 0.01
CAUSES = f"P(X[1..{WIDTH}]) = {PRIOR}"
CASES = {  # the model, the evidence, and the chance that one cause makes the evidence true
    "noisy-OR": (f"{CAUSES} P(Y | X[1..{WIDTH}]) = noisy_or(X[1..{WIDTH}]: 0.3)", "Y", 0.3),
    "or": (CAUSES, " or ".join(f"X[{i + 1}]" for i in range(WIDTH)), 1.0),
}


def measure(case):
    text, evidence, strength = CASES[case]
    model = pgm.parse(text)
    start = time.perf_counter()
    found = model.marginals(evidence)["X[1]"]["T"]
    seconds = time.perf_counter() - start
    quiet = 1 - PRIOR * strength
    expected = PRIOR * (1 - (1 - strength) * quiet ** (WIDTH - 1)) / (1 - quiet**WIDTH)
    assert math.isclose(found, expected, rel_tol=1e-9)
    return f"{case}: {seconds:.3f} s, {'with' if 'numba' in sys.modules else 'without'} Numba"


def main():
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        print(*pool.map(measure, CASES, chunksize=1), sep="\n")


if __name__ == "__main__":
    main()
