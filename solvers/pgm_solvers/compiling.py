"""Compile every kernel, by giving each a small job. The background compiler runs this module."""

import math
from pathlib import Path

import numpy as np

from pgm_solvers.approximate.best.search import good_assignment
from pgm_solvers.approximate.mini_buckets import order_for
from pgm_solvers.approximate.propagation import Schedule, propagate
from pgm_solvers.approximate.restricted import restricted
from pgm_solvers.counting.circuit import draw
from pgm_solvers.counting.cnf import Cnf
from pgm_solvers.counting.search import Search
from pgm_solvers.diagnosis.parameters import Parameters
from pgm_solvers.diagnosis.sensitivity import Slopes
from pgm_solvers.exact import solve
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Findings, Task, job_for
from pgm_solvers.execution.drive import run_tape
from pgm_solvers.execution.kernels.compiled import run_piece
from pgm_solvers.ir.factors import Cells, FactorGraph, Table
from pgm_solvers.learning.fit import RowFitter
from pgm_solvers.runtime import kernel_cache
from pgm_solvers.runtime.jit import tier
from pgm_solvers.runtime.limits import Limits, under
from pgm_solvers.sampling import gibbs, weighted
from pgm_solvers.sampling.sample import sample
from pgm_solvers.sequences.chain import Chain, Sequences
from pgm_solvers.sequences.passes import Tracker
from pgm_solvers.structure.exact import best_graph
from pgm_solvers.structure.knowledge import Knowledge
from pgm_solvers.structure.sample import Sample
from pgm_solvers.structure.scores import Rule, Scores
from pgm_solvers.structure.terms import Prior, Terms


def compile_kernels() -> Path | None:
    """Fill the cache with whatever it lacks. Return its folder, or None if it cannot be written."""
    if (folder := kernel_cache.folder()) is None:
        return None
    # A small budget would keep some kernels from being used.
    with under(Limits()), tier.using("numba"):
        _use_every_kernel()
    if not kernel_cache.is_full():  # One that is full already may be read-only.
        kernel_cache.mark_full(folder)
    return folder if kernel_cache.is_full() else None


def _use_every_kernel() -> None:
    """Put every kind of question to a chain of three coins."""
    first = Table((0,), Cells(np.array([0.5, 0.5])), 0)
    copied = Cells(np.array([[0.9, 0.1], [0.2, 0.8]]))
    tables = (first, Table((0, 1), copied, 1), Table((1, 2), copied, 2))
    planner, rng = Planner(FactorGraph((2, 2, 2), tables)), np.random.default_rng(0)
    evidence = {2: (0,)}
    findings = Findings.of(planner.graph.sizes, evidence)
    for _ in range(2):  # The second is a repeat.
        solve.marginals(planner, findings)

    job = job_for(planner, Task(), evidence)
    if store := run_tape(job.tape, job.load):  # Threads share only large steps, so ask directly.
        run_piece.compiled(job.tape, store, 0, 0, 1, 0)

    solve.maximise(planner, findings, (0, 1))
    Slopes(planner, findings, 0, Parameters(planner.graph, (), ()), exact=False)
    list(sample(planner, evidence, 2, rng))
    list(weighted.likelihood(planner, evidence, 2, rng))
    list(gibbs.Chains(planner, evidence).run(gibbs.FEWEST, rng))
    _use_approximations(planner)
    RowFitter(planner, tables, np.zeros((3, 2), np.int8)).count(np.ones((2, 2)))

    if circuit := Search(Cnf(2, [(1, 2)], {})).run():
        draw(circuit, np.ones(len(circuit.start) // 2), rng.random((2, 2)))

    chain = Chain(planner.graph, steps=(0, 1, 2), columns=(0, 0, 0), settled=1, lag=1)
    Tracker(chain, Sequences(np.array([[-1], [0]]), np.array([0, 2])), "smooth", [0]).run()

    # Rows are counted by their bits, unless they have such weights as the last have.
    for weights in (np.ones(100), np.arange(1, 101) / 3):
        rows = Sample(np.eye(2, 100, dtype=np.int8), (2, 2), weights)
        best_graph(Scores(rows, Rule(), Knowledge.none(2)))
    # And a table that is too large for either way is counted by NumPy, and only summed up here.
    wide = Sample(np.eye(2, 2100, dtype=np.int16), (2100, 2), np.ones(2100))
    Terms(wide).of(0b11, Prior())


def _use_approximations(planner: Planner) -> None:
    model = restricted(planner, {})
    propagate(model, Schedule())
    good_assignment(model, order_for(model.flat), math.inf, math.inf)


if __name__ == "__main__":
    compile_kernels()
