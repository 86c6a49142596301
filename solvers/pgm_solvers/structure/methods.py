"""Find a graph by any of the methods, on data with or without gaps."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pgm_solvers.graphs.equivalence import Pair
from pgm_solvers.runtime.progress import track
from pgm_solvers.structure import trees
from pgm_solvers.structure.exact import best_graph
from pgm_solvers.structure.gaps import Filling
from pgm_solvers.structure.knowledge import Knowledge
from pgm_solvers.structure.pc import pc
from pgm_solvers.structure.sample import Sample
from pgm_solvers.structure.scores import Rule, Scores
from pgm_solvers.structure.search import last, search
from pgm_solvers.structure.sets import Graph

METHODS = ("search", "exact", "pc", "tree", "tan", "naive")

_MORE_FILLINGS = 2
"""The number of times that gaps are filled, between the first time and the last."""


class Request(NamedTuple):
    """How a graph is to be found. Each method reads only what concerns it."""

    method: str
    rule: Rule
    knowledge: Knowledge
    start: Graph
    target: int
    alpha: float
    restarts: int
    seed: int


class Found(NamedTuple):
    """A graph, with the arcs about which the PC algorithm has reservations."""

    graph: Graph
    doubtful: tuple[Pair, ...] = ()
    dropped: tuple[Pair, ...] = ()


def graphs(sample: Sample, request: Request) -> Iterator[Found]:
    """Yield the graph that is asked for, and before it the best so far of any search."""
    sample, knowledge = sample.rows(sample.weights > 0), request.knowledge
    if request.method == "pc":
        graph, doubtful, dropped = pc(sample, knowledge, request.alpha)
        yield Found(graph, tuple(doubtful), tuple(dropped))
    elif request.method == "tree":
        yield Found(trees.chow_liu(sample, knowledge, request.target))
    elif request.method == "tan":
        yield Found(trees.tree_augmented(sample, knowledge, request.target))
    elif request.method == "naive":
        yield Found(trees.naive_bayes(knowledge, request.target))
    else:
        searching = _on_filled_rows if sample.has_gaps else _on_complete_rows
        yield from map(Found, searching(sample, request))


def _on_complete_rows(sample: Sample, request: Request) -> Iterator[Graph]:
    scores = Scores(sample, request.rule, request.knowledge)
    yield from search(scores, request.start, request.restarts, request.seed)
    if request.method == "exact":
        yield best_graph(scores)


def _on_filled_rows(sample: Sample, request: Request) -> Iterator[Graph]:
    """Fill the gaps and search by turns. Only the last search is a thorough one.

    The first filling comes from a tree. From no arcs at all, the random fillings would hide the
    links of a variable that is seldom seen.
    """
    yield request.start
    freedom = np.array(sample.sizes) - 1
    penalties = Rule().penalty(sample.total) * np.outer(freedom, freedom) + 1e-6
    anything = Knowledge.none(len(sample.sizes))
    tree = trees.best_tree(trees.pair_gains(sample) - penalties, anything, 0)
    filling, quick = Filling(sample, request.seed), request._replace(method="search", restarts=0)
    for graph in _on_complete_rows(filling.refill(tree), quick):
        yield graph
    for _ in track(range(_MORE_FILLINGS), _MORE_FILLINGS, "Filling gaps"):
        yield (graph := last(_on_complete_rows(filling.refill(graph), quick)))
    yield from _on_complete_rows(filling.refill(graph), request._replace(start=graph))
