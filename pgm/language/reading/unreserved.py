"""Tell from its neighbours whether a word that is not reserved is a name or begins a statement."""

from collections.abc import Iterator, Sequence

from lark import Token, UnexpectedCharacters

from pgm.language.arithmetic import FUNCTIONS
from pgm.language.reading.tokens import UNKNOWN
from pgm.language.syntax import ROLES

OPENERS = {
    "_LET", "VAR", "_P", "_FACTOR", "_TABLE", "ARCS", "DEFINE", "CONSTRAINT", "FOR", "STYLE",
    "LAYOUT", "ROLE", "_DECISION", "_UTILITY",
}  # fmt: skip
"""The terminals with which a statement can begin, other than a parameter's name."""

_OPERANDS = {"NAME", "STRING", "NUMBER", "NUMERAL", "NUMBERS", "ANGLED", "TRUE", "FALSE", "UNIFORM"}
_LAST = {*_OPERANDS, UNKNOWN}
_ENDINGS = {")", "]", "{", "}", ";", ",", "?", "%"}
"""With the operands, all that can stand just before a statement."""
_LISTING = dict.fromkeys(ROLES, "ROLE") | {"decision": "_DECISION"}
"""The terminal of each word that begins a statement by listing names."""


class UnreservedWords:
    """A pass over the tokens, for the words that one token's lookahead cannot decide."""

    always_accept = ()

    def process(self, tokens: Iterator[Token]) -> Iterator[Token]:
        known: list[Token] = []
        try:
            known.extend(_with_layout_as_bound(tokens))
        except UnexpectedCharacters:  # A fault in the tokens before it is reported first.
            yield from _with_roles(known)
            raise
        yield from _with_roles(known)


def _with_layout_as_bound(tokens: Iterator[Token]) -> Iterator[Token]:
    """Take layout for a name in `for t in 1..layout {`."""
    before = ""
    for token in tokens:
        ends_a_bound = token.type == "LAYOUT" and before in ("..", "+", "-", "*", "/", "^")
        yield token.update("NAME") if ends_a_bound else token
        before = token


def _with_roles(tokens: Sequence[Token]) -> Iterator[Token]:
    """Take latent for a statement in `latent U`, but not in a layout, a list or a row's labels."""
    # Utilities come first, since their rows have colons that belong to no table before them.
    tokens = [
        token.update("_UTILITY") if token == "utility" and _is_heading(tokens, at + 1) else token
        for at, token in enumerate(tokens)
    ]
    colons_ahead = _colons_ahead(tokens)
    before: Token | None = None
    in_layout, brackets = False, 0
    for at, token in enumerate(tokens):
        if token.type == "NAME" and token in _LISTING:
            is_free = not (in_layout or brackets or colons_ahead[at])
            is_after_statement = before is None or before.type in _LAST or before in _ENDINGS
            # In `var A, decision  decision D`, the first is the last name of a list.
            ends_a_list = before == "," and _is_listing(tokens, at + 1)
            if is_free and is_after_statement and _is_listing(tokens, at) and not ends_a_list:
                token = token.update(_LISTING[token])
        # Brackets that a faulty statement leaves unmatched do not count in the next.
        opens = token.type in OPENERS
        in_layout = token.type == "LAYOUT" or (in_layout and token != "}" and not opens)
        brackets = 0 if opens else max(brackets + (token == "[") - (token == "]"), 0)
        yield (before := token)


def _colons_ahead(tokens: Sequence[Token]) -> list[bool]:
    """Say for each token whether a colon follows it before the next statement, as in a table."""
    found, is_ahead = [], False
    for at, token in reversed(list(enumerate(tokens))):
        begins = token.type in OPENERS or (is_ahead and _lacks_its_keyword(tokens, at))
        is_ahead = token == ":" or (is_ahead and not begins)
        found.append(is_ahead)
    return found[::-1]


def _lacks_its_keyword(tokens: Sequence[Token], at: int) -> bool:
    """Say whether U(A, B) = begins here. No row can hold that, so it is a faulty statement."""
    is_call = tokens[at].type == "NAME" and "(" in tokens[at + 1 : at + 2]
    return is_call and tokens[at] not in FUNCTIONS and _is_equated(tokens, at + 1)


def _is_equated(tokens: Sequence[Token], at: int) -> bool:
    """Say whether an equals sign follows the parenthesis that opens here."""
    close = _first(tokens, ")", at)
    return "=" in tokens[close + 1 : close + 2]


def _is_listing(tokens: Sequence[Token], at: int) -> bool:
    """Say whether a word such as latent stands here, and then a name that is no parameter's."""
    end = _end_of_name(tokens, at + 1)
    return end is not None and tokens[at] in _LISTING and "=" not in tokens[end : end + 1]


def _is_heading(tokens: Sequence[Token], at: int) -> bool:
    """Say whether a name and a parenthesis begin here, and are not arithmetic, as exp(1) is."""
    end = _end_of_name(tokens, at)
    if end is None or "(" not in tokens[end : end + 1]:
        return False
    return tokens[at] not in FUNCTIONS or _is_equated(tokens, end)


def _end_of_name(tokens: Sequence[Token], at: int) -> int | None:
    """Return where the name that begins here ends, with its indices, or None if none begins."""
    if at >= len(tokens) or tokens[at].type not in ("NAME", "STRING"):
        return None
    return _first(tokens, "]", at) + 1 if "[" in tokens[at + 1 : at + 2] else at + 1


def _first(tokens: Sequence[Token], text: str, start: int) -> int:
    """Return where this token next comes, or else where they all end."""
    return next((at for at in range(start, len(tokens)) if tokens[at] == text), len(tokens))
