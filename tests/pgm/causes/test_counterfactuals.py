"""Counterfactuals and trials, against enumeration of every outcome of chance."""

import itertools
import math
import pickle
import random
from fractions import Fraction

import pytest
from causal import seeds
from hypothesis import given
from running import cli

import pgm

TABLE_ONLY = "P(X) = .5  P(Y | X) = T: 17/25  F: 1/5"
WITH_CAUSES = "P(X) = .5  P(U) = .6  P(V) = .2  define Y = (X and U) or V"


class Mechanisms:
    """Booleans that are functions of their parents and of coins, which the text may not show."""

    def __init__(self, seed, kinds):
        self.rng = rng = random.Random(seed)
        self.coins, self.functions, self.lines = [], {}, []
        for name in "ABCDE"[: rng.randint(2, 5)]:
            parents = rng.sample(list(self.functions), min(len(self.functions), rng.randint(1, 2)))
            self.functions[name] = getattr(self, rng.choice(kinds) if parents else "root")(
                name, parents
            )

    def coin(self):
        self.coins.append(Fraction(self.rng.randint(1, 9), 10))
        return len(self.coins) - 1

    def root(self, name, _):
        coin = self.coin()
        self.lines.append(f"P({name}) = {self.coins[coin]}")
        return lambda world, tosses: tosses[coin]

    def defined(self, name, parents):
        self.lines.append(f"define {name} = {' xor '.join(parents)}")
        return lambda world, tosses: sum(world[parent] for parent in parents) % 2 == 1

    def noisy(self, name, parents):
        coins = {cause: self.coin() for cause in [*parents, "leak"]}
        causes = ", ".join(f"{cause}: {self.coins[coin]}" for cause, coin in coins.items())
        self.lines.append(f"P({name} | {', '.join(parents)}) = noisy_or({causes})")
        return lambda world, tosses: any(
            world.get(c, True) and tosses[at] for c, at in coins.items()
        )

    def certain(self, name, parents):
        return self.table(name, parents, ["0", "1"])

    def table(self, name, parents, ways=("0", "1", "heads", "tails", "heads", "tails")):
        coin, cases = self.coin(), itertools.product([True, False], repeat=len(parents))
        chance = {"0": 0, "1": 1, "heads": self.coins[coin], "tails": 1 - self.coins[coin]}
        rows = {case: self.rng.choice(ways) for case in cases}
        text = "  ".join(
            f"{', '.join('FT'[s] for s in case)}: {chance[way]}" for case, way in rows.items()
        )
        self.lines.append(f"P({name} | {', '.join(parents)}) = {text}")
        return lambda world, tosses: rows[tuple(world[p] for p in parents)] in (
            "1", "heads" if tosses[coin] else "tails",
        )  # fmt: skip

    def event(self, worlds):
        world = self.rng.choice(worlds)
        return self.rng.choice(list(self.functions)), world, self.rng.random() < 0.5

    def question(self):
        names, rng = list(self.functions), self.rng
        worlds = [
            {n: rng.random() < 0.5 for n in rng.sample(names, rng.choice([1, 1, 2]))} for _ in "ab"
        ]
        events = [self.event(worlds) for _ in range(rng.randint(1, 2))]
        return events, [self.event([{}, {}, {}, *worlds]) for _ in range(rng.randint(0, 3))]

    def probability(self, events):
        def holds(tosses, name, settings, state):
            world = {}
            for each, function in self.functions.items():
                world[each] = settings[each] if each in settings else function(world, tosses)
            return world[name] == state

        return sum(
            math.prod(p if toss else 1 - p for p, toss in zip(self.coins, tosses, strict=True))
            for tosses in itertools.product([True, False], repeat=len(self.coins))
            if all(holds(tosses, *event) for event in events)
        )


def written(events, evidence):
    def one(name, world, state):
        settings = ", ".join(f"{each}={'FT'[value]}" for each, value in world.items())
        return f"{name}{settings and f'[{settings}]'}={'FT'[state]}"

    before, after = (", ".join(one(*event) for event in part) for part in (events, evidence))
    return f"P({before}{after and ' | '}{after})"


@given(seeds)
def test_determined_variables_give_every_counterfactual_exactly(seed):
    truth = Mechanisms(seed, ["defined", "defined", "noisy", "certain"])
    model = pgm.parse("\n".join(truth.lines))
    for events, evidence in (truth.question() for _ in range(2)):
        if chance := truth.probability(evidence):
            expected = truth.probability(events + evidence) / chance
            assert model.ask(written(events, evidence), exact=True) == expected
        else:
            with pytest.raises(pgm.ImpossibleEvidence):
                model.ask(written(events, evidence))


@given(seeds)
def test_tables_give_the_truth_or_bounds_on_it_or_nothing(seed):
    truth = Mechanisms(seed, ["table", "table", "defined"])
    model = pgm.parse("\n".join(truth.lines))
    x, y = sorted(truth.rng.sample(list(truth.functions), 2))
    necessity = [(y, {x: False}, False)], [(x, {}, True), (y, {}, True)]
    both = [(y, {x: False}, False), (y, {x: True}, True)], [(y, {x: True}, True)]
    for events, evidence in (necessity, both, *(truth.question() for _ in range(6))):
        if chance := truth.probability(evidence):
            expected = truth.probability(events + evidence) / chance
            try:
                bounds = [model.ask(written(events, evidence), exact=True)] * 2
            except pgm.Undetermined as error:
                assert error.bounds or (events, evidence) not in (necessity, both)  # noqa: PT017
                bounds = error.bounds or (0, 1)
            assert bounds[0] <= expected <= bounds[1]


def bounds_of(model, query):
    with pytest.raises(pgm.Undetermined) as raised:
        model.ask(query, exact=True)
    assert pickle.loads(pickle.dumps(raised.value)).bounds == raised.value.bounds
    return raised.value.bounds


@given(seeds)
def test_the_bounds_are_tian_and_pearls(seed):
    rng = random.Random(seed)
    numbers = [Fraction(rng.randint(1, 19), 20) for _ in range(7)]
    text = "P(Z) = {}  P(X | Z) = T: {} F: {}  P(Y | X, Z) = TT: {} TF: {} FT: {} FF: {}"
    model = pgm.parse(text.format(*numbers))
    y, xy, x_, _y, __ = (
        model.probability(event, exact=True)
        for event in ("Y", "X, Y", "X, not Y", "not X, Y", "not X, not Y")
    )
    if_x, if_not = (model.probability("Y", f"do(X={state})", exact=True) for state in "TF")
    necessity = max(0, (y - if_not) / xy), min(1, (1 - if_not - __) / xy)
    sufficiency = max(0, (if_x - y) / __), min(1, (if_x - xy) / __)
    least = max(0, if_x - if_not, y - if_not, if_x - y)
    most = min(if_x, 1 - if_not, xy + __, if_x - if_not + x_ + _y)
    assert bounds_of(model, "P(Y[X=F]=F | X=T, Y=T)") == necessity
    assert bounds_of(model, "P(Y[X=T]=T | X=F, Y=F)") == sufficiency
    assert bounds_of(model, "P(Y[X=T]=T, Y[X=F]=F)") == (least, most)


def test_one_table_two_answers(tmp_path):
    query = "P(Y[X=F]=T | X=T, Y=T)"
    assert pgm.parse(WITH_CAUSES).ask(query, exact=True) == Fraction(5, 17)
    (path := tmp_path / "m.bn").write_text(TABLE_ONLY)
    assert "between 0 and 5/17" in cli("ask", path, query, "--exact", status=1).stderr
    said = cli("ask", path, "P(Y[X=F] | X=T, Y=T)", status=1).stderr
    assert "P(Y[X=F]=T | X=T, Y=T) lies between 0 and 0.294118" in said


def test_the_effect_on_the_treated_needs_only_tables():
    stones = pgm.load("kidney_stones")
    expected = Fraction(270, 350) * Fraction(81, 87) + Fraction(80, 350) * Fraction(192, 263)
    assert stones.ask("P(Well[Cure=open]=T | keyhole)", exact=True) == expected
    assert stones.ask("P(Well[Cure=open] | Cure)", exact=True)["keyhole", "T"] == expected
    gain = "Well[Cure=open] - Well[Cure=keyhole]"
    assert stones.ask(f"E({gain} | Cure=keyhole)", exact=True) == expected - Fraction(289, 350)
    assert stones.ask(f"E({gain})") == pytest.approx(634983 / 762700 - 6231 / 8000)
    assert bounds_of(stones, f"Var({gain})") is None
    assert bounds_of(stones, "I(Well[Cure=open]; Well[Cure=keyhole])") is None


def test_every_way_to_ask():
    squad, query = pgm.load("firing_squad"), "P(Dead[A=F]=F | Dead=T)"
    assert squad.probability("not Dead[A=F]", {"Dead": True}, exact=True) == Fraction(1, 16)
    assert squad.probability("Order", "Dead[A=F]") == 1
    assert squad.ask("P(Dead[A=F]=F)", "Dead", exact=True) == Fraction(1, 16)
    assert squad.ask(f"1 - {query}", exact=True) == Fraction(15, 16)
    assert squad.ask("P(Dead[A=F] != Dead[A=T] | do(Captain=F))") == 1
    assert "1/16" in str(pgm.explain(squad, query, exact=True))
    guess = squad.estimate(query, method="rejection", seed=1)
    assert abs(guess.value - 1 / 16) < 4 * guess.standard_error
    answer = squad.ask("P(Dead[A=F] | Dead=T)")
    assert str(pickle.loads(pickle.dumps(answer))) == str(answer)
    assert answer.title == "P(Dead[A=F] | Dead=T)"


def test_a_noisy_max_and_a_dynamic_network():
    model = pgm.parse("""P(A) = 1/2  P(B) = 1/2  var F in {none, mild, high}
        P(F | A, B) = noisy_max(A=T: [0, 1/2, 1/2], B=T: [1/2, 1/2, 0])""")
    answer = model.ask("P(F[A=F] | A=T, B=T, F=mild)", exact=True)
    assert answer.values.tolist() == [Fraction(1, 2), Fraction(1, 2), 0]
    chain = pgm.parse("P(S[0]) = 1/2  for t in 1.. { P(N[t]) = .1  define S[t] = S[t-1] xor N[t] }")
    assert chain.ask("P(S[9][S[6]=F]=T | S[6]=T, S[9]=T)") == 0


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (lambda m: m.ask("P(Y[X=maybe])"), "X has no state maybe"),
        (lambda m: m.ask("P(Y[Xx=T])"), "Did you mean X?"),
        (lambda m: m.ask("P(Y[X=T, X=F])"), "X is set twice"),
        (lambda m: m.ask("P(Y[X=T, U=U[X=F]])"), "holds no other"),
        (lambda m: m.ask("P(Y | do(U[X=T]=T))"), "no counterfactual"),
        (lambda m: m.ask("Y[X=T] ⊥ X"), "can stand only in a query"),
        (lambda m: m.marginals("Y[X=T]"), "can stand only in a query"),
        (lambda m: m.update("constraint U or V").ask("P(Y[X=T])"), "needs a Bayesian network"),
        (lambda m: m.ask("P(Y | do(X: [0.5, 0.6]))"), "sum to 1.1, not 1"),
        (lambda m: m.ask("P(Y | do(X: [1.5, -0.5]))"), "more than 1"),
        (lambda m: m.ask("P(Y | do(X: [0.2, 0.3, 0.5]))"), "3 numbers for X"),
        (lambda m: m.ask("P(Y | do(X: 0.5), do(X=T))"), "contradict each other"),
    ],
)
def test_faults(question, message):
    with pytest.raises(pgm.Error, match=message):
        question(pgm.parse(WITH_CAUSES))


@pytest.mark.parametrize("chances", ["[0.25, 0.75]", "{F: 3/4, T: 1/4}", "25%"])
def test_a_trial_is_the_model_with_another_table(chances, robot):
    trial, setting = robot.update("P(Wet) = 1/4"), f"do(Wet: {chances})"
    for query in (
        "P(Rusty=T)",
        "P(Wet=T | Rusty=T)",
        "P(Rains=T | Wet=T)",
        "E(Wet + Rusty)",
        "H(Wet)",
    ):
        assert robot.ask(query, setting, exact=True) == trial.ask(query, exact=True)
    assert robot.marginals(setting).to_numpy() == pytest.approx(trial.marginals().to_numpy())
    assert robot.mpe(setting).states == trial.mpe().states
    assert robot.sample(2000, setting, seed=1)["Wet"].eq("T").mean() == pytest.approx(
        0.25, abs=0.04
    )
    assert robot.ask(f"P(Rusty | Wet, {setting})").title == "P(Rusty | Wet, do(Wet: [0.25, 0.75]))"
    working = str(pgm.explain(robot, "P(Wet=T | Rusty=T)", setting, exact=True))
    assert str(trial.ask("P(Wet=T | Rusty=T)", exact=True)) in working
    assert "P(Wet | do(Wet: [0.25, 0.75]))" in working


def test_a_trial_in_the_repl_and_through_time():
    lines = [
        "observe do(Wet: uniform)",
        "expect P(Wet=T) == 1/2",
        "observe do(Wet=F)",
        "expect P(Wet=T) == 0",
    ]
    assert cli("repl", "rusty_robot", input="\n".join(lines)).stdout.count("ok: ") == 2
    world, query = pgm.load("umbrella_world"), "P(Rain[3]=T | Umbrella[2]=T, do(Rain[2]: 0.1))"
    assert world.ask(query, exact=True) == Fraction(13, 30)
    assert "13/30" in str(pgm.explain(world, query, exact=True, forward=True))


def test_bounds_that_meet_are_the_answer():
    model = pgm.parse("P(X) = 0.5  P(Y | X) = T: 1  F: 0.3")
    assert model.ask("P(Y[X=F]=F | Y=T)", exact=True) == Fraction(7, 13)
    assert model.ask("P(Y[X=F] | Y=T)")["F"] == pytest.approx(7 / 13)
    assert model.ask("P(Y[X=F]=F, Y[X=T]=T | Y=T) / 7", exact=True) == Fraction(1, 13)


@pytest.mark.parametrize("query", ["P(Y[do(X=F)])", "P(Y_{X=F})", "P(Y[not X])"])
def test_other_notations_get_a_hint(query):
    with pytest.raises(pgm.Error, match=r"is written Y\[X=F\]"):
        pgm.parse(TABLE_ONLY).ask(query)
