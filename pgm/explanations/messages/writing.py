"""Write the working on a junction tree as a document."""

from collections.abc import Iterator, Sequence
from itertools import islice

from pgm.explanations.algebra import EQUALS
from pgm.explanations.arithmetic import Shown, figure
from pgm.explanations.document import Block, Heading, Line, Piece
from pgm.explanations.messages.passing import Message
from pgm.explanations.messages.working import MessagePassing
from pgm.explanations.product import Term
from pgm.explanations.working import grid, outcome_of
from pgm.graphs.triangulation import Link
from pgm.results.display import show_count
from pgm.results.junction_trees import as_set
from pgm.results.tables import Marginals, Name, Title
from pgm.text.errors import listing, plural

MAX_ITEMS = 60
"""The most links, eliminations, cliques or marginals that are listed, and messages each way."""
_MAX_FACTORS = 12
"""The most tables of one product that are written out."""

_PASSES = {
    "Collect": "A clique sends towards the root once it has heard from all its other neighbours.",
    "Distribute": "The messages go back out. None includes the one that came from its receiver.",
}


class Writer:
    """The sections of the document, each of which says what it leaves out."""

    def __init__(self, working: MessagePassing) -> None:
        self.working, self.network, self.numbers = working, working.network, working.numbers
        self.tree, self.passing = working.tree, working.passing

    def blocks(self) -> Iterator[Block]:
        yield from self._moralising()
        yield from self._triangulating()
        yield from self._tree()
        yield from self._potentials()
        yield from self._messages()
        yield from self._beliefs()
        yield from self._answer()

    def _set(self, variables: Sequence[int]) -> str:
        return as_set([self.network.variables.names[variable] for variable in variables])

    def _link(self, link: Link) -> str:
        return " -- ".join(map(self.network.shown, link))

    def _moralising(self) -> Iterator[Block]:
        network, marriages = self.network, list(self.working.marriages())
        yield Heading("Moralise")
        for variable in sorted(self.working.product.settings):
            yield f"{network.shown(variable)} is set, so the arcs into it are cut."
        if not any(map(network.parents, network.cpds)):
            yield "There are no arcs. Two variables are joined if they share a table."
        elif marriages:
            count = plural(len(marriages), "link")
            yield f"Join the parents of each variable, and drop the arrows. That adds {count}:"
        else:
            yield "No parents of one child are left to join, so only the arrows are dropped."
        for link, child in marriages[:MAX_ITEMS]:
            yield f"{self._link(link)}, which are parents of {network.shown(child)}"
        yield from _left_out(len(marriages), "link")
        for scope in self.working.joined_up:
            yield f"The question needs {self._set(scope)} in one clique, so they are joined too."

    def _triangulating(self) -> Iterator[Block]:
        triangulation, maximal = self.tree.triangulation, set(self.tree.cliques)
        yield Heading("Triangulate")
        yield "Eliminate each variable in turn, and join the neighbours that it has left."
        for variable, _, _, neighbours in triangulation.buckets[:MAX_ITEMS]:
            clique = tuple(sorted([variable, *neighbours]))
            outcome = "" if clique in maximal else ", which lies within an earlier clique"
            if links := triangulation.fill_in[variable]:
                outcome = f", and adds {listing(list(map(self._link, links)), most=4)}"
            yield f"{self.network.shown(variable)} gives {self._set(clique)}{outcome}."
        yield from _left_out(len(triangulation.buckets), "variable")
        if count := sum(map(len, triangulation.fill_in.values())):
            added = plural(count, "link")
            yield f"With {added} of fill-in, every cycle of four or more has a chord."
        else:
            yield "There is no fill-in: every cycle of four or more had a chord already."

    def _tree(self) -> Iterator[Block]:
        tree = self.tree
        yield Heading("The junction tree")
        for clique, parent in enumerate(tree.parents[:MAX_ITEMS]):
            own, shared = self._set(tree.cliques[clique]), self._set(tree.separator(clique, parent))
            yield f"Clique {clique + 1}, {own}, is joined to clique {parent + 1} by {shared}."
        yield from _left_out(len(tree.parents), "edge")
        yield f"Clique {tree.root + 1}, {self._set(tree.cliques[tree.root])}, is the root."
        if not all(tree.separator(*edge) for edge in enumerate(tree.parents)):
            yield "An empty separator joins parts that share no variable. Its messages are numbers."
        largest = show_count(max(map(tree.cells, range(len(tree.cliques)))))
        yield f"Width: {tree.triangulation.width}. Largest table: {largest} cells."

    def _potentials(self) -> Iterator[Block]:
        passing = self.passing
        yield Heading("The potentials")
        yield "Each table goes to the smallest clique that holds its variables."
        pairs = list(islice(zip(passing.potentials, passing.assigned, strict=True), MAX_ITEMS))
        for term in (term for _, terms in pairs for term in terms[:_MAX_FACTORS] if term.meaning):
            yield f"{term.label} stands for {term.meaning}."
        for potential, terms in pairs:
            yield from self._product(potential, terms)
        yield from _left_out(len(passing.potentials), "potential")

    def _product(self, output: Term, terms: Sequence[Term]) -> Iterator[Block]:
        """Yield the equation of a table that is a product, and their numbers side by side."""
        yield _equation(output.label, terms)
        if self.numbers:
            beside = terms if 1 < len(terms) <= _MAX_FACTORS else ()
            yield from grid(self.numbers.show([*beside, output], output.scope))

    def _messages(self) -> Iterator[Block]:
        messages, half = self.passing.messages, len(self.tree.parents)
        if not messages:
            yield Heading("The messages")
            yield "There is only one clique, so there are none."
            return
        for start, (heading, rule) in zip((0, half), _PASSES.items(), strict=True):
            yield Heading(heading)
            yield rule
            for at in range(start, start + min(half, MAX_ITEMS)):
                yield from self._message(at + 1, messages[at])
            yield from _left_out(half, "message")

    def _message(self, number: int, message: Message) -> Iterator[Block]:
        sender, receiver, summed, table = message
        inputs = self.passing.inputs(sender, receiver)
        yield Heading(f"Message {number}: from clique {sender + 1} to clique {receiver + 1}")
        yield _equation(table.label, inputs, self.working.product.listed(summed))
        if self.numbers and 1 < len(inputs) <= _MAX_FACTORS:
            yield from grid(self.numbers.show_product(inputs, self.tree.cliques[sender]))
        if self.numbers:
            yield from grid(self.numbers.show([table], table.scope))

    def _beliefs(self) -> Iterator[Block]:
        working, passing = self.working, self.passing
        cliques: Sequence[int] = range(len(passing.beliefs))
        yield Heading("The beliefs")
        yield "A clique's belief is its potential times all the messages that it has received."
        if working.is_query:
            cliques = [self.tree.home(working.asked)]
            yield f"Clique {cliques[0] + 1} is the smallest that holds all that is asked about."
        for clique in cliques[:MAX_ITEMS]:
            yield from self._product(passing.beliefs[clique], passing.inputs(clique))
        yield from _left_out(len(cliques), "belief")
        if self.numbers and not working.question.conditions:
            total = figure(self.numbers.total)
            below = f"{working.denominator} = " if working.denominator else ""
            yield f"The entries of each belief add up to {below}{total}."

    def _answer(self) -> Iterator[Block]:
        working = self.working
        yield Heading("The answer")
        yield from self._query() if working.is_query else self._marginals()
        if working.obstacle:
            yield working.obstacle

    def _reading(self, variables: Sequence[int], shown: Sequence[int]) -> Line:
        """Return the equation that reads the distribution of some variables off a belief."""
        working, belief = self.working, self.passing.beliefs[self.tree.home(variables)]
        subject = Title([Name(self.network.variables.names[v]) for v in shown], working.given)
        summed = working.product.listed([v for v in belief.scope if v not in variables])
        pieces = _equation(str(subject), [belief], summed).pieces
        if working.denominator:
            pieces = [*pieces, Piece("sign", "/"), Piece("term", working.denominator)]
        return Line(pieces)

    def _query(self) -> Iterator[Block]:
        working, question = self.working, self.working.question
        if shown := [v for v in working.product.kept if v not in question.conditions]:
            yield self._reading(working.asked, shown)
        if not self.numbers or isinstance(working.answer, Marginals):
            return
        if working.denominator or question.events:  # Otherwise the sum is the answer itself.
            yield from grid(self.numbers.show_sum(working.asked))
        if question.conditions and working.denominator:
            yield f"For each case, dividing by the sum, {working.denominator}, normalises them."
        if question.events:
            yield "Add the entries in which the event holds, and divide by the sum of them all."
        if isinstance(outcome := outcome_of(working.answer, working.title), Shown):
            yield from grid(outcome)
        else:
            yield Line([Piece("term", working.title), EQUALS, Piece("term", outcome)])

    def _marginals(self) -> Iterator[Block]:
        found, names = self.working.answer, self.network.variables.names
        unknown = self.working.unobserved
        if not unknown:
            yield "Every variable is given, so no marginal is left to find."
        for variable in unknown[:MAX_ITEMS]:
            yield self._reading([variable], [variable])
            if isinstance(found, Marginals):
                outcome = outcome_of(found[names[variable]], "P")
                assert isinstance(outcome, Shown)
                yield from grid(outcome)
        yield from _left_out(len(unknown), "marginal")


def _equation(subject: str, terms: Sequence[Term], summed: str = "") -> Line:
    """Return the line that gives the subject as a product, with any sum over it."""
    factors = [Piece("term", term.label) for term in terms[:_MAX_FACTORS]] or [Piece("term", "1")]
    if len(terms) > _MAX_FACTORS:
        factors.append(Piece("term", f"… and {len(terms) - _MAX_FACTORS:,} more"))
    sums = [Piece("sum", summed)] if summed else []
    return Line([Piece("term", subject), EQUALS, *sums, *factors])


def _left_out(count: int, noun: str) -> Iterator[Block]:
    """Say how many of a list were not shown, if any."""
    if count > MAX_ITEMS:
        yield f"Abridged: these are the first {MAX_ITEMS} of {plural(count, noun)}."
