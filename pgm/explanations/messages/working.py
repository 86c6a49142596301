"""Work one question through on a junction tree, from the graph to the answer."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np

from pgm.explanations.algebra import denominator_of
from pgm.explanations.messages.calibration import Calibration, is_quick
from pgm.explanations.messages.passing import Passing, tree_for
from pgm.explanations.product import Product, Term
from pgm.graphs.junction_trees import by_name
from pgm.graphs.triangulation import Link
from pgm.inference import answer
from pgm.inference.answer import Question
from pgm.inference.conditions import Setting, fixed_by, with_assumptions
from pgm.inference.engine import Engine, undecided
from pgm.results.display import json_number
from pgm.results.tables import Marginals, Table, Title
from pgm.results.values import Probability
from pgm.text.errors import listing
from pgm_solvers.ir.factors import is_unknown, is_weighted
from pgm_solvers.runtime.limits import OverBudget


class MessagePassing:
    """The tree, the messages, the numbers and the answer of one question.

    A question with neither targets nor events asks for every marginal. The variables in `first`
    are eliminated first. If there are no `numbers`, then `obstacle` says why.
    """

    def __init__(
        self, engine: Engine, question: Question, first: Sequence[int], *, exact: bool
    ) -> None:
        self.engine, self.network, self.question = engine, engine.network, question
        self.exact = exact
        self.numbers: Calibration | None = None
        self.answer: Marginals | Probability | Table | None = None
        self.obstacle = ""
        with engine.answering(question.given):
            self.product = Product(engine, question, restricts=False)
            self.asked = tuple(sorted(self.product.kept))
            self.tree = tree_for(engine, question.given, first, self.asked)
            self.passing = Passing(self.product, self.tree)
            self._calibrate()
        self.is_query = bool(question.scope or question.events)
        if self.numbers and self.is_query:
            self.answer = answer.answer(engine, question, exact=exact)
        elif self.numbers:
            self.answer = self._marginals(self.numbers)
        self.given = question.title.given
        self.title = str(question.title if self.is_query else Title(["·"], self.given))
        self.denominator = denominator_of(question)

    def _calibrate(self) -> None:
        network = self.network
        factors = [term.factor for term in self.product.terms if term.factor]
        unknown = list(filter(is_unknown, factors))
        if missing := [network.meaning(f) for f in unknown if f.child not in network.decisions]:
            self.obstacle = f"The arithmetic needs numbers for {listing(missing)}."
            return
        if decisions := [factor.child for factor in unknown if factor.child is not None]:
            raise undecided(network, decisions[0])
        self.obstacle = "The arithmetic is left out: its tables are too large to work in full."
        # The messages of a formula are counts, which are shown as integers.
        exact = self.exact or not any(map(is_weighted, factors))
        if is_quick(self.passing, exact=exact):
            with suppress(OverBudget):
                self.numbers, self.obstacle = Calibration(self.passing, exact=exact), ""

    def _marginals(self, numbers: Calibration) -> Marginals:
        network, given = self.network, self.question.given
        self.engine.warn_of_guesswork(given, None)
        values = np.concatenate(list(map(numbers.marginal, range(len(network.variables)))))
        values = values if self.exact else values.astype(float)
        return Marginals(network.variables, values, with_assumptions(network, given))

    def marriages(self) -> Iterator[tuple[Link, int]]:
        """Yield each link that moralising adds, with the first child that its ends share."""
        settings = [each for each in self.question.given if isinstance(each, Setting)]
        factors = self.engine.graph(settings).factors
        families = [(f.child, f.scope[:-1]) for f in factors if f.child is not None]
        joined = {(min(p, child), max(p, child)) for child, parents in families for p in parents}
        for factor in (f for f in factors if f.child is None):
            joined.update(combinations(sorted(factor.scope), 2))
        for child, parents in families:
            for link in combinations(sorted(parents), 2):
                if link not in joined:
                    joined.add(link)
                    yield link, child

    @property
    def joined_up(self) -> list[Sequence[int]]:
        """The sets of variables that had to be joined for a formula or the query, if any."""
        extra = self.tree.triangulation.scopes[len(self.network.graph.factors) :]
        return [sorted(scope) for scope in extra if len(scope) > 1]

    @property
    def unobserved(self) -> list[int]:
        """The variables that the evidence leaves with more than one state."""
        known = fixed_by(self.question.given)
        return [v for v in range(len(self.network.variables)) if v not in known]

    def to_json(self) -> dict[str, Any]:
        passing, tree, names = self.passing, self.tree, self.network.variables.names

        def table(term: Term) -> dict[str, Any] | None:
            return self.numbers.show([term], term.scope).to_json() if self.numbers else None

        potentials = [
            {"inputs": [term.label for term in terms], "output": own.label, "table": table(own)}
            for own, terms in zip(passing.potentials, passing.assigned, strict=True)
        ]
        messages = [
            {
                "from": sender,
                "to": receiver,
                "sum_out": [names[variable] for variable in summed],
                "output": own.label,
                "table": table(own),
            }
            for sender, receiver, summed, own in passing.messages
        ]
        fill_in = (link for links in tree.triangulation.fill_in.values() for link in links)
        return {
            "query": self.title,
            "answer": None if self.answer is None else self.answer.to_json(),
            "married": [[names[a], names[b]] for (a, b), _ in self.marriages()],
            "fill_in": [[names[a], names[b]] for a, b in fill_in],
            **by_name(self.network, tree).to_json(),
            "largest_table": max(map(tree.cells, range(len(tree.cliques)))),
            "potentials": potentials,
            "messages": messages,
            "beliefs": list(map(table, passing.beliefs)),
            "total": json_number(self.numbers.total) if self.numbers else None,
        }
