"""Shared tables: what they mean, what is refused, and how they are shown and saved."""

import itertools
import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from enumeration import rngs
from hypothesis import given, settings
from running import cli, cli_json
from texts import statements_of, written_out

import pgm
from pgm.networks.building.builder import build
from pgm.networks.transforms import do

SENSORS = """P(Fire) = 0.1
table Sensor = T: 0.9  F: 0.2
P(Left | Fire) = Sensor
P(Right | Fire) = Sensor
"""

TIED = [
    SENSORS,
    "var Fire  P(Left | Fire) = Sensor  P(Right | Fire) = Sensor  table Sensor = ?",
    "table Coin = 1/3  for i in 1..3 { P(Toss[i]) = Coin }",
    "var X[1..3] in {a, b, c}  table Even = uniform  P(X[1..3]) = Even",
    "table Agree = TT: 2 else: 1  var S[1..4]  for i in 2..4 { factor(S[i-1], S[i]) = Agree }",
    "var A, B in {x, y, z}  table Bias = [3, 2, 1]  factor(A) = Bias  factor(B) = Bias",
    "var A, B, C  table Pair = ?  factor(A, B) = Pair  factor(B, C) = Pair",
    "var A, B in {x, y}  table M = [[0.9, 0.1], [0.3, 0.7]]  P(A) = uniform  P(B | A) = M",
    "P(F) = 0.5  table S = F=T: 0.9 else: 0.1  P(A | F) = S  P(B | F) = S",
    "var N in {0..2}  P(N) = uniform  table S = (N + 1) / 4  P(A | N) = S  P(B | N) = S",
    "for i in 1..2 { table Coin = 0.25  P(Toss[i]) = Coin }",
    "table table = 0.25  P(A) = table  P(B) = table",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def numbers(model):
    factors = model._network.graph.factors
    return [(f.scope, f.cells and f.cells.fractions.tolist()) for f in factors]


def test_each_use_has_the_shared_numbers():
    model = pgm.parse(SENSORS)
    assert model.shared_tables == {"Sensor": ("Left", "Right")}
    assert model.probability("Fire", "Left, Right", exact=True) == Fraction(81, 117)


@pytest.mark.parametrize("text", TIED)
def test_ties_survive_text_statements_and_pickles(text):
    model = pgm.parse(text)
    copies = [
        pgm.parse(written_out(model)),
        pgm.Model(build(statements_of(model))),
        pickle.loads(pickle.dumps(model)),
    ]
    assert written_out(model).count("table " + next(iter(model.shared_tables)) + " =") == 1
    for copy in copies:
        network = copy._network
        assert (network.shared, network.open) == (model._network.shared, model._network.open)
        assert numbers(copy) == numbers(model)
        [uses] = network.shared.values()
        assert len({network.graph.factors[at].cells for at in uses}) == 1


@settings(max_examples=10)
@given(rngs)
def test_a_saved_table_is_read_back_with_no_heading_to_count_its_labels(rng):
    kinds = [["T", "F"], ["-1", "1"], ["0", "1", "2"], ["a", '"b c"', "TF"], ["yes", "no"]]
    *given_states, own = (kinds[at] for at in rng.integers(len(kinds), size=rng.integers(2, 5)))
    is_factor, rows = rng.random() < 0.4, []
    for case in itertools.product(*given_states):
        weights = rng.choice([0, 1, 1, 1, 1, 2], len(own)) + np.eye(len(own), dtype=int)[0]
        row = f"[{', '.join(f'{weight}/{weights.sum()}' for weight in weights)}]"
        rows.append(f"{', '.join(case)}: {weights[0] if is_factor else row}")
    lines = [f"table S = {'  '.join(rows)}"]
    for use in "AB":
        names = [f"{use}{at}" for at in range(len(given_states) + 1)]
        for name, states in zip(names, [*given_states, own], strict=True):
            lines.append(f"var {name} in {{{', '.join(states)}}}")
        parents = ", ".join(names[:-1])
        lines.append(f"factor({parents}) = S" if is_factor else f"P({names[-1]} | {parents}) = S")
    model = pgm.parse("\n".join(lines))
    copy = pgm.parse(written_out(model))
    assert (numbers(copy), copy._network.shared) == (numbers(model), model._network.shared)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            SENSORS + "P(Up | Fire) = Sensr",
            "no table or parameter named Sensr. Did you mean Sensor",
        ),
        ("let slip = 0.1  P(A) = slop", "no table or parameter named slop. Did you mean slip"),
        ("P(A) = 0.5  P(B) = A", "A is a variable, and is not in this heading"),
        (SENSORS + "table Sensor = ?", "Sensor is already defined on line 2"),
        ("table A = 0.5  P(A) = 0.5", "A is both a table and a variable"),
        ("let p = 0.5  table p = 0.5  P(A) = p", "p is both a table and a parameter"),
        (
            SENSORS + "var Up in {lo, hi}  P(Up | Fire) = Sensor",
            r"P\(Left \| Fire\) on line 3 and P\(Up \| Fire\) on line 5 cannot share Sensor: "
            r"Left has \{T, F\} but Up has \{lo, hi\}",
        ),
        (
            "var A in {x, y}  var B in {y, x}  table S = ?  P(C | A) = S  P(D | B) = S",
            r"A has \{x, y\} but B has \{y, x\}",
        ),
        ("var A in {x, y}  table S = ?  P(A) = S  P(B) = S  P(C | B) = T: 1 F: 0", "B has {T, F}"),
        (SENSORS + "P(Up) = Sensor", "different numbers of parents"),
        (SENSORS + "factor(Left, Right) = Sensor", r"only the rows of a P\(…\) sum to 1"),
        (
            "var A, B  table S = A=T: 0.9 A=F: 0.1  P(C | A, B) = S  P(D | B, A) = S",
            "come to different numbers",
        ),
        ("var A, B  table S = (1 + A) / 4  P(C | A, B) = S  P(D | B, A) = S", "different numbers"),
        ("var A, B  table S = A=T: 0.9 else: 0.1  P(C | A) = S  P(D | B) = S", "A is not in the"),
        ("var A, B  table S = A: 0.9 else: 0.1  P(C | A) = S  P(D | B) = S", "B has no state A"),
        ("table S = [0.5, 0.6]  P(A) = S  P(B) = S", "sums to 1.1"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*slip is never used")
def test_faults_have_a_place_and_a_cause(text, message):
    with pytest.raises(pgm.Error, match=message) as raised:
        pgm.parse(text)
    [problem] = raised.value.problems
    assert problem.place is not None


def test_rows_that_name_the_parents_may_be_shared_if_they_come_to_the_same():
    model = pgm.parse("var A, B  table S = (1 + A + B) / 4  P(C | A, B) = S  P(D | B, A) = S")
    assert model.shared_tables == {"S": ("C", "D")}


def test_open_variables_take_the_states_of_those_that_they_are_tied_to():
    model = pgm.parse(
        "var A in {x, y, z}  table S = ?  table U = ?  P(B | A) = S  P(C | B) = S"
        "  var F  P(D | C) = U  P(E | F) = U"
    )
    assert {model.states(name) for name in "ABCF"} == {("x", "y", "z")}
    assert {model.variables[v] for v in model._network.open} == {"D", "E"}


def test_a_factor_without_numbers_gives_way_to_one_that_has_them():
    model = pgm.parse("var A, B  table S = ?  factor(A, B) = S  factor(A, B) = TT: 5 else: 1")
    assert model.probability("A, B", exact=True) == Fraction(5, 8)


def test_an_unused_table_draws_a_warning():
    with pytest.warns(pgm.InputWarning, match="the table Spare is never used"):
        pgm.parse("table Spare = 0.5  P(A) = 0.5")


def test_info_counts_the_numbers_once_and_show_names_the_other_uses():
    pgm.save(pgm.parse(SENSORS), "m.bn")
    [info] = cli_json("info", "m.bn")
    assert (info["free_parameters"], info["shared_tables"]) == (3, {"Sensor": 2})
    assert cli("show", "m.bn", "Right").stdout == (
        "table Sensor =\n  T: 0.9  F: 0.2\nP(Right | Fire) = Sensor\n"
        "# Sensor is shared by P(Left | Fire) and P(Right | Fire).\n"
    )


@pytest.mark.parametrize("name", ["m.bif", "m.net", "m.uai", "m.xdsl", "m.xmlbif", "m.cnf"])
def test_other_formats_spell_each_use_out(name):
    model = pgm.parse(SENSORS)
    with pytest.warns(pgm.InputWarning) as caught:
        pgm.save(model, name)
    assert sum("each use of Sensor is written out" in str(w.message) for w in caught) == 1
    if name != "m.cnf":  # DIMACS has variables of its own.
        loaded = pgm.load(name)
        assert (numbers(loaded), loaded.shared_tables) == (numbers(model), {})


def test_a_variable_that_is_set_leaves_its_tie():
    model = pgm.parse(SENSORS)
    assert model.probability("Right", "do(Left=F)", exact=True) == Fraction(27, 100)
    assert pgm.Model(do(model._network, {1: 1})).shared_tables == {"Sensor": ("Right",)}
    assert pgm.Model(do(model._network, {1: 1, 2: 0})).shared_tables == {}


def test_in_the_repl_a_table_changes_for_all_its_uses_and_one_use_can_leave():
    lines = [
        "table Sensor = T: 0.8  F: 0.1",
        "expect P(Left=T) == 0.17",
        "P(Left | Fire) = T: 0.5  F: 0.5",
        "table Sensor = T: 0.7  F: 0",
        "expect P(Left=T) == 0.5",
        "expect P(Right=T) == 0.07",
    ]
    done = cli("repl", input=SENSORS + "\n".join(lines))
    assert done.stdout.count("ok: ") == 3
    assert "never used" not in done.stderr


def test_the_repl_saves_a_learned_table_still_shared():
    Path("m.bn").write_text("table Coin = ?  # one coin\nfor i in 1..2 { P(Toss[i]) = Coin }\n")
    Path("d.csv").write_text("Toss[1],Toss[2]\nheads,heads\nheads,tails\n")
    cli("repl", input="load m.bn\nlearn d.csv\nsave")
    saved = pgm.load("m.bn")
    assert saved.shared_tables == {"Coin": ("Toss[1]", "Toss[2]")}
    assert saved.probability("Toss[1]=heads", exact=True) == Fraction(3, 4)
