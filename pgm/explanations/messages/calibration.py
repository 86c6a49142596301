"""Pass the messages with the textbook's factors, and keep every table to be shown."""

import math
from collections.abc import Sequence

import numpy as np

from pgm.explanations.arithmetic import Shown, factor_of, require_room, side_by_side
from pgm.explanations.messages.passing import Passing
from pgm.explanations.product import Term
from pgm_solvers.ir.arithmetic import Array, Number, Wide, plain, to_fractions
from pgm_solvers.ir.factors import Table
from pgm_solvers.runtime.limits import ZeroWeight, check_time
from pgm_solvers.textbook.factor import Factor, product
from pgm_solvers.textbook.messages import beliefs, shafer_shenoy

_MAX_PRODUCTS = 50_000_000
"""The most products of floats that are worked, which take a few seconds."""
_COST_OF_A_FRACTION, _COST_OF_A_TABLE = 100, 1000
"""How many such products take as long as one of fractions, and as beginning on a table."""
_MAX_AXES = 32  # the most that every version of NumPy allows


def is_quick(passing: Passing, *, exact: bool) -> bool:
    """Say whether the messages can be passed in a few seconds.

    A clique with d neighbours multiplies d tables for each of its d messages. A noisy-OR or a
    formula must first be written out as a table, which is done in fractions.
    """
    tree, sizes = passing.tree, passing.product.network.graph.sizes
    rules = (term for term in passing.product.terms if not isinstance(term.factor, Table))
    cost = sum(_COST_OF_A_FRACTION * math.prod(sizes[v] for v in term.scope) for term in rules)
    for clique, neighbours in enumerate(tree.neighbours):
        tables = (len(neighbours) + 1) ** 2 + len(passing.assigned[clique])
        cost += tables * (
            tree.cells(clique) * (_COST_OF_A_FRACTION if exact else 1) + _COST_OF_A_TABLE
        )
    return cost <= _MAX_PRODUCTS and tree.triangulation.width < _MAX_AXES


class Calibration:
    """The numbers of every potential, message and belief. Each belief adds up to `total`."""

    def __init__(self, passing: Passing, *, exact: bool) -> None:
        self.passing, self.exact, tree = passing, exact, passing.tree
        self.network = passing.product.network
        require_room(sum(map(tree.cells, range(len(tree.cliques)))), exact=exact)
        self._factors = {
            term: factor_of(term, passing.product, exact=exact) for term in passing.product.terms
        }
        potentials = list(map(self._potential, range(len(tree.cliques))))
        sent = shafer_shenoy(potentials, tree.schedule)
        check_time()
        self._factors |= zip(passing.potentials, potentials, strict=True)
        self._factors |= {each.table: sent[each.sender, each.receiver] for each in passing.messages}
        self._factors |= zip(passing.beliefs, beliefs(potentials, sent), strict=True)
        self.total: Number = self.summed_to(()).values.item()
        if not self.total:
            raise ZeroWeight

    def _potential(self, clique: int) -> Factor:
        """Return the product of a clique's tables, spread over all of its variables."""
        check_time()
        scope = self.passing.tree.cliques[clique]
        ones = np.ones([self.network.graph.sizes[variable] for variable in scope])
        unit = Factor(scope, to_fractions(ones) if self.exact else Wide.of(ones))
        return product([unit, *(self._factors[term] for term in self.passing.assigned[clique])])

    def summed_to(self, variables: Sequence[int]) -> Factor:
        """Return the belief of the smallest clique with these variables, less all its others."""
        belief = self._factors[self.passing.beliefs[self.passing.tree.home(variables)]]
        return belief.sum_out(*(v for v in belief.scope if v not in variables))

    def marginal(self, variable: int) -> Array:
        """Return the posterior probability of each state of a variable."""
        weights = self.summed_to([variable]).values
        return plain(weights / weights.sum((0,), keepdims=True))

    def show(self, terms: Sequence[Term], scope: Sequence[int]) -> Shown:
        """Return the first entries of some of the tables, spread over these variables."""
        return side_by_side(self.network, scope, [(t.symbol, self._factors[t]) for t in terms])

    def show_product(self, terms: Sequence[Term], scope: Sequence[int]) -> Shown:
        """Do as `show` does, and add the product of the tables."""
        shown, multiplied = self.show(terms, scope), product([self._factors[t] for t in terms])
        shown.tables.extend(side_by_side(self.network, scope, [("product", multiplied)]).tables)
        return shown

    def show_sum(self, variables: Sequence[int]) -> Shown:
        """Return the first entries of a belief that has been summed down to these variables."""
        return side_by_side(self.network, variables, [("sum", self.summed_to(variables))])
