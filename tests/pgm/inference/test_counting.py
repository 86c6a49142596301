"""`count` and `sat` as users meet them."""

import time
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from enumeration import joint, random_evidence, random_graph, rngs
from hypothesis import given
from running import cli, cli_json

import pgm
from pgm_solvers.counting import ganak, sat

LECTURE = "(x ∨ y ∨ ¬z) ∧ (¬y ∨ ¬u) ∧ (z ∨ w) ∧ (z ∨ u ∨ v)"


def test_the_lecture():
    assert pgm.load("four_clauses").count() == 24
    assert cli("count", LECTURE).stdout.startswith("24\n")
    assert cli("ask", f"P({LECTURE})", "--exact").stdout.endswith("= 3/8\n")
    lines = cli(input=f"count {LECTURE}\ncount x or y\nP((x or y) and not z) --exact").stdout
    assert [line.split()[-1] for line in lines.splitlines()[::2]] == ["24", "3", "3/8"]


def test_with_a_model_a_formula_is_evidence_and_its_names_must_be_known():
    assert cli("repl", "four_clauses", input="count x and z").stdout.startswith("12\n")
    assert "no variable named q" in cli("repl", "four_clauses", input="count q", status=1).stderr
    assert "Did you mean four_clauses?" in cli("count", "four_clause", status=1).stderr
    assert "no file" in cli("count", "my files/a b.cnf", status=1).stderr


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("p cnf 2 3\n1 2 0\n-1 0\n-2 0\n", 0),
        ("p cnf 2 1\n0\n", 0),
        ("p cnf 2 0\n", 4),
        ("p cnf 8 4\n1 2 -3 0\n-2 -4 0\n3 6 0\n3 4 5 0\n", 96),
        (f"p cnf 60 1\n{' '.join(map(str, range(1, 61)))} 0\n", 2**60 - 1),
    ],
)
def test_edge_cases(cnf, text, expected):
    model = pgm.load(cnf(text))
    assert model.count() == expected
    assert bool(model.sat()) == (expected > 0)


@pytest.mark.slow
def test_a_count_of_any_length_is_printed(cnf):
    [found] = cli_json("count", cnf("p cnf 20000 0\n"))
    assert Decimal(found["count"]) == Decimal(2**20000)


def test_projection():
    model = pgm.parse("var A, B, C  define Any = A or B or C")
    assert (model.count(), model.count(over="Any"), model.count(over=["A", "Any"])) == (8, 2, 3)
    assert model.count("not Any", over=["A", "B"]) == model.count(over=[]) == 1
    with pytest.raises(pgm.Error, match="joins Rains, Outside and Wet"):
        pgm.load("rusty_robot").count(over=["Metal", "Rusty"])


def test_weights(robot):
    assert robot.count("Wet") == Decimal("0.212")
    assert robot.count("Wet", exact=True) == Fraction(53, 250)


@pytest.mark.filterwarnings("ignore::pgm.InputWarning")
@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("p cnf 2 1\n1 2 0", "SATISFIABLE;mc;log10-estimate 0.477121254719662;arb int 3"),
        ("p cnf 1 2\n1 0 -1 0", "UNSATISFIABLE;mc;log10-estimate -inf;arb int 0"),
        ("p cnf 2 1\nc p show 1 0\n1 0", "SATISFIABLE;pmc;log10-estimate 0;arb int 1"),
        (
            "p cnf 1 0\nc p weight 1 -11 0\nc p weight -1 1 0",
            "SATISFIABLE;wmc;neglog10-estimate 1;double prec-sci -1e+1",
        ),
    ],
)
def test_the_competitions_lines(cnf, text, lines):
    printed = cli("count", cnf(text), "--competition").stdout.splitlines()[1:]
    assert printed == "s {}\nc s type {}\nc s {}\nc s exact {}".format(*lines.split(";")).split(
        "\n"
    )


@pytest.mark.parametrize("cheap", [0, sat.CHEAP], ids=["glucose", "elimination"])
@given(rng=rngs)
def test_sat_agrees_with_enumeration(monkeypatch, cheap, rng):
    monkeypatch.setattr(sat, "CHEAP", cheap or -1)
    graph = random_graph(rng, zeros=0.5)
    evidence = random_evidence(rng, graph)
    worlds, (states, _) = joint(graph, evidence), sat.satisfy(graph, evidence)
    assert not worlds.any() if states is None else worlds[tuple(states)] > 0


@pytest.mark.slow
def test_sat_on_a_model_too_wide_to_eliminate():
    text = "var X[1..14] in {1..14}  for i in 1..14 { for j in i+1..14 { constraint X[i] != X[j] }}"
    answer = pgm.parse(text).sat({"X[1]": 3})
    assert answer.method == "glucose"
    assert answer.witness["X[1]"] == "3"
    assert len(set(answer.witness.values())) == 14
    with pytest.raises(pgm.TimedOut), pgm.limits(timeout=0.3):
        pgm.parse(text.replace("{1..14}", "{1..13}")).sat()


def test_a_formula_has_marginals():
    bicycle = pgm.load("bicycle")
    name = bicycle.variables[-1]
    assert bicycle.marginals(exact=True)[name]["T"] * bicycle.count() == bicycle.count({name: True})


@pytest.mark.slow
@pytest.mark.skipif(not ganak.is_installed(), reason="needs pyganak")
def test_a_hard_formula_stops_at_the_timeout(cnf):
    rng = np.random.default_rng(0)
    clauses = [(1 + rng.permutation(300)[:3]) * rng.choice([1, -1], 3) for _ in range(600)]
    path = cnf("p cnf 300 600\n" + "".join(f"{a} {b} {c} 0\n" for a, b, c in clauses))
    started = time.monotonic()
    result = cli("count", path, "--timeout", 3, "--competition", status=1)
    assert (result.stdout, "time limit" in result.stderr) == ("s UNKNOWN\n", True)
    assert time.monotonic() - started < 30
