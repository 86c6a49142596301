"""Learning shared tables, against counting by hand and EM by enumeration."""

import warnings
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from enumeration import rngs
from hypothesis import given, settings

import pgm
from pgm.plugins import biasvar, reports

CHAIN = "P(R[1]) = ?  table Step = ?  for t in 2..3 { P(R[t] | R[t-1]) = Step }"
STEPS = pd.DataFrame(map(list, ["TTF", "TFF", "FTT", "FFF"]), columns=["R[1]", "R[2]", "R[3]"])
SENSORS = "table Sensor = ?  P(Left | Fire) = Sensor  P(Right | Fire) = Sensor"
TRUTH = "P(Fire) = 0.3  " + SENSORS.replace("?", "T: 0.9  F: 0.2")

pytestmark = pytest.mark.filterwarnings("ignore:.*had no data")


def after(model, step, state):
    return model.probability({f"R[{step}]": "T"}, {f"R[{step - 1}]": state}, exact=True)


def free_parameters(model):
    return next(reports.info(model)).to_json()["free_parameters"]


def test_the_steps_of_a_chain_are_pooled_only_if_they_share_a_table():
    data = pgm.encode(pgm.parse(CHAIN), STEPS)
    tied = data.learn()
    assert [after(tied, t, s) for t in (2, 3) for s in "TF"] == [0.5, 0.25, 0.5, 0.25]
    assert free_parameters(tied) == 3
    assert pgm.parse(tied.to_text()).shared_tables == {"Step": ("R[2]", "R[3]")}
    assert str(reports.learn(tied, data)).startswith("Fitted 2 tables to 4 rows")
    apart = pgm.learn(pgm.parse("P(R[1]) = ?  for t in 2..3 { P(R[t] | R[t-1]) = ? }"), STEPS)
    assert [after(apart, t, "F") for t in (2, 3)] == [0.5, 0]
    assert free_parameters(apart) == 5


def test_a_prior_counts_once():
    assert after(pgm.learn(pgm.parse(CHAIN), STEPS, prior=1), 3, "F") == Fraction(2, 6)
    assert after(pgm.learn(pgm.parse(CHAIN), STEPS, bdeu=2), 3, "F") == Fraction(3, 10)


def test_a_row_without_data_is_named_once_and_keeps_its_numbers():
    rows = pd.DataFrame({"Fire": ["T", "T"], "Left": ["T", "F"], "Right": ["T", "T"]})
    with pytest.warns(pgm.InputWarning, match=r"1 row .* P\(Left \| Fire=F\) of Sensor\.$"):
        fitted = pgm.learn(pgm.parse(TRUTH), rows)
    assert fitted.table("Right").values[:, 0].tolist() == [0.75, 0.2]


def test_open_variables_get_the_states_of_all_their_columns():
    model = pgm.parse("table Die = ?  P(A) = Die  P(B) = Die  P(C) = Die  P(D) = Die")
    rows = pd.DataFrame({"A": ["10", "2", "2"], "B": [1.0, 2.0, None], "C": [None] * 3})
    fitted = pgm.learn(model, rows, hidden="D")
    assert {fitted.states(name) for name in "ABCD"} == {("1", "2", "10")}
    assert fitted.table("D").values.tolist() == [0.2, 0.6, 0.2]


def test_the_order_of_a_categorical_column_is_kept_if_it_has_every_state():
    model = pgm.parse("table Size = ?  P(A) = Size  P(B) = Size")
    sizes = pd.Categorical(["small", "small"], ["small", "medium", "large"])
    rows = pd.DataFrame({"A": ["large", None], "B": sizes})
    assert pgm.encode(model, rows).model.states("A") == ("small", "medium", "large")
    assert pgm.encode(model, rows.fillna({"A": "huge"})).model.states("B") == (
        "huge",
        "large",
        "small",
    )


def random_case(rng, gaps):
    """A network of four variables with random ties, the family of each use, and some rows."""
    size, names = int(rng.integers(2, 4)), list("ABCD")
    families, lines = {}, [f"var A, B, C, D in {{0..{size - 1}}}"]
    for child, name in enumerate(names):
        parents = rng.permutation(child)[: rng.integers(0, 3)].tolist()
        table = f"T{len(parents)}" if rng.random() < 0.8 else name
        families.setdefault(table, []).append((*parents, child))
        bar = " | " + ", ".join(names[parent] for parent in parents) if parents else ""
        lines.append(f"P({name}{bar}) = {'?' if table == name else table}")
    lines += [f"table {table} = ?" for table in families if table not in names]
    codes = np.where(rng.random((12, 4)) < gaps, -1, rng.integers(size, size=(12, 4)))
    model = pgm.parse("\n".join(lines))
    return pgm.Data(model, codes, rng.integers(1, 4, 12).astype(float), pd.RangeIndex(12)), families


def expectation(data, families, tables):
    """The expected counts and the log-likelihood, from the probability of every world."""
    size = len(data.model.states("A"))
    worlds = np.indices([size] * 4).reshape(4, -1)
    uses = [(name, tuple(worlds[list(f)])) for name in families for f in families[name]]
    joint = np.prod([tables[name][cells] for name, cells in uses], axis=0)
    counts, log = {name: np.zeros(table.shape) for name, table in tables.items()}, 0
    for row, weight in zip(data.codes, data.weights, strict=True):
        fitting = joint * ((row == worlds.T) | (row < 0)).all(axis=1)
        log += weight * np.log(fitting.sum())
        for name, cells in uses:
            np.add.at(counts[name], cells, weight * fitting / fitting.sum())
    return counts, log


def normalised(counts):
    return counts / counts.sum(axis=-1, keepdims=True)


@settings(max_examples=15)
@given(rngs)
def test_pooled_counts_agree_with_enumeration(tier, rng):
    data, families = random_case(rng, gaps=0)
    sets, fitted = data.fit([data.weights, 2 * data.weights], prior=1), data.learn(1)
    counts, _ = expectation(data, families, {name: t[0] for name, t in sets.tables.items()})
    assert list(sets.tables) == list(families)
    for name, uses in families.items():
        assert np.allclose(sets.counts[name], [counts[name], 2 * counts[name]], rtol=1e-12)
        for *_, child in uses:
            assert np.allclose(fitted.table("ABCD"[child]).values, normalised(counts[name] + 1))


@settings(max_examples=10)
@given(rngs)
def test_pooled_em_ends_at_a_fixed_point_of_em_by_enumeration(rng):
    data, families = random_case(rng, gaps=0.3)
    if rng.random() < 0.5:
        data.codes[:, rng.integers(4)] = -1
    sets = data.fit([data.weights], prior=0.5)
    tables = {name: table[0] for name, table in sets.tables.items()}
    counts, log = expectation(data, families, tables)
    for name in families:
        assert np.allclose(normalised(counts[name] + 0.5), tables[name], atol=1e-6)
    added = {name: np.full(table.shape, 0.5) for name, table in sets.tables.items()}
    assert data.refit(sets, added=added)[1] == pytest.approx([log])


def test_a_tie_lets_em_find_the_sensors_of_a_hidden_cause():
    truth = pgm.parse(TRUTH + "  P(Third | Fire) = Sensor")
    table = truth.query("Left", "Right", "Third").to_pandas()
    rows = (1000 * table).rename("n").reset_index()
    model = pgm.parse("var Fire in {T, F}  " + SENSORS + "  P(Third | Fire) = Sensor")
    fitted = pgm.learn(model, rows, counts="n", hidden="Fire")
    found = sorted(fitted.probability("Third=T", {"Fire": state}) for state in "TF")
    assert found == pytest.approx([0.2, 0.9], abs=1e-5)


def test_slopes_move_all_the_uses_together():
    tables = {"Fire": np.array([[0.3, 0.7]]), "Sensor": np.array([[[0.9, 0.1], [0.2, 0.8]]])}
    sets = pgm.TableSets(pgm.parse(TRUTH), tables)
    [slopes] = sets.slopes("P(Left=T, Right=T)")["Sensor"]
    assert slopes[:, 0] - slopes[:, 1] == pytest.approx([2 * 0.3 * 0.9, 2 * 0.7 * 0.2])
    [slopes] = sets.slopes("P(Right=T | do(Left=T))")["Sensor"]
    assert slopes[:, 0] - slopes[:, 1] == pytest.approx([0.3, 0.7])


def test_biasvar_gives_a_shared_table_one_set_of_rows():
    truth = pgm.parse("P(R[1]) = 0.5  P(R[2] | R[1]) = T: 1 F: 0.5  P(R[3] | R[2]) = else: 0")
    cells = biasvar.parameters(pgm.parse(CHAIN), STEPS, replicates=10, truth=truth)
    step = cells[(cells["variable"] == "Step") & (cells["state"] == "T")].set_index("given")
    assert len(cells) == 6
    assert step.loc[["parent 1=T", "parent 1=F"], ["n", "estimate", "truth"]].to_numpy() == (
        pytest.approx(np.array([[4, 1 / 2, 0.5 / 1.25], [4, 1 / 4, 0.25 / 0.75]]))
    )


def test_biasvar_gives_tied_coins_the_interval_of_all_their_tosses():
    tosses = pd.DataFrame({"A": list("HHHHHHHTTT"), "B": list("HHHHHHHHHT")})
    tied = biasvar.parameters(pgm.parse("table C = ?  P(A) = C  P(B) = C"), tosses)
    one = biasvar.parameters(pgm.parse("P(C) = ?"), tosses.melt(value_name="C")[["C"]])
    columns = ["variable", "state", "n", "estimate", "low", "high", "cramer_rao"]
    pd.testing.assert_frame_equal(tied[columns], one[columns])


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_biasvar_answers_and_predicts_with_the_pooled_table(gaps):
    frame, model = pgm.parse(TRUTH).sample(60, seed=1), pgm.parse("var Fire  " + SENSORS)
    frame = frame.mask(np.random.default_rng(1).random(frame.shape) < gaps)
    with warnings.catch_warnings(action="ignore", category=pgm.InputWarning):
        left, right = (
            biasvar.query(model, frame, f"P({side}=T | Fire=T)", replicates=10, level=0.8)
            for side in ("Left", "Right")
        )
    assert left.replicates == pytest.approx(right.replicates)
    assert left.estimate == pytest.approx(pgm.learn(model, frame).ask("P(Right=T | Fire=T)"))
    assert left.low < left.estimate < left.high


def test_cross_validation_predicts_one_use_from_the_other():
    rows = pd.DataFrame({"A": list("HHT"), "B": list("TTT")})
    scores = biasvar.cross_validate(pgm.parse("table C = ?  P(A) = C  P(B) = C"), rows, "A", None)
    assert scores.brier == pytest.approx((2 * (3 / 4) ** 2 + (1 / 2) ** 2) / 3)
