"""Word a syntax error within a style or a layout, where the usual advice would mislead."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from lark import Token, UnexpectedCharacters

from pgm.language.names import KEYWORDS
from pgm.text.edits import Hint, replacement
from pgm.text.errors import Error, Place

FORMS = {
    "style": 'A style is written style A, B { fill: gold, label: "text" }.',
    "layout": "A layout is written layout { A B ; . C }, with a dot for an empty cell.",
}
"""The sentence that shows how each of the two statements is written."""

# Each pattern is matched against the line, with ‸ at the fault. The first that fits gives the mend.
_IN_BOTH: Sequence[tuple[str, str]] = (
    (r'‸"(?:[^"\\]|\\.)*$', "This quotation mark is never closed."),
    (r"‸['‘’`“”„]", 'Names and text go in straight double quotes: "light rain".'),
)
_IN_STYLE: Sequence[tuple[str, str]] = (
    (r"\$‸?\$", "Write one dollar sign at each end of a formula: $x_t$."),
    (r"‸;", "Put commas between properties."),
    (r"\w\s*‸=", "A property is a name, a colon and a value, as in fill: gold."),
    (r"\bat\b[^)]*‸", "A place is written at: (column, row)."),
    (r"\b(observed|dashed)\s*‸", "Give it a value, as in dashed: true."),
    (r"\b(label|note)\s*:\s*‸\\", r"Mathematics goes between dollar signs: $\alpha$."),
    (r'\b(label|note)\s*:[^"$,]*‸', 'Text goes in double quotes, and mathematics in $…$: "rate".'),
    (r"\bfill\s*:[^,]*‸", 'A fill is the name of a colour, such as lightblue, or "#RRGGBB".'),
    (r"^[^{]*(-\s*‸|‸[-<=])", "An arc is written A -> B, and an undirected link A -- B."),
    (r"", FORMS["style"]),
)
_IN_LAYOUT: Sequence[tuple[str, str]] = (
    (r"‸[,|&]", "Put spaces between the cells of a layout, and end each row with a semicolon."),
    (r"‸\.\.", "Put spaces between the dots of empty cells. A range is written X[1..5]."),
    (r"‸(->|<-|→|←)", "A layout only places nodes. Arcs follow the word arcs."),
    (r"‸[0-9]", "A variable whose name begins with a digit needs quotes."),
    (r"\w‸[-/+]\w", "A name with spaces or punctuation goes in double quotes."),
    (r"", FORMS["layout"]),
)
_BARE_COLOUR = re.compile(r"\bfill\s*:\s*(#[0-9A-Fa-f]{3,8})\b")


def in_looks(tokens: Iterable[Token], place: Place, openers: Collection[str]) -> Error | None:
    """Return a better error for a fault at this place, if it lies in a style or a layout.

    The `openers` are the terminals with which a statement can begin.
    """
    source, at = place
    before, found = _split(tokens, at)
    left, right = source.text[max(at - 600, 0) : at], source.text[at : at + 600]
    line = left.rpartition("\n")[2] + "‸" + right.partition("\n")[0]
    shown = str(found) if found is not None else re.sub(r"\s|#.*", "", right)[:1]
    unexpected = f"unexpected '{shown[:30]}'." if shown else "unexpected end."
    if (opener := _open_statement(before)) is None:
        word = re.match(r"\s*‸?(style|layout)\b(?!\s*‸?\s*[,:\[])", line)
        if word and "}" not in line.partition("‸")[0]:
            return Error(f"this is not a whole {word[1]} statement. {FORMS[word[1]]}", place)
        return None

    start = opener.start_pos or 0
    if (colour := _BARE_COLOUR.search(source.text, start, at + 600)) and colour.start() < at:
        message = f'# begins a comment. Put the colour in quotes: fill: "{colour[1]}".'
        quoted = replacement(*colour.span(1), f'"{colour[1]}"')
        return Error(Hint(message, quoted), Place(source, colour.start(1)))
    code = re.sub(r'"(?:[^"\\]|\\.)*"|\\\$', "", line)
    if code.count("$") % 2:
        message = "a $ on this line is never closed. Mathematics stands between two: $x_t$."
        return Error(message, place)
    # The parser moves a fault back to the end of its line if another statement begins on the next.
    stops_short = not shown or (
        found is not None and found.type in openers and (found.start_pos or 0) > at
    )
    if stops_short and before[-1].type != "COLON":
        return Error(f"this {opener} is never closed. Add }}.", Place(source, start))
    if shown in KEYWORDS and opener.type == "LAYOUT":
        return Error(f'{unexpected} It is a keyword; as a name it needs quotes: "{shown}".', place)
    mends = (*_IN_BOTH, *(_IN_STYLE if opener.type == "STYLE" else _IN_LAYOUT))
    mend = next(mend for pattern, mend in mends if re.search(pattern, line))
    return Error(f"{unexpected} {mend}", place)


def _split(tokens: Iterable[Token], offset: int) -> tuple[list[Token], Token | None]:
    """Return the tokens that begin before the offset, and the next one if it can be read."""
    before: list[Token] = []
    with suppress(UnexpectedCharacters):
        for token in tokens:
            if (token.start_pos or 0) >= offset:
                return before, token
            before.append(token)
    return before, None


def _open_statement(tokens: Sequence[Token]) -> Token | None:
    """Return the first word of the style or layout that is unfinished after these tokens."""
    opener = None
    for token in tokens:
        if opener is None and token.type in ("STYLE", "LAYOUT"):
            opener = token
        elif token.type == "RBRACE":
            opener = None
    return opener
