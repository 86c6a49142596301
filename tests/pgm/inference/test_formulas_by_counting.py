"""Probabilities, marginals and samples of formulas that are too wide to eliminate."""

import json
import math
import sys
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest
from enumeration import joint, random_evidence, random_graph, random_variables, rngs, summed
from hypothesis import given
from running import cli

import pgm
from pgm.api.model import engine_of
from pgm.inference import routes
from pgm_solvers.counting import count as counting
from pgm_solvers.counting import draws, ganak, questions, search
from pgm_solvers.counting.search import Search
from pgm_solvers.exact import solve
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Findings
from pgm_solvers.ir.arithmetic import plain
from pgm_solvers.runtime.limits import OverBudget, ZeroWeight

FIRST_ROW = [4, 8, 16, 18, 18, 16, 8, 4]
COLUMNS = """
var Q[1..6] in {1..6}
for i in 1..6 { for j in i+1..6 {
  constraint Q[i] != Q[j]  constraint Q[i] + i != Q[j] + j  constraint Q[i] + j != Q[j] + i
}}
"""


def dimacs(variables, clauses, comments=""):
    lines = (" ".join(map(str, [*clause, 0])) for clause in clauses)
    return "\n".join([f"p cnf {variables} {len(clauses)}", comments, *lines, ""])


def queens(size, comments=""):
    squares = list(enumerate(product(range(size), repeat=2), 1))
    clauses = [range(row * size + 1, row * size + size + 1) for row in range(size)]
    for (one, (a, b)), (other, (c, d)) in combinations(squares, 2):
        if a == c or b == d or abs(a - c) == abs(b - d):
            clauses.append((-one, -other))
    return dimacs(size * size, clauses, comments)


def refuse(*_, **__):
    raise OverBudget(2**60, 2**63)


def hard():
    rng = np.random.default_rng(0)
    scopes = [1 + rng.permutation(300)[:3] for _ in range(600)]
    return dimacs(300, [scope * rng.choice([1, -1], 3) for scope in scopes])


@pytest.fixture
def hurried(monkeypatch):
    """Let no elimination count as quick, so that small formulas go the way of wide ones."""
    monkeypatch.setattr(routes, "QUICK", 0)
    monkeypatch.setattr(routes, "QUICK_IF_EXACT", 0)
    monkeypatch.setattr(questions, "_FEWEST_STEPS", 1e8)


@pytest.fixture(params=["circuit", "elimination", "counts"])
def refusal(request, monkeypatch):
    """A refusal, after which the questions take the named way."""
    if request.param == "circuit":
        monkeypatch.setattr(draws, "CHEAP", 0)
        return OverBudget(2**60, 2**63)
    monkeypatch.setattr(Search, "run", lambda *_: None)
    if request.param == "elimination":
        monkeypatch.setattr(draws, "CHEAP", 0)
        return OverBudget(1, 1)
    return OverBudget(2**60, 2**63)


@pytest.mark.parametrize("exact", [True, False])
@given(rng=rngs)
def test_tables_and_marginals_agree_with_enumeration(refusal, exact, rng):
    graph = random_graph(rng, zeros=0.2)
    evidence, keep = random_evidence(rng, graph), random_variables(rng, graph, 2)
    posed, table = (Planner(graph), Findings.of(graph.sizes, evidence)), joint(graph, evidence)

    def assert_same(found, expected):
        found, expected = np.ravel(found).tolist(), np.ravel(expected).tolist()
        assert found == (expected if exact else pytest.approx(expected, rel=1e-12, abs=0))

    found = questions.sum_product(*posed, keep, refusal, exact=exact)
    assert found.shape == (1, *(graph.sizes[v] for v in keep))
    assert_same(plain(found), summed(table, keep))
    if not table.any():
        with pytest.raises(ZeroWeight):
            questions.marginals(*posed, refusal, exact=exact)
        return
    expected = np.concatenate([summed(table, [v]) for v in range(table.ndim)]) / table.sum()
    assert_same(questions.marginals(*posed, refusal, exact=exact), expected)


@given(rngs)
def test_draws_agree_with_enumeration(refusal, rng):
    graph = random_graph(rng, zeros=0.2)
    evidence = random_evidence(rng, graph)
    table = joint(graph, evidence)
    if not table.any():
        with pytest.raises(ZeroWeight):
            draws.sample_solutions(graph, evidence, 1, rng, refusal)
        return
    states = np.hstack(list(draws.sample_solutions(graph, evidence, 1000, rng, refusal)))
    shares = np.zeros(table.shape)
    np.add.at(shares, tuple(states), 1 / 1000)
    assert not shares[table == 0].any()
    assert shares == pytest.approx((table / table.sum()).astype(float), abs=0.07)


@pytest.mark.slow
def test_eight_queens(cnf):
    model = pgm.load(cnf(queens(8)))
    assert (model.count(), model.count("x1")) == (92, 4)
    assert model.probability("x1", exact=True) == Fraction(1, 23)
    assert model.probability("x13", given="x1") == pytest.approx(1 / 4, rel=1e-15)
    marginals = model.marginals(exact=True)
    assert [marginals[f"x{v}"]["T"] * 92 for v in range(1, 9)] == FIRST_ROW
    assert model.log_partition() == pytest.approx(math.log(92), rel=1e-15)
    with pytest.raises(pgm.ImpossibleEvidence, match="x1=T and x10=T cannot hold together"):
        model.marginals("x1=T, x30=F, x10=T")
    with pytest.raises(pgm.TooLarge, match=r"\(2\^40\) cells"):
        model.ask(f"P({', '.join(f'x{v}' for v in range(1, 41))})")


@pytest.mark.slow
def test_samples_of_eight_queens_are_uniform_and_repeatable(cnf):
    model = pgm.load(cnf(queens(8)))
    sample = model.sample(9200, seed=1)
    times = sample.astype(str).value_counts().to_numpy()
    assert len(times) == 92
    assert ((sample == "T").sum(axis=1) == 8).all()
    assert 55 < ((times - 100) ** 2 / 100).sum() < 139  # χ² with 91 degrees of freedom, at 0.002
    model.marginals()
    assert model.sample(9200, seed=1).equals(sample)


@pytest.mark.slow
def test_the_command_line_and_the_repl_need_no_ganak(cnf, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyganak", None)
    path = cnf(queens(8))
    answered = cli("ask", path, "P(x1=T)", "--exact")
    assert (answered.stdout, answered.stderr) == ("P(x1=T) = 1/23\n", "")
    assert "1/4" in cli("repl", path, input="P(x13=T | x1=T) --exact").stdout
    assert len(cli("sample", path, "-n", 3).stdout.splitlines()) == 4


@pytest.mark.parametrize(
    "text",
    [
        queens(5),
        queens(5, "c p weight 1 0.9 0\nc p weight -1 0.1 0\nc p weight 8 3 0\nc p weight -8 1 0"),
        queens(5, "c p show 1 2 3 8 9 0"),
    ],
    ids=["plain", "weighted", "projected"],
)
@pytest.mark.filterwarnings("ignore::pgm.InputWarning")
def test_counting_gives_what_elimination_does(cnf, request, text):
    queries = [
        "P(x1, x8 | x3)",
        "P(x1 or x9 | not x2)",
        "P(x8 | x1 or x2, likelihood(x1: {T: 1, F: 3}))",
    ]

    def answers():
        model = pgm.load(cnf(text))
        found = [model.marginals({"x2": False}), *map(model.ask, queries)]
        return [str(answer) for answer in found]

    by_elimination = answers()
    request.getfixturevalue("hurried")
    assert answers() == by_elimination


def test_constraints_on_variables_with_many_states_in_little_memory(monkeypatch):
    monkeypatch.setattr(routes, "QUICK_IF_EXACT", 0)
    monkeypatch.setattr(questions, "_FEWEST_STEPS", 1e8)
    model = pgm.parse(COLUMNS)
    with pgm.limits(memory="512K"):
        shares = model.marginals(exact=True)["Q[1]"]
        boards = model.sample(50, seed=0).astype(int).to_numpy().tolist()
    assert [4 * shares[str(column)] for column in range(1, 7)] == [0, 1, 1, 1, 1, 0]
    assert {"".join(map(str, board)) for board in boards} == {
        "246135", "362514", "415263", "531642",
    }  # fmt: skip


@pytest.mark.filterwarnings("ignore::pgm.InputWarning")
def test_weights_beyond_the_range_of_floats(cnf, hurried):
    weights = "\n".join(f"c p weight {v} 1e-200 0\nc p weight -{v} 1 0" for v in range(1, 17))
    model = pgm.load(cnf(queens(4, weights)))
    assert model.log_partition() == pytest.approx(math.log(2) - 800 * math.log(10), rel=1e-14)
    assert model.probability("x2") == 0.5


def test_only_models_of_constraints_are_formulas(robot):
    def is_formula(model):
        return engine_of(model).network.is_formula

    assert not is_formula(robot)
    assert not is_formula(pgm.parse("var A, B  factor(A, B) = TT: 2  else: 1  constraint A or B"))
    assert is_formula(pgm.parse("var A, B  factor(A, B) = TT: 0  else: 1"))
    assert is_formula(pgm.parse(COLUMNS + "factor(Q[1], Q[2]) = 2, 4: 3  else: 1"))


@pytest.mark.slow
@pytest.mark.parametrize("ask", [pgm.Model.marginals, lambda model: model.sample(1)])
def test_a_hard_formula_says_what_is_happening_and_obeys_the_limits(cnf, monkeypatch, caplog, ask):
    monkeypatch.setattr(questions, "PATIENCE", 1e5)
    monkeypatch.setattr(counting, "PATIENCE", 1e5)
    monkeypatch.setattr(search, "_LONG", {"numpy": 0, "numba": 0})
    model = pgm.load(cnf(hard()))
    with pgm.limits(timeout=2), pytest.raises(pgm.TimedOut):
        ask(model)
    assert "too wide to eliminate, so its solutions are being searched" in caplog.text
    monkeypatch.setattr(ganak, "is_installed", lambda: False)
    reason = "Ganak is not installed" if ask is pgm.Model.marginals else "outgrew the memory budget"
    with pgm.limits(memory="4M"), pytest.raises(pgm.TooLarge, match=reason):
        ask(model)


@pytest.mark.slow
@pytest.mark.skipif(not ganak.is_installed(), reason="needs pyganak")
def test_ganak_counts_each_entry_as_a_last_resort(cnf, monkeypatch, caplog):
    monkeypatch.setattr(Search, "run", lambda *_: None)
    monkeypatch.setattr(counting, "AFFORDABLE", -1)
    monkeypatch.setattr(counting, "CHEAP", -1)
    monkeypatch.setattr(solve, "sum_product", refuse)
    model = pgm.load(cnf(dimacs(6, [(1, 2, -3), (-2, -4), (3, 6), (3, 4, 5)])))
    planner = Planner(engine_of(model).network.graph)
    counts = questions.sum_product(planner, Findings(), (0,), OverBudget(2**60, 2**63), exact=True)
    assert counts.tolist() == [summed(joint(planner.graph), [0]).tolist()]
    assert "its solutions are being counted up to 2 times" in caplog.text


def test_wide_models_of_tables_are_refused_without_a_search(corpus, monkeypatch):
    monkeypatch.delattr(Search, "run")
    for name in ("grid50-glass", "ldpc240"):
        with pytest.raises(pgm.TooLarge, match="needs a table"):
            pgm.load(corpus / "wide" / f"{name}.uai.gz").marginals()


@pytest.mark.filterwarnings("ignore::pgm.InputWarning")
@pytest.mark.parametrize("name", ["satlib-flat100-1", "fm-financial", "mc2022_track1_001"])
def test_the_corpus(corpus, name):
    cases = json.loads((corpus / "cnf" / "answers.json").read_text())
    [total] = (int(case["count"]) for case in cases if case["file"] == f"{name}.cnf.gz")
    model = pgm.load(corpus / "cnf" / f"{name}.cnf.gz")
    marginals, sample = model.marginals(exact=True), model.sample(2000, seed=0)
    for variable in model.variables[::97]:
        assert marginals[variable]["T"] * total == model.count({variable: True})
    expected = [float(marginals[variable]["T"]) for variable in model.variables]
    assert (sample == "T").mean().tolist() == pytest.approx(expected, abs=0.05)
    assert model.count(sample.iloc[0].to_dict()) == 1
