"""Counting the corpus's formulas, simplifying included, beside pyganak alone."""

import functools
import json
import sys
import time
import warnings
from fractions import Fraction

import pyganak
import pysat.solvers  # noqa: F401 (libraries count as loaded, on both sides)
from common import CORPUS, limited, print_head, print_mean, print_row

import pgm
from pgm.api.model import engine_of
from pgm_solvers.counting.cnf import Cnf, encode
from pgm_solvers.counting.count import count
from pgm_solvers.counting.search import Search

SECONDS = 60


def ours(graph):
    start = time.perf_counter()
    value, method = count(graph, {})
    return time.perf_counter() - start, value, method


def ganak(formula):
    start = time.perf_counter()
    counter = pyganak.WeightedCounter() if formula.weights else pyganak.Counter()
    counter.new_vars(formula.variables)
    for clause in formula.clauses:
        counter.add_clause(clause)
    if formula.hidden:
        counter.set_sampling_set(sorted({*range(1, formula.variables + 1)} - formula.hidden))
    for variable, (true, false) in formula.weights.items():
        counter.set_lit_weight(variable, float(true))
        counter.set_lit_weight(-variable, float(false))
    counter.count()
    return time.perf_counter() - start


def main():
    warnings.simplefilter("ignore", pgm.InputWarning)
    pgm.load("rusty_robot").probability("Wet")
    Search(Cnf(2, [(1, 2)], {})).run()
    print_head("Formula", "method", "pgm", "Ganak", "ratio")
    ratios, slower = [], []
    for case in json.loads((CORPUS / "cnf" / "answers.json").read_text()):
        name = case["file"].removesuffix(".cnf.gz")
        if name not in (sys.argv[1:] or [name]):
            continue
        graph = engine_of(pgm.load(CORPUS / "cnf" / case["file"])).network.graph
        mine = limited(functools.partial(ours, graph), SECONDS)
        theirs = limited(functools.partial(ganak, encode(graph, {}).formula), SECONDS)
        if mine:
            expected, slack = Fraction(case["count"]), Fraction("w" in case["kind"]) / 10**9
            assert abs(Fraction(mine[1]) - expected) <= abs(expected) * slack, name
        if theirs and (not mine or mine[0] > 1.5 * theirs + 0.5):
            slower.append(name)
        if mine and theirs and theirs > 1 and expected:
            ratios.append(theirs / mine[0])
        times = (f"{seconds:.2f}" if seconds else "none" for seconds in (mine and mine[0], theirs))
        ratio = f"{theirs / mine[0]:.1f}" if mine and theirs else ""
        print_row(name, mine[2] if mine else "", *times, ratio)
    print("\nSlower than 1.5 times Ganak plus half a second:", ", ".join(slower) or "none")
    print_mean(ratios)


if __name__ == "__main__":
    main()
