"""A language and exact solver for probabilistic graphical models.

>>> robot = load("rusty_robot")
>>> robot.ask("P(Rains=T | Wet=F)", exact=True)
Fraction(259, 394)

The names in `__all__` are the public interface. The sub-packages are not part of it.
"""

from pgm.api import draw, explain, limits, load, network, parse
from pgm.drawing.output import Drawing
from pgm.errors import Error, ImpossibleEvidence, InputWarning, TimedOut, TooLarge
from pgm.model import Model
from pgm.results.counts import Satisfiability
from pgm.results.estimates import Estimate
from pgm.results.tables import Marginals, Table
from pgm.results.values import Assignment
from pgm.results.verdicts import Independence, Verdict
from pgm.working.explanation import Explanation

__all__ = [
    "Assignment",
    "Drawing",
    "Error",
    "Estimate",
    "Explanation",
    "ImpossibleEvidence",
    "Independence",
    "InputWarning",
    "Marginals",
    "Model",
    "Satisfiability",
    "Table",
    "TimedOut",
    "TooLarge",
    "Verdict",
    "draw",
    "explain",
    "limits",
    "load",
    "network",
    "parse",
]
