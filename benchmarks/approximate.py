"""Models too wide to eliminate: `python benchmarks/approximate.py JOB`.

peers    mini-buckets and a sweep of belief propagation, beside pyGMs
loopy    belief propagation on Bayesian networks, beside pyAgrum
answers  what bounds and mpe give in 64 MB and 10 s, beside the corpus's known answers
"""

import gzip
import json
import math
import sys
import tempfile
import time
from unittest import mock

import numpy as np
from common import (
    CORPUS,
    best_time,
    networks,
    print_head,
    print_mean,
    print_row,
    to_pyagrum,
    unplanned,
)

import pgm
from pgm.api.model import engine_of
from pgm_solvers.approximate import mini_buckets
from pgm_solvers.approximate.best import toulbar2
from pgm_solvers.approximate.propagation import Schedule, propagate
from pgm_solvers.approximate.restricted import restricted

SWEEPS = 5
TEN = math.log(10)


def wide():
    for name, known in json.loads((CORPUS / "wide" / "answers.json").read_text()).items():
        yield name.partition(".")[0], CORPUS / "wide" / name, known


def to_pygms(path):
    """The same tables in pyGMs, with 1e-30 for each zero, since its messages divide by them."""
    import pygms

    with tempfile.NamedTemporaryFile(suffix=".uai") as file:
        file.write(gzip.decompress(path.read_bytes()))
        file.flush()
        factors = pygms.readUai(file.name)
    return pygms.GraphModel([pygms.Factor(f.vars, np.maximum(f.table, 1e-30)) for f in factors])


def mini_bucket_row(model, peer, ibound):
    """Both split the buckets along our min-fill order, and make one pass with moment matching."""
    from pygms.wmb import WMB

    order, cells = mini_buckets.order_for(model.flat), int(model.flat.sizes.max()) ** (ibound + 1)
    split, plan = best_time(
        lambda _: mini_buckets.plan_mini_buckets(model.flat, order, cells, keep=False)
    )
    passed, (ours, _) = best_time(
        lambda _: mini_buckets.upper_bound(plan, model.logs, maximise=False)
    )
    their_split, buckets = best_time(
        lambda _: WMB(peer, order.tolist(), iBound=ibound, weights=1.0)
    )
    start = time.perf_counter()
    theirs = buckets.msgForward(1.0, 0.0)
    their_pass = time.perf_counter() - start
    return split + passed, their_split + their_pass, their_pass / passed, (ours - theirs) / TEN


def sweep_row(model, peer):
    """Our time includes setting up. pyGMs' does not: that of one sweep is taken away."""
    from pygms.messagepass import LBP

    ours, beliefs = best_time(lambda _: propagate(model, Schedule(SWEEPS)))
    longer, shorter = (best_time(lambda _, n=n: LBP(peer, n))[0] for n in (SWEEPS + 1, 1))
    return ours / beliefs.sweeps, (longer - shorter) / SWEEPS


def peers():
    print_head(
        "Model", "mini-buckets: pgm, ms", "pyGMs, ms", "ratio", "the pass alone",
        "log10 Z: ours less theirs", "a sweep: pgm, ms", "pyGMs, ms", "ratio",
    )  # fmt: skip
    bound_ratios, sweep_ratios = [], []
    for name, path, known in wide():
        model, peer = restricted(engine_of(pgm.load(path)).planner([]), {}), to_pygms(path)
        propagate(model, Schedule(1))
        mini_buckets.upper_bound(
            mini_buckets.plan_mini_buckets(model.flat, model.outwards, 1, keep=False),
            model.logs,
            maximise=False,
        )
        ours, theirs, pass_ratio, difference = mini_bucket_row(model, peer, known["ibound"])
        our_sweep, their_sweep = sweep_row(model, peer)
        bound_ratios.append(theirs / ours)
        sweep_ratios.append(their_sweep / our_sweep)
        print_row(
            name, f"{1e3 * ours:.1f}", f"{1e3 * theirs:,.0f}", f"{bound_ratios[-1]:.0f}",
            f"{pass_ratio:.0f}", f"{difference:+.2f}", f"{1e3 * our_sweep:.2f}",
            f"{1e3 * their_sweep:,.0f}", f"{sweep_ratios[-1]:,.0f}",
        )  # fmt: skip
    print_mean(bound_ratios)
    print_mean(sweep_ratios)


def loopy_row(model):
    """Every posterior given a tenth of the variables, from a fresh engine."""
    import pyagrum

    drawn = model.sample(1, seed=0).iloc[0]
    given = {name: drawn[name] for name in model.variables[::10]}
    asked, exact, peer = (
        [v for v in model.variables if v not in given],
        model.marginals(given),
        to_pyagrum(model),
    )

    def ours(fresh):
        found = fresh.estimate(given=given, method="bp")
        return [found.value[name].values for name in asked], found.converged

    def theirs(_):
        engine = pyagrum.LoopyBeliefPropagation(peer)
        engine.setEvidence({name: model.states(name).index(state) for name, state in given.items()})
        engine.makeInference()
        return [engine.posterior(name).toarray() for name in asked]

    def error(beliefs):
        return np.mean(
            [abs(b - exact[name].values).max() for name, b in zip(asked, beliefs, strict=True)]
        )

    ours(model)
    (our_time, (our_beliefs, converged)) = best_time(ours, unplanned(model))
    their_time, their_beliefs = best_time(theirs)
    return our_time, their_time, error(our_beliefs), error(their_beliefs), converged


def loopy():
    print_head(
        "Network", "pgm, ms", "pyAgrum, ms", "ratio", "mean error: pgm", "pyAgrum", "converged"
    )
    ratios = []
    for name, model, _ in networks(20):
        ours, theirs, our_error, their_error, converged = loopy_row(model)
        ratios.append(theirs / ours)
        print_row(
            name, f"{1e3 * ours:.1f}", f"{1e3 * theirs:,.0f}", f"{ratios[-1]:.1f}",
            f"{our_error:.4f}", f"{their_error:.4f}", "yes" if converged else "no",
        )  # fmt: skip
    print_mean(ratios)


def searched(model, optimum):
    start = time.perf_counter()
    with pgm.limits(memory="64M", timeout=10):
        best = model.mpe(best_effort=True)
    assert best.log_weight - 1e-5 <= optimum <= best.log_bound + 1e-5
    if best.optimal:
        return f"proved in {time.perf_counter() - start:.1f} s"
    return f"{max(optimum - best.log_weight, 0) / abs(optimum):.2%} short"


def answers():
    print_head("Model", "low", "log10 Z", "high", "pyGMs' high", "mpe, with toulbar2", "without")
    with pgm.limits(memory="64K", timeout=2):
        pgm.load("ising", let={"n": 14}).bounds()  # This loads the kernels.
    for name, path, known in wide():
        model, optimum = pgm.load(path), known["optimal_log10"] * TEN
        with pgm.limits(memory="64M"):
            bounds = model.bounds()
        low, high, truth = bounds.low / TEN, bounds.high / TEN, known["log10_z"]
        assert truth is None or low - 1e-8 <= truth <= high + 1e-8
        with_it = searched(model, optimum)
        with mock.patch.object(toulbar2, "is_installed", return_value=False):
            without = searched(model, optimum)
        shown = (f"{x:.2f}" if x else "" for x in (low, truth, high, known["wmb_upper_log10_z"]))
        print_row(name, *shown, with_it, without)


if __name__ == "__main__":
    {"peers": peers, "loopy": loopy, "answers": answers}[sys.argv.pop(1)]()
