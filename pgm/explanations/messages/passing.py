"""Plan the messages of a junction tree, and name their tables. No numbers are needed for that."""

from collections.abc import Sequence
from typing import NamedTuple

from pgm.explanations.product import Product, Term
from pgm.graphs.junction_trees import CliqueTree, clique_tree
from pgm.inference.conditions import Condition, Setting, Weighting
from pgm.inference.engine import Engine
from pgm.text.errors import Error


def tree_for(
    engine: Engine, given: Sequence[Condition], first: Sequence[int], asked: Sequence[int] = ()
) -> CliqueTree:
    """Return the junction tree on which a question is answered.

    An observation leaves the model's own tree as it is. An intervention cuts arcs. A formula in the
    evidence needs a clique with all of its variables, and so do those that are `asked` about.
    """
    if not engine.network.graph.sizes:
        raise Error("this model has no variables, so it has no cliques.")
    graph = engine.graph([condition for condition in given if isinstance(condition, Setting)])
    formulas = [condition.factor.scope for condition in given if isinstance(condition, Weighting)]
    with engine.refusals():
        return clique_tree(engine.network, graph, first, [*formulas, asked])


class Message(NamedTuple):
    """What one clique sends to another: a table over their separator."""

    sender: int
    receiver: int
    summed: tuple[int, ...]  # the sender's variables that the receiver lacks
    table: Term


class Passing:
    """The tables of the Shafer-Shenoy algorithm, for a product on its junction tree.

    For each clique, `assigned` has the model's tables that it is given, `potentials` their product,
    and `beliefs` what it knows in the end. The `messages` are in the order in which they are sent.
    """

    def __init__(self, product: Product, tree: CliqueTree) -> None:
        self.product, self.tree = product, tree
        self.assigned: list[list[Term]] = [[] for _ in tree.cliques]
        for term in product.terms:
            self.assigned[tree.home(term.scope)].append(term)
        symbols = product.symbols
        self.potentials = [product.term(symbols.for_potential(), own) for own in tree.cliques]
        self.beliefs = [product.term("belief", clique) for clique in tree.cliques]
        self.messages: list[Message] = []
        self._received: list[list[Message]] = [[] for _ in tree.cliques]
        for sender, receiver in tree.schedule:
            separator = tree.separator(sender, receiver)
            summed = tuple(v for v in tree.cliques[sender] if v not in separator)
            table = product.term(symbols.for_message(), separator)
            self.messages.append(Message(sender, receiver, summed, table))
            self._received[receiver].append(self.messages[-1])

    def inputs(self, clique: int, receiver: int | None = None) -> list[Term]:
        """Return what a clique multiplies for its message to a receiver, or else for its belief."""
        others = (each.table for each in self._received[clique] if each.sender != receiver)
        return [self.potentials[clique], *others]
