"""Find the likeliest mend for a fault in a model's text, from the look of the line it is on."""

import re
from collections.abc import Sequence

from pgm.text.errors import Place, nearest

# These are the likely mends. Each pattern is matched against the line, with ‸ at the fault.
_MENDS: Sequence[tuple[str, str]] = (
    (
        r"[=:]\s*[0-9]+(‸,[0-9]|,[0-9]+\s*‸)|\[\s*0,[0-9]+\s*‸",
        "Write decimals with a point, not a comma: 0.25.",
    ),
    (r"‸\||\|‸\|", '\'|\' always means "given", once in a query. For "or", write or.'),
    (r"noisy_(or|max)\b.*‸(,|&|and\b|or\b)", "Each cause tests one parent, and has its own value."),
    (r"&‸&", 'For "and", write and, or one &.'),
    (r"\*‸\*", "A power is written with ^, as in 2^3."),
    (r"^(?!\s*arcs\b).*[\w)]\s*‸--\s*[0-9.(]", "Write one minus sign, not two."),
    (r'‸"', "This quotation mark is never closed."),
    (r"‸['‘’`“”„]", 'Names go in straight double quotes: "light rain".'),
    (r"‸[–—]", "Write a minus sign as -."),
    (r"‸(//|/\*|%)", "A comment begins with #."),
    (r"^\s*arcs\b.*(‸,|‸\s*$)", "Each arc needs both its ends: A -> C, B -> C."),
    (r"^\s*arcs\b.*(\s‸-|‸=>)", "An arc is written A -> B, and an undirected one A -- B."),
    (r"^(?!\s*arcs\b).*‸(\w+\s*)?(->|<-)", 'Arcs follow the word arcs; "implies" is written =>.'),
    (r"^\s*P\([^|)]*‸,", "A table is for one variable; use factor(…) for several."),
    (r"^\s*‸(Pr|Prob|P)\s*[(\[]", "Write P(…), with round brackets."),
    (r"^\s*var\b[^{]*(‸[=:{]|\bin\s*‸|\{\s*‸\})", "Write var Weather in {sunny, cloudy}."),
    (r"^\s*for\b[^{]*‸", "A loop is written for t in 1..30 { … }."),
    (r"\s‸\[[0-9]+,[0-9, ]+\]\s*[|)]", "Put no space before an index: X[1,2]."),
    (r"P\([^|)]*\)\s*([0-9.]+\s*)?‸\s*$", "Give its numbers after =, as in P(A) = 0.25."),
    (r"\w‸[-./+]\w", "A name with spaces or punctuation goes in double quotes."),
    (r"\w ‸\w+\s*[,})]", "Add a comma, or put a name with spaces in double quotes."),
)


def mend_for(place: Place) -> str:
    """Return a sentence that says how to mend the line at this place, or "" if none is known."""
    text, at = place.source.text, place.offset
    before = text[max(at - 200, 0) : at].rpartition("\n")[2]
    line = before + "‸" + text[at : at + 200].partition("\n")[0]
    mend = next((mend for pattern, mend in _MENDS if re.search(pattern, line)), "")
    return mend or _misspelt_opener(line)


def _misspelt_opener(line: str) -> str:
    """Return a sentence that offers the keyword with which the line was meant to begin."""
    first = re.match(r"\s*‸?(\w+)\s*‸?\s*[\w(]", line)
    openers = ["let", "var", "arcs", "define", "constraint", "factor", "table", "for"]
    if re.match(r"[^=(]*\{", line) and not re.search(r"\bin\b|∈", line):
        openers += ["style", "layout"]
    guess = first and first[1] not in openers and nearest(first[1], openers)
    return f"Did you mean {guess}?" if guess else ""
