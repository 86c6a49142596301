"""The textbook's messages, on trees of cliques that are made here and not by the planner."""

import numpy as np
import pytest
from enumeration import joint, summed

from pgm_solvers.ir.factors import Cells, FactorGraph, Table
from pgm_solvers.textbook.factor import Factor
from pgm_solvers.textbook.messages import beliefs, shafer_shenoy


@pytest.mark.parametrize("seed", range(20))
def test_each_belief_is_the_marginal_of_its_clique(seed):
    rng = np.random.default_rng(seed)
    # Each new clique has one new variable, and some of an earlier clique's.
    cliques, parents = [(0, 1)], {}
    for new in range(2, 7):
        parents[len(cliques)] = parent = int(rng.integers(len(cliques)))
        cliques.append((*(v for v in cliques[parent] if rng.random() < 0.6), new))
    numbers = [rng.integers(0, 5, [2] * len(clique)).astype(float) for clique in cliques]
    potentials = list(map(Factor.exact, cliques, numbers))
    collect = list(parents.items())[::-1]
    sent = shafer_shenoy(potentials, [*collect, *((b, a) for a, b in reversed(collect))])

    for (sender, receiver), message in sent.items():
        assert set(message.scope) == set(cliques[sender]) & set(cliques[receiver])
    whole = joint(FactorGraph((2,) * 7, tuple(map(Table, cliques, map(Cells, numbers)))))
    for clique, belief in zip(cliques, beliefs(potentials, sent), strict=True):
        assert belief.scope == clique
        assert (belief.values == summed(whole, clique)).all()
