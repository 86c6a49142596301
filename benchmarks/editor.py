"""The diagnostics of a file of 1,000 lines, against `pgm.parse` of it. This needs pygls.

A file with syntax errors is compared with the parse of the same file without them. The client's
time runs from sending a changed text to receiving its diagnostics, from a server that is warm.
"""

import random
import sys
import time
from pathlib import Path

from common import print_head, print_row

import pgm
from pgm.shell.server.answers import faults
from pgm.shell.server.positions import Document

sys.path.append(str(Path(__file__).parent.parent / "tests" / "support"))

from editors import editing

LINES, ROUNDS = 1_000, 25
TYPOS = [(")", ""), (" = ", " = = "), ("0.", "0,"), ("P(", "P["), (":", " ->")]


def booleans() -> list[str]:
    """A table on each line, each with two parents."""
    chance = random.Random(1)
    lines = ["P(V0) = 0.5", "P(V1) = 0.5"]
    for number in range(2, LINES):
        first, second = chance.sample(range(number), 2)
        rows = "  ".join(f"{case}: 0.{chance.randrange(10, 99)}" for case in "TT TF FT FF".split())  # noqa: SIM905
        lines.append(f"P(V{number} | V{first}, V{second}) = {rows}")
    return lines


def with_states() -> list[str]:
    """A chain with named states and a row on each line. A style calls for the whole grammar."""
    lines = ["var V0 in {low, mid, high}", "P(V0) = uniform", "style V0 { fill: gold }"]
    for number in range(1, LINES // 5 + 1):
        lines += [f"var V{number} in {{low, mid, high}}", f"P(V{number} | V{number - 1}) = "]
        lines += [f"  {state}: [0.2, 0.3, 0.5]" for state in ("low", "mid", "high")]
    return lines[:-5]


def with_typos(lines: list[str]) -> list[str]:
    """The lines with each of the typos, spread evenly."""
    lines = list(lines)
    for number, (right, wrong) in enumerate(TYPOS):
        start = (2 * number + 1) * LINES // (2 * len(TYPOS))
        at = next(at for at in range(start, LINES) if right in lines[at])
        lines[at] = lines[at].replace(right, wrong, 1)
    return lines


def main() -> None:
    print_head("File", "Faults", "Parse (ms)", "In process (ms)", "Ratio", "Client (ms)", "Ratio")
    with editing() as editor:
        editor.open("P(A) = 1").diagnostics()
        for name, lines in (("Booleans", booleans()), ("named states", with_states())):
            clean = "\n".join(lines)
            for text in (clean, "\n".join(with_typos(lines))):
                jobs = [
                    lambda ending, clean=clean: pgm.parse(clean + ending),
                    lambda ending, text=text: faults(Document(text + ending)),
                    lambda ending, text=text: editor.change(text + ending).diagnostics(),
                ]
                best = [float("inf")] * len(jobs)
                for number in range(ROUNDS):  # Each round has a new text, so no cache can help.
                    for at, job in enumerate(jobs):
                        start = time.perf_counter()
                        found = job(f"\n# {number}")
                        best[at] = min(best[at], time.perf_counter() - start)
                parse, *others = best
                cells = [c for each in others for c in (f"{each * 1e3:.0f}", f"{each / parse:.2f}")]
                print_row(name, len(found), f"{parse * 1e3:.0f}", *cells)


if __name__ == "__main__":
    main()
