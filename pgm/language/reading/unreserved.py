"""Tell from its neighbours whether a word that is not reserved is a name or begins a statement."""

from collections.abc import Iterator, Sequence

from lark import Token, UnexpectedCharacters

from pgm.language.syntax import ROLES

OPENERS = {
    "_LET", "VAR", "_P", "_FACTOR", "_TABLE", "ARCS", "DEFINE", "CONSTRAINT", "FOR", "STYLE",
    "LAYOUT", "ROLE",
}  # fmt: skip
"""The terminals with which a statement can begin, other than a parameter's name."""

_OPERANDS = {"NAME", "STRING", "NUMBER", "NUMERAL", "NUMBERS", "ANGLED", "TRUE", "FALSE", "UNIFORM"}
_ENDINGS = {")", "]", "{", "}", ";", ",", "?", "%"}
"""With the operands, all that can stand just before a statement."""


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
    colons_ahead = _colons_ahead(tokens)
    before: Token | None = None
    in_layout, brackets = False, 0
    for at, token in enumerate(tokens):
        if token.type == "NAME" and token in ROLES:
            is_free = not (in_layout or brackets or colons_ahead[at])
            is_after_statement = before is None or before.type in _OPERANDS or before in _ENDINGS
            if is_free and is_after_statement and _begins_with_name(tokens[at + 1 : at + 3]):
                token = token.update("ROLE")
        in_layout = token.type == "LAYOUT" or (in_layout and token != "}")
        brackets += (token == "[") - (token == "]")
        yield (before := token)


def _colons_ahead(tokens: Sequence[Token]) -> list[bool]:
    """Say for each token whether a colon follows it before the next statement, as in a table."""
    found, is_ahead = [], False
    for token in reversed(tokens):
        is_ahead = token == ":" or (is_ahead and token.type not in OPENERS)
        found.append(is_ahead)
    return found[::-1]


def _begins_with_name(tokens: Sequence[Token]) -> bool:
    """Say whether the first token is a name, other than that of a parameter as in p = 0.1."""
    return bool(tokens) and tokens[0].type in ("NAME", "STRING") and "=" not in tokens[1:]
