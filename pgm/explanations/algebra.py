"""Derive an answer: write the product, move its sums inwards, and strike out those that are 1."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from pgm.explanations.document import Line, Piece
from pgm.explanations.product import Term
from pgm.explanations.steps import Elimination
from pgm.inference.answer import Question
from pgm.inference.conditions import Setting
from pgm.results.display import BEST_POLICY
from pgm.results.tables import Title
from pgm.text.errors import listing
from pgm_solvers.planning.plan import Plan

MAX_TERMS = 40
_ONE_BY_ONE = 6  # Up to this many sums that are 1 are struck out on a line each.
EQUALS = Piece("sign", "=")


class _Sum(NamedTuple):
    """The sum over `variables` of the product of `parts`, which is a function of `scope`."""

    variables: tuple[int, ...]
    parts: list[Term | _Sum]
    scope: Sequence[int]


def _nest(plan: Plan, terms: Sequence[Term]) -> list[Term | _Sum]:
    """Return the product with each sum moved as far inwards as the plan moves it."""
    tables: list[Term | _Sum] = list(terms)
    for variable, inputs, _, scope in plan.buckets():
        tables.append(_Sum((variable,), [tables[table] for table in sorted(inputs)], scope))
    return [tables[table] for table in sorted(plan.leftovers)]


def _nest_steps(work: Elimination) -> list[Term | _Sum]:
    """Return what the steps compute, by putting in place of each new table the sum that made it.

    The last line of the algebra is written from this, so that it cannot differ from the steps.
    """
    made: dict[Term, _Sum] = {}
    for variables, inputs, _, output in work.steps:
        made[output] = _Sum(variables, [made.get(term, term) for term in inputs], output.scope)
    return [made.get(term, term) for term in work.leftovers]


def _bracketed(pieces: Sequence[Piece]) -> list[Piece]:
    return [Piece("sign", "["), *pieces, Piece("sign", "]")]


def denominator_of(question: Question) -> str:
    """Return what normalises the answer, which is empty if that is known to be 1."""
    if not question.network.sums_to_one:
        return "Z"
    parts = question.title.given
    settings = [part for part in parts if isinstance(part, Setting) or part == BEST_POLICY]
    known = [part for part in parts if part not in settings]
    return str(Title(known, settings)) if known else ""


class Derivation:
    """The algebra of an elimination.

    The `lines` derive the answer, and `independence` is any that they show with no arithmetic.
    """

    def __init__(self, work: Elimination, question: Question, subject: str) -> None:
        self.work, self.question, self.network = work, question, work.product.network
        self.independence = ""
        self.subject = Piece("term", subject)
        self.lines = list(self._lines()) if len(work.terms) <= MAX_TERMS else []

    @property
    def denominator(self) -> str:
        """The divisor of the sum, which is empty for a count and wherever it is 1."""
        is_count = not self.work.product.kept and not self.question.events
        return "" if is_count else denominator_of(self.question)

    def _lines(self) -> Iterator[Line]:
        work, product = self.work, self.work.product
        sums_to_one = list(work.sums_to_one)
        is_short = len(product.terms) <= MAX_TERMS
        if is_short:
            terms, summed, note = product.terms, sorted(work.order), ""
        else:
            terms, summed = work.terms, sorted(set(work.order) - set(sums_to_one))
            note = f"{len(sums_to_one):,} tables are left out, since their sums are 1"
        sums = [Piece("sum", product.listed(summed))] if summed else []
        first = self._line([*sums, *(Piece("term", term.label) for term in terms)], note)
        yield first._replace(pieces=[self.subject, *first.pieces])

        # Each line's note says what was done to the line before it.
        note = "each sum moved inwards"
        if is_short and sums_to_one:
            nested = _nest(work.nested, terms)
            if len(sums_to_one) <= _ONE_BY_ONE:
                for done, variable in enumerate(sums_to_one):
                    yield self._line(self._pieces(nested, sums_to_one[:done], variable), note)
                    note = f"the sum over {self.network.shown(variable)} is 1"
            else:
                yield self._line(self._pieces(nested), note)
                names = listing([self.network.shown(variable) for variable in sums_to_one])
                note = f"the sums over {names} are 1"

        if work.steps and len(merged := work.steps[-1].variables) > 1:
            names = listing([self.network.shown(variable) for variable in merged])
            note += f"; the sums over {names} done together"
        last = self._line(self._factorised(), note if summed else "")
        if last.pieces != first.pieces:
            yield last

    def _factorised(self) -> list[Piece]:
        """Return what is left of the product, with a bracket around each independent group."""
        groups = self._groups(_nest_steps(self.work))
        pieces: list[Piece] = []
        for group in groups:
            inner = self._pieces(group)
            if len(groups) > 1 and len(inner) > 1:
                inner = _bracketed(inner)
            if pieces and "]" in (pieces[-1].text, inner[-1].text):
                pieces.append(Piece("sign", "×"))
            pieces += inner
        return pieces

    def _line(self, pieces: Sequence[Piece], note: str) -> Line:
        below = [Piece("sign", "/"), Piece("term", self.denominator)] if self.denominator else []
        return Line([EQUALS, *(pieces or [Piece("term", "1")]), *below], note)

    def _pieces(
        self, parts: Sequence[Term | _Sum], gone: Collection[int] = (), marked: int | None = None
    ) -> list[Piece]:
        """Write out the parts without the sums over `gone`, and mark the sum over `marked` as 1.

        A summation sign reaches to the end, so several side by side need brackets.
        """
        pieces = [Piece("term", part.label) for part in parts if isinstance(part, Term)]
        sums = [part for part in parts if isinstance(part, _Sum) and part.variables[0] not in gone]
        for variables, inner, _ in sums:
            sign = Piece("sum", self.work.product.listed(variables))
            run = [sign, *self._pieces(inner, gone, marked)]
            if variables == (marked,):
                run = [piece._replace(is_one=True) for piece in run]
            pieces += run if len(sums) == 1 else _bracketed(run)
        return pieces

    def _groups(self, parts: list[Term | _Sum]) -> list[list[Term | _Sum]]:
        """Split the parts into groups that share none of the variables asked about.

        If there are several, that shows an independence, which is recorded.
        """
        asked = set(self.work.product.kept) - set(self.question.conditions)
        groups: list[tuple[set[int], list[int]]] = []
        for at, part in enumerate(parts):
            variables, members = asked.intersection(part.scope), [at]
            for other in [g for g in groups if g[0] & variables or g[0] == variables]:
                groups.remove(other)
                variables, members = variables | other[0], members + other[1]
            groups.append((variables, sorted(members)))
        groups.sort(key=lambda group: min(group[0], default=-1))
        sides = [
            self.work.product.listed(sorted(variables)) for variables, _ in groups if variables
        ]
        if len(sides) < 2:
            return [parts]
        given = ", ".join(map(str, self.question.title.given))
        self.independence = " ⊥ ".join(sides) + (f" | {given}" if given else "")
        return [[parts[at] for at in members] for _, members in groups]
