"""Adjustment sets and effects beside pgmpy, and questions on large graphs beside loading them.

    python benchmarks/causes.py [sets] [effects] [large]

Each program starts from a graph that is already built, and from data that are already a DataFrame.
"""

import json
import logging
import random
import statistics
import sys
import tempfile
import timeit
import warnings
from pathlib import Path

import numpy as np
from common import CORPUS, best_time, limited, print_head, print_mean, print_row, unplanned
from pgmpy.base import DAG
from pgmpy.identification import Adjustment
from pgmpy.inference import CausalInference
from pgmpy.models import DiscreteBayesianNetwork

import pgm

PATIENCE = 20
ROWS = 10_000
NODES = 1000


def read(name):
    return json.loads((CORPUS / "causal" / name).read_text("utf-8"))


def text_of(nodes, arcs, bidirected=(), latent=()):
    lines = [f'var "{name}"' for name in nodes]
    lines += [f'arcs "{a}" -> "{b}"' for a, b in arcs]
    lines += [f'arcs "{a}" <-> "{b}"' for a, b in bidirected]
    return "\n".join(lines + [f'latent "{name}"' for name in latent])


def pgmpy_graph(graph):
    """The graph in pgmpy, with a latent parent for each bidirected arc."""
    causes = {f"cause of {a} and {b}": (a, b) for a, b in graph["bidirected"]}
    peer = DAG()
    peer.add_nodes_from(graph["nodes"])
    peer.add_edges_from(map(tuple, graph["arcs"]))
    peer.add_edges_from((cause, end) for cause, ends in causes.items() for end in ends)
    peer.latents = {*graph["latent"], *causes}
    return peer.with_role("exposures", graph["exposure"]).with_role("outcomes", graph["outcome"])


def pgmpy_sets(graph):
    """The least seconds for one set and for all sets, each by pgmpy's quicker way that ends."""
    peer, ends = pgmpy_graph(graph), (*graph["exposure"], *graph["outcome"])

    def seconds(job):
        def timed():
            def answered(_):
                try:
                    job()
                except ValueError as error:  # This is how it says that there is no set.
                    if "adjustment set" not in str(error) and "adjacent" not in str(error):
                        raise

            return best_time(answered)[0]

        return limited(timed, PATIENCE) or float("inf")

    inference = CausalInference(peer)
    one = min(
        seconds(lambda: inference.get_minimal_adjustment_set(*ends)),
        seconds(lambda: Adjustment(variant="minimal").identify(peer)),
    )
    every = min(
        seconds(lambda: inference.get_all_backdoor_adjustment_sets(*ends)),
        seconds(lambda: Adjustment(variant="all").identify(peer)),
    )
    return one, every


def compare_sets():
    print_head("Graph", "Nodes", "One set, µs", "pgmpy's over ours", "All sets, µs", "Ratio")
    ones, alls = [], []  # For each graph, our seconds and pgmpy's.
    for graph in read("graphs.json"):
        parts = (graph[key] for key in ("nodes", "arcs", "bidirected", "latent"))
        fresh, ends = unplanned(pgm.parse(text_of(*parts))), (graph["exposure"], graph["outcome"])
        one, _ = best_time(lambda model, ends=ends: model.adjustment_sets(*ends, limit=1), fresh)
        every, found = best_time(lambda model, ends=ends: model.adjustment_sets(*ends), fresh)
        assert sorted(map(sorted, found)) == sorted(map(sorted, graph["total_effect_sets"]))
        peer_one, peer_every = pgmpy_sets(graph)
        ones.append((one, peer_one))
        alls.append((every, peer_every))
        if len(graph["nodes"]) > 12:
            cells = [f"{one * 1e6:.0f}", f"{peer_one / one:.1f}"]
            cells += [f"{every * 1e6:.0f}", f"{peer_every / every:,.1f}"]
            print_row(graph["name"], len(graph["nodes"]), *cells)
    for what, times in (("One set", ones), ("All sets", alls)):
        ours, peers = np.transpose(times)
        print(f"\n{what}: {ours.sum() * 1e3:.1f} ms in all, and pgmpy {peers.sum() * 1e3:,.0f} ms.")
        print(f"It is ahead on {np.sum(peers < ours)}.", end="")
        print_mean(peers / ours)


def model_of(entry):
    states, tables = entry["states"], entry["tables"]
    arcs = [(parent, table["child"]) for table in tables for parent in table["parents"]]
    numbers = {
        t["child"]: np.reshape(t["values"], [len(states[v]) for v in (*t["parents"], t["child"])])
        for t in tables
    }
    return pgm.network(arcs, states, numbers)


def pgmpy_effect(model, frame, query):
    """Fit the tables, and adjust."""
    peer = DiscreteBayesianNetwork([(p, c) for c in model.variables for p in model.parents(c)])
    peer.fit(frame)
    found = CausalInference(peer).query(list(query["outcome"]), query["do"], show_progress=False)
    return found.get_value(**query["outcome"])


def compare_effects():
    """Only models with no latent variable take part, since pgmpy needs every table."""
    print_head("Model", "Variables", "Our ms", "pgmpy's ms", "Ratio", "Difference")
    ratios = []
    for entry in (entry for entry in read("numbers.json") if not entry["latent"]):
        model, query = model_of(entry), next(q for q in entry["queries"] if not q["given"])
        frame = model.sample(ROWS, seed=1)
        outcome, setting = (
            ", ".join(f'"{name}"="{state}"' for name, state in query[part].items())
            for part in ("outcome", "do")
        )
        arguments = frame, f"P({outcome} | do({setting}))"
        ours, found = best_time(lambda m, rest=arguments: pgm.effect(m, *rest), unplanned(model))
        arguments = model, frame, query
        if found.value is not None:
            pgmpy_effect(*arguments)  # Its first call imports much.
            peer = best_time(lambda _, rest=arguments: pgmpy_effect(*rest))
            ratios.append(peer[0] / ours)
            cells = f"{ours * 1e3:.1f}", f"{peer[0] * 1e3:.1f}", f"{ratios[-1]:.1f}"
            print_row(entry["name"], len(frame.columns), *cells, f"{found.value - peer[1]:.0e}")
    print_mean(ratios)


def large_graph(seed, reach, parents, confounded):
    """Arcs that lead forwards by at most `reach` places, and an outcome near the end."""
    rng = random.Random(seed)

    def earlier(node):
        return rng.randrange(max(0, node - reach), node)

    arcs = {(f"V{earlier(v)}", f"V{v}") for v in range(1, NODES) for _ in range(parents)}
    pairs = {(f"V{earlier(v)}", f"V{v}") for v in rng.sample(range(1, NODES), confounded)}
    text = text_of([f"V{v}" for v in range(NODES)], sorted(arcs), sorted(pairs))
    outcome = f"V{NODES - 1}"
    ancestors = sorted(pgm.parse(text).ancestors(outcome), key=lambda name: int(name[1:]))
    return text, ancestors[len(ancestors) * (seed % 9 + 1) // 10], outcome


def compare_with_loading():
    """The two questions together, over one load. The exposure is each tenth of the way along."""
    print_head("Graph", "Load, ms", "Identify, ms", "First set, ms", "Ratio: median", "worst")
    shapes = {
        "2 parents, from anywhere": (NODES, 2, 0),
        "the same, 200 `<->`": (NODES, 2, 200),
        "3 parents, from the last 20": (20, 3, 0),
        "the same, 100 `<->`": (20, 3, 100),
        "the same, 900 `<->`": (20, 3, 900),
        "4 parents, from the last 100, 900 `<->`": (100, 4, 900),
        "2 parents, from the last 4, 300 `<->`": (4, 2, 300),
    }
    for name, shape in shapes.items():
        times = np.array([seconds_on(*large_graph(seed, *shape)) for seed in range(9)])
        ratios = times[:, 1:].sum(axis=1) / times[:, 0]
        medians = (f"{seconds * 1e3:.1f}" for seconds in np.median(times, axis=0))
        print_row(name, *medians, f"{statistics.median(ratios):.2f}", f"{max(ratios):.2f}")


def first_time(path, question):
    """The least seconds that a question takes on each of three models that were just loaded."""
    models = [pgm.load(path) for _ in range(3)]
    return min(timeit.repeat(lambda: question(models.pop()), "gc.enable()", number=1, repeat=3))


def seconds_on(text, x, y):
    """The seconds to load a graph from its quicker file, to identify an effect, and to adjust."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / name for name in ("graph.bn", "graph.dag")]
        for path in paths:
            pgm.save(pgm.parse(text), path)
        loading = min(best_time(pgm.load, lambda path=path: path)[0] for path in paths)
        identifying = first_time(path, lambda model: model.identify(f"P({y} | do({x}))"))
        adjusting = first_time(path, lambda model: model.adjustment_sets(x, y, limit=1))
    return loading, identifying, adjusting


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable()
    parts = {"sets": compare_sets, "effects": compare_effects, "large": compare_with_loading}
    for part in sys.argv[1:] or parts:
        parts[part]()
        print()
