from fractions import Fraction

import pytest
from running import cli

import pgm
from pgm.api.reports import ask

STUDENT = """
var I in {i0, i1}   var G in {g1, g2, g3}   var Seat in {"1st", "far back", 3}
var Mood, Pay in {low, high}
P(I) = [0.7, 0.3]
P(G | I) = i0: [0.2, 0.3, 0.5]  i1: [0.7, 0.2, 0.1]
P(Seat) = [0.5, 0.3, 0.2]   P(Mood) = uniform   P(Pay) = uniform
"""


@pytest.fixture(scope="module")
def student():
    return pgm.parse(STUDENT)


@pytest.mark.parametrize(
    ("bare", "in_full"),
    [
        ("P(g1 | i0)", "P(G=g1 | I=i0)"),
        ("P(I | g1)", "P(I | G=g1)"),
        ("P(G, i1)", "P(G, I=i1)"),
        ("P(g1 or not i0)", "P(G=g1 or not I=i0)"),
        ("P(I | g1 or g2)", "P(I | G=g1 or G=g2)"),
        ("P(exactly(1, g1, i1))", "P(exactly(1, G=g1, I=i1))"),
        ("P(I | do(g1))", "P(I | do(G=g1))"),
        ('P(1st or "far back")', 'P(Seat=1st or Seat="far back")'),
        ("Mood ⊥ I | g1", "Mood ⊥ I | G=g1"),
    ],
)
def test_a_state_of_one_variable_stands_for_its_equation(student, bare, in_full):
    assert ask(student, bare, exact=True) == ask(student, in_full, exact=True)


def test_evidence_given_apart_takes_bare_states(student):
    assert student.probability("g1", "i1", exact=True) == Fraction(7, 10)
    assert student.mpe("g1").states["I"] == "i1"


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("P(low)", "a state of several. Write Mood=low or Pay=low."),
        ("P(I | do(high))", "Write Mood=high or Pay=high."),
        ('P("far bak")', 'Did you mean the state "far back"'),
        ("P(Seet)", "Did you mean Seat"),
        ("P(Seat=1st, 3)", "expected a variable, but found 3"),
        ("P(g1 + g2 > 1)", "no variable named g1"),
    ],
)
def test_what_is_no_state_of_exactly_one_variable_is_refused(student, query, message):
    with pytest.raises(pgm.Error, match=message):
        student.ask(query)


def test_a_variable_goes_before_a_state_of_the_same_name():
    model = pgm.parse("var Sky in {rain, sun}  P(Sky) = [0.1, 0.9]  P(rain) = 0.4")
    assert model.ask("P(rain)").variables == ("rain",)
    assert model.probability("rain") == 0.4


def test_what_the_repl_has_observed_survives_a_second_variable_with_that_state(tmp_path):
    script = tmp_path / "lecture.pgm"
    script.write_text(
        STUDENT.replace("   ", "\n")
        + "observe g1 or i1\nvar Resit in {g1, g2}\nP(Resit) = uniform\nexpect P(i1) == 15/22\n"
    )
    assert "ok: P(i1) == 15/22" in cli("run", script).stdout
