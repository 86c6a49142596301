"""Say what could be typed at a place in a model.

The statement there is half typed and has no parse tree, so this goes by the look of the text before
the place. The names come from the rest of the model.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pgm.language.names import quote, quote_state, unquoted
from pgm.language.reading.mends.line import NAME, STRING, P, code_of, family, members
from pgm.language.symbols.index import Symbols
from pgm.language.symbols.occurrences import Kind
from pgm.text.errors import WORD

MAX_CHOICES = 1_000
"""The most names that are offered at once."""
_REACH = 20_000
"""The most characters before the place that are looked at, for the start of its statement."""

_KEYWORDS = (
    "var", "let", "for", "define", "constraint", "arcs", "factor", "table", "latent", "decision",
    "utility", "style", "layout",
)  # fmt: skip
_OPENER = (
    rf"{STRING}|(?P<opener>{P}|\bfactor\s*\(|\b(?:{'|'.join(_KEYWORDS)})(?=\s+[\w\"{{(]|\s+$))"
)
_HEADING = rf"(?:{P}(?P<child>[^|()]*+)\|?|factor\s*\(|utility\s+{NAME}\s*\()(?P<given>[^()]*+)\)"
_LABEL = rf"(?:{STRING}|[-+]?[\w.]++|\*)"
_COMPARED = rf"({NAME})\s*(?:(?:[=!<>]?=|[≠<>≤≥])\s*(?:\[[^][]*)?|(?:\bin|∈)\s*\{{[^{{}}]*)$"


class Choice(NamedTuple):
    """Something to type, with the quotes that it needs. A state has its variable as `detail`."""

    text: str
    kind: Kind | Literal["keyword"]
    detail: str = ""


class Completions(NamedTuple):
    """The `choices` for the characters from `start` up to `end`, which may be a half-typed name."""

    start: int
    end: int
    choices: list[Choice]
    is_after_a_comparison: bool = False
    is_in_quotes: bool = False
    is_cut_short: bool = False


def completions(symbols: Symbols, offset: int) -> Completions:
    """Return what could stand at this offset. In a comment, that is nothing.

    >>> from pgm.language.reading.statements import ModelText
    >>> from pgm.text.errors import Source
    >>> text = 'var Sky in {clear, "light rain"}  P(Wet | Sky='
    >>> symbols = Symbols(ModelText(Source(text), resumes=True))
    >>> [choice.text for choice in completions(symbols, len(text)).choices]
    ['clear', '"light rain"']
    """
    text = symbols.source.text
    line = text[max(offset - _REACH, 0) : offset].rpartition("\n")[2]
    start = end = offset
    for found in re.finditer(rf'{STRING}|(?P<open>".*)|(?P<comment>#.*)|{WORD}', line):
        if found["comment"]:
            return Completions(offset, offset, [])
        if found.end() == len(line):
            start = offset - len(found[0])
            # An editor may have put in the closing quote already.
            rest = re.compile(r'[^"\n,:(){}]*+"' if found["open"] else r"\w*").match(text, offset)
            end = rest.end() if rest else offset
    before = code_of(text[max(start - _REACH, 0) : start])
    openers = (found.start() for found in re.finditer(_OPENER, before) if found["opener"])
    statement = before[max(openers, default=0) :]
    variable = _compared(symbols, statement)
    choices = list(_states(symbols, variable) if variable else _choices(symbols, statement))
    is_cut_short = len(choices) > MAX_CHOICES
    if is_cut_short:
        typed = text[start:offset].strip('"').casefold()
        choices = [choice for choice in choices if typed in choice.text.casefold()][:MAX_CHOICES]
    is_in_quotes = text.startswith('"', start, offset)
    return Completions(start, end, choices, bool(variable), is_in_quotes, is_cut_short)


def _compared(symbols: Symbols, statement: str) -> str | None:
    """Return the variable whose state is due, as after Sky= or Sky in {clear,."""
    found = re.search(_COMPARED, statement[-600:])
    if (
        not found
        or statement.startswith("var")
        or re.fullmatch(rf"define\s+{NAME}\s*=\s*", statement)
    ):
        return None
    name = unquoted(family(found[1]))
    return name if symbols.states_of(name) else None


def _choices(symbols: Symbols, statement: str) -> Iterator[Choice]:
    if re.search(r'[\w"]\[[^][]*$', statement[-600:]):  # This is an index.
        yield from _named(symbols, "counter", "parameter")
        return
    if re.match(r"var\b[^{}]*\{[^{}]*$", statement):  # These states are new.
        return
    could_begin = re.search(r"(?:^|\n|[;{])[ \t]*$", statement[-600:]) is not None
    if heading := re.match(_HEADING, statement):
        yield from _in_rows(symbols, heading, statement[heading.end() :])
    elif re.match(r"(?:let|for|table)\b", statement):
        yield from () if could_begin else _named(symbols, "parameter", "counter")
    else:
        child = re.match(rf"{P}\s*({NAME})\s*\|", statement)  # It cannot be its own parent.
        variables = _named(symbols, "variable")
        yield from (each for each in variables if not child or each.text != child[1])
        if re.match(r"(?:define|constraint)\b", statement):
            yield from _named(symbols, "parameter")
    if could_begin and (statement.count("(") <= statement.count(")")):
        yield from (Choice(word, "keyword") for word in _KEYWORDS)


def _in_rows(symbols: Symbols, heading: re.Match[str], rows: str) -> Iterator[Choice]:
    """Yield what could come next in a table, after its heading and these rows."""
    child = [unquoted(family(name)) for name in re.findall(NAME, heading["child"] or "")[:1]]
    plain = (each for each in members(heading["given"]) if re.fullmatch(NAME, each))
    parents = [unquoted(family(name)) for name in plain for _ in range(symbols.members(name))]
    rows = re.sub(STRING, "_", rows).lstrip().lstrip("=:")
    if re.search(r"noisy_(?:or|max)\s*\(", rows) and not re.search(r"\{[^{}]*$|:\s*$", rows):
        yield from (Choice(quote(name), "variable") for name in dict.fromkeys(parents))
        return
    since_colon = rows.rpartition(":")[2]
    is_value = re.search(r"(?:[-+*/^(\[]|:)\s*$|\[[^][]*$", rows[-600:]) is not None
    if not is_value and (re.search(r"\{[^{}]*$", rows) or not parents):
        yield from (choice for name in child for choice in _states(symbols, name))
    elif not is_value:
        # The labels so far are joined by commas, and come after the last row's value.
        labels = re.search(rf"(?:{_LABEL}\s*,\s*)*$", since_colon[-600:])
        assert labels is not None
        done = labels[0].count(",")
        if ":" in rows and done and not since_colon[: len(since_colon) - len(labels[0])].strip():
            done -= 1  # The first of them is that value.
        if done < len(parents):
            yield from _states(symbols, parents[done])
    if is_value or not rows.strip():
        yield from _named(symbols, "parameter", *(() if rows.strip() else ("table",)))


def _states(symbols: Symbols, variable: str) -> Iterator[Choice]:
    detail = f"a state of {quote(variable)}"
    return (Choice(quote_state(state), "state", detail) for state in symbols.states_of(variable))


def _named(symbols: Symbols, *kinds: Kind) -> Iterator[Choice]:
    return (Choice(quote(name), kind) for kind in kinds for name in symbols.names(kind))
