"""Make the ids that GeNIe requires of nodes and states, as like their names as can be."""

import re
from collections import Counter
from collections.abc import Sequence

# To GeNIe, every character beyond ASCII is a letter.
_LETTER = r"(?:[A-Za-z]|[^\x00-\x7f\s])"
_PIECE = re.compile(rf"(?:{_LETTER}|[0-9_])+")
_IDENTIFIER = re.compile(rf"(?={_LETTER}){_PIECE.pattern}")

_SIGNS = {"<=": "le", ">=": "ge", "<": "lt", ">": "gt", "+": "plus", "-": "minus"}
_SIGN = re.compile(r"[<>]=?|\+|(?<!\w)-(?=\w|$)")
"""A sign without which a name would mislead. A hyphen between two words is none."""


def identifiers(names: Sequence[str], prefix: str) -> list[str]:
    """Return an id for each name. No two are alike, even if case is ignored.

    A name that is an id already is kept. The `prefix` goes before one that begins with no letter.

    >>> identifiers(["X[1]", "X_1", "light rain", "-1", "[0, 18)", ">=5"], "s")
    ['X_1_2', 'X_1', 'light_rain', 'minus_1', 's0_18', 'ge_5']
    """
    taken: set[str] = set()
    ids: dict[str, str] = {}
    tries: Counter[str] = Counter()
    for name in sorted(names, key=lambda name: not _IDENTIFIER.fullmatch(name)):
        candidate = stem = _stem(name, prefix)
        while candidate.casefold() in taken:
            tries[stem.casefold()] += 1
            candidate = f"{stem}_{tries[stem.casefold()] + 1}"
        taken.add(candidate.casefold())
        ids[name] = candidate
    return [ids[name] for name in names]


def _stem(name: str, prefix: str) -> str:
    """Return the name with its signs in words, and an underscore for any other punctuation."""
    spelt = _SIGN.sub(lambda sign: f" {_SIGNS[sign[0]]} ", name)
    stem = "_".join(_PIECE.findall(spelt))
    return stem if _IDENTIFIER.fullmatch(stem) else prefix + stem
