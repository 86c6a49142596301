import itertools
import math
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from enumeration import joint_of, rngs
from hypothesis import given, settings

import pgm
from pgm.api.reports import ask

DICE = """
var Red, Blue in {1..6}   P(Red) = uniform   P(Blue) = uniform   define Total = Red + Blue
var Age in ranges(0, 18, 65, 100)   P(Age) = [0.2, 0.6, 0.2]
var G in {g1, g2}   P(G) = [0.1, 0.9]
P(Coin) = 0.5   P(Never) = 0
P(Rare) = 1e-400   P(Alarm | Rare) = T: 0.9  F: 0
P(H) = 0.3   P(E | H) = T: 0.9  F: 0.2   P(I | E) = T: 0.6  F: 0.3   P(Var) = 1/4   P(exp) = 1/3
"""


@pytest.fixture(scope="module")
def dice():
    return pgm.parse(DICE)


# Against enumeration

STATES = {"A": (-1, 0, 2), "B": (1, 3), "C": (0, 1, 5), "D": (1, 0)}
FUNCTIONS = {
    "A": lambda a, b, c, d, s: a,
    "0.5*S - 3 + A": lambda a, b, c, d, s: Fraction(s, 2) - 3 + a,
    "A + B + C + D": lambda a, b, c, d, s: a + b + c + d,
    "A*B - 2*(C*D + C^2)": lambda a, b, c, d, s: a * b - 2 * (c * d + c**2),
    "max(A, C) / B + S^2": lambda a, b, c, d, s: Fraction(max(a, c), b) + s**2,
    "(A < C) + B*(D or A = 2) + (B = 3)": lambda a, b, c, d, s: (
        (a < c) + b * (d or a == 2) + (b == 3)
    ),
}
EVIDENCE = {
    "true": lambda a, b, c, d, s: 1,
    "D": lambda a, b, c, d, s: d,
    "A != 0, B = 3": lambda a, b, c, d, s: a != 0 and b == 3,
    "A + C > 0": lambda a, b, c, d, s: a + c > 0,
    "S < 3": lambda a, b, c, d, s: s < 3,
    "likelihood(B: [2, 1])": lambda a, b, c, d, s: 2 if b == 1 else 1,
}


def random_model(rng):
    """Tables or factors on four numeric variables, with some zeros, and a defined sum."""
    lines = [f"var {name} in {{{', '.join(map(str, s))}}}" for name, s in STATES.items()]
    is_directed = rng.random() < 0.5
    for at, name in enumerate(STATES):
        parents = [other for other in list(STATES)[:at] if rng.random() < 0.6]
        rows = []
        for case in itertools.product(*map(STATES.get, parents)):
            weights = rng.integers(0, 5, len(STATES[name]))
            weights[0] += 1
            if is_directed:
                row = ", ".join(f"{weight}/{weights.sum()}" for weight in weights)
                rows.append(f"{','.join(map(str, case))}{':' if case else ''} [{row}]")
            else:
                for state, weight in zip(STATES[name], weights, strict=True):
                    rows.append(f"{','.join(map(str, (*case, state)))}: {weight}")
        head = f"P({name}{' | ' if parents else ''}{', '.join(parents)})"
        head = head if is_directed else f"factor({', '.join([*parents, name])})"
        lines.append(f"{head} =\n" + "\n".join(rows))
    return pgm.parse("\n".join([*lines, "define S = A + C - B"]))


def worlds(model, evidence):
    """The weight of each world that can occur, by the numbers that its variables take."""
    numbers = [list(map(int, model.states(name))) for name in model.variables]
    weights = zip(itertools.product(*numbers), joint_of(model).flat, strict=True)
    return {world: p for world, weight in weights if (p := weight * EVIDENCE[evidence](*world))}


def mean_and_variance(weights, function):
    total = sum(weights.values())
    mean = sum(p * function(*world) for world, p in weights.items()) / total
    return mean, sum(p * (function(*world) - mean) ** 2 for world, p in weights.items()) / total


def entropy(weights, *axes):
    marginal = {}
    for world, p in weights.items():
        key = tuple(world[axis] for axis in axes)
        marginal[key] = marginal.get(key, 0) + p / sum(weights.values())
    return -sum(float(p) * math.log2(p) for p in marginal.values())


@settings(max_examples=20)
@given(rngs)
def test_moments_agree_with_enumeration(rng):
    model = random_model(rng)
    text, evidence = str(rng.choice(list(FUNCTIONS))), str(rng.choice(list(EVIDENCE)))
    if not (weights := worlds(model, evidence)):
        for symbol in ("E", "Var"):
            with pytest.raises(pgm.ImpossibleEvidence):
                model.ask(f"{symbol}({text})", evidence)
        return
    for at, symbol in enumerate(("E", "Var")):
        expected = mean_and_variance(weights, FUNCTIONS[text])[at]
        assert model.ask(f"{symbol}({text})", evidence, exact=True) == expected
        assert model.ask(f"{symbol}({text})", evidence) == pytest.approx(expected, rel=1e-11, abs=0)
        exact, rounded = (model.ask(f"{symbol}({text} | C)", evidence, exact=x) for x in (1, 0))
        for state in STATES["C"]:
            if row := {world: p for world, p in weights.items() if world[2] == state}:
                expected = mean_and_variance(row, FUNCTIONS[text])[at]
                assert exact[state] == expected
                assert rounded[state] == pytest.approx(expected, rel=1e-11, abs=0)
            else:
                assert exact.values[STATES["C"].index(state)] is np.ma.masked


@settings(max_examples=8)
@given(rngs)
def test_entropy_and_information_agree_with_enumeration(rng):
    model, evidence = random_model(rng), str(rng.choice(["true", "likelihood(B: [2, 1])"]))
    weights = worlds(model, evidence)

    def h(*axes):
        return entropy(weights, *axes)

    expected = {
        "H(A, D)": h(0, 3),
        "H(C | A, S)": h(0, 2, 4) - h(0, 4),
        "I(A; D)": h(0) + h(3) - h(0, 3),
        "I(A, B; B, C | D)": h(0, 1, 3) + h(1, 2, 3) - h(0, 1, 2, 3) - h(3),
    }
    for (query, bits), exact in itertools.product(expected.items(), (False, True)):
        found = model.ask(query, evidence, exact=exact)
        assert found >= 0
        assert found == pytest.approx(bits, abs=1e-12)


# Answers that are known


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("P(H=T | E=T) / P(H=T)", "90/41"),
        ("P(E=T | do(H=T)) - P(E=T | do(H=F))", "7/10"),
        ("1 - p(H or Coin)", "7/20"),
        ("Pr(g1)^2 * 3", "3/100"),
        ("E(Red + Blue | Red > 3)", "17/2"),
        ("Var(Total)", "35/6"),
        ("E((Total - E(Total))^2)", "35/6"),
        ("E(Red * Total) - E(Red) * E(Total)", "35/12"),
        ("E(Total | do(Total=4))", "4"),
        ("Var(Total + Red | do(Red=4))", "35/12"),
        ("E(1 / (Red - 1) | Red > 4)", "9/40"),
        ("E(Red > 4) + E(g1)", "13/30"),
        ("E(E) + Var(Var) + E(exp)", "1117/1200"),
        ("E(Age)", "216/5"),
        ("Var(3) + E(3)", "3"),
        ("2^H(Coin)", "2"),
        ("I(Red; Blue) + H(Total | Red, Blue)", "0"),
    ],
)
def test_rational_answers_are_exact(dice, query, expected):
    exact, rounded = dice.ask(query, exact=True), dice.ask(query)
    assert (type(exact), exact) == (Fraction, Fraction(expected))
    assert (type(rounded), rounded) == (float, pytest.approx(float(exact), rel=1e-12, abs=0))


@pytest.mark.parametrize(
    ("query", "exact", "text"),
    [
        ("H(H|E)", False, "H(H | E) = 0.550839 bits"),
        ("I(I;E)", True, "I(I; E) = 0.064773 bits (rounded)"),
        ("H(Coin)", True, "H(Coin) = 1 bit"),
        ("-log(P(g1))/log(2)", True, "-log(P(G=g1)) / log(2) = 3.321928 (rounded)"),
        ("E(Red/2-(Blue-1)/3)", True, "E(Red / 2 - (Blue - 1) / 3) = 11/12"),
        ("E(Age)", False, "E(Age) = 43.200000\n  Each range of Age counts as its midpoint."),
        ("Var(Coin | Never)", True, "Var(Coin | Never)\n  Never\n  T      undefined\n  F      1/4"),
        ("P(H=T | Coin=T) - P(H=T)", False, "P(H=T | Coin=T) - P(H=T) = 0.000000"),
        ("H(H)-H(H|Coin)", False, "H(H) - H(H | Coin) = 0 bits (to within 1e-14)"),
    ],
)
def test_an_answer_repeats_its_query_and_says_what_it_is(dice, query, exact, text):
    assert str(ask(dice, query, exact=exact)) == text


def test_evidence_given_apart_goes_after_every_bar(dice):
    answer = ask(dice, "P(H=T) / E(Red)", {"E": True}, exact=True)
    assert str(answer) == "P(H=T | E=T) / E(Red | E=T) = 54/287"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("P(Alarm=T) / P(Rare=T)", "0.9"),
        ("P(Alarm=T) * P(Rare=T)", "9e-801"),
        ("1 - P(Rare=F)", "1e-400"),
        ("E(Rare + Alarm)", "1.9e-400"),
        ("Var(Rare + Alarm)", "3.7e-400"),
        ("H(Rare)", "1.33021393299583e-397"),
        ("log(P(Rare=T))", "-921.034037197618"),
    ],
)
def test_tiny_probabilities_keep_their_digits(dice, query, expected):
    assert abs(Decimal(dice.ask(query)) / Decimal(expected) - 1) < 1e-12


def test_a_faint_dependence_has_its_true_information():
    model = pgm.parse("P(A) = 1/2  P(B | A) = T: 1/2 + 1e-20  F: 1/2 - 1e-20")
    assert model.ask("I(A; B)") == pytest.approx(2e-40 / math.log(2), rel=1e-12, abs=0)


def test_noise_is_never_shown_as_digits_where_fractions_cannot_help():
    chain = pgm.parse(
        "var S[1..4] in {-1, 1}  for i in 2..4 { factor(S[i-1], S[i]) = exp(0.3 * S[i-1] * S[i]) }"
    )
    assert str(ask(chain, "E(S[1] + S[4])")) == "E(S[1] + S[4]) = 0 (to within 1e-11)"
    assert str(ask(chain, "I(S[1]; S[3] | S[2])")).endswith("= 0 bits (to within 1e-11)")
    with pytest.raises(pgm.Error, match=r"divides by E\(S\[2\]\), which cannot be told from 0"):
        chain.ask("1 / E(S[2])")


# Long sums


def test_a_hundred_dice_need_no_joint_table():
    total = " + ".join(f"D[{i}]" for i in range(1, 101))
    dice = "var D[1..100] in {1..6}  for i in 1..100 { P(D[i]) = uniform }"
    model = pgm.parse(f"{dice}  define Total = {total}")
    with pgm.limits(memory="1M"):
        assert model.ask(f"E({total})", exact=True) == 350
        assert model.ask("E(Total | D[7] > 4)") == pytest.approx(352)
        assert model.ask("E(Total | do(D[1]))", exact=True)[6] == Fraction(705, 2)
        assert model.ask("Var(Total)", exact=True) == Fraction(875, 3)
        assert model.ask("Var(Total | D[1] + D[2] = 7)") == pytest.approx(98 * 35 / 12)


def test_the_variance_along_a_chain_counts_every_covariance():
    n = 60
    model = pgm.parse(f"P(X[1]) = 1/2  for t in 2..{n} {{ P(X[t] | X[t-1]) = T: 0.9  F: 0.1 }}")
    total = " + ".join(f"X[{t}]" for t in range(1, n + 1))
    expected = sum(Fraction(4, 5) ** abs(i - j) for i in range(n) for j in range(n)) / 4
    with pgm.limits(memory="1M"):
        assert model.ask(f"Var({total})", exact=True) == expected
        assert model.ask(f"Var({total} + 1e12)") == pytest.approx(expected, rel=1e-12)


def test_the_expected_number_of_shared_birthdays_is_found_pair_by_pair():
    model = pgm.parse("var B[1..8] in {1..12}  for i in 1..8 { P(B[i]) = uniform }")
    pairs = " + ".join(f"(B[{i}] = B[{j}])" for i, j in itertools.combinations(range(1, 9), 2))
    with pgm.limits(memory="1M"):
        assert model.ask(f"E({pairs})") == pytest.approx(28 / 12)
        with pytest.raises(pgm.TooLarge, match=r"joint table of B\[1\], B\[2\]"):
            model.ask("E(max(B[1], B[2], B[3], B[4], B[5], B[6]))")


# Faults


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("P(H=T) / P(Never=T)", "this divides by P(Never=T), which is 0."),
        ("1 / (P(H=T | Coin=T) - P(H=T))", "which is 0."),
        ("log(P(Never=T))", "takes the logarithm of P(Never=T), which is 0."),
        ("E(1 / (Red - 2))", "this divides by zero. That happens where Red=2."),
        ("P(H | E=T) / P(H=T)", "is a table, and arithmetic needs one number."),
        ("E(Red | Blue) + 1", "Give each variable a state, as in Blue=1."),
        ("Red + E(Blue)", "Did you mean E(Red)?"),
        ("E(Rde)", "Did you mean Red?"),
        ("E(G)", "G cannot be used as a number"),
        ("E(Red, Blue)", "This takes one quantity"),
        ("E(Red | Never=T)", "impossible evidence: Never=T"),
        ("Var(Red + Blue | Red > 3, Total < 5)", "impossible evidence"),
        ("H(Red | Never=T)", "impossible evidence: Never=T"),
        ("I(H, E)", "Put ; between the two sides"),
        ("H(H=T)", "Name H alone"),
        ("H(H, H)", "H is listed twice"),
        ("H(H | do(E))", "Set a state, as in do(E=T)."),
        ("P(H=T) P(E=T)", "write * between"),
        ("1 - P(Red > E(Red))", "cannot stand within an event"),
        ("E(Red) ^ 9^9^9", "too large"),
    ],
)
def test_a_fault_is_named_with_its_mend(dice, query, message):
    with pytest.raises(pgm.Error) as raised:
        dice.ask(query)
    assert message in raised.value.message


def test_what_takes_only_a_probability_says_so(dice):
    for attempt in (
        lambda: dice.estimate("E(Red)", method="rejection"),
        lambda: pgm.explain(dice, "1 - P(H=T)"),
        lambda: pgm.draw(dice, query="H(Red)"),
    ):
        with pytest.raises(pgm.Error, match="this takes only one P"):
            attempt()


# Results as values


@pytest.mark.parametrize("query", ["E(Age)", "Var(Age | Never)", "H(Red)", "E(log(Red) | Coin)"])
@pytest.mark.parametrize("exact", [False, True])
def test_results_compare_by_value_and_survive_a_pickle(dice, query, exact):
    result = ask(dice, query, exact=exact)
    again = pickle.loads(pickle.dumps(result))
    assert result == again == ask(dice, query, exact=exact)
    assert hash(result) == hash(again)
    assert (str(result), result.to_json()) == (str(again), again.to_json())
    assert result != ask(dice, query, "g1", exact=exact)


def test_a_value_for_each_state_is_a_table(dice):
    table = dice.ask("E(Total + Age | Red)", exact=True)
    assert isinstance(table, pgm.Table)
    assert table[2] == table.to_pandas()["2"] == Fraction(487, 10)
    assert table.to_json()["table"][1] == {"states": ["2"], "value": "487/10"}
    assert "487/10</td>" in table._repr_html_()
    assert "midpoint" in table._repr_html_()


def test_an_unbounded_range_needs_no_midpoint_where_it_cannot_occur():
    model = pgm.parse(
        "var Age in ranges(0, 18, 65, inf)  P(Age) = [0.2, 0.6, 0.2]  define Works = Age < 65"
    )
    assert model.ask("E(Age | Age < 65)", exact=True) == Fraction(267, 8)
    assert model.ask("E(Age | Works=T)") == pytest.approx(267 / 8)
    assert model.ask("Var(Age + Works | Age < 65)", exact=True) == Fraction(12675, 64)
    for query in ("E(Age)", "E(Age | Age >= 18)", "E(Age | Works)", "Var(Age | Works=F)"):
        with pytest.raises(pgm.Error, match=r"\[65, inf\) has none"):
            model.ask(query)
