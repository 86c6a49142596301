"""Hints for tables that are laid out over several lines, as books print them.

Each public function takes the line with the fault, and returns a hint or "".
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from pgm.language.names import BOOLEAN
from pgm.language.reading.mends.line import (
    LONGEST,
    MOST_LINES,
    NAME,
    NUMBER,
    STATE,
    Line,
    Outline,
    P,
    family,
    members,
)
from pgm.language.reading.mends.statements import FACTOR
from pgm.text.edits import Hint, Mend, mends_in

_MOST_SHOWN = 16
"""The most entries that a hint writes out."""

_GAP = r"[\s|,&:;]|\\\\|\\hline"
_RULE = r"[\s|:+=_─-]*|\s*\\(?:hline|midrule)"
_LABEL = rf"(?:{NAME}\s*=\s*{STATE}|[¬~]\w++|{STATE})(?![\w.%/(])"
_COLUMN = rf"(?:{P}|\b{FACTOR}\()[^()]*+\)|[Θθ]_?\{{?\w++(?:\|[\w,]++)?\}}?"

Case: TypeAlias = dict[str, str]
"""A state for each of some variables."""


class _Row(NamedTuple):
    labels: list[str]
    numbers: list[str]


class _Table(NamedTuple):
    """A table with one column of numbers, on the lines from `first` up to `end`."""

    first: int
    end: int
    cases: list[Case]
    rows: list[_Row]
    is_ruled: bool


def columns(line: Line) -> str:
    """Rewrite a table whose first line names its columns.

    B E | P(A)
    t t | .95
    """
    heading = (
        rf"(?:{_GAP})*+((?:(?!{_COLUMN}){NAME}(?:{_GAP})++)++)((?:(?:{_COLUMN})(?:{_GAP})*+)++)"
    )
    if not (top := _heading_above(line, heading)):
        return ""
    at, found = top
    names, titles = re.findall(NAME, found[1].replace("\\hline", "")), re.findall(_COLUMN, found[2])
    rows, end = _rows_below(line.outline, at, len(titles))
    if line.row >= end or any(len(row.labels) != len(names) for row in rows):
        return ""
    cases = [dict(zip(names, map(_state, row.labels), strict=True)) for row in rows]
    outcomes, given = zip(*map(_sides, titles), strict=True)
    child = re.findall(NAME, outcomes[0])[:1]
    is_factor = "," in outcomes[0] or re.match(rf"{FACTOR}\(", titles[0])
    # The columns must be all that the table is given, or a rewriting would lose something.
    if not child or not {name.casefold() for name in given[0]} <= set(map(str.casefold, names)):
        return ""
    is_ruled = any(text and _fits(_RULE, text) for text in line.outline.lines[at:end])
    table = _Table(at, end, cases, rows, is_ruled)
    if is_factor:
        if len(titles) > 1 or given[0] or sorted(members(outcomes[0])) != sorted(names):
            return ""
        declare = _declarations(line, cases, must_all=True)
        return _heading_and_rows(line, declare, f"factor({', '.join(names)})", table)
    own = next((name for name in names if name.casefold() == child[0].casefold()), None)
    if own is None and len(titles) == 1:
        title = f"P({outcomes[0]} | {', '.join(names)})"
        return _heading_and_rows(line, _declarations(line, cases), title, table)
    are_one_variable = all(re.findall(NAME, outcome)[:1] == child for outcome in outcomes)
    if not are_one_variable or (own and outcomes[0].casefold() != own.casefold()):
        return ""
    if own and len(titles) > 1:
        return ""
    tops = [{} if own else {child[0]: _state(outcome, child[0])} for outcome in outcomes]
    return _as_entries(line, at, end, own or child[0], _cells(cases, tops, rows))


def labelled_grid(line: Line) -> str:
    """Rewrite a table under a heading of ours, in which each label shows whose state it is.

    P(D | F)          P(Damp | Leak)
    +f +d 0.75                   Leak = yes  Leak = no
    +f -d 0.25        Damp = yes 0.7         0.15
    """
    if not (top := _heading_above(line, rf"\s*{P}({NAME})\s*(?:\|([^()]*+))?\)\s*[=:]?")):
        return ""
    at, found = top
    names = [found[1], *members(found[2] or "")]
    below = "".join(line.outline.lines[at + 1 : at + 2])
    across = re.findall(_LABEL, below) if _is_labels(below) else []
    tops = _cases_across(across, names, line.outline)
    rows, end = _rows_below(line.outline, at + bool(across), len(tops))
    if not rows or not tops or line.row >= end or ":" in line.outline.lines[end - 1]:
        return ""
    down = [name for name in names if name not in tops[0]]
    cases = [_case(row.labels, down, line.outline) for row in rows]
    cells = _cells(cases, tops, rows)
    if any(case.keys() != set(names) for case, _ in cells):
        return ""
    return _as_entries(line, at, end, names[0], cells)


def factor_entries(line: Line) -> str:
    """Rewrite a factor that is given one weight at a time.

    φ(a0, b0) = 30   φ(a0, b1) = 5
    """
    entry = rf"\b({FACTOR})\(([^()]++)\)\s*=\s*({NUMBER})[\s,;]*+"
    lines, first, end = line.outline.lines, line.row, line.row

    def holds_entries(at: int) -> bool:
        is_near = 0 <= at < len(lines) and abs(at - line.row) < MOST_LINES
        return is_near and _fits(rf"\s*(?:{entry})++", lines[at]) is not None

    while holds_entries(end):
        end += 1
    while holds_entries(first - 1):
        first -= 1
    factors: dict[tuple[str, ...], list[tuple[Case, str]]] = {}
    for name, labels, weight in re.findall(entry, " ".join(lines[first:end])):
        case = _case(members(labels), None, line.outline)
        if len(case) != len(members(labels)):
            return ""
        factors.setdefault((name, *case), []).append((case, weight))
    if end == line.row:
        return ""
    statements = [
        f"factor({', '.join(scope)}) = "
        + "  ".join(f"{', '.join(case.values())}: {weight}" for case, weight in cells)
        for (_, *scope), cells in factors.items()
    ]
    cases = [case for cells in factors.values() for case, _ in cells]
    declaration = _declarations(line, cases, must_all=True)
    words = f"{_opening(declaration)} {_lines(line, first, end)} as `{'  '.join(statements)}`."
    return _for_lines(line, words, declaration, first, end, statements)


def row_without_colon(line: Line) -> str:
    """Rewrite a row that has an arrow, an equals sign, a bar or nothing for its colon.

    T, F -> 0.9
    """
    if not (new := _with_colons(line)):
        return ""
    # The mend takes in the table's other rows too.
    edits = [*mends_in(new)[0].edits]
    for step in (-1, 1):
        for row in range(line.row + step, line.row + step * MOST_LINES, step):
            other = line.at_start_of(row)
            if other is None or re.search(P, other.code) or not (more := _with_colons(other)):
                break
            edits += mends_in(more)[0].edits
    mend = Mend("Give each row a colon", tuple(sorted(edits)))
    return Hint(
        f"A row is the parents' states, a colon and a value. In each row, write {new}.", mend
    )


def _with_colons(line: Line) -> str:
    """Return the words that rewrite the rows on this one line."""
    heading = rf"(?:{P}[^|()]*+\|?|\bfactor\s*\()([^()]*+)\)"
    if not (given := re.findall(heading, line.above)):
        return ""
    labels = rf"{STATE}(?:(?:\s*,\s*|\s+){STATE}){{{max(len(members(given[-1])), 1) - 1}}}"

    def row(found: re.Match[str]) -> str:
        states, sign, value = re.findall(_LABEL, found[1]), found[2].strip(), found[3]
        # A number is a label only at the start of a line, and before another sign it is a value.
        if states[0][-1].isdigit() and not sign and line.code[: found.start()].strip():
            return ""
        is_row = sign in ("->", "→", "=>") or all(map(line.outline.is_state, states))
        is_value = not value[0].isalpha() or value in line.outline.parameters
        return f"{', '.join(states)}: {value}" if is_row and is_value else ""

    after = re.finditer(r"^\s*\|?\s*|\)\s*[=:]?\s*|[,;]\s*", line.code)
    starts = sorted({*line.starts, *(found.end() for found in after)})
    value = rf"{NUMBER}|\w++|[\[({{<][^\])}}>]*+."
    named = rf"{NAME}\s*=\s*{STATE}(?:\s*,\s*{NAME}\s*=\s*{STATE})*+(?=\s*(?:->|→|=>))"
    pattern = rf"([TF]{{2,}}|else|{named}|{labels})(\s*(?:->|→|=>|=|\|)\s*|\s+)({value})(?!\s*:)"
    return line.rewritten(pattern, row, starts)


# Reading the lines of a table


def _fits(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, text) if len(text) <= LONGEST else None


def _is_labels(text: str) -> bool:
    """Return whether the line holds only labels, as the top of a grid does."""
    has_labels = _fits(rf"(?:{_GAP})*+(?:{_LABEL}(?:{_GAP})*+)++", text) is not None
    return has_labels and not re.search(rf"[\s|]{NUMBER}[\s|]*$", re.sub(r"=\s*", "=", text))


def _heading_above(line: Line, heading: str) -> tuple[int, re.Match[str]] | None:
    """Return the nearest line, from the fault upwards, that is such a heading."""
    for at in range(line.row, max(line.row - MOST_LINES, -1), -1):
        if found := _fits(heading, line.outline.lines[at]):
            return at, found
        if re.search(P, line.outline.lines[at][:LONGEST]):
            break
    return None


def _rows_below(outline: Outline, heading: int, width: int) -> tuple[list[_Row], int]:
    """Return the rows of `width` numbers under a heading, and the index of the line after them."""
    row = rf"(?:{_GAP})*+((?:{_LABEL}(?:{_GAP})++)+)((?:{NUMBER}(?:{_GAP})*+){{{width}}})"
    rows, end = [], heading + 1
    for at, text in enumerate(outline.lines[end : end + 2 * MOST_LINES], end):
        if found := _fits(row, text):
            labels = re.findall(_LABEL, found[1].replace("\\hline", ""))
            rows.append(_Row(labels, re.findall(NUMBER, found[2])))
        elif not _fits(_RULE, text):
            break
        end = at + 1 if text else end
    return rows, end


def _sides(title: str) -> tuple[str, list[str]]:
    """Return what a column such as P(A | B, E) or Θ_A|B is about, and what it is given."""
    inside = title.partition("(")[2][:-1] or title[1:].strip("_{}")
    outcome, _, given = inside.partition("|")
    return outcome.strip(), members(given)


def _state(label: str, variable: str = "") -> str:
    """Return the state that a label gives: s for X=s, true for +x, and false for -x or ¬x."""
    if signed := re.fullmatch(r"([-+¬~]|not )[^\W\d]\w*", label):
        return "true" if signed[1] == "+" else "false"
    if "=" in label:
        return label.partition("=")[2].strip()
    return (
        "true" if label == variable else f'"{label}"' if re.fullmatch(r"\w+\^\w+", label) else label
    )


def _case(labels: Sequence[str], names: Sequence[str] | None, outline: Outline) -> Case:
    """Return the states that the labels give, of those variables that each clearly belongs to."""
    case = {}
    for label in labels:
        state = _state(label)
        if "=" in label:
            owners = [label.partition("=")[0].strip()]
        elif re.fullmatch(r"[-+¬~][^\W\d]\w*", label):
            owners = [name for name in names or () if name.lower().startswith(label[1:].lower())]
        elif names is None:
            owners = outline.owners.get(state, [])
        else:
            owners = [name for name in names if state in outline.states.get(family(name), ())]
            owners = list(names) if len(names) == len(labels) == 1 else owners
        if len(owners) == 1:
            case[owners[0]] = state
    return case


def _cases_across(labels: list[str], names: list[str], outline: Outline) -> list[Case]:
    """Return the case of each column, from the labels along the top. None means one column."""
    cases: list[Case] = [{}]
    for label in labels:
        if not (case := _case([label], names, outline)):
            return []
        if case.keys() <= cases[-1].keys():
            cases.append({})
        cases[-1] |= case
    return cases


def _cells(down: list[Case], across: list[Case], rows: list[_Row]) -> list[tuple[Case, str]]:
    """Return each number of a grid with its case."""
    return [
        (side | top, number)
        for side, row in zip(down, rows, strict=True)
        for top, number in zip(across, row.numbers, strict=True)
    ]


# Wording the hints


def _heading_and_rows(line: Line, declaration: str, heading: str, table: _Table) -> str:
    """Return the hint to keep the table's rows as they stand, each with a colon."""
    pairs = zip(table.cases, table.rows, strict=True)
    rows = [f"{', '.join(case.values())}: {row.numbers[0]}" for case, row in pairs]
    form = f"`{rows[0]}`" if rows else "its states, a colon and its number"
    rules = " Leave out the ruled lines." if table.is_ruled else ""
    words = f"{_opening(declaration)} the heading as `{heading} =` and each row as {form}.{rules}"
    new_lines = [f"{heading} =", *(f"  {row}" for row in rows)]
    return _for_lines(line, words, declaration, table.first, table.end, new_lines)


def _as_entries(line: Line, at: int, end: int, child: str, cells: list[tuple[Case, str]]) -> str:
    """Return the hint to write a statement for each number. No order is then in doubt."""
    if not cells:
        return f"Give each number a statement of its own, as in P({child}=T | …) = 0.25."

    def entries() -> Iterator[str]:
        for case, number in cells:
            given = ", ".join(f"{name}={state}" for name, state in case.items() if name != child)
            yield f"P({child}={case[child]}{given and ' | '}{given}) = {number}"

    declaration = _declarations(line, [case for case, _ in cells])
    shown = list(entries())[: None if len(cells) <= _MOST_SHOWN else 2]
    more = ", and so on for each number" if len(cells) > _MOST_SHOWN else ""
    words = f"{_opening(declaration)} {_lines(line, at, end)} as `{'  '.join(shown)}`{more}."
    return _for_lines(line, words, declaration, at, end, list(entries()))


def _for_lines(
    line: Line, words: str, declaration: str, first: int, end: int, new_lines: list[str]
) -> str:
    """Return the words, with the mend that puts new lines for those from `first` up to `end`."""
    # A table that was pasted under a heading of ours takes that heading's place too.
    is_headed = first > 0 and _fits(rf"\s*{P}[^()]*+\)\s*[=:]", line.outline.lines[first - 1])
    edit = line.in_place_of_rows(first - 1 if is_headed else first, end, new_lines)
    mend = Mend(f"Write {_lines(line, first, end)} as {new_lines[0]} …", (edit,))
    return line.declaring(declaration, Hint(words, mend))


def _opening(declaration: str) -> str:
    return f"Declare `{declaration}`, and write" if declaration else "Write"


def _lines(line: Line, first: int, end: int) -> str:
    first, last = first + line.first_line, end - 1 + line.first_line
    return f"lines {first} to {last}" if last > first else f"line {first}"


def _declarations(line: Line, cases: list[Case], *, must_all: bool = False) -> str:
    """Return the declarations that the cases need, if any. A factor's Booleans need one."""
    states: dict[str, dict[str, None]] = {}
    for case in cases:
        for name, state in case.items():
            states.setdefault(name, {})[state] = None
    needed = []
    for name, own in states.items():
        own.pop("*", None)
        if line.outline.states.get(family(name)):
            continue
        if any(BOOLEAN.get(state) is None for state in own):
            needed.append(f"var {name} in {{{', '.join(own)}}}")
        elif must_all and family(name) not in line.outline.states:
            needed.append(f"var {name}")
    return "  ".join(needed)
