"""`without` and `rename`."""

import pandas as pd
import pytest

import pgm
from pgm.api.model import engine_of
from pgm.editing.comparing import are_same

ALARM = """\
let p = 0.1  # rare
table Sensor = T: 0.9  F: p
P(Fire) = p  P(Storm) = 0.3
P(Left | Fire) = Sensor  # by the door
P(Right | Storm) = Sensor
P(Alarm | Left, Right) = noisy_or(Left: 0.9, Right: 0.8)
layout { Fire Storm ; Left Right ; Alarm }
style Fire, Storm { fill: red }
style Fire -> Left, Storm -> Right { dashed: true }
"""
DAYS = (
    "let n = 3\nP(X[0]) = 0.5\nfor t in 1..n { P(X[t] | X[t-1]) = T: 0.7  F: 0.3 }\nlayout { X }\n"
)


def network(model):
    return engine_of(model).network


def checked(model):
    assert are_same(network(pgm.parse(model.to_text())), network(model))
    return model


def test_a_variable_goes_from_the_tables_the_looks_and_the_text():
    model = checked(pgm.parse(ALARM).without("Fire"))
    assert model.to_text() == (
        "let p = 0.1  # rare\ntable Sensor = T: 0.9  F: p\nP(Storm) = 0.3\n"
        "P(Left) = ?  # by the door\nP(Right | Storm) = Sensor\n"
        "P(Alarm | Left, Right) = noisy_or(Left: 0.9, Right: 0.8)\n"
        "layout { .    Storm ; Left Right ; Alarm }\nstyle Storm { fill: red }\n"
        "style Storm -> Right { dashed: true }\n"
    )
    assert model.update("let p = 0.5").probability("Right", "not Storm") == 0.5


def test_a_shared_table_goes_with_its_last_use():
    model = checked(pgm.parse(ALARM).without("Left", "Right"))
    assert (model.shared_tables, model.parents("Alarm")) == ({}, ())
    assert "Sensor" not in model.to_text()
    assert "# rare" in model.to_text()


def test_what_becomes_unknown_keeps_its_states():
    text = "var A, B in {1..2}  P(A) = uniform  P(B) = uniform  define S = A + B  define E = A = B"
    model = checked(pgm.parse(text).without("A"))
    assert (model.states("S"), model.parents("S")) == (("2", "3", "4"), ("B",))
    assert not network(model).open
    with pytest.raises(pgm.Error, match=r"P\(S \| B\)"):
        model.query("S")


def test_open_states_stay_open():
    model = checked(pgm.parse("# a chain\narcs A -> B -> C -> D").without("B"))
    assert (model.variables, len(network(model).open)) == (("A", "C", "D"), 3)
    assert model.to_text().startswith("# a chain")


def test_factors_and_constraints_go_with_their_variables(tmp_path):
    text = "var A, B, C  factor(A, B) = else: 2  factor(B) = [3, 1]  constraint A and (B or C)  # x"
    model = checked(pgm.parse(text).without("A"))
    assert (model.count(), model.to_text().endswith("# x")) == (7, True)
    (path := tmp_path / "f.cnf").write_text("p cnf 4 2\nc p show 1 2 3 0\n1 2 0\n-3 4 0\n")
    assert pgm.load(path).without("x1").count() == 4


def test_a_member_or_a_whole_family_can_go():
    model = checked(pgm.parse(DAYS).without("X[1]"))
    assert (model.parents("X[2]"), model.parents("X[3]")) == ((), ("X[2]",))
    assert "for t in 3..n" in model.to_text()
    assert checked(pgm.parse(f"{DAYS}P(A) = 1/n").without("X")).variables == ("A",)


def test_learned_counts_stay_where_they_hold():
    rows = pd.DataFrame({"A": list("xxy"), "B": list("TFT"), "C": list("TTF")})
    model = pgm.learn(pgm.parse("arcs A -> B -> C"), rows)
    assert [list(c) for c in network(model.without("A")).row_counts.values()] == [[1, 2]]
    assert model.rename({"A": "Z"}).to_text() == model.to_text().replace("A", "Z")


def test_renaming_keeps_the_text_and_may_swap():
    model = pgm.parse(ALARM)
    swapped = checked(model.rename({"Left": "Right", "Right": "Left", "Fire": "a blaze"}))
    assert 'P(Right | "a blaze") = Sensor  # by the door' in swapped.to_text()
    assert swapped.probability("Right", exact=True) == model.probability("Left", exact=True)
    assert swapped.update("p = 1").probability('"a blaze"') == 1


def test_a_family_takes_its_place_and_its_plate_to_its_new_name():
    assert pgm.parse(DAYS).rename({"X": "Rain"}).to_text() == DAYS.replace("X", "Rain")
    assert checked(pgm.parse(DAYS).rename({"X[2]": "Today"})).parents("X[3]") == ("Today",)


@pytest.mark.parametrize(
    "mapping", [{"Pick": "b"}, {"Flag": "c"}, {"Flag": "a", "Car": "Flag"}, {"a": "Other"}]
)
def test_states_in_formulas_stay_states(mapping):
    model = pgm.parse(
        "var Car, Pick in {a, b, c}  var Flag, a\n"
        "constraint Car != Pick  constraint Car != c or Flag  constraint Pick in {a} => a"
    )
    if mapping == {"Flag": "a", "Car": "Flag"}:
        mapping["a"] = "Car"
    assert pgm.parse(model.rename(mapping).to_text()).count() == model.count()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.rename({"Left": "Right"}), "two variables would be named Right"),
        (lambda m: m.rename({"Left": "Sensor"}), "name of a shared table"),
        (lambda m: m.rename({"Left": "p"}), "name of a parameter"),
        (lambda m: m.rename({"Lfet": "L"}), "Did you mean Left"),
        (lambda m: m.rename({"Left": ""}), "not empty"),
        (lambda m: m.rename(["Left"]), "new names by old"),
        (lambda m: m.without("Lfet"), "Did you mean Left"),
        (lambda m: m.without(*m.variables), "would leave none"),
    ],
)
def test_mistakes_are_named(edit, message):
    with pytest.raises(pgm.Error, match=message):
        edit(pgm.parse(ALARM))
