"""Making one network from another, against enumeration."""

import numpy as np
from enumeration import joint, random_graph, rngs, weight
from hypothesis import given

import pgm
from pgm.language.names import Domain, Variables
from pgm.networks.network import Network
from pgm.networks.transforms import do


@given(rngs)
def test_do_gives_the_truncated_product(rng):
    graph = random_graph(rng, directed=True)
    domains = [Domain(list("xyz"[:size])) for size in graph.sizes]
    network = Network(Variables(list("ABCDEF"[: len(domains)]), domains), graph, frozenset())
    settings = {
        v: int(rng.integers(size)) for v, size in enumerate(graph.sizes) if rng.random() < 0.4
    }
    others = [factor for factor in graph.factors if factor.child not in settings]
    found = joint(do(network, settings).graph)
    for world in np.ndindex(graph.sizes):
        agrees = all(world[variable] == state for variable, state in settings.items())
        assert found[world] == agrees * np.prod([weight(factor, world) for factor in others])


def test_what_do_gives_is_a_model_like_any_other():
    text = "P(A) = 0.5  define B = not A  P(C | B) = T: 0.9 F: 0.2  style A -> B { dashed: true }"
    cut = pgm.Model(do(pgm.parse(text)._network, {1: 0}))
    assert pgm.parse(cut.to_text()).parents("B") == ()
    assert cut.probability("C") == 0.9
