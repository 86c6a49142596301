"""What the statements of a .bn file mean."""

import itertools
import math
import re
from fractions import Fraction
from pathlib import Path

import pytest

import pgm

ROWS = {"TT": ".9", "TF": ".6", "FT": ".3", "FF": ".1"}
ABC = "var W in {a, b, c} "


def exact(text, event):
    return pgm.parse(text).probability(event, exact=True)


@pytest.mark.parametrize("order", list(itertools.permutations(ROWS)))
def test_rows_are_read_by_label(order):
    rows = " ".join(f"{label}: {ROWS[label]}" for label in order)
    assert exact(f"P(C | A, B) {rows} P(A) = .2 P(B) = .7", "C") == Fraction(177, 500)


@pytest.mark.parametrize(
    ("text", "event", "answer"),
    [
        ("P(A) = 0.1", "A", "1/10"),
        ("P(A) = .25", "A", "1/4"),
        ("P(A) = 1e-3", "A", "1/1000"),
        ("P(A) = 1 / 3", "A", "1/3"),
        ("P(A) = 0.12345678901234567891", "A", "0.12345678901234567891"),
        ("\ufeff# a note\r\nP(A)\t= 0.1 # another\r\n", "A", "1/10"),
        (ABC + "P(W) = [.7, .2, .1]", "W=a", "7/10"),
        (ABC + "P(W) = [.3333333, .3333333, .3333333]", "W=a", "1/3"),
        (ABC + "P(W) = uniform", "W=c", "1/3"),
        (ABC + "P(W) = {c: 3/4, a: 1/4}", "W=b", "0"),
        (ABC + "P(W) = uniform P(A) = .5 P(B | W, A) = a, F: .6  *, T: 0  else: .3", "B", "1/5"),
        ("var A in {no, yes} P(A) = .2", "A=yes", "1/5"),
        ("var D in {3, 1, 2} P(D) = [.5, .3, .2]", "D=1", "3/10"),
        ("var D in {-1..1} P(D) = uniform P(B | D) -1: .1  0: .2  1: .3", "B", "1/5"),
        ("var D in {1st, 0_5, true} P(D) = uniform", "D=0_5", "1/3"),
        ("P(P) = .5 P(T | P) T: .1 F: .2", "T", "3/20"),
        ('P("for") = .5 P("a \\"b\\"" | "for") T: 1 F: 0', '"a \\"b\\""', "1/2"),
        ("P(Größe) = .5 P(雨 | Größe) T: .2 F: 0", "雨", "1/10"),
        ("P(X[0]) = 1 for t in 1..3 { P(X[t] | X[t-1]) T: .5 F: 0 }", "X[3]", "1/8"),
        ("P(X[1..3]) = .5", "X[1..3]", "1/8"),
        ("var A, B factor(A, B) = TT: 10 TF: 1 FT: 1 FF: 10", "A, B", "5/11"),
        ("var A, Free factor(A) = [3, 1]", "A, Free", "3/8"),
        ("P(A) = .5 factor(A) = {T: 1e-400, F: 3e-400}", "A", "1/4"),
        ("var A, B define C = A or B constraint C", "A", "2/3"),
        ("var A, B, C constraint A or B constraint not (A and B)", "A, C", "1/4"),
        ("P(A) = .2 var B constraint A => B", "A", "1/9"),
        ("define C = B - 1 define B = A + A var A in {1, 2} P(A) = [.9, .1]", "C=3", "1/10"),
        ("P(C | B) 2: 1 4: 0 define B = A + A var A in {1, 2} P(A) = uniform", "C", "1/2"),
        ("var A in {1, 2} var B in {9, 3, 2} P(A) = [.9, .1] define B = A + 1", "B=3", "1/10"),
        ("P(A) = .5 P(B | A) = noisy_or(A: 1/3)", "B", "1/6"),
        ("P(B) = noisy_or(leak: .1)", "B", "1/10"),
    ],
)
def test_meaning(text, event, answer):
    assert exact(text, event) == Fraction(answer)


CONFOUNDED = """P(U) = .5  P(X | U) T: .8 F: .2  P(Z | Y) T: .8 F: .1
P(Y | U, X) TT: .9 TF: .5 FT: .6 FF: .1"""
NOISY = "P(A) = .5 P(B) = .5 P(Y | A, B) = noisy_or(A: .8, B: .5, leak: .1)"


@pytest.mark.parametrize(
    ("text", "query", "answer"),
    [
        (CONFOUNDED, "P(Y=T | X=T)", "21/25"),
        (CONFOUNDED, "P(Y=T | do(X=T))", "3/4"),
        (CONFOUNDED, "P(Y=T | do(X=T), Z=T)", "24/25"),
        (NOISY, "P(Y=T | A=T, B=T)", "91/100"),
        (NOISY, "P(Y=T)", "119/200"),
        (NOISY + " define D = A and Y", "P(D=T | do(Y=T))", "1/2"),
    ],
)
def test_interventions_and_leaks(text, query, answer):
    assert pgm.parse(text).ask(query, exact=True) == Fraction(answer)


def test_the_best_explanation_of_a_noisy_or():
    assert pgm.parse(NOISY).mpe("Y", exact=True).probability == Fraction("0.2275")


@pytest.mark.parametrize(
    ("name", "query", "answer"),
    [
        ("rusty_robot", "P(Rusty or Wet)", "7073/25000"),
        ("rusty_robot", "P(Rains=T | Rusty or Wet)", "11431/14146"),
        ("rusty_robot", "P(Rains=T | likelihood(Rains: [0.8, 0.2]))", "28/31"),
        ("burglary", "P(Alarm=T | Burglary=T, Quake=F)", "0.94006"),
        ("dice", "P(Double=T | Total=8)", "1/5"),
        ("dice", "P(Red=6 | Total >= 10)", "1/2"),
        ("colouring", "P(Node[1] = Node[3])", "2/5"),
    ],
)
def test_bundled_models(name, query, answer):
    assert pgm.load(name).ask(query, exact=True) == Fraction(answer)


@pytest.mark.parametrize(("name", "solutions"), [("four_clauses", 24), ("colouring", 30)])
def test_solutions(name, solutions):
    assert pgm.load(name).log_partition() == pytest.approx(math.log(solutions))


def test_a_long_chain_of_definitions_written_backwards():
    chain = "for t in 1..3000 { define X[-t] = X[-t-1] + 1 } var X[-3001] in {0, 5}"
    assert pgm.parse(chain).states("X[-1]") == ("3000", "3005")


def test_order_is_that_of_first_declaration():
    model = pgm.parse("P(B | A) else: .5  var A in {z, y}  arcs D <- C")
    assert model.variables == ("B", "A", "D", "C")
    assert (model.states("A"), model.states("B")) == (("z", "y"), ("T", "F"))


def test_an_inner_loop_may_run_out():
    model = pgm.parse("for i in 1..3 { for j in i+1..3 { P(X[i,j]) = .5 } }")
    assert model.variables == ("X[1,2]", "X[1,3]", "X[2,3]")


def test_a_graph_without_numbers():
    model = pgm.parse("arcs Class -> Survived <- Sex, Class -> Deck  P(Fare | Class) = ?")
    assert model.parents("Survived") == ("Class", "Sex")
    assert model.parents("Fare") == ("Class",)


@pytest.mark.parametrize("text", ["var B P(A) = .5", "P(B) = ? P(A) = .5"])
def test_an_unknown_table_is_named_when_needed(text):
    assert exact(text, "A") == Fraction(1, 2)
    with pytest.raises(pgm.Error, match=r"needs P\(B\), which has no numbers"):
        exact(text, "B")


@pytest.mark.parametrize("true", [True, "True", "true", "T", 1])
def test_spellings_of_true(true):
    model = pgm.parse("P(A) = .5 P(B | A) T: .9 F: .2")
    assert model.probability("B", {"A": true}, exact=True) == Fraction(9, 10)


def test_the_manual_is_right(robot):
    manual = (Path(__file__).parents[3] / "docs/language.md").read_text(encoding="utf-8")
    models = re.findall(r"```bn\n(.*?)```", manual, re.S)
    assert models
    assert all(pgm.parse(text).variables for text in models)
    summary = manual[manual.index("| Query | Asks for |") : manual.index("## Files")]
    for cell in re.findall(r"^\| (`.*`) \| ", summary, re.M):
        for query in re.findall("`(.*?)`", cell):
            assert pgm.parse(models[0]).ask(query.replace("\\|", "|")) is not None
    answers = re.findall(r"^\| `(P\(.*\))` \| .*: ([0-9]+/[0-9]+) \|$", manual, re.M)
    assert answers
    for query, answer in answers:
        assert robot.ask(query.replace("\\|", "|"), exact=True) == Fraction(answer)
