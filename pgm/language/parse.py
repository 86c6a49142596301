"""Run a Lark grammar over a text, and say in the user's terms where that fails."""

import contextlib
import os
import re
import sys
from collections.abc import Callable, Collection, Sequence
from functools import cache
from pkgutil import get_data
from typing import Any

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from pgm.errors import Error, Place, Source, listing, nearest
from pgm.structure.names import KEYWORDS

Explain = Callable[[Place, str, Collection[str]], str]
"""Words a syntax error, from its place, the text found there and the terminals expected."""


def load_grammar(*names: str, **options: Any) -> Lark:
    """An LALR parser for the grammar files together. Its tables are cached for this user."""
    text = "\n".join((get_data("pgm_grammar", f"{name}.lark") or b"").decode() for name in names)
    folder = os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "pgm")
    with contextlib.suppress(OSError):  # Lark does without a cache that it cannot write
        os.makedirs(folder, exist_ok=True)
    cached = os.path.join(folder, f"{names[0]}.{sys.implementation.cache_tag}.lark")
    return Lark(text, parser="lalr", cache=cached, **options)


def run_parser(parser: Lark, source: Source, explain: Explain, start: str | None = None) -> Any:
    try:
        return parser.parse(source.text, start)
    except UnexpectedCharacters as error:
        place = Place(source, error.pos_in_stream or 0)
        raise Error(explain(place, error.char, ()), place) from None
    except UnexpectedToken as error:
        token: Token = error.token
        offset = token.end_pos if token.type == "$END" else token.start_pos
        place = Place(source, offset or 0)
        raise Error(explain(place, str(token), error.accepts or error.expected), place) from None


def mismatch(found: str, expected: Collection[str], wording: dict[str, str]) -> str:
    """Say what was expected and what was found, naming only the terminals in `wording`."""
    wanted = list(dict.fromkeys(text for name, text in wording.items() if name in expected))
    shown = f"'{found[:30]}'" if found else "the end"
    return (
        f"expected {listing(wanted, 'or')}, but found {shown}."
        if wanted
        else f"unexpected {shown}."
    )


@cache
def _parser() -> Lark:
    starts = ["model", "query", "items", "lone_formula"]
    return load_grammar("model", "query", "formula", start=starts, lexer="basic")


def parse_tree(source: Source, start: str) -> Any:
    return run_parser(_parser(), source, _explain, start)


_WORDING = {
    "RPAR": "')'",
    "RSQB": "']'",
    "RBRACE": "'}'",
    "COLON": "':'",
    "COMMA": "','",
    "EQUAL": "'='",
    "LBRACE": "'{'",
    "NUMBER": "a number",
    "NAME": "a name",
    "_P": "P(…)",
    "VAR": "another statement",
}

# The likely mends. Each pattern is matched against the line, with ‸ at the fault.
_MENDS: Sequence[tuple[str, str]] = (
    (r"[0-9]\s*‸%", "Write a probability, not a percentage: 0.25 for 25%."),
    (
        r"[=:]\s*[0-9]+(‸,[0-9]|,[0-9]+\s*‸)",
        "Write decimals with a point, not a comma: 0.25.",
    ),
    (r"‸\||\|‸\|", '\'|\' always means "given", once in a query. For "or", write or.'),
    (r"&‸&", 'For "and", write and, or one &.'),
    (r"‸\^", 'For "and", write and; for "exclusive or", write xor.'),
    (r'‸"', "This quotation mark is never closed."),
    (r"‸['‘’`]", "Names go in double quotes."),
    (r"‸;", "Statements and rows need no semicolon."),
    (r"‸(//|/\*|%)", "A comment begins with #."),
    (r"^\s*arcs\b.*(‸,|‸\s*$)", "Each arc needs both its ends: A -> C, B -> C."),
    (r"^(?!\s*arcs\b).*‸(->|<-)", 'Arcs follow the word arcs; "implies" is written =>.'),
    (r"[=:]\s*[0-9.]+\s*(‸,|,\s*[0-9.]+.*‸)", "Put a list of numbers in brackets: [0.2, 0.8]."),
    (r"\[[^\]]*[0-9]\s+‸[0-9.]", "Put commas between the numbers."),
    (r"^\s*P\([^|)]*‸=", "A table is for a whole variable: P(A) = 0.3 gives P(A=T)."),
    (r"^\s*P\([^|)]*‸,", "A table is for one variable; use factor(…) for several."),
    (r"^\s*‸?p‸?\(", "Write P with a capital."),
    (r"^\s*var\b[^{]*‸[=:{]", "Write var Weather in {sunny, cloudy}."),
    (r"\w‸[-./+]\w|\w ‸\w+\s*[,})]", "A name with spaces or punctuation goes in double quotes."),
)


def _explain(place: Place, found: str, expected: Collection[str]) -> str:
    text, at = place.source.text, place.offset
    before = text[max(at - 200, 0) : at].rpartition("\n")[2]
    line = before + "‸" + text[at : at + 200].partition("\n")[0]
    mend = next((mend for pattern, mend in _MENDS if re.search(pattern, line)), "")
    first = re.match(r"\s*‸?(\w+)\s*‸?\s*[\w(]", line)
    openers = ["var", "arcs", "define", "constraint", "factor", "for"]
    if found in KEYWORDS and "NAME" in expected and "VAR" not in expected:
        mend = f'{found} is a keyword; as a name it needs quotes: "{found}".'
    elif first and first[1] not in openers and (guess := nearest(first[1], openers)):
        mend = mend or f"Did you mean {guess}?"
    elif found[:1].isdigit() and "NAME" in expected and "NUMBER" not in expected:
        mend = mend or "A variable whose name begins with a digit needs quotes."
    if "_INDEPENDENT" in expected and not mend:
        mend = "A query is P(…) or X ⊥ Y."
    if "PLUS" in expected:  # within a formula, where any comparison could follow too
        expected = set(expected) - {"EQUAL"}
    return f"{mismatch(found, expected, _WORDING)} {mend}".strip()
