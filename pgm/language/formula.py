"""Give formulas their meaning over a model's variables, and write them out again."""

import math
import re
from collections.abc import Iterator, Mapping

from pgm.language.intervals import read_numeral
from pgm.language.names import BOOLEAN, INTEGER, Variables, quote, quote_state
from pgm.language.ordering import Exact, require_whole_ranges, states_where
from pgm.language.syntax import Formula, Operation, Word
from pgm.text.errors import Error, Mismatch, Place
from pgm_solvers.ir.factors import Lookup, Tally, Term
from pgm_solvers.ir.terms import TRUE, is_in, negate

COUNTERS = ("exactly", "at_least", "at_most")
"""The operators that count how many of their operands are true."""

_COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
_TOO_LARGE = 10**15
"""The least number that a sum may not reach."""
_LOOSEST_FIRST = ["<=>", "=>", "or", "xor", "and", "not", "=", "+", "*", "-"]
"""The operators by precedence. An operator's rank is its position here."""
_ARITHMETIC = ("+", "-", "*")
"""The operators that make a sum. The first operand of * is a whole number."""
_RANK_OF_OR = _LOOSEST_FIRST.index("or")
_RANK_OF_AND = _LOOSEST_FIRST.index("and")


def words(formula: Formula) -> Iterator[Word]:
    """Yield the words of the formula that could be variables."""
    if isinstance(formula, Word):
        if not formula.literal:
            yield formula
        return
    # The operands of "in" after the first are states.
    operands = formula.operands[:1] if formula.operator == "in" else formula.operands
    for operand in operands:
        yield from words(operand)


def free_variables(formula: Formula) -> Iterator[Word]:
    """Yield the formula's variables, where no model says which words they are.

    The formula `a = b` has two, and `a = T` has one.
    """
    if isinstance(formula, Word) or formula.operator == "in":
        yield from words(formula)
        return
    for at, operand in enumerate(formula.operands):
        if not (at == 1 and formula.operator in ("=", "!=") and _spells_truth(operand)):
            yield from free_variables(operand)


def _spells_truth(formula: Formula) -> bool:
    """Return whether this is a word for true or false.

    A lone t or f is as likely to be a variable, so it is left to be reported as ambiguous.
    """
    spelling = formula.text if isinstance(formula, Word) else ""
    return spelling not in ("t", "f") and BOOLEAN.get(spelling) is not None


def require_one_reading(name: str, place: Place | None) -> None:
    """Raise an error if a parent's bare name, among a row's labels, is also true or false."""
    if BOOLEAN.get(name) is not None:
        raise Error(
            f"{quote(name)} could be a variable or a state here. "
            f"Name the state in each label of this row, as in {quote(name)}=true.",
            place,
        )


def subject_of(test: Formula) -> Word:
    """Return the first word of a test, which is the variable in Wet=T and in not Wet."""
    while isinstance(test, Operation):
        test = test.operands[0]
    return test


def with_numbers(
    formula: Formula, variables: Variables, compared: Formula | None = None
) -> Formula:
    """Put in the numbers of the counters and parameters that a formula names.

    A word stays a name if it is a variable, or a state of the variable that it is `compared` with.
    """
    if isinstance(formula, Word):
        return formula
    operator, operands, place = formula
    if operator == "let":
        name, number = operands
        text = subject_of(name).text
        other = variables.numbers.get(compared.text) if isinstance(compared, Word) else None
        is_state = other is not None and variables.domains[other].get(text) is not None
        return name if is_state or text in variables.numbers else number
    if Operation not in map(type, operands):
        return formula
    first = with_numbers(operands[0], variables)
    compared = first if operator in ("=", "!=", "in") else None
    rest = [with_numbers(operand, variables, compared) for operand in operands[1:]]
    return Operation(operator, (first, *rest), place)


def conjuncts(formula: Formula) -> list[Formula]:
    """Split the formula at its outermost "and", and split those parts likewise."""
    if isinstance(formula, Operation) and formula.operator == "and":
        return [part for operand in formula.operands for part in conjuncts(operand)]
    return [formula]


def show(formula: Formula, within: int = -1) -> str:
    """Return the formula as text, in parentheses if an operator of rank `within` needs them."""
    if isinstance(formula, Word):
        text = formula.text if formula.literal else quote(formula.text)
        return f"({text})" if text[0] == "-" and within == _LOOSEST_FIRST.index("-") else text
    operator, operands, _ = formula
    if operator in COUNTERS:
        return f"{operator}({', '.join(map(show, operands))})"
    rank = _LOOSEST_FIRST.index(operator if operator in _LOOSEST_FIRST else "=")
    # An "and" within an "or" needs no parentheses, but reads better with them.
    inner_rank = max(rank, _RANK_OF_AND) if rank >= _RANK_OF_OR else rank
    first, *rest = (show(part, inner_rank) for part in operands)
    if operator == "in":
        text = f"{first} in {{{', '.join(rest)}}}"
    elif operator == "not":
        text = f"not {first}"
    elif operator == "-":
        text = f"-{first}"
    elif operator == "+":
        text = first + "".join(f" - {p[1:]}" if p[0] == "-" else f" + {p}" for p in rest)
    else:
        tight = operator == "=" and all(isinstance(part, Word) for part in operands)
        text = ("=" if tight else f" {operator} ").join([first, *rest])
    return f"({text})" if rank <= within else text


def in_symbols(text: str) -> str:
    """Rewrite the connectives in a formula's text as symbols, and leave quoted names alone.

    >>> in_symbols('a or not "b or c"')
    'a ∨ ¬"b or c"'
    """
    symbols = {"not ": "¬", "and": "∧", "or": "∨", "<=>": "↔", "=>": "→"}
    pattern = r'"(?:[^"\\]|\\.)*"|\bnot (?![^\s()]+=)|(?<= )(?:and|or|<?=>)(?= )'
    return re.sub(pattern, lambda found: symbols.get(found[0], found[0]), text)


class Interpreter:
    """A translator from formulas, which use names, to the solvers' terms, which use numbers."""

    def __init__(self, variables: Variables) -> None:
        self.variables = variables

    def test(self, formula: Formula) -> Term:
        """Return the term that is 1 where the formula is true, and 0 elsewhere."""
        if isinstance(formula, Word):
            return self._truth(formula)
        operator, operands, place = formula
        if operator in COUNTERS:
            return self._counter(formula)
        if operator in _COMPARISONS:
            compared = self._compare(operator, *operands, place=place)
            return negate(compared) if operator == "!=" else compared
        if operator == "in":
            return self._member(operands[0], operands[1:])
        if operator in _ARITHMETIC:
            raise Error("a sum is not true or false. Compare it with something: A + B >= 7.", place)
        parts = tuple(map(self.test, operands))
        match operator:
            case "not":
                return negate(parts[0])
            case "and":
                return Tally(parts, len(parts))
            case "or":
                return Tally(parts, 1)
            case "=>":
                return Tally((*map(negate, parts[:-1]), parts[-1]), 1)
        # Only xor and <=> are left. Since a <=> b is "not (a xor b)", each <=> of a run flips the
        # parity once more.
        return Tally(parts, 1, parity=True, negated=operator == "<=>" and len(parts) % 2 == 0)

    def is_sum(self, formula: Formula) -> bool:
        """Return whether the formula's value is an integer, and not true or false."""
        if isinstance(formula, Operation):
            return formula.operator in _ARITHMETIC
        if formula.literal:
            return INTEGER.fullmatch(formula.text) is not None
        domain = self.variables.domains[self._variable(formula)]
        return domain.true is None and domain.integers is not None

    def sum(self, formula: Formula) -> tuple[tuple[Lookup, ...], int]:
        """Return a sum as one lookup for each of its variables, and a constant."""
        for _, word in _summands(formula, 1):
            if word.literal and not INTEGER.fullmatch(word.text):
                raise Error(f"{word.text} is not a whole number of at most 15 digits.", word.place)
            if not (word.literal or self.variables.domains[self._variable(word)].integers):
                raise _not_integers(word)
        coefficients, constant = self._linear(formula)
        lookups, _ = self._in_whole_numbers(coefficients, formula.place)
        return _within_range(lookups, int(constant), formula.place)

    def with_ranges_named(self, formula: Formula) -> Formula:
        """Return the formula with the name of its range for each number that stands for one."""
        if isinstance(formula, Word):
            return formula
        operands = tuple(map(self.with_ranges_named, formula.operands))
        words = [operand for operand in operands if isinstance(operand, Word)]
        if formula.operator in ("=", "!=", "in") and len(words) == len(operands):
            subject = next((word for word in words if not word.literal), words[0])
            domain = self.variables.domains[self._variable(subject)]
            operands = tuple(
                Word(domain.names[domain.find(word.text, subject.text)], word.place)
                if word.literal and domain.intervals
                else word
                for word in words
            )
        return formula._replace(operands=operands)

    def _variable(self, word: Word) -> int:
        if word.literal:
            message = f"expected a variable, but found {word.text}."
            if word.text in self.variables.numbers:
                message += f' A variable of that name is written "{word.text}".'
            raise Error(message, word.place)
        return self.variables.find(word.text, word.place)

    def _indicator(self, variable: int, states: list[int]) -> Lookup:
        """Return the term that is 1 where the variable is in one of these states."""
        return is_in(variable, len(self.variables.domains[variable]), states)

    def _truth(self, word: Word) -> Term:
        """Return the test for a word that stands alone: true, false or a Boolean variable."""
        if word.literal and word.text in ("true", "false"):
            return TRUE if word.text == "true" else negate(TRUE)
        variable = self._variable(word)
        domain = self.variables.domains[variable]
        if domain.true is None:
            raise Mismatch(
                f"{quote(word.text)} is not Boolean, so it cannot stand alone here. Name a state, "
                f"as in {self.variables.equation(variable, 0)}. {domain.described}.",
                word.place,
            )
        return self._indicator(variable, [domain.true])

    def _counter(self, formula: Operation) -> Term:
        """Return the test for exactly(…), at_least(…) or at_most(…)."""
        operator, (count, *operands), place = formula
        if not (isinstance(count, Word) and count.literal and _is_count(count.text) and operands):
            raise Error(f"write {operator}(2, A, B, C): a count, then what to count.", place)
        return _bounded(operator, tuple(map(self.test, operands)), -int(count.text))

    def _member(self, subject: Formula, states: tuple[Formula, ...]) -> Term:
        """Return the test for `subject in {states}`, where the subject is a variable or a sum."""
        if isinstance(subject, Operation):
            return Tally(tuple(self._compare("=", subject, s, place=s.place) for s in states), 1)
        variable = self._variable(subject)
        named = [state for state in states if isinstance(state, Word)]
        numbers = [self.variables.state(variable, state.text, state.place) for state in named]
        if self.variables.domains[variable].intervals:
            require_whole_ranges(self.variables, variable, named)
        return self._indicator(variable, numbers)

    def _compare(
        self, operator: str, left: Formula, right: Formula, *, place: Place | None
    ) -> Term:
        """Return the test for a comparison. For != it is that for =, which the caller negates."""
        if operator in ("=", "!=") and isinstance(left, Word) and isinstance(right, Word):
            if left.literal and not right.literal:
                left, right = right, left
            return self._equal(self._variable(left), right)
        difference = Operation("+", (left, Operation("-", (right,))), place)
        coefficients, constant = self._linear(difference)
        domains = [self.variables.domains[variable] for variable in coefficients]
        if len(domains) == 1 and domains[0].integers is None:
            [(variable, coefficient)] = coefficients.items()
            if coefficient:
                states = states_where(
                    self.variables, variable, coefficient, operator, -constant, place
                )
                return self._indicator(variable, states)
        lookups, scale = self._in_whole_numbers(coefficients, place)
        constant *= scale
        if operator in ("=", "!=") and constant.denominator > 1:
            raise Error("the two sides can never be equal: one has too many decimals.", place)
        _within_range(lookups, int(constant), place)
        return _bounded(operator, lookups, constant)

    def _linear(self, formula: Formula) -> tuple[dict[int, int], Exact]:
        """Return a sum of any numbers as the coefficient of each variable, and a constant."""
        coefficients: dict[int, int] = {}
        constant: Exact = 0
        for sign, word in _summands(formula, 1):
            if not word.literal:
                variable = self._variable(word)
                domain = self.variables.domains[variable]
                is_numeric = domain.integers or (domain.true is None and domain.values)
                if not (domain.intervals or is_numeric):
                    raise _not_integers(word)
                coefficients[variable] = coefficients.get(variable, 0) + sign
            elif INTEGER.fullmatch(word.text):
                constant += sign * int(word.text)
            elif (number := read_numeral(word.text)) is not None:
                constant += sign * number
            else:
                raise Error(f"{word.text} is not a number.", word.place)
        return coefficients, constant

    def _in_whole_numbers(
        self, coefficients: Mapping[int, int], place: Place | None
    ) -> tuple[tuple[Lookup, ...], int]:
        """Return a sum's lookups, scaled so that they are whole, and the factor that did it."""
        terms: dict[int, list[Exact]] = {}
        scale = 1
        for variable, coefficient in coefficients.items():
            domain = self.variables.domains[variable]
            if domain.intervals:
                name = self.variables.shown(variable)
                raise Mismatch(
                    f"{name} is known only by its range, so it can be compared with a cut point "
                    "but not added to, or ordered against, another variable.",
                    place,
                )
            values = domain.integers or self.variables.values(variable, place)
            terms[variable] = [coefficient * value for value in values]
            for term in () if domain.integers else terms[variable]:
                if (scale := math.lcm(scale, term.denominator)) >= _TOO_LARGE:
                    raise Error("this sum can reach more than 15 digits.", place)
        lookups = (Lookup(v, tuple([int(scale * term) for term in terms[v]])) for v in terms)
        return tuple(lookups), scale

    def _equal(self, variable: int, word: Word) -> Term:
        """Return the test for `variable = word`, where the word is a state or another variable."""
        variables, domain = self.variables, self.variables.domains[variable]
        other = None if word.literal else variables.numbers.get(word.text)
        if other is None or (other == variable and word.text in domain.numbers):
            return self._indicator(variable, [variables.state(variable, word.text, word.place)])
        name, other_domain = variables.shown(variable), variables.domains[other]
        if (state := domain.named(word.text)) is not None:
            truth = "true" if state == domain.true else "false"
            spelt = "" if domain.true is None else f" Or spell it out, as in `{name}={truth}`."
            raise Error(
                f"{quote(word.text)} is both a state of {name} and a variable. "
                f"For the state, write {name} in {{{quote_state(word.text)}}}.{spelt}",
                word.place,
            )
        # For each state of the other variable, find the state of this one that equals it, or -1.
        if domain.true is not None and other_domain.true is not None:
            true, false = domain.true, 1 - domain.true
            matches = [true, false] if other_domain.true == 0 else [false, true]
        else:
            matches = [domain.numbers.get(state, -1) for state in other_domain.names]
        if max(matches) < 0:
            raise Mismatch(f"{name} and {quote(word.text)} have no state in common.", word.place)
        # The two are equal where this variable's state, less the matching state, is 0.
        state_number = Lookup(variable, tuple(range(len(domain))))
        minus_match = Lookup(other, tuple(-match for match in matches))
        return Tally((state_number, minus_match), 0, 0)


def _not_integers(word: Word) -> Mismatch:
    return Mismatch(
        f"{quote(word.text)} has no integer states, so it cannot be added or ordered. "
        "Use =, in {…}, or at_least(…) to count what is true.",
        word.place,
    )


def _is_count(text: str) -> bool:
    return INTEGER.fullmatch(text) is not None and text[0] != "-"


def _summands(formula: Formula, sign: int) -> Iterator[tuple[int, Word]]:
    """Yield each word of a sum with its coefficient, times `sign`."""
    if isinstance(formula, Word):
        yield sign, formula
    elif formula.operator == "*":
        multiple, operand = formula.operands
        yield from _summands(operand, sign * int(show(multiple)))
    elif formula.operator in ("+", "-"):
        for operand in formula.operands:
            yield from _summands(operand, -sign if formula.operator == "-" else sign)
    else:
        message = "this is true or false, not a number. To compare two formulas, use <=>."
        raise Error(message, formula.place)


def _within_range(
    lookups: tuple[Lookup, ...], constant: int, place: Place | None
) -> tuple[tuple[Lookup, ...], int]:
    """Return the lookups and the constant, unless their sum can reach more than 15 digits."""
    if abs(constant) + sum(max(map(abs, lookup.values)) for lookup in lookups) >= _TOO_LARGE:
        raise Error("this sum can reach more than 15 digits.", place)
    return lookups, constant


def _bounded(operator: str, parts: tuple[Term, ...], constant: Exact) -> Tally:
    """Return the test `sum(parts) + constant OPERATOR 0`. For != it is that for =."""
    below, above = math.floor(-constant), math.ceil(-constant)
    match operator:
        case "<":
            return Tally(parts, None, above - 1)
        case "<=" | "at_most":
            return Tally(parts, None, below)
        case ">":
            return Tally(parts, below + 1, None)
        case ">=" | "at_least":
            return Tally(parts, above, None)
    return Tally(parts, above, below)
