"""Work one question through: its algebra, its steps, its numbers and its answer."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import Any

from pgm.explanations.algebra import EQUALS, MAX_TERMS, Derivation
from pgm.explanations.arithmetic import MAX_ENTRIES, Arithmetic, Shown, figure
from pgm.explanations.document import (
    Block,
    Grid,
    Heading,
    Line,
    Piece,
)
from pgm.explanations.product import Product
from pgm.explanations.steps import Elimination, Step
from pgm.inference import answer, counting
from pgm.inference.answer import Question
from pgm.inference.engine import Engine, undecided
from pgm.language.names import quote, quote_state
from pgm.results.counts import Count
from pgm.results.display import show_count
from pgm.results.tables import Name, Table, Title
from pgm.results.values import Probability
from pgm.text.errors import listing, plural
from pgm_solvers.ir.factors import is_unknown, is_weighted
from pgm_solvers.runtime.limits import OverBudget

MAX_STEPS = 100


class Working:
    """The algebra, the steps, the numbers and the answer of one question.

    A question with neither targets nor events is a count. The other arguments are as in
    `Elimination`. Unless `merge_last_sums` says otherwise, only a count merges its last sums: it
    ends by adding up the entries of one table.
    """

    def __init__(
        self,
        engine: Engine,
        question: Question,
        first: Sequence[int],
        *,
        exact: bool,
        order: Sequence[int] = (),
        keep_barren: bool = False,
        merge_last_sums: bool | None = None,
    ) -> None:
        self.network, self.question = engine.network, question
        self.first, self.exact = first, exact
        self.is_count = not (question.scope or question.events)
        self.keep_barren = keep_barren
        self.merge_last_sums = self.is_count if merge_last_sums is None else merge_last_sums
        with engine.answering(question.given, signed=self.is_count):
            self.work = work = Elimination(
                Product(engine, question),
                first,
                order,
                keep_barren=keep_barren,
                merge_last_sums=self.merge_last_sums,
            )
            self.best_width = work.width
            if first:
                unforced = Elimination(Product(engine, question), (), keep_barren=keep_barren)
                self.best_width = min(self.best_width, unforced.width)
            if keep_barren:  # Going from the leaves up is no longer free of cost.
                self.best_width = min(self.best_width, work.free_width())
            factors = [term.factor for term in work.terms if term.factor]
            for factor in filter(is_unknown, factors):
                if factor.child in self.network.decisions:
                    raise undecided(self.network, factor.child)
            self.missing = [self.network.meaning(f) for f in factors if is_unknown(f)]
            self.answer: Count | Probability | Table | None = None
            self.numbers: Arithmetic | None = None
            if not self.missing:
                # Counts are shown as integers, and signed weights could cancel in floats.
                needs_fractions = self.network.is_signed or not any(map(is_weighted, factors))
                with suppress(OverBudget):
                    self.numbers = Arithmetic(work, exact=exact or needs_fractions)
        if self.numbers and self.is_count:
            self.answer = counting.count(engine, question.given, None, exact=exact)
        elif self.numbers:
            self.answer = answer.answer(engine, question, exact=exact)
        asked = [v for v in work.product.kept if v not in question.conditions]
        names = [Name(self.network.variables.names[variable]) for variable in asked]
        self.subject = "Z" if self.is_count else str(Title(names, question.title.given))
        self.title = "Z" if self.is_count else str(question.title)
        self.derivation = Derivation(work, question, self.subject)

    @property
    def outcome(self) -> Shown | str:
        """The answer as a table or as the text of a number, which is empty if there is none."""
        return outcome_of(self.answer, self.title)

    def equation(self, step: Step) -> Line:
        summed = Piece("sum", self.work.product.listed(step.variables))
        terms = (Piece("term", term.label) for term in step.inputs)
        return Line([Piece("term", step.output.label), EQUALS, summed, *terms])

    def blocks(self) -> Iterator[Block]:
        yield from self._algebra()
        yield from self._arithmetic()
        yield from self._cost()
        yield from self._answer()

    def _algebra(self) -> Iterator[Block]:
        yield Heading("The algebra")
        if not self.derivation.lines:
            yield f"It is left out, since the product has more than {MAX_TERMS} tables."
            return
        yield from (f"{t.label} stands for {t.meaning}." for t in self.work.terms if t.meaning)
        yield from self.derivation.lines
        if self.derivation.independence:
            yield f"Each has a factor to itself, so {self.derivation.independence}."

    def _arithmetic(self) -> Iterator[Block]:
        steps = self.work.steps
        for number, step in enumerate(steps[:MAX_STEPS]):
            names = listing([self.network.shown(variable) for variable in step.variables])
            yield Heading(f"Step {number + 1}: sum out {names}")
            yield self.equation(step)
            for shown in self.numbers.steps[number] if self.numbers else ():
                yield from grid(shown)
            if step.variables[0] in self.work.ones:
                yield f"{step.output.label} is always 1, since each row of a P(…) table sums to 1."
        if len(steps) > MAX_STEPS:
            yield f"The other {plural(len(steps) - MAX_STEPS, 'step')} are left out."
        if self.numbers and (self.work.product.kept or len(self.work.leftovers) != 1):
            yield Heading("Multiply what is left")
            yield from grid(self.numbers.last)
            if below := self.derivation.denominator:
                if self.question.conditions:
                    yield f"For each case, dividing by the sum, {below}, normalises the entries."
                else:
                    total = figure(self.numbers.total)
                    yield f"The entries sum to {below} = {total}. Dividing by that normalises them."

    def _cost(self) -> Iterator[Block]:
        work = self.work
        yield Heading("The cost")
        over = f", over {work.product.listed(work.largest)}" if 0 < len(work.largest) <= 12 else ""
        yield f"Largest table: {show_count(work.cells(work.largest))} cells{over}."
        in_steps = f" in {plural(len(work.steps), 'step')}" if len(work.steps) < work.sums else ""
        trivial = f", and {len(work.sums_to_one):,} more that are 1" if work.sums_to_one else ""
        yield f"Sums: {work.sums:,}{in_steps}{trivial}."
        yield f"Width of this order: {work.width}. Best found: {self.best_width}."

    def _answer(self) -> Iterator[Block]:
        yield Heading("The answer")
        if isinstance(outcome := self.outcome, Shown):
            yield from grid(outcome)
        elif outcome:
            if not self.is_count:
                yield f"Of {self.subject}, add the entries in which the event holds."
            yield Line([Piece("term", self.title), EQUALS, Piece("term", outcome)])
        elif self.missing:
            yield f"The arithmetic needs numbers for {listing(self.missing)}."
        else:
            yield "The arithmetic is left out: its tables are too large for the memory budget."
        if (lines := self.derivation.lines) and not self.work.steps and self.title == self.subject:
            # Only the first line begins with its subject.
            pieces = lines[0].pieces[1:] if len(lines) == 1 else lines[-1].pieces
            if [piece.text for piece in pieces[1:]] != [self.title] and not self.is_count:
                yield Line([Piece("term", self.title), *pieces])

    def to_json(self) -> dict[str, Any]:
        work, names = self.work, self.network.variables.names
        shown = self.numbers.steps if self.numbers else [(None, None)] * len(work.steps)
        steps = [
            {
                "sum_out": [names[variable] for variable in step.variables],
                "inputs": [term.label for term in step.inputs],
                "output": step.output.label,
                "product": product and product.to_json(),
                "table": output and output.to_json(),
            }
            for step, (product, output) in zip(work.steps, shown, strict=True)
        ]
        return {
            "query": self.title,
            "algebra": [str(line) for line in self.derivation.lines],
            "independence": self.derivation.independence or None,
            "sums_to_one": [names[variable] for variable in work.sums_to_one],
            "steps": steps,
            "largest_table": work.cells(work.largest),
            "sums": work.sums,
            "width": work.width,
            "best_width": self.best_width,
            "answer": None if self.answer is None else self.answer.to_json(),
        }


def outcome_of(found: Count | Probability | Table | None, label: str) -> Shown | str:
    """Return an answer as a table with this label, or as the text of a number, or as no text."""
    match found:
        case Table():
            cells = islice(product(*found.states), MAX_ENTRIES)
            states = [tuple(map(quote_state, cell)) for cell in cells]
            entries = [(label, found.values.ravel()[:MAX_ENTRIES].tolist())]
            return Shown([*map(quote, found.variables)], states, entries, found.values.size)
        case Probability():
            return figure(found.value)
    return "" if found is None else found.text


def grid(shown: Shown) -> Iterator[Block]:
    keys = zip(shown.variables, zip(*shown.states, strict=True), strict=True)
    rows = [[name, *states] for name, states in keys]
    rows += [[label, *map(figure, values)] for label, values in shown.tables]
    yield Grid(rows, len(shown.variables))
    if shown.cells > len(shown.states):
        yield f"Abridged: these are the first {len(shown.states)} of {shown.cells:,} entries."
