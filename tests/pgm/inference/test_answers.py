"""The classroom's numbers, and the faults that users of other tools run into."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import pgm
from pgm.formats.files import bundled
from pgm.inference.engine import too_large
from pgm_solvers.runtime.limits import OverBudget


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("P(Metal=F, Rains=F, Outside=F, Wet=F, Rusty=F)", "0.0216"),
        ("P(Metal=T, Rains=T, Outside=T, Wet=T, Rusty=T)", "0.09072"),
        ("P(Wet=T)", "53/250"),
        ("P(Rusty=T)", "5589/25000"),
        ("P(Rains=T | Wet=F)", "259/394"),
        ("P(Rains=T | Rusty=T)", "329/414"),
        ("P(Outside=T | Wet=F)", "17/197"),
        ("P(Outside=T | not Wet, Rains=T)", "1/37"),
        ("P(Metal=F, Rusty=T)", "0"),
    ],
)
def test_the_robot(robot, tier, query, answer):
    assert robot.ask(query, exact=True) == Fraction(answer)
    assert robot.ask(query) == pytest.approx(float(Fraction(answer)), rel=1e-14)


def test_the_robots_tables_and_best_explanation(robot, tier):
    assert robot.query("Metal", "Outside").values.ravel() == pytest.approx([0.18, 0.72, 0.02, 0.08])
    assert robot.ask("P(Wet | Rains, Outside)", exact=True) == robot.table("Wet", exact=True)
    best = robot.mpe({"Rusty": True}, exact=True)
    assert set(best.states.values()) == {"T"}
    assert best.probability == Fraction(567, 6250)


@pytest.mark.parametrize("name", bundled())
def test_every_bundled_model_answers(name):
    for table in pgm.load(name).marginals().values():
        assert table.values.sum() == pytest.approx(1)


def test_the_guest_should_switch_doors():
    assert pgm.load("monty_hall").ask("P(Car=2 | Pick=1, Opened=3)", exact=True) == Fraction(2, 3)


@pytest.mark.parametrize("given", ["Metal=F, Rusty=T", "Wet=T, Metal=F, Outside=T, Rusty=T"])
def test_impossible_evidence_names_a_minimal_clash(robot, tier, given):
    questions = [robot.marginals, robot.mpe, lambda given: robot.query("Rains", given=given)]
    for question in questions * 3:
        with pytest.raises(pgm.ImpossibleEvidence, match="Metal=F and Rusty=T") as caught:
            question(given)
        assert caught.value.clash == ("Metal=F", "Rusty=T")
    assert robot.log_probability(given) == robot.log_partition(given) == -math.inf


@pytest.mark.slow
def test_a_clash_is_found_among_a_thousand_observations():
    model = pgm.parse("P(X[0]) = 0.5  for i in 1..1000 { P(X[i] | X[i-1]) = T: 0.5  F: 0 }")
    given = {f"X[{i}]": i < 400 or i == 700 for i in range(1001)}
    with pytest.raises(pgm.ImpossibleEvidence) as caught:
        model.marginals(given)
    assert len(caught.value.clash) == 2
    assert "X[700]=T" in caught.value.clash


def opposed_children(half, one, other):
    model = pgm.parse(f"""
        P(C) = 0.5
        for i in 1..{half} {{
          P(A[i] | C) = T: {one}    F: {other}
        }}
        for i in 1..{half} {{
          P(B[i] | C) = T: {other}  F: {one}
        }}""")
    return model, dict.fromkeys(model.variables[1:], True)


def test_tiny_evidence_is_not_impossible(tier):
    model, seen = opposed_children(100, 0.01, 0.02)
    assert model.query("C", given=seen)["T"] == pytest.approx(0.5)
    assert model.probability(seen, exact=True) == Fraction(1, 5000**100)
    assert float(model.probability(seen) * Decimal(5000) ** 100) == pytest.approx(1)
    assert model.log_probability(seen) == pytest.approx(-100 * math.log(5000))


def test_entries_that_drift_apart_come_back_together(tier):
    model, seen = opposed_children(200, 0.5, 0.0001)
    assert model.query("C", given=seen)["T"] == pytest.approx(0.5)
    assert model.marginals(seen)["C"]["T"] == pytest.approx(0.5)
    assert model.mpe(seen).log_probability == pytest.approx(math.log(0.5) + 200 * math.log(5e-5))


def test_a_number_too_small_for_a_float_is_ordinary(tier):
    model = pgm.parse("P(A) = 1e-5000  P(B | A) = T: 0.3  F: 0")
    assert model.query("A", given="B")["T"] == 1
    assert model.ask("P(B | A)")["T", "T"] == pytest.approx(0.3)
    assert model.log_probability("A") == pytest.approx(-5000 * math.log(10))


def test_a_partition_function_too_large_for_a_float(tier):
    model = pgm.parse("var X[0..400]  for i in 1..400 { factor(X[i-1], X[i]) = else: 1e9 }")
    assert model.log_partition() == pytest.approx(401 * math.log(2) + 400 * math.log(1e9))
    assert model.probability("X[7]") == pytest.approx(0.5)
    assert model.mpe().log_probability == pytest.approx(-401 * math.log(2))


def test_a_table_too_large_is_refused_with_its_size():
    coins = pgm.parse("for i in 1..40 { P(X[i]) = 0.5 }")
    with pytest.raises(pgm.TooLarge, match=r"1,099,511,627,776 \(2\^40\) cells"):
        coins.ask("P(X[1..40])")
    assert coins.ask("P(X[1..40] = T)") == 2.0**-40


@pytest.mark.slow
@pytest.mark.parametrize(("count", "size"), [(22, "4,194,304"), (70, "more than")])
def test_a_plan_over_the_budget_is_refused(tier, count, size):
    pairs = f"for i in 1..{count} {{ for j in i+1..{count} {{ factor(X[i], X[j]) = else: 1 }} }}"
    model = pgm.parse(f"var X[1..{count}] {pairs}")
    with pgm.limits(memory="1M"), pytest.raises(pgm.TooLarge, match=f"{size}.*budget is 1 MB"):
        model.map(*model.variables)


@pytest.mark.parametrize("number", [float, np.float64])
def test_a_refusal_says_how_long_slices_would_take_in_either_tiers_numbers(number):
    refusal = OverBudget(number(2**40), number(2**43), seconds=number(3 * 3600))
    assert "In slices it would take over 3 hours" in str(too_large(refusal))


def test_mpe_is_not_each_variables_best(tier):
    model = pgm.parse("P(A) = .4  P(B | A) = T: 1  F: .45")
    best, alone = model.mpe(exact=True), model.map("A", exact=True)
    assert (best.states, best.probability) == ({"A": "T", "B": "T"}, Fraction(2, 5))
    assert (alone.states, alone.probability) == ({"A": "F"}, Fraction(3, 5))


def test_an_unknown_table_matters_only_where_it_is_needed():
    model = pgm.parse("P(A) = 0.25  P(B | A) = ?")
    assert model.probability("A") == 0.25
    with pytest.raises(pgm.Error, match=r"needs P\(B \| A\)"):
        model.probability("B")


@pytest.mark.slow
def test_a_long_chain_needs_no_recursion():
    chain = pgm.parse("P(X[0]) = 0.5  for t in 1..20000 { P(X[t] | X[t-1]) = T: 0.9  F: 0.3 }")
    assert chain.probability("X[20000]") == pytest.approx(0.75)
    assert chain.marginals("X[20000]")["X[10000]"]["T"] == pytest.approx(0.75)
    assert chain.mpe().log_probability == pytest.approx(math.log(0.5) + 20000 * math.log(0.9))
