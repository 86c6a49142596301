"""Run a Lark grammar over a text, and say in the user's terms where that fails."""

import re
import sys
from collections.abc import Callable, Collection, Sequence
from functools import cache
from pkgutil import get_data
from typing import Any

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from pgm.language.names import KEYWORDS
from pgm.storage.folders import cache_folder
from pgm.text.errors import Error, Place, Source, listing, nearest

Explain = Callable[[Place, str, Collection[str]], str]
"""A function that words a syntax error.

It takes the place, the text that was found there and the terminals that were expected.
"""

_OPENERS = {"_P", "_FACTOR", "VAR", "ARCS", "DEFINE", "CONSTRAINT", "FOR", "STYLE", "LAYOUT"}
"""The terminals with which a statement can begin."""
_ONLY_IN_LOOKS = {"_END_OF_ROW", "EMPTY_CELL", "MATHS"}
"""The terminals that have no use outside a style or a layout."""


@cache
def load_grammar(*names: str, starts: tuple[str, ...] = ("start",), **options: Any) -> Lark:
    """Return an LALR parser for the grammar files together. Its tables are cached for this user."""
    text = "\n".join((get_data("pgm_grammar", f"{name}.lark") or b"").decode() for name in names)
    cached = cache_folder() / f"{'-'.join(names + starts[:1])}.{sys.implementation.cache_tag}.lark"
    return Lark(text, parser="lalr", cache=str(cached), start=list(starts), **options)


def run_parser(
    parser: Lark,
    source: Source,
    explain: Explain,
    start: str | None = None,
    text: str | None = None,
) -> Any:
    """Return the parse tree of the source, or raise an error in the words of `explain`.

    If `text` is given, it is parsed instead of the source's own, and must have the same length.
    """
    try:
        return parser.parse(source.text if text is None else text, start)
    except UnexpectedCharacters as error:
        place = Place(source, error.pos_in_stream or 0)
        raise Error(explain(place, error.char, ()), place) from None
    except UnexpectedToken as error:
        token: Token = error.token
        offset = token.end_pos if token.type == "$END" else token.start_pos
        place, expected = Place(source, offset or 0), error.accepts or error.expected
        if token.type in _ONLY_IN_LOOKS:  # No other word before it would make room for it.
            raise Error(explain(place, token[0], ()), place) from None
        if token.type in _OPENERS or ("COLON" in expected and "VAR" not in expected):
            place = _unfinished(parser, place, text or source.text)
        raise Error(explain(place, str(token), expected), place) from None


def _unfinished(parser: Lark, place: Place, text: str) -> Place:
    """Move a fault at the start of a line back to the end of the token before it.

    A line that begins well is not at fault: the one before it has stopped short.
    """
    before = text[: place.offset]
    if before.rpartition("\n")[2].strip():
        return place
    ends = (token.end_pos or 0 for token in parser.lex(before))
    return Place(place.source, max(ends, default=place.offset))


def mismatch(found: str, expected: Collection[str], wording: dict[str, str]) -> str:
    """Say what was expected and what was found, naming only the terminals in `wording`."""
    wanted = list(dict.fromkeys(text for name, text in wording.items() if name in expected))
    shown = f"'{found[:30]}'" if found else "the end"
    if wanted:
        return f"expected {listing(wanted, 'or')}, but found {shown}."
    return f"unexpected {shown}." if found else "unexpected end."


def parse_format(
    source: Source,
    form: str,
    grammars: tuple[str, ...],
    wording: dict[str, str],
    start: str = "start",
    text: str | None = None,
) -> Any:
    """Return the parse tree of another tool's file. Errors call its format `form`."""

    def explain(_: Place, found: str, expected: Collection[str]) -> str:
        return f"this is not valid {form}: {mismatch(found, expected, wording)}"

    return run_parser(load_grammar(*grammars, starts=(start,)), source, explain, start, text)


def parse_tree(source: Source, start: str) -> Any:
    """Return the parse tree of a text in pgm's own language, from the rule named `start`."""
    text = as_typed(source.text)
    if start == "model" and ("style" in text or "layout" in text):
        return _parse_with_looks(source, text)
    starts = ("model", "query", "items", "lone_formula")
    parser = load_grammar("model", "query", "formula", starts=starts, lexer="basic")
    return run_parser(parser, source, _explain, start, text)


def _parse_with_looks(source: Source, text: str) -> Any:
    """Parse a model by the grammar that has style and layout too, which others need not load."""
    parser = load_grammar("model", "formula", "looks", starts=("model",), lexer="basic")
    try:
        return run_parser(parser, source, _explain, "model", text)
    except Error as error:
        from pgm.language.reading.looks_mends import in_looks

        better = error.place and in_looks(parser.lex(text), error.place, _OPENERS)
        raise better or error from None


_TYPESET = (
    r'"(?:[^"\\\n]|\\.)*+"?|#.*|\$(?:[^$\\\n]|\\.)*+\$|[“”„]([^“”"\n]*)[“”"]|[−∣\u200b\u2060\ufeff]'
)


def as_typed(text: str) -> str:
    """Outside names, formulas and comments, undo what a slide does to quotes, minus signs and bars.

    >>> as_typed("P(“light rain” ∣ X[t−1])")
    'P("light rain" | X[t-1])'
    """

    def plain(found: re.Match[str]) -> str:
        if found[0][0] in '"#$':
            return found[0]
        if found[1] is not None:  # This is a name in curly quotes.
            return f'"{found[1]}"'
        return {"−": "-", "∣": "|"}.get(found[0], " ")

    return text if text.isascii() else re.sub(_TYPESET, plain, text)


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
"""The words for each terminal that an error may say was expected."""

# These are the likely mends. Each pattern is matched against the line, with ‸ at the fault.
_MENDS: Sequence[tuple[str, str]] = (
    (r"[0-9]\s*‸%", "Write a probability, not a percentage: 0.25 for 25%."),
    (
        r"[=:]\s*[0-9]+(‸,[0-9]|,[0-9]+\s*‸)|\[\s*0,[0-9]+\s*‸",
        "Write decimals with a point, not a comma: 0.25.",
    ),
    (r"‸\||\|‸\|", '\'|\' always means "given", once in a query. For "or", write or.'),
    (r"&‸&", 'For "and", write and, or one &.'),
    (r"‸\^", 'For "and", write and; for "exclusive or", write xor.'),
    (r'‸"', "This quotation mark is never closed."),
    (r"‸['‘’`“”„]", 'Names go in straight double quotes: "light rain".'),
    (r"‸[–—]", "Write a minus sign as -."),
    (r"‸;", "Statements and rows need no semicolon."),
    (r"‸(//|/\*|%)", "A comment begins with #."),
    (r"^\s*arcs\b.*(‸,|‸\s*$)", "Each arc needs both its ends: A -> C, B -> C."),
    (r"^\s*arcs\b.*(\s‸-|‸=>|‸--)", "An arc is written A -> B."),
    (r"^(?!\s*arcs\b).*‸(\w+\s*)?(->|<-)", 'Arcs follow the word arcs; "implies" is written =>.'),
    (r"[=:]\s*[0-9.]+\s*(‸,|,\s*[0-9.]+.*‸)", "Put a list of numbers in brackets: [0.2, 0.8]."),
    (r"\[[^\]]*[0-9]\s+‸[0-9.]", "Put commas between the numbers."),
    (r"^\s*P\([^|)]*‸=", "A table is for a whole variable: P(A) = 0.3 gives P(A=T)."),
    (r"^\s*P\([^|)]*‸,", "A table is for one variable; use factor(…) for several."),
    (r"^\s*P\(‸(not\s+\w|[¬~!])", "A table is for a whole variable: P(A) = 0.3 gives P(A=T)."),
    (r"^\s*P\([^)]*\|[^)]*‸=.*\)\s*=", "Give all the rows at once: P(B | A) = T: 0.9  F: 0.2."),
    (r"^\s*‸?p‸?\(", "Write P with a capital."),
    (r"^\s*‸(Pr|Prob|P)\s*[(\[]", "Write P(…), with round brackets."),
    (r"^\s*var\b[^{]*(‸[=:{]|\bin\s*‸|\{\s*‸\})", "Write var Weather in {sunny, cloudy}."),
    (r"^\s*for\b[^{]*‸", "A loop is written for t in 1..30 { … }."),
    (r"\w\[[^\]]*‸[*/]", "An index may only add and subtract."),
    (r"\s‸\[[0-9]+,[0-9, ]+\]\s*[|)]", "Put no space before an index: X[1,2]."),
    (r"\)\s*=\s*(‸\(|\{[^:]*‸,)", "Put a list of numbers in brackets: [0.2, 0.8]."),
    (r"P\([^|)]*\)\s*([0-9.]+\s*)?‸\s*$", "Give its numbers after =, as in P(A) = 0.25."),
    (
        r"P\([^|)]*\)\s*=[^\[{:]*‸|:\s*[0-9./]*\s*‸[-+*/.]",
        "A value is a number such as 0.25 or 1/4, a list in brackets, or uniform.",
    ),
    (r"\w‸[-./+]\w", "A name with spaces or punctuation goes in double quotes."),
    (r"\w ‸\w+\s*[,})]", "Add a comma, or put a name with spaces in double quotes."),
)


def _explain(place: Place, found: str, expected: Collection[str]) -> str:
    """Return the message for a syntax error in pgm's own language, with the likeliest mend."""
    text, at = place.source.text, place.offset
    before = text[max(at - 200, 0) : at].rpartition("\n")[2]
    line = before + "‸" + text[at : at + 200].partition("\n")[0]
    mend = next((mend for pattern, mend in _MENDS if re.search(pattern, line)), "")
    first = re.match(r"\s*‸?(\w+)\s*‸?\s*[\w(]", line)
    openers = ["var", "arcs", "define", "constraint", "factor", "for"]
    if re.match(r"[^=(]*\{", line) and not re.search(r"\bin\b|∈", line):
        openers += ["style", "layout"]
    if not mend and found in KEYWORDS and "NAME" in expected and "VAR" not in expected:
        mend = f'{found} is a keyword; as a name it needs quotes: "{found}".'
    elif first and first[1] not in openers and (guess := nearest(first[1], openers)):
        mend = mend or f"Did you mean {guess}?"
    elif found[:1].isdigit() and "NAME" in expected and "NUMBER" not in expected:
        mend = mend or "A variable whose name begins with a digit needs quotes."
    if not mend and (("COLON" in expected and "RBRACE" not in expected) or "ELSE" in expected):
        mend = "A row is the parents' states, a colon and a value, as in T, F: 0.9."
    if "_INDEPENDENT" in expected and not mend:
        mend = "A query is P(…) or X ⊥ Y."
    if "PLUS" in expected:  # This is within a formula, where any comparison could follow too.
        expected = set(expected) - {"EQUAL"}
    return f"{mismatch(found, expected, _WORDING)} {mend}".strip()
