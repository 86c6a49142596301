"""The statements of a network build the same network again."""

import numpy as np
import pytest
from enumeration import joint, random_graph, rngs
from hypothesis import given
from recording import MODELS, VERSION_1
from texts import statements_of, written_out

import pgm
from pgm.formats.files import bundled
from pgm.language.names import Domain, Variables
from pgm.networks.building.builder import build
from pgm.networks.network import Network


def rebuilt(model):
    return pgm.Model(build(statements_of(model)))


@pytest.mark.parametrize("name", [*bundled(), *MODELS])
def test_every_kind_of_statement(name):
    model = pgm.load(VERSION_1 / f"{name}.bn" if name in MODELS else name)
    assert written_out(rebuilt(model)) == written_out(model)


def test_hidden_variables_and_negative_weights():
    model = pgm.load(VERSION_1 / "projected.cnf")
    assert rebuilt(model).variables == model.variables
    assert rebuilt(model).count(exact=True) == model.count(exact=True) != 0


def test_a_default_row_is_not_spelt_out():
    model = pgm.parse("P(X[1..12]) = 0.5  P(Y | X[1..12]) = TTTTTTTTTTTT: 0.9  else: 0.1")
    assert len(statements_of(model)[-1].body) == 2
    assert rebuilt(model).table("Y") == model.table("Y")


@given(rngs)
def test_random_graphs_keep_every_weight(rng):
    graph = random_graph(rng, directed=bool(rng.integers(2)))
    domains = [Domain([f"s{state}" for state in range(size)]) for size in graph.sizes]
    network = Network(
        Variables([f"v{v}" for v in range(len(domains))], domains), graph, frozenset()
    )
    assert np.array_equal(joint(build(statements_of(pgm.Model(network))).graph), joint(graph))
