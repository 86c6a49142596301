"""Let a state stand for its variable's being in it, as g1 does for Grade=g1 in P(g1 | i0)."""

from pgm.language.formula import COUNTERS
from pgm.language.names import Symbolic, Variables, quote, quote_state
from pgm.language.syntax import Formula, Operation, Word
from pgm.text.errors import Mismatch, listing, nearest

_CONNECTIVES = ("not", "and", "or", "xor", "=>", "<=>")


def spelled_out(formula: Formula, names: Variables) -> Formula:
    """Return the formula with an equation for each state that stands where a test belongs."""
    if isinstance(formula, Word):
        return _equation(formula, names) if _could_be_state(formula, names) else formula
    if formula.operator not in (*_CONNECTIVES, *COUNTERS):
        return formula
    return formula._replace(operands=tuple(spelled_out(part, names) for part in formula.operands))


def _could_be_state(word: Word, names: Variables) -> bool:
    """Say whether the word is no variable, no truth value and no number.

    A number is left out since P(Die=1, 2) is a slip, which must not be answered with 0.
    """
    if not word.literal:
        return word.text not in names.numbers and not isinstance(word.text, Symbolic)
    return word.text[0].isdigit() and word.text[-1].isalpha()  # such as 1st


def _equation(word: Word, names: Variables) -> Formula:
    """Return the equation for a state of exactly one variable, and any other word as it is."""
    owners = [v for v, domain in enumerate(names.domains) if word.text in domain.numbers]
    owners = [v for v in owners if not isinstance(names.names[v], Symbolic)]  # of the actual world
    if len(owners) == 1:
        state = word._replace(literal=quote_state(word.text) == word.text)
        return Operation("=", (Word(names.names[owners[0]], word.place), state), word.place)
    if owners:
        choices = [names.equation(v, names.domains[v].numbers[word.text]) for v in owners]
        raise Mismatch(
            f"no variable named {quote(word.text)}, and it is a state of several. "
            f"Write {listing(choices, 'or')}.",
            word.place,
        )
    if not word.literal and word.text not in names.families and not nearest(word.text, names.names):
        _suggest_state(word, names)
    return word


def _suggest_state(word: Word, names: Variables) -> None:
    """Raise an error if the word looks like a misspelling of a state."""
    domains = dict.fromkeys(names.domains)  # Variables that are declared together share one.
    states = (state for domain in domains if domain.true is None for state in domain.names)
    if guess := nearest(word.text, {state: None for state in states if not state[0].isdigit()}):
        message = f"no variable named {quote(word.text)}. Did you mean the state {quote(guess)}?"
        raise Mismatch(message, word.place)
