"""Random causal models, and what is true of them by plain enumeration."""

import itertools
import random
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from hypothesis import strategies as st

import pgm

seeds = st.integers(0, 10**9)


class World(NamedTuple):
    """A model with every table. Variables that begin with U are written as arcs <->."""

    parents: dict
    tables: dict  # by variable, with an axis for each parent and then its own
    latent: frozenset

    @property
    def observed(self):
        return [name for name in self.parents if name not in self.latent]

    def states(self, name):
        return [f"s{state}" for state in range(self.tables[name].shape[-1])]

    def digraph(self):
        graph = nx.DiGraph([(p, child) for child in self.parents for p in self.parents[child]])
        graph.add_nodes_from(self.parents)
        return graph

    def graph(self):
        """The model as an analyst has it, with no numbers."""
        named, digraph = [name for name in self.parents if name[0] != "U"], self.digraph()
        lines = [f"var {name} in {{{', '.join(self.states(name))}}}" for name in named[::-1]]
        for name in self.parents:
            if name[0] == "U":
                lines.append("arcs " + " <-> ".join(digraph[name]))
            else:
                given = ", ".join(parent for parent in self.parents[name] if parent[0] != "U")
                lines.append(f"P({name}{given and ' | '}{given}) = ?")
        return pgm.parse("\n".join(lines + [f"latent {n}" for n in named if n in self.latent]))

    def joint(self, keep, do=None):
        """P(keep | do), where `do` has the chances of each variable that is set."""
        axis, operands = {name: at for at, name in enumerate(self.parents)}, []
        for name, table in self.tables.items():
            if name in (do or {}):
                operands += [np.array(do[name], float), [axis[name]]]
            else:
                operands += [table, [axis[each] for each in (*self.parents[name], name)]]
        return np.einsum(*operands, [axis[name] for name in keep], optimize="greedy")

    def effect(self, outcome, do, given):
        """P(outcome | do, given), where each has the number of a state by name."""
        chances = {name: np.eye(len(self.states(name)))[state] for name, state in do.items()}
        table = self.joint([*given, *outcome], chances)[tuple(given.values())]
        return table[tuple(outcome.values())] / table.sum() if table.sum() else None

    def population(self):
        """The observed distribution, as rows with fractional counts."""
        names = self.observed
        frame = pd.DataFrame(itertools.product(*map(self.states, names)), columns=names)
        return frame.assign(n=self.joint(names).ravel())


def random_world(seed, most=6, zeros=0.0):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    names = [f"V{number}" for number in range(rng.randint(3, most))]
    density, confounding = rng.choice([0.3, 0.5, 0.7]), rng.choice([0.1, 0.25, 0.4])
    pairs = [pair for pair in itertools.combinations(names, 2) if rng.random() < confounding][:7]
    parents = {f"U{number}": [] for number in range(len(pairs))}
    for at, name in enumerate(names):
        arcs = [other for other in names[:at] if rng.random() < density]
        parents[name] = arcs + [f"U{number}" for number, pair in enumerate(pairs) if name in pair]
    sizes = {name: 3 if name[0] == "V" and rng.random() < 0.2 else 2 for name in parents}
    tables = {}
    for name, own in parents.items():
        rows = (
            numbers.dirichlet(np.full(sizes[name], 0.7), [sizes[parent] for parent in own]) + 0.01
        )
        rows[(numbers.random(rows.shape) < zeros) & (rows < rows.max(-1, keepdims=True))] = 0
        tables[name] = rows / rows.sum(-1, keepdims=True)
    latent = {name for name in parents if name[0] == "U"}
    latent.update(rng.sample(names, rng.randint(0, min(2, len(names) - 3))))
    return World(parents, tables, frozenset(latent))


def random_query(world, rng):
    """An outcome, what is set and what is given, each as the number of a state by name."""
    names = rng.sample(world.observed, len(world.observed))
    if rng.random() < 0.7:  # The outcome then comes last, where it is likely to be affected.
        names.sort(key=lambda name: name != world.observed[-1])
    parts, states = [], {name: rng.randrange(len(world.states(name))) for name in names}
    for count in (1 + (rng.random() < 0.2), 1 + (rng.random() < 0.3), rng.choice([0, 0, 1, 2])):
        count = min(count, len(names) - (not parts))
        parts.append({name: states[name] for name in names[:count]})
        names = names[count:]
    return parts


def written(outcome, do, given):
    before, setting, seen = (
        ", ".join(f"{name}=s{state}" for name, state in part.items())
        for part in (outcome, do, given)
    )
    return f"P({before} | do({setting}){seen and ', '}{seen})"
