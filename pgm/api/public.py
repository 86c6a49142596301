"""The public names of `pgm`, which imports this module when one of them is first used."""

from pgm.api.causes import effect, falsify
from pgm.api.comparing import compare
from pgm.api.data import Data, encode, learn
from pgm.api.discovery import discover, score
from pgm.api.functions import (
    draw,
    explain,
    limits,
    load,
    load_evidence,
    network,
    parallel,
    parse,
    save,
)
from pgm.api.marking.marking import mark
from pgm.api.marking.marks import Marks
from pgm.api.model import Model
from pgm.api.table_sets import TableSets
from pgm.drawing.output import Drawing
from pgm.drawing.web_page import WebPage
from pgm.explanations.explanation import Explanation
from pgm.results.counts import Satisfiability
from pgm.results.cpdags import Cpdag
from pgm.results.diagnosis.comparisons import Comparison
from pgm.results.diagnosis.gains import Gains
from pgm.results.diagnosis.reasons import Reasons
from pgm.results.effects import Effect, GraphCheck
from pgm.results.estimands import Adjustment, Estimand
from pgm.results.estimates import Bounds, Estimate
from pgm.results.junction_trees import JunctionTree
from pgm.results.policies import Policy
from pgm.results.tables import Marginals, Table
from pgm.results.values import Assignment
from pgm.results.verdicts import Independence, Verdict
from pgm.text.errors import (
    Error,
    ImpossibleEvidence,
    InputWarning,
    TimedOut,
    TooLarge,
    Undetermined,
)

__all__ = [
    "Adjustment",
    "Assignment",
    "Bounds",
    "Comparison",
    "Cpdag",
    "Data",
    "Drawing",
    "Effect",
    "Error",
    "Estimand",
    "Estimate",
    "Explanation",
    "Gains",
    "GraphCheck",
    "ImpossibleEvidence",
    "Independence",
    "InputWarning",
    "JunctionTree",
    "Marginals",
    "Marks",
    "Model",
    "Policy",
    "Reasons",
    "Satisfiability",
    "Table",
    "TableSets",
    "TimedOut",
    "TooLarge",
    "Undetermined",
    "Verdict",
    "WebPage",
    "compare",
    "discover",
    "draw",
    "effect",
    "encode",
    "explain",
    "falsify",
    "learn",
    "limits",
    "load",
    "load_evidence",
    "mark",
    "network",
    "parallel",
    "parse",
    "save",
    "score",
]
