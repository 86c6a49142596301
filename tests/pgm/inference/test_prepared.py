"""`Model.prepare`, and the flat array of marginals."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import pairwise
from threading import Barrier

import numpy as np
import pandas as pd
import pytest
from enumeration import joint_of, summed

import pgm
from pgm_solvers.exact import batch
from pgm_solvers.runtime.jit import tier as current


def by_enumeration(model, evidence):
    table = joint_of(model)
    for name, state in evidence.items():
        others = [s for s, other in enumerate(model.states(name)) if other != state]
        np.moveaxis(table, model.variables.index(name), 0)[others] = 0
    return np.hstack([summed(table, (v,)) / table.sum() for v in range(table.ndim)])


ROWS = [{"Wet": wet, "Rusty": rusty} for wet in "TF" for rusty in "TF"]


def test_a_prepared_question_gives_the_marginals(tier, robot):
    prepared = robot.prepare(["Wet", "Rusty"])
    found = [prepared(row) for row in ROWS * 2]  # A later call must not spoil an earlier answer.
    for row, marginals in zip(ROWS * 2, found, strict=True):
        assert marginals == robot.marginals(row)
        np.testing.assert_allclose(marginals.to_numpy(), by_enumeration(robot, row).astype(float))
    assert (
        prepared(ROWS[1], exact=True).to_numpy().tolist() == by_enumeration(robot, ROWS[1]).tolist()
    )


def test_targets_come_in_declared_order(tier, robot):
    prepared = robot.prepare("Wet", targets=["Wet", "Rains", "Wet"])
    for _ in range(3):
        marginals = prepared({"Wet": False})
        assert list(marginals) == ["Rains", "Wet"]
        np.testing.assert_allclose(marginals.to_numpy(), [259 / 394, 135 / 394, 0, 1])
    assert repr(prepared) == "<prepared P(Rains, Wet | Wet)>"
    with pytest.raises(pgm.Error, match="These are the marginals of Rains and Wet"):
        marginals["Metal"]


@pytest.mark.parametrize(
    "evidence",
    [
        {"Rusty": True, "Wet": 0},
        pd.Series({"Wet": "T", "Rusty": "F"}),
        "Wet, not Rusty",
        "likelihood(Wet: [0.9, 0.2]), Rusty",
        "do(Wet=T), Rusty",
        "Wet or Rusty",
    ],
)
def test_any_evidence_on_the_observed_variables_will_do(tier, robot, evidence):
    prepared = robot.prepare(["Wet", "Rusty"])
    expected = robot.marginals(evidence, exact=True).to_numpy().astype(float)
    for _ in range(3):
        np.testing.assert_allclose(prepared(evidence).to_numpy(), expected)


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({}, "needs evidence on Wet"),
        (None, "needs evidence on Wet"),
        ({"Wet": "T", "Rains": "T"}, "not prepared for evidence on Rains"),
        ("Wet or Rains", "not prepared for evidence on Rains"),
        ({"Wett": "T"}, "Did you mean Wet"),
        ({"Wet": "damp"}, "has no state damp"),
        ({"Wet": None}, "leave it out of the evidence"),
        ({"Wet": float("nan")}, "leave it out of the evidence"),
        (["T"], "evidence is a mapping"),
    ],
)
def test_other_evidence_is_refused(robot, evidence, message):
    with pytest.raises(pgm.Error, match=message):
        robot.prepare("Wet")(evidence)


def test_a_bad_shape_is_refused_at_once(robot):
    with pytest.raises(pgm.Error, match="Did you mean Wet"):
        robot.prepare("Wett")
    with pytest.raises(pgm.Error, match="at least one target"):
        robot.prepare("Wet", [])
    with pytest.raises(pgm.Error, match='write "0", not 0'):
        pgm.parse('P("0") = 1/2').prepare([0])
    half_known = pgm.parse("P(A) = 1/4  P(B | A) = ?")
    with pytest.raises(pgm.Error, match="no numbers yet"):
        half_known.prepare("B")
    assert half_known.prepare([], "A")()["A"]["T"] == 0.25


def test_impossible_values_are_named_first_or_later(tier, robot):
    prepared = robot.prepare(["Metal", "Rusty"])
    for _ in range(3):
        with pytest.raises(pgm.ImpossibleEvidence, match="Metal=F and Rusty=T"):
            prepared({"Metal": "F", "Rusty": "T"})
        assert prepared({"Metal": "F", "Rusty": "F"})["Rains"]["T"] == pytest.approx(0.7)


def test_limits_hold_for_a_repeat(tier, robot):
    prepared = robot.prepare("Wet")
    prepared({"Wet": "T"})
    with pgm.limits(timeout=1e-9), pytest.raises(pgm.TimedOut):
        prepared({"Wet": "T"})
    with pgm.limits(memory=16), pytest.raises(pgm.TooLarge):
        prepared({"Wet": "T"})


@pytest.mark.parametrize("is_explicit", [True, False])
def test_two_threads_share_one_question(tier, is_explicit):
    # The tables are large enough that the threads are in the kernel together.
    rng, size = np.random.default_rng(0), 90
    names, states = ["A", "B", "C", "D"], [f"s{n}" for n in range(size)]
    tables = {name: rng.dirichlet(np.ones(size), size) for name in names[1:]}
    tables["A"] = rng.dirichlet(np.ones(size))
    model = pgm.network(pairwise(names), dict.fromkeys(names, states), tables)
    joint = tables["A"][:, None] * (tables["B"] @ tables["C"] @ tables["D"])
    ask, start = model.prepare("D") if is_explicit else model.marginals, Barrier(2)

    def work(order):
        with current.using(tier):
            start.wait()
            return [ask({"D": states[n]})["A"].values for n in order]

    orders, interval = [rng.integers(size, size=150) for _ in range(2)], sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(2) as pool:
            answers = list(pool.map(work, orders))
    finally:
        sys.setswitchinterval(interval)
    for order, found in zip(orders, answers, strict=True):
        np.testing.assert_allclose(found, (joint / joint.sum(0)).T[order], rtol=1e-10)


def test_the_question_and_its_answers_pickle(tier, robot):
    prepared = robot.prepare("Wet", "Rains")
    marginals = prepared({"Wet": "F"})
    for value in (prepared, marginals, robot.query("Rains", given={"Wet": "F"})):
        assert b"pgm." not in pickle.dumps(value)
    assert pickle.loads(pickle.dumps(marginals)) == marginals
    assert pickle.loads(pickle.dumps(prepared))({"Wet": "F"}) == marginals


def test_the_flat_array_holds_only_the_named_variables_and_is_read_only(tier):
    wide_or = " or ".join(f"X[{i}]" for i in range(1, 13))  # This needs auxiliary variables.
    model = pgm.parse(f"for i in 1..12 {{ P(X[i]) = 1/2 }} define Any = {wide_or}")
    for _ in range(3):
        flat = model.marginals({"Any": True}).to_numpy()
        np.testing.assert_allclose(flat, [2048 / 4095, 2047 / 4095] * 12 + [1, 0])
    assert model.marginals(exact=True).to_numpy()[-1] == Fraction(1, 4096)
    with pytest.raises(ValueError, match="read-only"):
        flat[0] = 1


def test_predict_plans_a_shape_of_rows_once(robot, monkeypatch):
    robot.predict(pd.DataFrame({"Wet": ["T"]}), "Rains")
    monkeypatch.delattr(batch, "find_order")
    found = robot.predict(pd.DataFrame({"Wet": ["F", "F"]}), "Rains")
    assert found["T"].tolist() == pytest.approx([259 / 394] * 2)


@pytest.mark.parametrize("is_explicit", [True, False])
def test_a_question_that_has_been_repeated_reads_evidence_as_a_new_one_does(tier, is_explicit):
    text = "var N in {1, 0, 2} P(N) = [.2, .3, .5] var B in {0, 1} P(B | N) = 2: 0  else: .4"
    used = pgm.parse(text)
    ask = used.prepare(["N", "B"]) if is_explicit else used.marginals
    for _ in range(4):
        ask({"N": "0", "B": "0"})

    def outcome(function, evidence):
        try:
            return str(function(evidence))
        except pgm.Error as error:
            return type(error), error.message

    for n in ["1", "2", 0, 2.0, True, "3", None, [1]]:
        for b in ["0", "1", 0, 1.0, True, np.False_, "yes", 2]:
            for evidence in ({"N": n, "B": b}, {"B": b, "N": n}):
                assert outcome(ask, evidence) == outcome(pgm.parse(text).marginals, evidence)
