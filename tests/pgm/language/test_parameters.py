"""Parameters, and arithmetic wherever a number goes."""

import itertools
import math
import pickle
import re
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgm
from pgm.api.model import engine_of


def value(expression, lets=""):
    """The exact value of an expression, read back from a factor's weight."""
    model = pgm.parse(f"var A  factor(A) = T: abs({expression})  F: 0  {lets}")
    return model.count(exact=True)


def refusal(text):
    with pytest.raises(pgm.Error) as caught:
        pgm.parse(text)
    [problem] = caught.value.problems
    return problem


@pytest.mark.parametrize(
    ("expression", "answer"),
    [
        ("1 - 0.1 - 0.2", "7/10"),
        ("1 + 2*3", "7"),
        ("(1 + 2)*3", "9"),
        ("2^3^2", "512"),
        ("10 + -2^2", "6"),
        ("2^-2", "1/4"),
        ("3/2^2", "3/4"),
        ("(3/2)^2", "9/4"),
        ("2^1/2", "1"),
        ("2^-1/2", "1/4"),
        ("(12)/2/3", "2"),
        ("12/2/3/2", "1"),
        ("1 / 2 * 3", "3/2"),
        ("12.5% + 10 %", "9/40"),
        ("2 × 3 ÷ 4 · 2 − 1", "2"),
        ("min(3, 1/2, 2) + max(1, 4)", "9/2"),
        ("sqrt(9/4) + 8^(2/3) + exp(0) + log(1) + sigmoid(0)", "7"),
        ("(-2)^3 + 0^0", "7"),
        ("0.999^2000 / 0.999^1999", "999/1000"),
    ],
)
def test_arithmetic_is_exact(expression, answer):
    assert value(expression) == Fraction(answer)


NUMBERS = st.sampled_from(["2", "3", "0.5", "7/3", "1e-2", "1 / 4"])
SPACES = st.sampled_from(["", " "])


@st.composite
def runs(draw, depth=2):
    """Text that Python reads as we do, once each numeral is a fraction and ^ is **."""
    pieces = []
    for at in range(draw(st.integers(1, 4))):
        if at:
            pieces.append(f" {draw(st.sampled_from('+-*/'))} ")
        is_group = depth and draw(st.integers(0, 3)) == 0
        pieces.append(draw(st.sampled_from(["", "", "-"])))
        pieces.append(f"({draw(runs(depth - 1))})" if is_group else draw(NUMBERS))
        if draw(st.integers(0, 4)) == 0:
            pieces.append(draw(SPACES) + "^" + draw(st.sampled_from(["2", "-1", "2/3", "-2/2"])))
    return "".join(pieces)


@given(runs())
def test_operators_bind_as_in_algebra(text):
    python = re.sub(r"[0-9.]+(e-2)?", r"Fraction('\g<0>')", text).replace("^", "**")
    try:
        expected = abs(eval(python))
    except ZeroDivisionError:
        assert "divides by zero" in refusal(f"let x = {text}  P(A) = x").message
    else:
        assert value(text) == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("exp(1)", math.e),
        ("log(10)", math.log(10)),
        ("log(1 + 1e-30) * 1e30", 1),
        ("sqrt(2)", math.sqrt(2)),
        ("2^0.3", 2**0.3),
        ("sigmoid(-1.5)", 1 / (1 + math.exp(1.5))),
        ("(1 - sigmoid(50)) * exp(50)", 1),
        ("log(exp(5000))", 5000),
        ("(1 + 1e-9)^1e9", math.exp(1e9 * math.log1p(1e-9))),
    ],
)
def test_what_is_not_rational_is_rounded_and_known_to_be(expression, expected):
    model = pgm.parse(f"let x = {expression}  var A  factor(A) = [x, 0]")
    assert float(model.count()) == pytest.approx(expected, rel=1e-14)
    assert engine_of(model).network.is_rounded


@pytest.mark.parametrize(
    "expression",
    ["9^9^9", "0.5^9^9", "10^10^10^10", "(-2)^1e30", "exp(1e9)", "exp(exp(exp(9)))", "1e99999^2"],
)
def test_a_number_past_the_limit_is_refused(expression):
    with pytest.raises(pgm.TooLarge, match=r"this number is too (large|small)"):
        pgm.parse(f"P(A) = {expression}")


def test_squaring_again_and_again_is_refused():
    lets = " ".join(f"x{i + 1} = x{i} * x{i}" for i in range(60))
    with pytest.raises(pgm.TooLarge):
        pgm.parse(f"x0 = 7/3 {lets} P(A) = x60")


@pytest.mark.parametrize("opening", ["(1+", "abs(", "2^"])
def test_deep_arithmetic_is_refused(opening):
    with pytest.raises(pgm.TooLarge, match="nested at most"):
        pgm.parse(f"P(A) = {opening * 3000}1{')' * 3000 * opening.count('(')}")


def test_long_arithmetic_is_not_deep():
    assert value(" + ".join(["1"] * 3000)) == 3000
    chain = " ".join(f"x{i} = x{i + 1} + 1" for i in range(1500))
    assert value("x0", f"{chain} x1500 = 0") == 1500


@pytest.mark.parametrize(
    ("text", "event", "answer"),
    [
        ("let p = 0.1  P(A) = 1 - p", "A", "9/10"),
        ("P(A) = p  p = q/2  q = 50%", "A", "1/4"),
        ("p = 0.1, q = 0.2; P(A) = p + q", "A", "3/10"),
        ("P(A) = .5  P(B | A) = T: p  F: q  p = 1, q = 1/2", "B", "3/4"),
        ("p[1] = .1  p[2] = .3  for i in 1..2 { P(X[i]) = p[i] }", "X[2]", "3/10"),
        ("for i in 1..3 { P(X[i]) = q  let q = i/10 }", "X[3]", "3/10"),
        ("for i in 1..3 { P(X[i]) = 2^-i }", "X[3]", "1/8"),
        ("n = 2  for i in 1..n { P(X[2*i + n]) = i/4 }", "X[6]", "1/2"),
        ("for i in 1..3 { P(X[i^2]) = i/4 }", "X[9]", "3/4"),
        ("n = 1  P(X[1]) = .5  for t in 4..n { P(X[t]) = 0 }", "X[1]", "1/2"),
        ("n = 2  var D in {-n..2*n}  P(D) = uniform", "D = -2", "1/7"),
        ("for i in 1..3 { var D[i] in {1..i}  P(D[i]) = uniform }", "D[3] = 1", "1/3"),
        ("p = .2  var W in {a, b, c}  P(W) = [p, 2*p, 1 - 3*p]", "W=b", "2/5"),
        ("p = .2  var W in {a, b, c}  P(W) = {c: p, a: 1 - p}", "W=a", "4/5"),
        ("p = .2  P(A) = 1  P(B | A) = noisy_or(A: p, leak: p/2)", "B", "7/25"),
        ("n = 5  var D in {1..6}  define Big = D >= n", "Big", "1/3"),
        ("n = 2  var D in {1..6}  define Big = 2*D > n^3 + 1", "Big", "1/3"),
        ("n = 5  var D in {1..6}  define Mid = 2 <= D < n", "Mid", "1/2"),
        ("k = 1  var A, B  constraint exactly(k, A, B)", "A, not B", "1/2"),
        ("var D[1..2] in {1..3}  for i in 1..2 { constraint D[i] != i }", "D[2] = 1", "1/2"),
        ("n = 3  var D in {1..6}  constraint D in {1, n}", "D = 3", "1/2"),
        ("let let = .1  table = .2  exp = .3  P(A) = let + table + exp", "A", "3/5"),
    ],
)
def test_where_numbers_go(text, event, answer):
    assert pgm.parse(text).probability(event, exact=True) == Fraction(answer)


@pytest.mark.parametrize(
    ("text", "event", "answer"),
    [
        ("P(A) = .25  P(B | A) = 0.1 + 0.8*A", "B", "3/10"),
        ("P(A) = .25  P(B | A) = A", "B", "1/4"),
        ("var A in {no, yes}  P(A) = .25  P(B | A) = A/2", "B", "1/8"),
        ("var D in {0..2}  P(D) = uniform  P(B | D) = 0: 0  else: 1/D", "B", "1/2"),
        ("var D in {0.5, 1/4}  P(D) = uniform  P(B | D) = [D, 1 - D]", "B", "3/8"),
        ("var X, Y in {0, 1}  factor(X, Y) = 0, 0: 0  else: 1/(X + Y)", "X=1, Y=1", "1/5"),
        ("var X, Y in {a, b, c}  factor(X, Y) = 1 + 3*(X = Y)", "X = Y", "2/3"),
        ("var X in ranges(0, 1, inf) P(X) = uniform P(B | X) = X < 1: X  else: 1", "B", "3/4"),
        ("var X in {1..3}  factor(X) = X^2", "X=3", "9/14"),
        ("var N in {1, 2} var K in {0..2} P(N) = uniform P(K | N) = binomial(N, .5)", "K=2", "1/8"),
        ("var X in ranges(0, 0.5, 1)  P(X) = [.2, .8]  P(B | X) = X", "B", "13/20"),
    ],
)
def test_values_that_use_the_parents(text, event, answer):
    assert pgm.parse(text).probability(event, exact=True) == Fraction(answer)


def test_a_logistic_regression():
    model = pgm.parse(
        "var Visits in {0..3}  P(Visits) = uniform  P(Ad) = .5  "
        "P(Buys | Ad, Visits) = sigmoid(-2 + 1.5*Ad + 0.3*Visits)"
    )
    for ad, visits in itertools.product([True, False], range(4)):
        found = model.probability("Buys", {"Ad": ad, "Visits": visits})
        assert found == pytest.approx(1 / (1 + math.exp(2 - 1.5 * ad - 0.3 * visits)), rel=1e-14)


@pytest.mark.parametrize(
    ("weight", "shared"),
    [("exp(J * S[i-1] * S[i])", True), ("exp(J * (2*(S[i-1] = S[i]) - 1))", True),
     ("exp(J * S[i-1] * S[i] + 0*i)", False)],
)  # fmt: skip
def test_an_ising_chain_has_its_closed_form(weight, shared):
    model = pgm.parse(
        f"n = 9  J = 0.5  var S[1..n] in {{-1, 1}}  "
        f"for i in 2..n {{ factor(S[i-1], S[i]) = {weight} }}"
    )
    assert model.log_partition() == pytest.approx(math.log(2 * (2 * math.cosh(0.5)) ** 8))
    tables = {id(factor.cells) for factor in engine_of(model).network.graph.factors}
    assert len(tables) == (1 if shared else 8)


def test_passes_share_a_table_only_if_it_means_the_same():
    model = pgm.parse(
        "P(X[1..2]) = .5  for i in 1..2 { P(Y[i] | X[1], X[2]) = X[i]  "
        "P(Z[i] | X[i], X[3-i]) = X[1]=T: 1  else: 0 }"
    )
    for name, answer in {"Y[1]": 1, "Y[2]": 0, "Z[1]": 1, "Z[2]": 1}.items():
        assert model.probability(name, "X[1], not X[2]") == answer


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("slip = .1  P(A) = 1 - ‸slp", "Did you mean slip?"),
        ("P(A) = 1 - ‸q", "let q = "),
        ("P(A) = ‸e^-1", "exp("),
        ("p = .1\n‸p = .2  P(A) = p", "already defined on line 1"),
        ("p = .1  P(A) = p  for i in 1..2 { ‸p = .2 }", "already defined"),
        ("‸A = .1  P(A) = .5  P(B) = A", "both a parameter and a variable"),
        ("‸p = q  q = r  r = p  P(A) = p", "in terms of itself, through q and r"),
        ("p = ‸1/0  P(A) = p  P(B) = 1 - p", "divides by zero"),
        ("p = 0  P(A) = 1‸/p", "divides by zero"),
        ("P(A) = ‸log(0)", "above 0"),
        ("P(A) = ‸sqrt(-1)", "no root"),
        ("P(A) = ‸sigmod(1)", "Did you mean sigmoid?"),
        ("q = .5  P(A) = ‸q(1 - q)", "write q*(…)"),
        ("P(A) = ‸exp(1, 2)", "one number"),
        ("P(A) = 1 - ‸binomial(1, .5)", "a whole row"),
        ("n = 5/2  P(X[‸n]) = .5", "not a whole number"),
        ("P(X[‸10^15]) = .5", "15 digits"),
        ("n = 2  for ‸n in 1..2 { P(X[n]) = .5 }", "is a parameter"),
        ("P(t) = .5  for t in 1..2 { P(X[t] | t) = T: ‸t/2  F: 0 }", "both a variable and"),
        ("n = 3  for i in ‸n..1 { P(X[i]) = .5 }", "is empty"),
        ("P(A) = .5  P(C) = .5  P(B | A) = A*‸C", "that this table is given"),
        ("var W in {a, b}  P(W) = uniform  P(B | W) = ‸W/2", "W"),
        ("var X in ranges(0, 1, inf)  P(B | X) = ‸X", "[1, inf) has none"),
        ("var D in {1..3}  P(D) = uniform  P(B | D) = ‸D/2", "where D=3: this probability"),
        ("var A, B in {1..3}  define C = ‸A * B", "by whole numbers"),
        ("var A, B, C  constraint A = B ‸= C", "do not run one way"),
        ("var A, B  constraint ‸A ^ B", 'for "exclusive or", write xor'),
    ],
)
def test_faults(marked, words):
    problem = refusal(marked.replace("‸", ""))
    assert words in problem.message
    assert problem.place.offset == marked.index("‸")


def test_a_parameter_that_is_never_used_draws_a_warning():
    with pytest.warns(pgm.InputWarning, match="the parameter sens is never used"):
        pgm.parse("prevalence = .01  sens = .9  P(Disease) = prevalence")


def test_too_many_cases_are_refused_before_any_is_worked_out():
    with pytest.raises(pgm.TooLarge, match="262,144 cases"):
        pgm.parse("var A, B in {1..1000}  factor(A, B) = A * B")


ROUNDED = "var A, B in {-1, 1}  factor(A, B) = exp(0.3*A + 0.7*B)"


@pytest.mark.parametrize(
    "ask",
    [
        lambda model, exact: model.ask("P(A=1)", exact=exact),
        lambda model, exact: model.ask("E(A)", exact=exact),
        lambda model, exact: model.probability("A=1", exact=exact),
        lambda model, exact: model.query("A", exact=exact),
        lambda model, exact: model.marginals(exact=exact),
        lambda model, exact: model.mpe(exact=exact),
        lambda model, exact: model.map("A", exact=exact),
        lambda model, exact: model.count(exact=exact),
        lambda model, exact: pgm.explain(model, "P(A)", exact=exact),
    ],
)
def test_an_exact_answer_says_that_the_numbers_are_rounded(ask):
    model = pickle.loads(pickle.dumps(pgm.parse(ROUNDED)))
    ask(model, False)
    with pytest.warns(pgm.InputWarning, match="numbers are rounded"):
        ask(model, True)


def test_rounding_is_not_taken_for_a_dependence():
    verdict = pgm.parse(ROUNDED).ask("A ⊥ B")
    assert verdict.kind == "accidental"
    assert "numbers are rounded" in str(verdict)
