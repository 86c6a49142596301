"""Exact inference on the corpus networks, beside each peer at its best setting.

python benchmarks/engine.py fresh|again|prepared|compiled|one [NETWORK...]
"""

import functools
import itertools
import logging
import sys
import time

import numpy as np
from common import (
    best_time,
    limited,
    networks,
    print_head,
    print_mean,
    print_row,
    to_pyagrum,
    unplanned,
)

PEER_SECONDS = 15
COMPILING_SECONDS = 60
CASES = ("tenth", "leaves")
WARM_UP, TIMED = 3, 20  # sets of observed values, none of which comes twice


uncompiled = set()


def agrum_settings():
    import pyagrum

    engines = (pyagrum.LazyPropagation, pyagrum.ShaferShenoyInference)
    return list(itertools.product(engines, (1, pyagrum.getNumberOfLogicalProcessors())))


def started(engine, threads, peer):
    import pyagrum

    pyagrum.setNumberOfThreads(threads)
    inference = engine(peer)
    inference.setNumberOfThreads(threads)
    return inference


def numbered(model, evidence):
    return {name: model.states(name).index(state) for name, state in evidence.items()}


def ours(model, names, evidence):
    marginals = model.marginals(evidence)
    return [marginals[name].values for name in names]


def agrum(inference, names, evidence):
    inference.updateEvidence(evidence)
    inference.makeInference()
    return [inference.posterior(name).toarray() for name in names]


def least(mine, jobs, seconds=PEER_SECONDS):
    """The time of the quickest job that finishes, once its answers are checked against ours."""
    times = []
    for job in jobs:
        if timed := limited(job, seconds):
            for found, expected in zip(timed[1], mine, strict=True):
                np.testing.assert_allclose(found, expected, atol=1e-9, rtol=0)
            times.append(timed[0])
    return min(times, default=None)


def fresh(model, case, names):
    peer, states = to_pyagrum(model), numbered(model, case["evidence"])
    mine, found = best_time(lambda m: ours(m, names, case["evidence"]), unplanned(model))
    for name, expected in case["marginals"].items():
        listed = [expected[state] for state in model.states(name)]
        np.testing.assert_allclose(found[names.index(name)], listed, atol=1e-9, rtol=0)

    def theirs(setting):
        return best_time(lambda _: agrum(started(*setting, peer), names, states))

    return mine, least(found, [functools.partial(theirs, s) for s in agrum_settings()])


def repeated(answer, rows):
    """The median time for new values, and the answer for the first that were timed."""
    times, answers = [], []
    for row in rows:
        start = time.perf_counter()
        answers.append(answer(row))
        times.append(time.perf_counter() - start)
        if len(times) > WARM_UP and sum(times[WARM_UP:]) > 2:
            break
    return np.median(times[WARM_UP:]), answers[WARM_UP]


def new_values(model, case):
    frame = model.sample(2000, seed=1)[list(case["evidence"])].drop_duplicates()
    return frame.head(WARM_UP + TIMED).to_dict("records")


def by_ordinary_calls(model, names, rows):
    return repeated(functools.partial(ours, unplanned(model)(), names), rows)


def through_prepare(model, names, rows):
    question = unplanned(model)().prepare(list(rows[0]), names)
    seconds, flat = repeated(lambda row: question(row).to_numpy(), rows)
    return seconds, np.split(flat, np.cumsum([len(model.states(name)) for name in names]))[:-1]


def prepared(model, case, names):
    return again(model, case, names, through_prepare)


def again(model, case, names, our_way=by_ordinary_calls):
    peer, rows = to_pyagrum(model), new_values(model, case)
    mine, found = our_way(model, names, rows)

    def theirs(setting):
        answer = functools.partial(agrum, started(*setting, peer), names)
        return repeated(answer, [numbered(model, row) for row in rows])

    return mine, least(found, [functools.partial(theirs, s) for s in agrum_settings()])


def compiled(model, case, names):
    from ck.circuit_compiler import NamedCircuitCompiler
    from ck.pgm import PGM
    from ck.pgm_circuit.marginals_program import MarginalsProgram
    from ck.pgm_compiler import DEFAULT_PGM_COMPILER, NamedPGMCompiler

    rows = new_values(model, case)
    mine, found = through_prepare(model, names, rows)

    def theirs(compiler):
        peer = PGM()
        rvs = {name: peer.new_rv(name, model.states(name)) for name in model.variables}
        for name in model.variables:
            factor = peer.new_factor(rvs[name], *(rvs[parent] for parent in model.parents(name)))
            factor.set_dense().set_flat(*np.moveaxis(model.table(name).values, -1, 0).flat)
        marginals = sys.modules[MarginalsProgram.__module__]
        marginals.compile_results = functools.partial(marginals.compile_results, compiler=compiler)
        # On alarm, the circuit of its default method gives Z = 0.
        for method in (DEFAULT_PGM_COMPILER, NamedPGMCompiler.FE_MIN_FILL_THEN_DEGREE):
            program = MarginalsProgram(method(peer), [rvs[name] for name in names])
            if program.wmc():
                break

        def answer(indicators):
            program.set_condition(*indicators)
            return program.compute().copy()

        seconds, flat = repeated(answer, [[rvs[v](s) for v, s in row.items()] for row in rows])
        return seconds, np.split(flat, np.cumsum([len(rvs[name]) for name in names]))[:-1]

    times = []
    for name in ("CYTHON_VM", "LLVM_STACK"):  # the first compiles sooner, whatever the evidence
        if (model, name) not in uncompiled:
            job = functools.partial(theirs, NamedCircuitCompiler[name])
            times.append(least(found, [job], COMPILING_SECONDS))
        if (model, name) in uncompiled or times[-1] is None:
            uncompiled.add((model, name))
            break
    return mine, min(filter(None, times), default=None)


def to_pgmpy(model):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    peer = DiscreteBayesianNetwork(model.to_networkx())
    for name in model.variables:
        values, parents = model.table(name).values, list(model.parents(name))
        size, flat = values.shape[-1], values.reshape(-1, values.shape[-1]).T
        peer.add_cpds(TabularCPD(name, size, flat, parents or None, values.shape[:-1] or None))
    return peer


def one(model, case, names):
    import pyagrum
    from pgmpy.inference import VariableElimination

    target, states = next(iter(case["marginals"])), numbered(model, case["evidence"])
    mine, found = best_time(
        lambda m: [m.query(target, given=case["evidence"]).values], unplanned(model)
    )
    peer, other = to_pyagrum(model), to_pgmpy(model)

    def with_agrum(threads, _):
        inference = started(pyagrum.VariableElimination, threads, peer)
        inference.addTarget(target)
        return agrum(inference, [target], states)

    def with_pgmpy(_):
        return [VariableElimination(other).query([target], states, show_progress=False).values]

    jobs = [*(functools.partial(with_agrum, threads) for threads in (1, 2)), with_pgmpy]
    return mine, least(found, [functools.partial(best_time, job) for job in jobs])


def main(race):
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    print_head("Network", *(f"{c}: {who}" for c in CASES for who in ("pgm", "peer", "ratio")))
    ratios = []
    for name, model, answers in networks(least=20):
        cells = []
        for case in (case for case in answers["cases"] if case["id"] in CASES):
            names = [name for name in model.variables if name not in case["evidence"]]
            unplanned(model)().marginals(case["evidence"])  # loads the kernels that it needs
            mine, theirs = race(model, case, names)
            ratios += [theirs / mine] if theirs else []
            cells.append(f"{1e3 * mine:,.3f}")
            cells += [f"{1e3 * theirs:,.3f}", f"{ratios[-1]:,.1f}"] if theirs else ["none", ""]
        print_row(name, *cells)
    if ratios:
        print_mean(ratios)


if __name__ == "__main__":
    main({race.__name__: race for race in (fresh, again, prepared, compiled, one)}[sys.argv.pop(1)])
