"""Choose symbols for tables, which cannot be taken for a variable, a family or a state.

Factors are φ₁, φ₂… and the tables that steps make are τ₁, τ₂…, as in Koller and Friedman (2009).
On a junction tree, the potentials are ψ₁, ψ₂… and the messages μ₁, μ₂….
Clauses are A, B, C…, as in the lecture on counting.
"""

import unicodedata
from collections.abc import Collection, Iterator
from itertools import count

from pgm.language.names import Variables

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")

# The first letter is the usual one. The others are for a model that has a name like it.
_FOR_FACTORS = {"φ": "phi", "ψ": "psi", "χ": "chi"}
_FOR_NEW_TABLES = {"τ": "tau", "μ": "mu", "η": "eta"}
_FOR_POTENTIALS = {"ψ": "psi", "χ": "chi", "φ": "phi"}
_FOR_MESSAGES = {"μ": "mu", "η": "eta", "τ": "tau"}


def _letters() -> Iterator[str]:
    """Yield A, B, C…, then A2, B2…, leaving out P, T and Z."""
    for lap in count(1):
        suffix = str(lap) if lap > 1 else ""
        yield from (letter + suffix for letter in "ABCDEFGHIJKLMNOQRSUVWXY")


def _look(name: str) -> str:
    """Reduce a name to what it looks like, whatever its case and however its index is written.

    >>> _look("τ₁"), _look("τ[1]"), _look("Τ_1"), _look("ϕ")
    ('τ1', 'τ1', 'τ1', 'φ')
    """
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def _numbered(choices: dict[str, str], stems: Collection[str]) -> Iterator[str]:
    """Yield symbols with subscripts from 1, using the first letter that is not among the stems.

    >>> next(_numbered(_FOR_NEW_TABLES, {"rain"})), next(_numbered(_FOR_NEW_TABLES, {"tau"}))
    ('τ₁', 'μ₁')
    """
    free = (sign for sign, spelt in choices.items() if sign not in stems and spelt not in stems)
    letter = next(free, "")
    while not letter or letter in stems:  # If all are taken, the usual one is written repeatedly.
        letter = (letter or next(iter(choices))) + next(iter(choices))
    return (letter + str(number).translate(_SUBSCRIPTS) for number in count(1))


class Symbols:
    """The symbols of one explanation, which are handed out in order and never twice."""

    def __init__(self, variables: Variables) -> None:
        families = (name.partition("[")[0] for name in variables.names)
        self._names = set(map(_look, {*variables.names, *families}))
        states = {state for domain in set(variables.domains) for state in domain.names}
        self._states = set(map(_look, states))
        if any(domain.true is not None for domain in variables.domains):
            self._states |= {"t", "f"}  # A Boolean answers to these, however it is spelt.
        stems = {name.rstrip("0123456789") for name in self._names | self._states}
        self._factors = _numbered(_FOR_FACTORS, stems)
        self._new_tables = _numbered(_FOR_NEW_TABLES, stems)
        of_factors = next(_numbered(_FOR_FACTORS, stems)).removesuffix("₁")
        self._potentials = _numbered(_FOR_POTENTIALS, {*stems, of_factors})
        self._messages = _numbered(_FOR_MESSAGES, stems)
        self._letters = (letter for letter in _letters() if _look(letter) not in self._names)

    def for_clause(self) -> str:
        """Return the next letter, for one of the model's clauses."""
        return self._letter()

    def for_factor(self) -> str:
        """Return the next symbol for any other table that is not written as P(…)."""
        return next(self._factors)

    def for_new_table(self) -> str:
        """Return the next symbol for a table that a step makes."""
        return next(self._new_tables)

    def for_potential(self) -> str:
        """Return the next symbol for the product of the tables that a clique is given."""
        return next(self._potentials)

    def for_message(self) -> str:
        """Return the next symbol for what one clique sends to another."""
        return next(self._messages)

    def for_partial_count(self, *, has_arguments: bool) -> str:
        """Return the next letter, for a table that a step makes in counting the clauses' solutions.

        The lecture goes on through the alphabet with E(z), F(z, u) and G(y, z). So F may name such
        a table, provided that it has arguments to tell it from the state F.
        """
        return self._letter(allowed="F" if has_arguments else "")

    def _letter(self, allowed: str = "") -> str:
        return next(s for s in self._letters if s == allowed or _look(s) not in self._states)
