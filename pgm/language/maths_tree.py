"""Parse the mathematics of a label into terms, and refuse whatever is outside a listed subset.

Both Matplotlib's mathtext and LaTeX with amsmath and amssymb can set all of the subset.
"""

from __future__ import annotations

import re
import string
import unicodedata
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from lark import Token, UnexpectedToken

from pgm.language.reading.parse import load_grammar
from pgm.language.reading.trees import Node, kind, parts
from pgm.text.errors import Error, Place, Source, nearest
from pgm.text.tex import BRACKETS, LOOKALIKES, SYMBOLS

MAX_LENGTH = 500
"""The most characters in a formula."""
MAX_DEPTH = 5
"""The most arguments, scripts and braces that may lie one inside another."""

FUNCTIONS = [
    f"\\{name}"
    for name in """arg cos cosh det dim exp inf lim ln log max min Pr sin sinh sup tan
    tanh""".split()  # noqa: SIM905
]
SPACES = {r"\,": " ", r"\:": " ", r"\;": " ", r"\ ": " ", r"\quad": " ", r"\qquad": " ", r"\!": ""}
READINGS = {
    **{sign: sign for sign in string.ascii_letters + string.digits + "+=<>()[]|/*,.;:!?"},
    **{command: sign for sign, command in SYMBOLS.items()},
    **{f"\\{sign}": sign for sign in "{}%_"},
    **{function: function[1:] for function in FUNCTIONS},
    **SPACES,
    "-": "−",
    r"\mid": "|",
    r"\dots": "…",
    r"\to": "→",
    r"\bot": "⊥",
}
"""Each symbol that takes no argument, and how it reads as plain text."""
SYNONYMS = {
    **SYMBOLS,
    **{sign: SYMBOLS.get(other, other) for sign, other in LOOKALIKES.items()},
    r"\le": r"\leq", r"\ge": r"\geq", r"\ne": r"\neq", r"\gets": r"\leftarrow",
    r"\land": r"\wedge", r"\lor": r"\vee", r"\lnot": r"\neg",
    r"\implies": r"\Longrightarrow", r"\iff": r"\Longleftrightarrow",
    r"\vert": "|", r"\lvert": "|", r"\rvert": "|", r"\Vert": r"\|", r"\lVert": r"\|",
    r"\rVert": r"\|", r"\lbrace": r"\{", r"\rbrace": r"\}", "~": r"\ ", "−": "-", "–": "-",
}  # fmt: skip
"""Other ways to type some of those symbols."""
ACCENTS = {
    r"\hat": "\u0302", r"\widehat": "\u0302", r"\tilde": "\u0303", r"\widetilde": "\u0303",
    r"\bar": "\u0304", r"\overline": "\u0305", r"\vec": "\u20d7", r"\dot": "\u0307",
    r"\ddot": "\u0308",
}  # fmt: skip
"""Each accent, and the combining mark that stands for it in plain text."""
FONTS = [rf"\math{font}" for font in ("bf", "rm", "it", "sf", "tt", "cal", "bb")] + [r"\boldsymbol"]
DELIMITERS = [*"()[]|/.", r"\{", r"\}", *BRACKETS.values()]
r"""What may follow \left and \right."""

COMMANDS = [
    *(name for name in [*READINGS, *SYNONYMS, *ACCENTS, *FONTS] if re.match(r"\\[A-Za-z]", name)),
    *(r"\frac", r"\binom", r"\sqrt", r"\text", r"\operatorname", r"\left", r"\right"),
]
"""Every command of the subset whose name is a word."""

_MENDS = {
    "%": r"Write \% for per cent.",
    "&": r"Write \wedge, or \text{&}.",
    "$": "Write one dollar sign at each end of the formula.",
    r"\\": "A label has one line, and a command has one backslash.",
    r"\text": r"Write \text{…}, with no braces inside it.",
    r"\not": r"Write \neq, \notin or \neg.",
    **dict.fromkeys([r"\bm", r"\pmb"], r"Write \boldsymbol{…}."),
    **dict.fromkeys([r"\bf", r"\textbf"], r"Write \mathbf{…}."),
    **dict.fromkeys([r"\rm", r"\textrm", r"\mbox"], r"Write \text{…}."),
    **dict.fromkeys([r"\argmax", r"\argmin"], r"Write \arg\max or \arg\min."),
    **dict.fromkeys([r"\big", r"\Big", r"\bigl", r"\Bigl"], r"Write \left( … \right)."),
    **dict.fromkeys("₀₁₂₃₄₅₆₇₈₉⁰¹²³⁴⁵⁶⁷⁸⁹", "Write a script with _ or ^, as in x_1^2."),
}
_BESIDE = 'Text can stand beside a formula, in quotes: "rate " $\\lambda$.'

Row: TypeAlias = tuple["Term", ...]


class Term(NamedTuple):
    r"""A symbol, or a command with its arguments, together with its scripts.

    The `head` of a group in braces is {, and that of \left( … \right) is \left.
    """

    head: str
    arguments: tuple[Row, ...] = ()
    words: tuple[str, ...] = ()
    r"""The text of \text, the degree of a root, or the delimiters of \left and \right."""
    primes: int = 0
    subscript: Row = ()
    superscript: Row = ()
    spaced: bool = False
    """Whether a space was typed before it. That changes nothing, but is kept for the reader."""


@lru_cache(maxsize=1024)  # Each pass of a loop has the same formulas.
def parse_maths(source: str) -> Row:
    """Return the terms of a formula. An error has its place in the formula alone."""
    return _MathsReader(source).read()


class _MathsReader:
    """A reader of one formula, which checks each term as it makes it."""

    def __init__(self, source: str) -> None:
        self.source = source

    def fault(self, message: str, at: Node | int) -> Error:
        """Return an error that points to a node, or to an offset in the formula."""
        offset = at if isinstance(at, int) else _start(at)
        return Error(message, Place(Source(self.source), offset))

    def read(self) -> Row:
        if len(self.source) > MAX_LENGTH:
            raise self.fault(f"a formula may have at most {MAX_LENGTH} characters. Shorten it.", 0)
        parser = load_grammar("maths", lexer="basic")
        try:
            tree = parser.parse(self.source)
        except UnexpectedToken as error:
            raise self._syntax_fault(error.token, list(parser.lex(self.source))) from None
        row = self._row(parts(tree)[0], 0)
        if _is_blank(row):
            raise self.fault('this formula is empty. For no label, write "".', 0)
        return row

    def _syntax_fault(self, found: Token, tokens: list[Token]) -> Error:
        """Say why the parser stopped at a token, by looking at those before it."""
        before = (
            tokens if found.type == "$END" else [t for t in tokens if _start(t) < _start(found)]
        )
        unclosed: list[Token] = []
        for token in before:
            if token.type in ("OPEN", "LEFT"):
                unclosed.append(token)
            elif token.type in ("RBRACE", "_RIGHT"):
                unclosed.pop()
        last = before[-1] if before else Token("OPEN", "{")
        if last.type in ("SUB", "SUPER"):
            return self.fault(f"{last} needs a script after it, as in x{last}{{t-1}}.", last)
        if last.type in ("LEFT", "_RIGHT"):
            return self.fault(rf"{last} needs a bracket after it: \left( … \right).", last)
        if last.type in ("UNARY", "ROOT", "ROOT_OF_DEGREE"):
            return self.fault(f"{last} needs an argument, as in {last}{{x}}.", last)
        if found.type in ("SUB", "SUPER", "PRIME") and last.type != "BINARY":
            return self.fault(f"{found} must follow a symbol, as in x_t^2 or x'.", found)
        ends = {"OPEN": ("RBRACE", "}"), "LEFT": ("_RIGHT", r"\right")}
        if unclosed and found.type != ends[unclosed[-1].type][0]:
            opener = unclosed[-1]
            return self.fault(f"this {opener} is never closed. Add {ends[opener.type][1]}.", opener)
        if found.type in ("RBRACE", "_RIGHT") and not unclosed:
            mend = r"For a brace that shows, write \}." if found == "}" else r"Add \left before it."
            return self.fault(f"this {found} closes nothing. {mend}", found)
        if fraction := next((t for t in reversed(before) if t.type == "BINARY"), None):
            return self.fault(f"{fraction} needs two arguments: {fraction}{{a}}{{b}}.", fraction)
        return self.fault("this formula stops short. Finish it.", len(self.source))

    def _row(self, node: Node, depth: int) -> Row:
        return tuple(self._term(term, depth) for term in parts(node))

    def _term(self, node: Node, depth: int) -> Term:
        base, *scripts = parts(node)
        term = self._atom(base, depth)
        if scripts and term.head in SPACES:
            raise self.fault("a space cannot have a script. Put {} before the script.", scripts[0])
        for script in scripts:
            if kind(script) == "PRIME":
                if term.superscript:
                    raise self.fault("put the prime before the superscript: x'^2.", script)
                term = term._replace(primes=term.primes + 1)
                continue
            sign, argument = parts(script)
            if term.subscript if sign == "_" else term.superscript:
                which = "subscripts" if sign == "_" else "superscripts"
                mend = f"Use braces: x{sign}{{a,b}} or x{sign}{{a{sign}b}}."
                raise self.fault(f"this symbol has two {which}. {mend}", sign)
            row = self._argument(argument, depth)
            term = term._replace(subscript=row) if sign == "_" else term._replace(superscript=row)
        return term._replace(spaced=self.source[: _start(node)][-1:].isspace())

    def _argument(self, node: Node, depth: int) -> Row:
        """Read a script, or the argument of a command, without its braces."""
        term = self._atom(node, depth if kind(node) == "group" else depth + 1)
        row = term.arguments[0] if kind(node) == "group" else (term,)
        if _is_blank(row):
            raise self.fault("this is empty. Put a symbol in it, or leave it out.", node)
        return row

    def _atom(self, node: Node, depth: int) -> Term:
        if depth > MAX_DEPTH:
            raise self.fault(f"a formula may be nested at most {MAX_DEPTH} deep. Flatten it.", node)
        if isinstance(node, Token):
            return self._text(node) if node.type == "TEXT" else Term(self._symbol(node))
        first, *rest = parts(node)
        match kind(node):
            case "group":
                return Term("{", (self._row(rest[0], depth + 1),))
            case "fence":
                left, inside, right = rest
                if _is_blank(row := self._row(inside, depth + 1)):
                    raise self.fault(r"there is nothing between \left and \right.", first)
                return Term(r"\left", (row,), (self._delimiter(left), self._delimiter(right)))
            case "root":
                degree = re.findall(r"\[(.*)\]", str(first))
                return Term(r"\sqrt", (self._argument(rest[0], depth),), tuple(degree))
        term = Term(str(first), tuple(self._argument(argument, depth) for argument in rest))
        # LaTeX's fonts for these have other signs where the small letters and digits would be.
        if term.head in (r"\mathcal", r"\mathbb") and not _spells(term.arguments[0], "[A-Z]"):
            raise self.fault(f"{first} takes capital letters only, as in {first}{{N}}.", rest[0])
        if term.head == r"\operatorname" and not _spells(term.arguments[0], "[A-Za-z]"):
            raise self.fault(f"{first} takes letters only, as in {first}{{pa}}.", rest[0])
        return term

    def _symbol(self, token: Node) -> str:
        """Return the usual spelling of a symbol, which must be in the subset."""
        typed = str(token)
        symbol = SYNONYMS.get(typed, typed)
        if symbol in READINGS:
            return symbol
        if typed in _MENDS:
            mend = _MENDS[typed]
        elif len(typed) > 2:
            guess = nearest(typed, COMMANDS)
            if guess and guess.lower() in COMMANDS and typed.islower():
                guess = guess.lower()
            mend = f"Did you mean {guess}?" if guess else "The manual lists those that are."
            raise self.fault(f"{typed} is not among the commands for labels. {mend}", token)
        else:
            mend = _BESIDE
        raise self.fault(f"{typed} cannot stand here in a formula. {mend}", token)

    def _delimiter(self, token: Node) -> str:
        if (symbol := self._symbol(token)) not in DELIMITERS:
            raise self.fault(rf"{token} is not a bracket. Use one of ( ) [ ] \{{ \}} | .", token)
        return symbol

    def _text(self, token: Token) -> Term:
        r"""Read \text{…}, in which a backslash may only keep a sign from having a meaning."""
        opening = token.index("{") + 1
        characters = []
        for found in re.finditer(r"\\[A-Za-z]+|\\?.", token[opening:-1], re.DOTALL):
            typed, at = found[0], _start(token) + opening + found.start()
            if typed[0] == "\\" and typed[1] not in "{}$%&#_ ":
                raise self.fault(rf"\text holds plain text. Put {typed} outside its braces.", at)
            if not _can_be_set(typed[-1]):
                raise self.fault(f"the fonts for formulas lack {typed}. {_BESIDE}", at)
            characters.append(typed[-1])
        if not characters:
            raise self.fault("this is empty. Put some text in it, or leave it out.", token)
        return Term(r"\text", words=("".join(characters),))


def _start(node: Node) -> int:
    """Return the offset of a node's first token."""
    while not isinstance(node, Token):
        node = node.children[0]
    return node.start_pos or 0


def _spells(row: Row, pattern: str) -> bool:
    """Return whether each term is a character that matches the pattern, and has no scripts."""
    return all(
        re.fullmatch(pattern, term.head) and not (term.primes or term.subscript or term.superscript)
        for term in row
    )


def _is_blank(row: Row) -> bool:
    """Return whether a row has nothing in it but spaces and braces."""
    return all(
        (term.head in SPACES or (term.head == "{" and _is_blank(term.arguments[0])))
        and not (term.primes or term.subscript or term.superscript)
        for term in row
    )


def _can_be_set(character: str) -> bool:
    """Return whether the fonts for formulas have a character of text."""
    is_latin = character < "ſ" and unicodedata.category(character)[0] != "C"
    return is_latin or character in SYMBOLS or character in "–—−‘’“”"
