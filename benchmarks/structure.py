"""Structure learning beside pyAgrum and bnlearn, on the samples of the corpus.

bnlearn needs R: set RSCRIPT to an Rscript that has it, such as that of conda-forge's r-bnlearn.
No time includes reading the file. Name some samples to run only those.
"""

import functools
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import CORPUS, best_time, limited, print_head, print_row

import pgm
from pgm.learning.structure.finding import Finder, Options
from pgm_solvers.runtime.limits import within
from pgm_solvers.structure.sample import Sample
from pgm_solvers.structure.scores import Scores
from pgm_solvers.structure.search import search

ANSWERS = json.loads((CORPUS / "structure" / "answers.json").read_text())

PATIENCE = 60

TABU = """
suppressMessages(library(bnlearn))
rows <- read.csv(commandArgs(TRUE)[1], colClasses = "factor", na.strings = character())
times <- c()
while (length(times) < 25 && sum(times) < 1) {
  times <- c(times, system.time(tabu(rows, score = "bic"))[["elapsed"]])
}
cat(min(times))
"""


def shd(model, true_arcs):
    """The number of pairs that the two CPDAGs link differently."""

    def links(cpdag):
        return {frozenset(arc): arc for arc in cpdag.arcs} | dict.fromkeys(
            map(frozenset, cpdag.edges)
        )

    ours, true = links(model.cpdag()), links(pgm.network(true_arcs).cpdag())
    return sum(ours.get(pair, 0) != true.get(pair, 0) for pair in ours.keys() | true.keys())


def pyagrum_climbing(path, frame):
    """The seconds of pyAgrum's hill climbing on one thread, and the BIC of its graph."""
    import pyagrum

    def prepared():
        learner = pyagrum.BNLearner(str(path), ["?"], False)
        learner.setNumberOfThreads(1)
        learner.useGreedyHillClimbing()
        learner.useScoreBIC()
        learner.useNoPrior()
        return learner

    seconds, dag = best_time(lambda learner: learner.learnDAG(), prepared)
    arcs = [(frame.columns[tail], frame.columns[head]) for tail, head in dag.arcs()]
    states = {name: frame[name].unique() for name in frame}
    return seconds, pgm.score(pgm.network(arcs, states), frame)


def seconds_to_reach(frame, bic):
    """The least time in which the default search, with empty caches, reaches this score."""
    finder = Finder(frame, Options())
    request, codes = finder.request, np.array([each.codes for each in finder.columns], np.int8)
    sample = Sample(codes, tuple(len(each.domain) for each in finder.columns), finder.weights)
    judge, times = Scores(sample, request.rule, request.knowledge), []
    for _ in range(7):
        spent, began = 0.0, time.perf_counter()
        scores = Scores(sample, request.rule, request.knowledge)
        for graph in search(scores, request.start, request.restarts, request.seed):
            spent += time.perf_counter() - began
            if judge.total(graph) >= bic - 1e-3:
                times.append(spent)
                break
            began = time.perf_counter()
    return min(times, default=float("inf"))


def bnlearn_tabu(path):
    if not os.environ.get("RSCRIPT"):
        return float("nan")
    command = [os.environ["RSCRIPT"], "-e", TABU.strip(), str(path)]
    return float(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def samples(least=0):
    for name, answers in ANSWERS.items():
        path = CORPUS / "structure" / answers["file"]
        frame = pd.read_csv(path, dtype="category", keep_default_na=False)
        if name in (sys.argv[1:] or [name]) and frame.shape[1] >= least:
            yield name, frame, answers


def quality():
    print_head(
        "Sample",
        "Variables",
        "BIC over the peers' best",
        "over the true graph",
        "SHD",
        "Peers' SHD",
    )
    for name, frame, answers in samples():
        model = pgm.discover(frame)
        bic, theirs = pgm.score(model, frame), [peer["shd"] for peer in answers["peers"].values()]
        gains = (
            f"{round(bic - other):+,}"
            for other in (answers["best_bic"], answers["true_scores"]["bic"])
        )
        print_row(
            name,
            frame.shape[1],
            *gains,
            shd(model, answers["true_arcs"]),
            ", ".join(map(str, theirs)),
        )


def speed(folder):
    print_head(
        "Sample", "pyAgrum's climb, ms", "pgm to its BIC, ms", "Ratio",
        "bnlearn's tabu, ms", "All of `discover`, ms", "Ratio",
    )  # fmt: skip
    for name, frame, answers in samples(least=20):
        frame.to_csv(path := folder / f"{name}.csv", index=False)
        # If pyAgrum does not finish, we race to the best score of any peer.
        found = limited(functools.partial(pyagrum_climbing, path, frame), PATIENCE)
        climbing, bic = found or (PATIENCE, answers["best_bic"])
        over = "" if found else "over "
        reaching, tabu = seconds_to_reach(frame, bic), bnlearn_tabu(path)
        whole, _ = best_time(lambda _, frame=frame: pgm.discover(frame))
        print_row(
            name, f"{over}{climbing * 1e3:,.0f}", f"{reaching * 1e3:,.1f}",
            f"{over}{climbing / reaching:.0f}",
            f"{tabu * 1e3:,.0f}", f"{whole * 1e3:,.0f}", f"{tabu / whole:.1f}",
        )  # fmt: skip


def growth():
    print_head("Network", "10⁴ rows, s", "10⁵ rows, s", "Ratio", "10⁶ rows, s", "Ratio")
    for name, _, _ in samples(least=20):
        if name in (sys.argv[1:] or ("child", "insurance", "alarm", "hepar2")):
            rows = pgm.load(CORPUS / "networks" / f"{name}.bif.gz").sample(10**6, seed=1)
            few, more, most = (
                best_time(pgm.discover, lambda part=rows[:count]: part)[0]
                for count in (10**4, 10**5, 10**6)
            )
            print_row(
                name,
                f"{few:.2f}",
                f"{more:.2f}",
                f"{more / few:.1f}",
                f"{most:.1f}",
                f"{most / more:.1f}",
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore", pgm.InputWarning)
    with within(threads=1), tempfile.TemporaryDirectory() as scratch:
        quality()
        print()
        speed(Path(scratch))
        print()
        growth()
