"""The line on which a fault lies, and the words in which a hint rewrites a part of it.

Text with a fault has no parse tree to go by, so all of this works on the look of the text.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache

from pgm.language.names import BOOLEAN, KEYWORDS
from pgm.language.reading.typeset import as_typed
from pgm.text.edits import Edit, Hint, Mend, mends_in, replacement
from pgm.text.errors import Place, Source

LONGEST = 600
"""The most characters in a line that is rewritten. It bounds the time that any pattern takes."""
MOST_LINES = 100
"""The most lines of a table that are looked at, above the fault and below it."""

STRING = r'"(?:[^"\\\n]|\\.)*+"'
_KEYWORD = rf"(?:{'|'.join(sorted(KEYWORDS))})\b"
NAME = rf"(?:\b(?!{_KEYWORD})[^\W\d]\w*+|{STRING})(?:\[[^\[\]\n]*+\])?+"
NAMES = rf"{NAME}(?:\s*+,\s*+{NAME})*+"
STATE = rf"(?:{STRING}|[-+]?\w++|\*)"
_DECIMAL = r"(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?+"
NUMBER = rf"{_DECIMAL}(?:/{_DECIMAL})?+(?: ?%)?+"
P = r"\b(?:P|p|Pr)\s*+\("
END = rf"(?=\s*+(?:$|[;}}]|,?\s*+{P}|(?:var|let|arcs|for|define|constraint|factor)\b))"
"""A look ahead to where a statement may end."""

_COMMENT = re.compile(rf"({STRING}?)|#.*")
_BEFORE_A_STATEMENT = (
    rf"^\s*|\bfor\b[^{{}}]*+\{{\s*|;\s*|(?:(?<![\w.]){NUMBER}|[\])}}]|\bvar\s+{NAMES}|\buniform)\s+"
)


def code_of(text: str) -> str:
    """Return the text without its comments, and with plain quotes, bars and minus signs."""
    return _COMMENT.sub(lambda found: found[1] or "", as_typed(text))


def members(text: str) -> list[str]:
    """Split a list at its commas, but not at those in brackets or in quotes.

    >>> members('X[1,2], "a, b" , C=T')
    ['X[1,2]', '"a, b"', 'C=T']
    """
    found = re.findall(rf"(?:{STRING}|\[[^\[\]]*+\]|\([^()]*+\)|[^,])++", text)
    return [member.strip() for member in found if member.strip()]


def family(name: str) -> str:
    return name.partition("[")[0]


class Outline:
    """What a whole text seems to declare and define."""

    def __init__(self, source: Source) -> None:
        self.code = code_of(source.text)
        self.lines = [line.rstrip() for line in self.code.split("\n")]

    @cached_property
    def states(self) -> dict[str, list[str]]:
        """The states of each declared variable, or family. A Boolean need have none."""
        found: dict[str, list[str]] = {}
        declaration = rf"\bvar\s++({NAMES})(?:\s*+(?:in|∈)\s*+(?:\{{([^{{}}]*+)\}}|(ranges)))?"
        for names, listed, ranges in re.findall(declaration, self.code):
            states = members(listed or ranges)
            for name in map(family, members(names)):
                found[name] = found.get(name) or states
        return found

    @cached_property
    def owners(self) -> dict[str, list[str]]:
        """The variables that have each declared state."""
        found: dict[str, list[str]] = {}
        for name, states in self.states.items():
            for state in states:
                found.setdefault(state, []).append(name)
        return found

    @cached_property
    def parameters(self) -> set[str]:
        """The names that are set equal to a number."""
        return set(re.findall(r"\b([^\W\d]\w*+)\s*+=\s*+[-\d.(]", self.code))

    @cached_property
    def tabled(self) -> set[str]:
        """The variables, or families, that have a table."""
        return set(
            map(family, re.findall(rf"{P}\s*+({NAME})\s*+(?:=\s*+\w++\s*+)?[|)]", self.code))
        )

    @cached_property
    def variables(self) -> set[str]:
        """The variables, or families, that are declared or defined or have a table."""
        defined = map(family, re.findall(rf"\bdefine\s++({NAME})", self.code))
        return {*self.states, *self.tabled, *defined}

    @cached_property
    def counters(self) -> set[str]:
        """The names that loops count with."""
        return set(re.findall(r"\bfor\s++(\w++)\s*+(?:in\b|∈)", self.code))

    @cached_property
    def given(self) -> set[str]:
        """The names that stand after the bar of a heading."""
        return set(re.findall(r"\w+", " ".join(re.findall(r"\|([^|()\n]*+)\)", self.code))))

    @cached_property
    def priors(self) -> dict[str, str]:
        """The number that is given for each event, as by P(A) = 0.2. An event has no spaces."""
        entry = rf"\b(?:P|p|Pr)[(\[]([^()\[\]\n]++)[)\]]\s*+=\s*+({NUMBER}){END}"
        found = re.findall(entry, self.code, re.MULTILINE)
        return {event.replace(" ", ""): number for event, number in found}

    def has_name(self, word: str) -> bool:
        """Return whether the word is a parameter or a variable."""
        return word in self.parameters or word in self.variables

    def is_state(self, word: str) -> bool:
        """Return whether the word can label a row, as T, TF, 3, else and declared states can."""
        is_fixed = re.fullmatch(r"[TF]+|[-+]?\d+|\*|else", word) is not None
        return is_fixed or BOOLEAN.get(word) is not None or word in self.owners


_outline = lru_cache(maxsize=1)(Outline)  # One text may have many faults.


class Line:
    """A line with a fault. Its `code` has no comment, and the fault is `at` an offset in that."""

    def __init__(self, place: Place) -> None:
        self.outline = _outline(place.source)
        self.source = place.source
        self.first_line = place.source.first_line
        self.row = place.line - self.first_line
        code = self.outline.lines[self.row]
        self.code = code if len(code) <= LONGEST else ""
        self.at = min(place.column - 1, len(self.code))

    def at_start_of(self, row: int) -> "Line | None":
        """Return another line as if the fault were at its first word, or None if there is none."""
        if not 0 <= row < len(self.outline.lines):
            return None
        code = self.outline.lines[row]
        indent = len(code) - len(code.lstrip())
        return Line(Place(self.source, self.source.line_starts[row] + indent))

    def rewritten(
        self,
        pattern: str,
        new: str | Callable[[re.Match[str]], str],
        starts: Sequence[int] | None = None,
    ) -> str:
        """Return the words "`new` in place of `old`", or "" unless a match touches the fault.

        `new` is a template or a function, as for `re.sub`. A function may return "" to decline. All
        the matches are rewritten, or those that begin at one of the `starts` if these are given.
        The words are a `Hint`, whose mend makes that change.
        """
        rewrite = (lambda found: found.expand(new)) if isinstance(new, str) else new
        changes = [(m, text) for m in self._matches(pattern, starts) if (text := rewrite(m))]
        if not any(self._touches(found) for found, _ in changes):
            return ""
        start, end = changes[0][0].start(), changes[-1][0].end()
        old = mended = self.code[start:end]
        for found, text in reversed(changes):
            mended = mended[: found.start() - start] + text + mended[found.end() - start :]
        words = f"`{mended}`" if old == self.code.strip() else f"`{mended}` in place of `{old}`"
        offset = self.source.line_starts[self.row]
        return Hint(words, replacement(offset + start, offset + end, mended))

    def in_place_of_rows(self, first: int, end: int, new_lines: Sequence[str]) -> Edit:
        """Return the edit that replaces the code of some lines. Their comments stay, above it."""
        starts, lines = self.source.line_starts, self.outline.lines
        indent = lines[first][: len(lines[first]) - len(lines[first].lstrip())]
        ends = [starts[row] + len(lines[row]) for row in range(first, end)]
        after = [self.source.text[at : starts[row + 1]] for row, at in enumerate(ends[:-1], first)]
        comments = [text.strip() for text in after if text.strip()]
        text = f"\n{indent}".join([*comments, *new_lines])
        return Edit(starts[first] + len(indent), ends[-1], text)

    def declaring(self, declaration: str, new: str) -> str:
        """Return the words `new`, with mends that first insert the declaration, if there is one."""
        if not declaration:
            return new

        def with_declaration(mend: Mend) -> Mend:
            (start, end, text), *others = mend.edits
            before = self.source.text[start - Place(self.source, start).column + 1 : start]
            gap = "  " if before.strip() else f"\n{before}"
            title = f"Declare {declaration}, and w{mend.title[1:]}"
            return Mend(title, (Edit(start, end, declaration + gap + text), *others))

        return Hint(new, *map(with_declaration, mends_in(new)))

    def statement(self, pattern: str, starts: Sequence[int] | None = None) -> re.Match[str] | None:
        """Return a match at the fault that begins where a statement can, or at given `starts`."""
        starts = self.starts if starts is None else starts
        return next(filter(self._touches, self._matches(pattern, starts)), None)

    def replacing(self, found: re.Match[str], new: str) -> str:
        """Return the words "`new` in place of `old`", where the old text is this match."""
        return self.rewritten(re.escape(found[0]), lambda _: new, [found.start()])

    @cached_property
    def above(self) -> str:
        """The text that leads up to the fault, as far back as a table is likely to begin."""
        lines = [
            *self.outline.lines[max(self.row - MOST_LINES, 0) : self.row],
            self.code[: self.at],
        ]
        return "\n".join(text[-LONGEST:] for text in lines)

    @cached_property
    def starts(self) -> list[int]:
        """The offsets at which a statement could begin."""
        ends = (found.end() for found in re.finditer(_BEFORE_A_STATEMENT, self.code))
        return [end for end in ends if not re.search(r"[(\[][^()\[\]]*+$", self.code[:end])]

    def _matches(self, pattern: str, starts: Sequence[int] | None) -> Iterator[re.Match[str]]:
        """Yield the matches that do not overlap, and do not begin inside a quoted name."""
        quoted = {
            at for m in re.finditer(STRING, self.code) for at in range(m.start() + 1, m.end())
        }
        compiled, end = re.compile(pattern), 0
        for start in range(len(self.code)) if starts is None else starts:
            if start >= end and start not in quoted and (found := compiled.match(self.code, start)):
                end = found.end()
                yield found

    def _touches(self, found: re.Match[str]) -> bool:
        return found.start() <= self.at and not self.code[found.end() : self.at].strip()
