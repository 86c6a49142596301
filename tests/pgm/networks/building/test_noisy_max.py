"""noisy_max: its meaning, its faults, and its way through the other features."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from enumeration import joint_of, summed
from geometry import Drawn
from running import cli, cli_json
from texts import written_out

import pgm
from pgm.networks.building.builder import build
from pgm.networks.building.from_network import statements_of

PARENTS = """var Dose in {low, mid, high}  var Fever in {none, mild, severe}
P(Flu) = 0.2  P(Dose) = [0.5, 0.3, 0.2]
"""
FEVER = f"""{PARENTS}P(Fever | Flu, Dose) = noisy_max(
  Flu: [0.1, 0.3, 0.6], Dose in {{mid, high}}: {{none: 2/3, mild: 1/3}}, leak: [0.98, 0.02, 0])
"""


def wide(count):
    causes = f"X[1..{count}]: [1/2, 1/4, 1/4]"
    priors = f"var Y in {{0..2}}  P(X[1..{count}]) = 0.02"
    return pgm.parse(f"{priors}  P(Y | X[1..{count}]) = noisy_max({causes})")


def test_the_child_takes_the_highest_level():
    model = pgm.parse(FEVER)
    for given, expected in [
        ("not Flu, Dose=low", ["0.98", "0.02", "0"]),
        ("Flu, Dose=low", ["0.098", "0.302", "0.6"]),
        ("Flu, Dose=high", ["49/750", "251/750", "0.6"]),
    ]:
        found = model.query("Fever", given=given, exact=True)
        assert found.values.tolist() == list(map(Fraction, expected))


@pytest.mark.parametrize(
    ("states", "a", "b"),
    [
        ("T, F", "0.8", "{T: 1/3, F: 2/3}"),
        ("yes, no", "0.8", "1/3"),
        ("1, 0", "0.8", "1/3"),
        ("F, T", "[0.2, 0.8]", "1/3"),
    ],
)
def test_true_is_the_higher_level_of_a_boolean(states, a, b):
    start = f"var Y in {{{states}}}  P(A) = 0.5  P(B) = 0.5  P(Y | A, B) = "
    as_max = pgm.parse(f"{start}noisy_max(A: {a}, B=T: {b}, leak: 0.1)")
    as_or = pgm.parse(f"{start}noisy_or(A: 0.8, B: 1/3, leak: 0.1)")
    for model in as_max, pgm.parse(written_out(as_max)):
        assert model.table("Y", exact=True) == as_or.table("Y", exact=True)


@pytest.mark.parametrize(
    ("cause", "states"),
    [("N >= 2", [2, 3]), ("N != 1", [0, 2, 3]), ("N in {0, 3}", [0, 3]), ("N > 1 + 1", [3])],
)
def test_a_cause_is_any_test_of_one_parent(cause, states):
    model = pgm.parse(f"var N in {{0..3}}  P(N) = uniform  P(Y | N) = noisy_max({cause}: 1)")
    assert np.flatnonzero(model.table("Y").values[:, 0]).tolist() == states


def test_values_may_use_parameters_their_own_parent_and_distributions():
    model = pgm.parse("""let most = 4  var N, Y in {0..2}  var Age in ranges(0, 18, 65, inf)
        P(Y | N, Age) = noisy_max(N > 0: binomial(2, N / most), Age >= 18: [50%, 0, 50%])""")
    for copy in model, pgm.parse(written_out(model)):
        table = copy.table("Y", exact=True).values
        assert (16 * table[:, 0]).tolist() == [[16, 0, 0], [9, 6, 1], [4, 8, 4]]
        assert (16 * table[2, 1:]).tolist() == [[2, 4, 10]] * 2
    assert not model._network.is_rounded


@pytest.mark.parametrize("kind", ["noisy_or", "noisy_max"])
def test_numbers_that_are_not_exact_are_noted(kind):
    assert pgm.parse(f"P(A) = 0.5  P(Y | A) = {kind}(A: exp(-1))")._network.is_rounded


def test_a_row_that_is_nearly_right_is_rescaled():
    model = pgm.parse("var Y in {0..2}  P(Y) = noisy_max(leak: [0.3333333, 0.3333333, 0.3333333])")
    assert model.probability("Y=2", exact=True) == Fraction(1, 3)


# Each text has ‸ where the caret belongs.
@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("P(Fever | Flu) = noisy_max(Flu: ‸[0.1, 0.3, 0.5])", "sums to 0.9, not 1"),
        ("P(Fever | Flu) = noisy_max(Flu: ‸[0, 0, 0])", "sums to 0, not 1"),
        ("P(Fever | Flu) = noisy_max(Flu: ‸[0.4, 0.6])", "2 numbers for Fever, which has 3"),
        ("P(Fever | Flu) = noisy_max(Flu: ‸0.4)", "Fever is not Boolean"),
        ("P(Y | Flu) = noisy_max(Flu: ‸[0.2, 0.8])", "Write one number, the chance of T"),
        ("P(Y | Flu) = noisy_max(Flu: 0.1, ‸Flu=T: 0.2)", "Flu=T is listed twice"),
        ("P(Y | Dose) = noisy_max(Dose != low: 1, ‸Dose=mid: 1)", "Dose=mid is listed twice"),
        ("P(Y) = noisy_max(leak: 0.1, leak: ‸0.1)", "leak is listed twice"),
        ("P(Y | Flu, Dose) = noisy_max(‸Flu: 0.1)", "has none for Dose"),
        ("P(Y | Flu) = noisy_max(Flu: 0.1, ‸Dose=low: 0.1)", "Dose is not a parent of Y"),
        ("P(Y | Flu) = noisy_max(Flu: 0.1, ‸Y: 0.1)", "Y is not a parent of Y. Remove it"),
        ("P(Y | Flu, Dose) = noisy_max(Flu ‸and Dose=low: 0.1)", "Each cause tests one parent"),
        ("P(Y | Flu, Z) = noisy_max(‸Flu = Z: 0.1)  P(Z) = 1", "this tests Flu and Z"),
        ("P(Y | Flu, Z) = noisy_max(Flu: ‸Z/2, Z: 1)  P(Z) = 1", "cannot use Z"),
        ("P(Y | Flu) = noisy_max(Flu: 1, leak: ‸Flu/2)", "cannot use Flu"),
        ("P(Y | Flu) = noisy_max(Flu: ‸strength)", "strength is n"),
        ("P(Y | N) = noisy_max(‸N > 3: 0.1)  var N in {0..3}", "holds in no state of N"),
        ("P(Y | Dose) = noisy_max(‸Dose: 0.1)", "Name a state, as in Dose=low"),
        ("P(Y | Dose) = noisy_max(Dose=‸hihg: 0.1)", "Did you mean high?"),
    ],
)
def test_faults(marked, words):
    with pytest.raises(pgm.Error) as caught:
        pgm.parse(PARENTS + marked.replace("‸", ""))
    [problem] = caught.value.problems
    assert words in problem.message
    assert problem.place.offset == len(PARENTS) + marked.index("‸")


def test_two_hundred_causes_are_answered_exactly():
    model = wide(200)
    none, at_most_one = Fraction("0.99") ** 200, Fraction("0.995") ** 200
    expected = [none, at_most_one - none, 1 - at_most_one]
    assert model.query("Y", exact=True).values.tolist() == expected
    assert model.probability("X[7]", given="Y=0", exact=True) == Fraction(1, 99)
    assert model.marginals()["Y"].values == pytest.approx(list(map(float, expected)))
    assert model.probability("Y=2", given="do(X[1]=T)") > 0.25 + 0.7 * float(expected[2])
    drawn = model.sample(20, given="Y=2", seed=1).drop(columns="Y")
    assert (drawn == "T").any(axis=1).all()


def test_a_chain_is_sampled_maximised_and_counted_as_its_table_is():
    model = wide(8)
    table = model.table("Y", exact=True).values
    arcs = [(parent, "Y") for parent in model.parents("Y")]
    priors = dict.fromkeys(model.parents("Y"), 0.02)
    full = pgm.network(arcs, {"Y": ["0", "1", "2"]}, {"Y": table, **priors})
    assert model.count("Y=1", exact=True) == full.count("Y=1", exact=True)
    assert model.mpe("Y=2", exact=True).probability == full.mpe("Y=2", exact=True).probability
    for method in "rejection", "likelihood":
        found = model.estimate("P(Y=0)", method=method, samples=2000, seed=1)
        assert found.value == pytest.approx(full.probability("Y=0"), abs=0.03)


def test_it_is_explained():
    model = pgm.parse(FEVER)
    expected = summed(joint_of(model), [model.variables.index("Fever")])
    assert str(expected[1]) in str(pgm.explain(model, "P(Fever)", exact=True))


AWKWARD = """var A in {B, "no rain", 3, "in", true}  var Y in {a, "b c", d}
P(A) = uniform  P(B) = 0.5  P(T) = 0.5
P(Y | A, B) = noisy_max(A in {B}: uniform, A = 3: {d: 1}, A in {"no rain", "in", true}: {a: 1},
  B: [1/7, 2/7, 4/7], not B: [0, 1, 0])
P(Z) = noisy_max(leak: 0)"""


@pytest.mark.parametrize("text", [FEVER, AWKWARD], ids=["fever", "awkward"])
def test_it_is_saved_and_pickled_as_itself(text):
    model = pgm.parse(text)
    rebuilt = pgm.Model(build(list(statements_of(model._network))))
    for copy in pgm.parse(written_out(model)), pickle.loads(pickle.dumps(model)), rebuilt:
        assert written_out(copy) == written_out(model)
        assert np.array_equal(joint_of(copy), joint_of(model))
    assert "noisy_max(" in written_out(model)


def test_other_formats_get_a_full_table_if_it_is_small(tmp_path):
    model = pgm.parse(FEVER)
    with pytest.warns(pgm.InputWarning) as caught:
        pgm.save(model, tmp_path / "m.bif")
    assert "full tables stand for P(Fever | Flu, Dose)" in str(caught[0].message)
    assert pgm.load(tmp_path / "m.bif").table("Fever").values == pytest.approx(
        model.table("Fever").values
    )
    with pytest.raises(pgm.TooLarge, match="only full tables"):
        pgm.save(wide(40), tmp_path / "m.bif")


def test_it_is_learned_as_a_full_table():
    model = pgm.parse(FEVER)
    learned = pgm.learn(model, model.sample(5000, seed=1))
    assert "noisy_max" not in written_out(learned)
    assert learned.table("Fever").values == pytest.approx(model.table("Fever").values, abs=0.1)


def test_commands_describe_it(tmp_path):
    (path := tmp_path / "m.bn").write_text(FEVER)
    [info] = cli_json("info", path)
    assert info["free_parameters"] == 1 + 2 + 3 * 2
    assert "  Dose in {mid, high}: [2/3, 1/3, 0]," in cli("show", path, "Fever").stdout


def test_levels_in_a_new_order_keep_their_numbers():
    lines = [PARENTS, "P(Fever | Flu) = noisy_max(Flu: [0.1, 0.3, 0.6])", ""]
    lines += ["var Fever in {none, severe, mild}", "expect P(Fever=severe | Flu=T) == 0.6"]
    assert "ok: " in cli("repl", input="\n".join(lines)).stdout


@pytest.mark.slow
def test_its_card_has_a_row_for_each_cause():
    drawing = pgm.draw(pgm.parse(FEVER), cpts=True)
    words = Drawn(drawing).words[drawing.ids["Fever"]]
    assert " ".join(words).endswith(
        "Flu T 0.1 0.3 0.6 Dose mid, high 0.6667 0.3333 0 leak – 0.98 0.02 0"
    )
