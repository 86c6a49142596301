"""Cut a text into the grammar's tokens.

They are those that Lark's basic lexer gives. That one also counts lines and columns, and makes a
trip through its loop for each run of spaces, which together take a fifth of the time of loading.
"""

import re
from collections.abc import Iterator

from lark import Token, UnexpectedCharacters
from lark.common import LexerConf
from lark.lexer import Lexer

UNKNOWN = "UNKNOWN"
"""The type of the token for a character that the grammar lacks, or for a quote left open."""


class Tokeniser(Lexer):
    """A lexer that finds each token, and the spaces and comments before it, in one match."""

    def __init__(self, grammar: LexerConf) -> None:
        # Of the terminals that fit, the one with the highest priority wins, and then the longest.
        terminals = sorted(
            grammar.terminals,
            key=lambda t: (-t.priority, -t.pattern.max_width, -len(t.pattern.value), t.name),
        )
        # A keyword is found as a name, so that "order" is not taken for "or" and "der".
        self.keywords = {t.pattern.value: t.name for t in terminals if t.pattern.value.isalpha()}
        patterns = {t.name: t.pattern.to_regexp() for t in terminals}
        ignored = "|".join(patterns.pop(name) for name in grammar.ignore)
        choices = "|".join(f"(?P<{name}>{pattern})" for name, pattern in patterns.items())
        unknown = r'["$].*|.'  # What is never closed takes the rest of its line.
        self.pattern = re.compile(rf"(?:{ignored})*+(?:{choices}|(?P<{UNKNOWN}>{unknown})|\Z)")

    def lex(self, text: str, *, is_strict: bool = True) -> Iterator[Token]:  # type: ignore[override]
        """Yield the tokens. Unless `is_strict`, what is no token is yielded too, as `UNKNOWN`."""
        for found in self.pattern.finditer(text):
            if (terminal := found.lastgroup) is None:
                return
            start, end = found.span(terminal)
            word = text[start:end]
            if terminal == UNKNOWN and is_strict:
                raise UnexpectedCharacters(text, start, 0, 0)  # type: ignore[no-untyped-call]
            token = Token(self.keywords.get(word, terminal), word, start)
            token.end_pos = end
            yield token
