"""A raw number stands for the range that holds it, in queries and in Python."""

import itertools
import operator
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import cli, cli_json

import pgm

CLINIC = """
var Age in ranges(0, 18, 65, inf)
var Pressure in ranges(-inf, 120, 140, inf)
P(Age) = [0.1, 0.6, 0.3]
P(Pressure | Age) = Age < 18: [0.8, 0.1, 0.1]  Age >= 18: [0.3, 0.4, 0.3]
"""
TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@pytest.fixture(scope="module")
def clinic():
    return pgm.parse(CLINIC)


@pytest.mark.parametrize(
    ("event", "tenths"),
    [
        ("Age = 42", 6),
        ("18 = Age", 6),
        ("Age = 17.999", 1),
        ("Age = 1/2", 1),
        ("Age = 1e6", 3),
        ('Age = "[18.0,65.0)"', 6),
        ("Age != 42", 4),
        ("Age in {5, 70}", 4),
        ("Age in {0..64}", 7),
        ("Age >= 18", 9),
        ("18 <= Age", 9),
        ("Age >= 18 and Age < 65", 6),
        ("2*Age - 6 < 30", 1),
        ("Age > -5", 10),
    ],
)
def test_events_on_ranges(clinic, event, tenths):
    assert clinic.probability(event, exact=True) == Fraction(tenths, 10)


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ("Age >= 30", r"splits the range \[18, 65\). The cut points of Age are 0, 18 and 65"),
        ("Age > 18", "holds 18 itself. Write Age >= 18"),
        ("65 >= Age", "Write Age < 65"),
        ("Age in {10..20}", r"10..20 splits the range \[0, 18\)"),
        ("Age = -1", r"no range of Age holds -1. Its ranges are \[0, 18\), "),
        ("Age != -1", "no range of Age holds -1"),
        ('Age = "[18, 65]"', "has no state"),
        ("Age < Pressure", "known only by its range"),
    ],
)
def test_what_the_ranges_cannot_tell_is_refused(clinic, event, message):
    with pytest.raises(pgm.Error, match=message):
        clinic.probability(event)


@pytest.mark.parametrize("sign", TESTS)
def test_a_comparison_is_an_event_unless_it_splits_a_range(sign):
    members = {"(2, 4]": [2.1, 3, 4], "(-inf, 0)": [-9, -0.1], "[0, 0]": [0], "[6,7)": [6, 6.9]}
    states = ", ".join(f'"{name}"' for name in members)
    model = pgm.parse(f"var X in {{{states}}}  P(X) = [1/15, 2/15, 4/15, 8/15]")
    for bound in range(-1, 9):
        truths = [{TESTS[sign](x, bound) for x in numbers} for numbers in members.values()]
        if {True, False} in truths:
            with pytest.raises(pgm.Error, match="splits"):
                model.probability(f"X {sign} {bound}")
        else:
            expected = sum(2**state for state, truth in enumerate(truths) if True in truth)
            assert model.probability(f"X {sign} {bound}", exact=True) == Fraction(expected, 15)


@given(st.sampled_from(list(TESTS)), st.integers(-2, 2), st.integers(-2, 2), st.integers(-40, 40))
def test_decimal_states_and_bounds_agree_with_enumeration(sign, a, b, eighths):
    model = pgm.parse("var Dose in {-0.1, 0.5, 1/3}  var Die in {1..4}")
    worlds = itertools.product(map(Fraction, ["-0.1", "0.5", "1/3"]), range(1, 5))
    count = sum(TESTS[sign](a * dose + b * die, Fraction(eighths, 8)) for dose, die in worlds)
    event = f"({a})*Dose + ({b})*Die {sign} {eighths / 8}"
    assert model.probability(event, exact=True) == Fraction(count, 12)


def test_one_variable_is_ordered_however_long_its_decimals():
    model = pgm.parse("var Dose in {0.3, 0.30000000000000004, 0.5}  var Die in {1..6}")
    assert model.probability("Dose > 0.3, Die > 3.5", exact=True) == Fraction(1, 3)
    with pytest.raises(pgm.Error, match="can never be equal"):
        model.probability("Die + 1 = 3.5")


@pytest.mark.parametrize(
    "age",
    [
        18, 64.5, "42", Fraction(37, 2), Decimal("4.2E+1"), np.int8(42), np.float32(18.1),
        np.float64(42), pd.Interval(18.0, 65.0, "left"),
    ],
)  # fmt: skip
def test_python_numbers_of_every_kind(clinic, age):
    assert clinic.query("Age", exact=True)[age] == Fraction(3, 5)
    assert clinic.marginals({"Age": age}) == clinic.marginals({"Age": "[18, 65)"})


@pytest.mark.parametrize("age", [True, float("nan"), float("inf"), None, pd.Interval(18, 65)])
def test_other_values_are_in_no_range(clinic, age):
    with pytest.raises(pgm.Error):
        clinic.marginals({"Age": age})


def test_a_repeated_question_takes_numbers(tier):
    clinic = pgm.parse(CLINIC)
    for ask in clinic.marginals, clinic.prepare(["Age"]):
        for age, low in [(5, 0.8), (42.5, 0.3), (1, 0.8), (np.float64(18), 0.3)] * 2:
            assert ask({"Age": age})["Pressure"][100] == pytest.approx(low)
        for age in -1, True:
            with pytest.raises(pgm.Error, match="Age"):
                ask({"Age": age})


def test_titles_show_the_ranges_that_were_used(clinic):
    table = clinic.ask("P(Pressure | do(Age=42))")
    assert table.title == 'P(Pressure | do(Age="[18, 65)"))'
    table = clinic.ask("P(Age | Pressure != 130, Age in {5, 70} or Age >= 18)")
    shown = 'Pressure != "[120, 140)", Age in {"[0, 18)", "[65, inf)"} or Age >= 18'
    assert table.title == f"P(Age | {shown})"
    assert clinic.ask(table.title) == table


def test_the_shell_and_scripts_take_numbers(tmp_path):
    (model := tmp_path / "clinic.bn").write_text(CLINIC)
    [answer] = cli_json("ask", model, "P(Pressure >= 120)", "--given", "Age=7.5", "--exact")
    assert answer["p"] == "1/5"
    (script := tmp_path / "check.pgm").write_text(
        "load clinic.bn\n"
        'expect P(Age) == {5: 0.1, 42: 0.6, "[65, inf)": 0.3}\n'
        "expect states of mpe == {Age: 42, Pressure: 130}\n"
        "observe Age=42\n"
        "observe Age=7\n"
        "expect P(Pressure < 120) == 4/5\n"
        "expect states of mpe == {Age: 42, Pressure: 100}\n"
    )
    result = cli("run", script, status=1)
    assert result.output.count("ok: ") == 3
    assert "check.pgm:7" in result.stderr


@pytest.mark.parametrize(
    "states",
    ["ranges(-inf, -2.5, 1e-9, 1/3, 1e20, inf)", '{"(0, 18]", "(18, 65]"}', '{"[0, 1)", "[2, 3)"}'],
)
def test_states_are_saved_as_they_were_declared(tmp_path, states):
    pgm.save(pgm.parse(f"var X in {states}  P(X) = uniform"), tmp_path / "x.bn")
    assert (tmp_path / "x.bn").read_text().startswith(f"var X in {states}\n")


@pytest.mark.filterwarnings("ignore:other tools")
@pytest.mark.parametrize("suffix", ["bn", "bif", "net"])
def test_ranges_survive_files_and_pickles(clinic, tmp_path, suffix):
    pgm.save(clinic, path := tmp_path / f"clinic.{suffix}")
    model = pickle.loads(pickle.dumps(pgm.load(path)))
    assert model.probability("Pressure >= 120", {"Age": 42}) == pytest.approx(0.7)


def test_a_variable_named_by_a_number_is_still_a_variable():
    model = pgm.parse('var A, "1" in ranges(0, 2, 4)')
    assert model.probability('A = "1"', "A = 3", exact=True) == Fraction(1, 2)
