"""Choose the likeliest mend for a fault, from the look of the line that it is on.

A hint puts between backticks only text that can be typed as it stands. "Write `new`" replaces the
line, "`new` in place of `old`" replaces a part of it, and "Declare `new`" adds to it. In a
model, such a hint is a `Hint`, which has the same change as edits that an editor can make.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeAlias

from pgm.language.reading.mends import distributions, queries, signs, statements, tables
from pgm.language.reading.mends.line import Line
from pgm.text.edits import Hint
from pgm.text.errors import Place

Kind: TypeAlias = Callable[[Line], str]
"""A function that knows one kind of fault, and returns a hint or ""."""

_IN_BOTH: Sequence[Kind] = (
    signs.other_brackets,
    signs.given_as_a_word,
    signs.complement,
    signs.no_for_not,
    signs.interval,
    signs.range_as_state,
)
_IN_NAMES: Sequence[Kind] = (signs.superscript, signs.vulgar_fraction, signs.subscript)
"""These mend what is read as a name, and so may be found out only when it is looked up."""
_IN_QUERIES: Sequence[Kind] = (queries.covariance, queries.square_brackets, *_IN_BOTH, *_IN_NAMES)
# The first that fits gives the hint, so those that ask the most of the text come first.
_IN_MODELS: Sequence[Kind] = (
    statements.decision,
    statements.utility,
    tables.columns,
    tables.labelled_grid,
    tables.factor_entries,
    statements.trailing_loop,
    *_IN_BOTH,
    signs.decimal_comma,
    distributions.other_name,
    *_IN_NAMES,
    signs.implied_product,
    signs.ellipsis,
    statements.definition,
    statements.declaration,
    signs.thousands,
    signs.name_with_spaces,
    statements.bare_arcs,
    distributions.drawn_from,
    distributions.categorical,
    statements.named_factor,
    statements.if_otherwise,
    statements.joint,
    tables.row_without_colon,
    statements.named_list,
    signs.other_comment,
)
_OF_WHOLE_STATEMENTS = {
    tables.columns, tables.labelled_grid, tables.factor_entries, distributions.drawn_from,
    statements.trailing_loop, statements.definition, statements.declaration, statements.bare_arcs,
    statements.named_factor, statements.if_otherwise, statements.joint, statements.named_list,
    statements.decision, statements.utility,
}  # fmt: skip
"""Where one of these fits, the word at which the reading happened to stop is beside the point."""
_GUESSES: Sequence[Kind] = (statements.misspelt_keyword, signs.remark)
"""These fit almost any words, and so would fit a misspelt command too."""

# Where no text can be offered, these give advice. Each pattern has ‸ at the fault.
_ADVICE: Sequence[tuple[str, str]] = (
    (r"noisy_(or|max)\b.*‸(,|&|and\b|or\b)", "Each cause tests one parent, and has its own value."),
    (r"^(?!\s*arcs\b).*‸<->", '"If and only if" is written <=>, and an arc follows the word arcs.'),
    (r"&‸&", 'For "and", write and, or one &.'),
    (r"\*‸\*", "A power is written with ^, as in 2^3."),
    (r"^(?!\s*arcs\b).*[\w)]\s*‸--\s*[\w.(]", "Write one minus sign, not two."),
    (r'‸"', "This quotation mark is never closed."),
    (r"^\s*‸```", "This is a fence of Markdown, and no part of the model. Delete the line."),
    (r"‸['‘’`“”„]", 'Names go in straight double quotes: "light rain".'),
    (r"^(?!\s*arcs\b).*‸[–—]", "Write a minus sign as -."),
    (r"\s‸\[[0-9]+,[0-9, ]+\]\s*[|)]", "Put no space before an index: X[1,2]."),
    (r"[(|,]\s*\w+‸\((t[-+0-9 ]*|[0-9]+)\)", "An index goes in square brackets: X[t]."),
    (r"\w\[[^][]*\]‸\[", "Two indices share their brackets: X[1,3]."),
    (r"\w\[-?[0-9]+‸:-?[0-9]+\]", "A range is written X[1..3], and has both its ends."),
    (r"[^\W0-9]‸[-./+]\w", "A name with spaces or punctuation goes in double quotes."),
)
_ADVICE_IN_QUERIES: Sequence[tuple[str, str]] = (
    (r"‸\||\|‸\|", '\'|\' always means "given", once in a query. For "or", write or.'),
    (r"‸->", '"Implies" is written =>.'),
    (r"\w(\[(‸?do‸?\(|‸?not\b)|_‸?\{[^}]*=)", "A counterfactual is written Y[X=F]."),
    (r"\w ‸[\w ]+([,})|=?]|$)", "Add a comma, or put a name with spaces in double quotes."),
)
_ADVICE_IN_MODELS: Sequence[tuple[str, str]] = (
    (
        r"[=:]\s*(‸[0-9]+,|[0-9]+‸,|[0-9]+,‸)[0-9]",
        "Write decimals with a point, not a comma: 0.25.",
    ),
    (
        r"\b(define|constraint)\b.*‸\||\|[^()]*‸\|[^()]*\)",
        '\'|\' means "given". For "or", write or.',
    ),
    (r"\b(define|constraint)\b.*‸->", '"Implies" is written =>.'),
    (
        r"^\s*decision\s.*‸",
        "A decision is written decision Drill | Test, Seismic. Give its states with var.",
    ),
    (
        r"^\s*‸?utility\s+‸?[\w\"][^()]*($|\([^)]*\|)",
        "A utility is written utility Cost(Test) = T: -10  F: 0, with its variables in brackets.",
    ),
    (
        r"^\s*utility\s[^()]*\([^)]*‸=",
        "A utility names its variables, and then has rows: utility Cost(Test) = T: -10  F: 0.",
    ),
    (r"‸\|", "A table is a heading such as P(Wet | Rain) =, and then rows such as T: 0.9."),
    (r"^\s*(‸//|‸/\*|‸%)", "A comment begins with #."),
    (r"^\s*arcs\b.*(‸,|‸\s*$)", "Each arc needs both its ends: A -> C, B -> C."),
    (r"^\s*arcs\b.*(\s‸-|‸=>|‸[–—])", "An arc is written A -> B, and an undirected one A -- B."),
    (r"\blatent\s+[\w\"][^():=]*‸", "Name the variables with commas between them: latent U, V."),
    (r"^\s*‸p?dag\s*\{", "This is dagitty's text. Load it from a file whose name ends in .dag."),
    (r"^\s*P\([^|)]*‸,", "A table is for one variable; use factor(…) for several."),
    (r"^\s*var\b[^{(]*(‸[=:{]|\bin\s*‸|\{\s*‸\})", "Write var Weather in {sunny, cloudy}."),
    (r"^\s*for\b[^{]*‸", "A loop is written for t in 1..30 { … }, or with no end, 1.. { … }."),
    (r"P\([^|)]*\)\s*([0-9.]+\s*)?‸\s*$", "Give its numbers after =, as in P(A) = 0.25."),
    (
        r"P\([^|()]*\|[^()]*\)\s*‸\s*$",
        "Give its numbers after =. If it is a query, it belongs at the prompt, and not in a model.",
    ),
    (r"[({][^(){}]*\w ‸\w+\s*[,})|]", "Add a comma, or put a name with spaces in double quotes."),
)


def explained(fault: str, place: Place, otherwise: str = "", *, in_query: bool = False) -> str:
    """Return the sentence about a fault with the mend that its line calls for, or `otherwise`."""
    kind, hint = _first_hint(_IN_QUERIES if in_query else (*_IN_MODELS, *_GUESSES), place)
    if kind in _OF_WHOLE_STATEMENTS:
        fault = "this cannot be read as it stands."
    mend = hint or _advice(place, in_query=in_query) or otherwise
    return Hint(f"{fault} {mend}".strip(), mend)


def as_statement(place: Place) -> str:
    """Return a hint if the text here is clearly a statement in another notation, or else ""."""
    return _first_hint(_IN_MODELS, place)[1]


@lru_cache(maxsize=8)  # Each pass of a loop has the same faults.
def for_name(place: Place | None) -> str:
    """Return a hint if the name here was not meant as one, as p² and R_t are not, or else ""."""
    return _first_hint(_IN_NAMES, place)[1] if place else ""


def _first_hint(kinds: Sequence[Kind], place: Place) -> tuple[Kind | None, str]:
    line = Line(place)
    hints = ((kind, hint) for kind in kinds if line.code and (hint := kind(line)))
    return next(hints, (None, ""))


def _advice(place: Place, *, in_query: bool) -> str:
    text, at = place.source.text, place.offset
    before = text[max(at - 200, 0) : at].rpartition("\n")[2]
    line = before + "‸" + text[at : at + 200].partition("\n")[0]
    advice = (*_ADVICE, *(_ADVICE_IN_QUERIES if in_query else _ADVICE_IN_MODELS))
    return next((mend for pattern, mend in advice if re.search(pattern, line)), "")
