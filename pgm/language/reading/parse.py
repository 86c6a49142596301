"""Run a Lark grammar over a text, and say in the user's terms where that fails."""

import re
import sys
from collections.abc import Callable, Collection, Iterable
from functools import cache, partial
from pkgutil import get_data
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from pgm.language.names import KEYWORDS
from pgm.language.reading.tokens import UNKNOWN, Tokeniser
from pgm.language.reading.typeset import as_typed
from pgm.language.reading.unreserved import OPENERS, UnreservedWords
from pgm.language.syntax import ROLES
from pgm.storage.folders import cache_folder
from pgm.text.errors import Error, Place, Source, listing

Explain = Callable[[Place, str, Collection[str]], str]
"""A function that words a syntax error.

It takes the place, the text that was found there and the terminals that were expected.
"""
Failure = UnexpectedCharacters | UnexpectedToken
"""What Lark raises where a text leaves the grammar."""
Lex = Callable[[str], Iterable[Token]]
"""A function that gives the tokens of a text, or at least those of its faulty statement."""

_STARTS = ("model", "query", "items", "lone_formula")
_MODEL = ("model", "tables", "formula", "arithmetic", "names")
"""The parts of the grammar of a model, but for its looks and roles."""
_SELDOM_USED = ("style", "layout", "decision", "utility", *ROLES)
"""The words that call for those other parts."""
_UNRESERVED = UnreservedWords()
_NEVER_EXPECTED = {"EMPTY_CELL", "MATHS", UNKNOWN}
"""The terminals that have no use outside a style or a layout, or have none at all."""


@cache
def load_grammar(*names: str, starts: tuple[str, ...] = ("start",), **options: Any) -> Lark:
    """Return an LALR parser for the grammar files together. Its tables are cached for this user."""
    text = "\n".join((get_data("pgm_grammar", f"{name}.lark") or b"").decode() for name in names)
    title = "-".join([*names, starts[0], *(name for name in options if options[name] is True)])
    cached = cache_folder() / f"{title}.{sys.implementation.cache_tag}.lark"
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
    except (UnexpectedCharacters, UnexpectedToken) as failure:
        raise _syntax_error(failure, source, explain, text or source.text, parser.lex) from None


def _syntax_error(failure: Failure, source: Source, explain: Explain, text: str, lex: Lex) -> Error:
    """Return the error for a failure to parse the text, at the place that is most to blame."""
    if isinstance(failure, UnexpectedCharacters):
        place = Place(source, failure.pos_in_stream or 0)
        return Error(explain(place, failure.char, ()), place)
    token: Token = failure.token
    offset = token.end_pos if token.type == "$END" else token.start_pos
    place = Place(source, offset or 0)
    if token.type in _NEVER_EXPECTED:  # No other word before it would make room for it.
        return Error(explain(place, token[0], ()), place)
    if word := _lone_word(failure):
        place = Place(source, word.start_pos or 0)
        return Error(explain(place, str(word), ("_P", "VAR")), place)
    expected = failure.accepts or failure.expected
    if token.type in OPENERS or ("COLON" in expected and "VAR" not in expected):
        place = _unfinished(lex, place, text)
    return Error(explain(place, str(token), expected), place)


def _lone_word(error: UnexpectedToken) -> Token | None:
    """Return the word at which a statement was expected, if it was taken for a parameter's name.

    With no equals sign after it, the fault is more likely the word than what follows it.
    """
    parsed: list[Any] = error.state.value_stack
    before, last = [None, None, *parsed][-2:]
    if isinstance(last, Tree) and last.data == "name":
        last = last.children[0]
    begins_a_statement = before in (None, "{", ";") or isinstance(before, Tree)
    is_word = isinstance(last, Token) and last.type in ("NAME", "STRING")
    awaits_equals = "EQUAL" in error.accepts and error.accepts <= {"EQUAL", "LSQB"}
    return last if is_word and awaits_equals and begins_a_statement else None


def _unfinished(lex: Lex, place: Place, text: str) -> Place:
    """Move a fault at the start of a line back to the end of the token before it.

    A line that begins well is not at fault: the one before it has stopped short.
    """
    before = text[: place.offset]
    if before.rpartition("\n")[2].strip():
        return place
    ends = (token.end_pos or 0 for token in lex(before))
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


def parse_tree(source: Source, start: str, *, with_extents: bool = False) -> Any:
    """Return the parse tree of a text in pgm's own language, from the rule named `start`.

    `with_extents`, each node of a model's tree knows where it begins and ends, which takes longer.
    """
    text = as_typed(source.text)
    if start == "model":
        parser = model_parser(text, with_extents=with_extents)
        try:
            return parser.parse(text, start)
        except (UnexpectedCharacters, UnexpectedToken) as failure:
            raise model_error(failure, parser, source, text, parser.lex) from None
    starts: tuple[str, ...] = _STARTS
    grammar = [*_MODEL, "query"]
    if may_be_counterfactual(text):
        grammar, starts = [*grammar, "counterfactuals"], starts[1:]
    parser = load_grammar(*grammar, starts=starts, lexer=Tokeniser)
    return run_parser(parser, source, syntax_message, start, text)


def may_be_counterfactual(text: str) -> bool:
    """Say whether the text has an equals sign within brackets, as Y[X=x] has."""
    return "]" in text and re.search(r'=(?:"(?:[^"\\]|\\.)*+"|[^][="])*+\]', text) is not None


def model_parser(text: str, *, with_extents: bool = False) -> Lark:
    """Return the parser for a model's text. It has looks and roles only if the text may too."""
    if not with_extents and not any(word in text for word in _SELDOM_USED):
        return load_grammar(*_MODEL, "query", starts=_STARTS, lexer=Tokeniser)
    options = {"postlex": _UNRESERVED, "propagate_positions": with_extents}
    return load_grammar(*_MODEL, "looks", "roles", starts=("model",), lexer=Tokeniser, **options)


def model_error(failure: Failure, parser: Lark, source: Source, text: str, lex: Lex) -> Error:
    """Return the error for a failure of the parser that `model_parser` gave for the text."""
    error = _syntax_error(failure, source, partial(syntax_message, in_model=True), text, lex)
    if parser.options.postlex is None or error.place is None:
        return error
    from pgm.language.reading.mends.looks import in_looks

    return in_looks(lex(text), error.place, OPENERS) or error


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


def syntax_message(
    place: Place, found: str, expected: Collection[str], *, in_model: bool = False
) -> str:
    """Return the message for a syntax error in pgm's own language, with the likeliest mend."""
    from pgm.language.reading.mends.choose import explained

    mend = ""
    if found in KEYWORDS and "NAME" in expected and "VAR" not in expected:
        mend = f'{found} is a keyword; as a name it needs quotes: "{found}".'
    elif found[:1].isdigit() and "NAME" in expected and "NUMERAL" not in expected:
        mend = "A variable whose name begins with a digit needs quotes."
    if "_INDEPENDENT" in expected and not mend:
        mend = "A query is P(…) or X ⊥ Y. For other numbers there are E(…), Var(…), H(…) and I(…)."
    if "VAR" in expected:  # A whole statement lies before, which could go on in too many ways.
        expected = {"RBRACE", "_P", "VAR"}.intersection(expected)
    elif "PLUS" in expected:  # This is within a formula, where any comparison could follow too.
        expected = set(expected) - {"EQUAL"}
    return explained(mismatch(found, expected, _WORDING), place, mend, in_query=not in_model)
