"""What rests on sums and marginals is answered for a wide formula too."""

import pgm
from pgm.inference.quantities import moments
from pgm_solvers.exact import solve
from pgm_solvers.runtime.limits import OverBudget

QUERIES = [
    "E(X + 2*Y + Z)",
    "E(X*Y | Z > 1)",
    "E(1/(X - Y))",
    "Var(X + Y)",
    "H(X | Y)",
    "I(X; Z)",
    "P(X < Y | Z=1) / P(Z=1)",
]


def answers():
    model = pgm.parse("var X, Y, Z in {1..4}  constraint X != Y  constraint X + Y != Z")
    found = [model.ask(query, exact=True) for query in QUERIES]
    found.append(model.why("P(X=1 | Y=2, Z=4)", exact=True))
    found.append(model.prepare(["Z"], targets=["X"])({"Z": 3}, exact=True))
    return [str(answer) for answer in found]


def test_counting_gives_what_elimination_does(monkeypatch):
    def refuse(*_, **__):
        raise OverBudget(2**60, 2**63)

    by_elimination = answers()
    monkeypatch.setattr(solve, "sum_product", refuse)
    monkeypatch.setattr(solve, "posteriors", refuse)
    monkeypatch.setattr(moments, "variance_of_sum", refuse)
    assert answers() == by_elimination
