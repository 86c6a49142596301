"""All marginals on a fresh model, planning included, beside the faster of pyAgrum's two engines."""

import functools
import pickle

import pyagrum
from common import best_time, limited, networks, print_head, print_mean, print_row, to_pyagrum

import pgm

PEER_SECONDS = 10
CASES = ("tenth", "leaves")


def ours(model, evidence):
    marginals = model.marginals(evidence)
    return {name: marginals[name].values for name in model.variables if name not in evidence}


def theirs(engine, peer, evidence):
    inference = engine(peer)
    inference.setEvidence({name: peer[name].index(state) for name, state in evidence.items()})
    inference.makeInference()
    return {name: inference.posterior(name).toarray() for name in peer.names() - evidence.keys()}


def checked(timed, model, case):
    seconds, found = timed
    for name, expected in case["marginals"].items():
        for state, p in zip(model.states(name), found[name], strict=True):
            assert abs(p - expected[state]) < 1e-9, (name, state)
    return seconds


def main():
    pgm.load("rusty_robot").marginals()
    print_head(
        "Network",
        *(f"{case}: {column}" for case in CASES for column in ("pgm", "pyAgrum", "ratio")),
    )
    ratios = []
    for name, model, answers in networks(least=20):
        peer, cells = to_pyagrum(model), []
        fresh = functools.partial(pickle.loads, pickle.dumps(model))  # a copy remembers no plans
        for case in (case for case in answers["cases"] if case["id"] in CASES):
            job = functools.partial(ours, evidence=case["evidence"])
            mine = checked(best_time(job, fresh), model, case)
            times = []
            for engine in (pyagrum.LazyPropagation, pyagrum.ShaferShenoyInference):
                job = functools.partial(theirs, engine, evidence=case["evidence"])
                timed = limited(functools.partial(best_time, job, lambda p=peer: p), PEER_SECONDS)
                times += [checked(timed, model, case)] if timed else []
            cells.append(f"{1e3 * mine:,.2f}")
            if times:
                ratios.append(min(times) / mine)
            cells += [f"{1e3 * min(times):,.2f}", f"{ratios[-1]:,.1f}"] if times else ["none", ""]
        print_row(name, *cells)
    print_mean(ratios)


if __name__ == "__main__":
    main()
