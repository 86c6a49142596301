"""Run a job that is over the memory budget in slices: fix a few variables, and add the results."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import TypeVar

import numpy as np

from pgm_solvers.exact.costs import checked_schedule
from pgm_solvers.execution.drive import forecast
from pgm_solvers.execution.run import Job, plain_seconds
from pgm_solvers.ir.arithmetic import Floats, Ints
from pgm_solvers.planning.greedy import KEEP
from pgm_solvers.planning.order import find_order
from pgm_solvers.planning.plan import MAX, SUM, Staging, plan_elimination
from pgm_solvers.planning.schedule import Tape
from pgm_solvers.planning.simplify import reduced_scopes
from pgm_solvers.runtime.jit import tier
from pgm_solvers.runtime.jobs import run_jobs
from pgm_solvers.runtime.limits import OverBudget, check_time, limits

T = TypeVar("T")

MAX_SECONDS = 1200
"""The most seconds on one core that a job may be forecast to take, unless a deadline is later."""

_SECONDS_PER_FLOAT_PRODUCT = 5e-10
_SECONDS_PER_EXACT_PRODUCT = 1.5e-7
_OVERHEAD, _OVERHEAD_PER_STEP = 2e5, 600  # the fixed costs of a slice, in products
_PRODUCTS_PER_JOB = 1e8


def in_slices(
    job: Job, answer: Callable[[Job], T], add: Callable[[T, T], T], *, exact: bool = False
) -> T:
    """Return the answer for the whole job, from as few slices as the budget allows.

    Slicing is cutset conditioning (Pearl, 1988) combined with elimination (Dechter, 1999). The
    cutset need not break every loop: it grows only until elimination fits in memory. `answer`
    solves one slice, and `add` combines two answers.
    """
    tape = job.tape
    fixed: list[int] = []
    while True:
        try:
            return _total(job._replace(tape=tape), fixed, answer, add) if fixed else answer(job)
        except OverBudget as refusal:
            if refusal.memory <= limits.get().memory:
                raise
            # Other arithmetic takes more than floats do, and says how much only when it is tried.
            max_bytes = forecast(tape) * (limits.get().memory / refusal.memory)
            tape = _grow_cutset(job, tape, fixed, max_bytes, refusal, exact)


def _count_slices(job: Job, fixed: Sequence[int]) -> int:
    """Count the slices, which are the joint states of the `fixed` variables."""
    return math.prod(len(job.states(variable)) for variable in fixed)


def _cost(tape: Tape) -> float:
    """Return the cost of running one slice, in products."""
    return tape.total + _OVERHEAD + _OVERHEAD_PER_STEP * len(tape.steps)


def _grow_cutset(
    job: Job, tape: Tape, fixed: list[int], max_bytes: float, refusal: OverBudget, exact: bool
) -> Tape:
    """Extend `fixed` until a slice's forecast is within `max_bytes`, and return its tape."""
    left = limits.get().deadline - time.monotonic()
    time_limit = max(left, MAX_SECONDS) if left < math.inf else MAX_SECONDS
    while True:
        work = _count_slices(job, fixed) * _cost(tape)
        seconds = work * (_SECONDS_PER_EXACT_PRODUCT if exact else _SECONDS_PER_FLOAT_PRODUCT)
        if seconds > time_limit or work > limits.get().work:
            raise OverBudget(refusal.cells, refusal.memory, seconds=seconds)
        if forecast(tape) <= max_bytes:
            break
        scores = _merits(tape)
        if not scores.any():
            raise refusal
        fixed.append(int(tape.variables[scores.argmax()]))
        tape = _replanned(job, tape, fixed[-1])
    if not (exact or tier.compiled):
        uncompiled = _count_slices(job, fixed) * plain_seconds(tape)
        tier.expect(uncompiled)
        seconds = seconds if tier.compiled else uncompiled
    megabytes = refusal.memory / 2**20
    needs = f"{megabytes:,.0f} MB" if megabytes >= 2 else f"{refusal.memory:,.0f} bytes"
    logging.getLogger("pgm").warning(
        f"This needs {needs} at once, which is over the memory budget. "
        f"It will run in {_count_slices(job, fixed):,} slices: "
        f"{work / _cost(job.tape):,.1f} times the work, "
        f"and about {seconds:,.{0 if seconds >= 10 else 1}f} s on one core."
    )
    return tape


def _merits(tape: Tape) -> Floats:
    """Score each axis by how much fixing it would shrink the large tables, against the added work.

    The slices are added up last of all. So an axis can be fixed only if it is summed out after
    every maximum, and any other scores 0.
    """
    start, axes = tape.scopes
    weights = np.repeat(tape.cells.astype(float) ** 2, np.diff(start))
    shrunk = np.bincount(axes, weights, len(tape.sizes)) * (1 - 1 / tape.sizes**2)
    gain = -np.log1p(-np.minimum(shrunk / (tape.cells.astype(float) ** 2).sum(), 1 - 1e-12))
    # The steps that have an axis are divided among its slices, and the rest are repeated in each.
    # Only the 200 largest steps are examined.
    divided_work = np.zeros(len(tape.sizes))
    for step in np.argsort(-tape.work, kind="stable")[:200].tolist():
        a, b, _, _ = tape.steps[step].tolist()
        divided_work[list({*tape.scopes.at(a), *tape.scopes.at(b)})] += tape.work[step]
    repeated = (tape.sizes - 1) * np.maximum(1 - divided_work / max(tape.total, 1), 0)
    last_maximum = tape.stages[tape.operators == MAX].max(initial=-1)
    can_be_fixed = (tape.operators == SUM) & (tape.stages > last_maximum)
    return np.where(can_be_fixed, gain / (np.log1p(repeated) + 0.05), 0)


def _replanned(job: Job, tape: Tape, variable: int) -> Tape:
    """Return a tape without the variable, in the same order or in a new one if that is cheaper."""
    check_time()
    sizes, staging = np.ones(len(job.flat.sizes), np.int64), Staging.of(len(job.flat.sizes))
    stages, operators = staging
    sizes[tape.variables] = tape.sizes
    stages[tape.variables], operators[tape.variables] = tape.stages, tape.operators
    sizes[variable] = 1
    scopes = reduced_scopes(job.flat, job.used, sizes)
    same = tape.variables[(tape.stages != KEEP) & (tape.variables != variable)]
    keep = tape.variables[tape.stages == KEEP]
    orders: list[Ints] = [same, find_order(sizes, scopes, stages, search_budget=2e8).order]
    plans = (plan_elimination(sizes, scopes, staging, order, keep) for order in orders)
    return checked_schedule(min(plans, key=lambda plan: plan.cells.sum()), tape.purpose)


def _total(job: Job, fixed: list[int], answer: Callable[[Job], T], add: Callable[[T, T], T]) -> T:
    """Add up the answers for all the slices, in groups that can run as independent jobs."""
    count = _count_slices(job, fixed)
    slices_per_job = max(min(int(_PRODUCTS_PER_JOB / _cost(job.tape)), count // 8), 1)
    groups = [range(count)[at : at + slices_per_job] for at in range(0, count, slices_per_job)]
    return reduce(add, run_jobs(partial(_sum_slices, job, fixed, answer, add), groups, "Slices"))


def _sum_slices(
    job: Job, fixed: list[int], answer: Callable[[Job], T], add: Callable[[T, T], T], numbers: range
) -> T:
    """Add up the answers for the slices with these numbers."""
    return reduce(add, (answer(_slice(job, fixed, number)) for number in numbers))


def _slice(job: Job, fixed: list[int], number: int) -> Job:
    """Return the job with the `fixed` variables in the joint state that has this number."""
    allowed = job.allowed.copy()
    for variable in fixed:
        states = job.flat.first_state[variable] + job.states(variable)
        number, chosen = divmod(number, len(states))
        allowed[states] = states == states[chosen]
    return job._replace(allowed=allowed)
