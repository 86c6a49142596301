"""Hints for quantities as books write them, which only a query can hold.

Each function takes the line with the fault, and returns a hint or "".
"""

import re

from pgm.language.reading.mends.line import NAME, STRING, Line, P, members


def square_brackets(line: Line) -> str:
    """Mend E[Die^2] - E[Die]^2."""

    def rounded(found: re.Match[str]) -> str:
        # In E[1], and in P(E[n]), E is a family of variables.
        is_event = re.search(rf"{P}[^()]*$", found.string[: found.start()])
        if not found[1] or is_event or not re.search(r"[^\W\d]", found[2]):
            return found[0]
        return f"{found[1]}({re.sub(moment, rounded, found[2])})"

    moment = rf"{STRING}|\b(E|Var)\[((?:[^\[\]]|\[[^\[\]]*+\])++)\](?!\s*=)"
    new = re.sub(moment, rounded, line.code)
    return f"E and Var take round brackets. Write `{new.strip()}`." if new != line.code else ""


def covariance(line: Line) -> str:
    """Mend Cov(A, B)."""

    def moments(found: re.Match[str]) -> str:
        subjects, bar, given = (found[1] or found[2]).partition("|")
        if len(pair := members(subjects)) != 2:
            return found[0]
        after = f" | {given.strip()}" if bar else ""
        product = "*".join(each if re.fullmatch(NAME, each) else f"({each})" for each in pair)
        text = f"E({product}{after}) - E({pair[0]}{after})*E({pair[1]}{after})"
        return text if found[0] == line.code.strip() else f"({text})"

    inside = r"((?:[^()\[\]]|\([^()]*+\)|\[[^\[\]]*+\])++)"
    new = re.sub(rf"\b[Cc]ov\s*(?:\({inside}\)|\[{inside}\])", moments, line.code)
    return f"For a covariance, write `{new.strip()}`." if new != line.code else ""
