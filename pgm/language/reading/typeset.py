"""Undo what typesetting does to text that is then pasted into a model or a query."""

import re

_TYPESET = (
    r'"(?:[^"\\\n]|\\.)*+"?|#.*|(?<!\\)\$(?:[^$\\\n]|\\.)*+\$'
    r'|[“”„]([^“”"\n]*)[“”"]|[−∣\u200b\u2060\ufeff]'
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
