"""Count exactly at the speed of floats: run a tape modulo several primes, and recombine."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from pgm_solvers.execution.run import Job, run, run_modulo
from pgm_solvers.ir.arithmetic import Wide
from pgm_solvers.runtime.jit import tier

PRIME_BITS = 27
"""The length of each prime, in bits.

Residues then lie within ±2**26, so a product plus a residue is exact in a float.
"""


def count_solutions(job: Job) -> int:
    """Return the exact result of a job whose tables hold only zeros and ones.

    A run in floats gives the leading bits, and each prime gives 27 more. The residues are combined
    by the Chinese remainder theorem, one prime at a time (Garner, 1959). The job runs in Python's
    integers instead if that is forecast to be quicker, or if kernels are not compiled.
    """
    tape = job.tape
    in_floats: Wide = run(job).result
    estimate = int(Fraction(in_floats.mantissa.item()) * 2 ** max(in_floats.exponent.item(), 0))
    if estimate < 2**53:  # no term of the sum was large enough to be rounded
        return estimate
    roundings = int((tape.work / tape.cells[tape.steps[:, 2]]).sum()) + len(tape.steps)
    error_bound = 1 + (estimate * roundings >> 52)

    steps, work = len(tape.steps), tape.total
    seconds_in_integers = 3e-5 * steps + work * (8e-8 + 1e-11 * estimate.bit_length())
    tier.expect(seconds_in_integers)
    passes = error_bound.bit_length() / PRIME_BITS + 1
    if not tier.compiled or seconds_in_integers < passes * (3e-7 * steps + 1e-9 * work):
        return int(run(job, exact=True).result.item())

    residue, modulus = 0, 1
    primes = _primes()
    while modulus <= 2 * error_bound:
        prime = next(primes)
        residue += modulus * ((run_modulo(job, prime) - residue) * pow(modulus, -1, prime) % prime)
        modulus *= prime
    # Only one number within the error bound of the estimate has this residue.
    lowest = estimate - error_bound
    return lowest + (residue - lowest) % modulus


def _primes() -> Iterator[int]:
    """Yield the odd primes below 2**PRIME_BITS, largest first."""
    for candidate in range(2**PRIME_BITS - 1, 2, -2):
        if (candidate % np.arange(3, math.isqrt(candidate) + 1, 2)).all():
            yield candidate
