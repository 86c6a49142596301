"""Formulas written as text, against Python's own evaluation of them."""

import itertools
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgm
from pgm.api.model import engine_of
from pgm.language.formula import show
from pgm.language.queries import read_formula
from pgm.language.reading.statements import formula_model
from pgm.networks.building.builder import build
from pgm_solvers.ir import expand

TABLES = {
    "A": {"T": "1/3", "F": "2/3"},
    "B": {"no": "1/5", "yes": "4/5"},
    "C": {"T": "4/7", "F": "3/7"},
    "M": {"2": "1/2", "-1": "1/3", "0": "1/6"},
    "N": {"0": "2/11", "1": "4/11", "2": "5/11"},
    "W": {"sun": "6/13", "rain": "7/13"},
}
MODEL = "".join(
    f"var {name} in {{{', '.join(row)}}} P({name}) = [{', '.join(row.values())}]\n"
    for name, row in TABLES.items()
)
WORLDS = [
    (world, math.prod(Fraction(TABLES[name][state]) for name, state in world.items()))
    for states in itertools.product(*TABLES.values())
    for world in [dict(zip(TABLES, states, strict=True))]
]

COMPARISONS = {
    "=": operator.eq, "==": operator.eq, "!=": operator.ne, "≠": operator.ne, "<": operator.lt,
    "<=": operator.le, "≤": operator.le, ">": operator.gt, ">=": operator.ge, "≥": operator.ge,
}  # fmt: skip
COUNTERS = {"exactly": operator.eq, "at_least": operator.ge, "at_most": operator.le}
CONNECTIVES = [  # the loosest first
    (["<=>", "↔", "⇔"], lambda values: reduce(operator.eq, values)),
    (["=>", "→", "⇒"], lambda values: reduce(lambda then, if_: then or not if_, values[::-1])),
    (["or", "∨"], any),
    (["xor", "⊕"], lambda values: reduce(operator.ne, values)),
    (["and", "∧", "&"], all),
]
TIGHT = len(CONNECTIVES)


class Text(NamedTuple):
    text: str
    value: Callable
    rank: int = TIGHT

    def within(self, rank):
        return self.text if self.rank > rank else f"({self.text})"

    def __repr__(self):
        return repr(self.text)


def holds(name):
    return lambda world: world[name] in ("T", "yes")


ATOMS = [
    *(Text(name, holds(name)) for name in "ABC"),
    Text("B = T", holds("B")),
    Text("A != false", holds("A")),
    Text("true", lambda w: True),
    Text("false", lambda w: False),
    Text("A = B", lambda w: holds("A")(w) == holds("B")(w)),
    Text("B ≠ C", lambda w: holds("B")(w) != holds("C")(w)),
    Text("M = N", lambda w: w["M"] == w["N"]),
    Text("N != M", lambda w: w["M"] != w["N"]),
    Text("N = N", lambda w: True),
    Text("-1 == M", lambda w: w["M"] == "-1"),
    Text("W = sun", lambda w: w["W"] == "sun"),
    Text("W in {rain}", lambda w: w["W"] == "rain"),
    Text("M ∈ {-1..0}", lambda w: w["M"] != "2"),
    Text("M + N in {1, 4}", lambda w: int(w["M"]) + int(w["N"]) in (1, 4)),
]


def add(left, sign, right):
    factor = 1 if sign == "+" else -1
    text = f"{left.text} {sign} {right.within(0)}"
    return Text(text, lambda w: left.value(w) + factor * right.value(w), 0)


def compare(left, spelling, right):
    text = f"{left.text} {spelling} {right.text}"
    return Text(text, lambda w: COMPARISONS[spelling](left.value(w), right.value(w)))


def negated(spelling, part):
    return Text(spelling + part.within(TIGHT - 1), lambda w: not part.value(w))


def counted(word, count, parts):
    text = f"{word}({count}, {', '.join(part.text for part in parts)})"
    return Text(text, lambda w: COUNTERS[word](sum(part.value(w) for part in parts), count))


def joined(rank, spelling, parts):
    spellings, meaning = CONNECTIVES[rank]
    text = f" {spellings[spelling % len(spellings)]} ".join(part.within(rank) for part in parts)
    return Text(text, lambda w: meaning([part.value(w) for part in parts]), rank)


def compound(smaller):
    parts = st.lists(smaller, min_size=2, max_size=5)
    return st.one_of(
        st.builds(joined, st.integers(0, TIGHT - 1), st.integers(0, 2), parts),
        st.builds(counted, st.sampled_from(list(COUNTERS)), st.integers(0, 4), parts),
        st.builds(negated, st.sampled_from(["not ", "¬", "~", "!"]), smaller),
    )


integers = st.recursive(
    st.sampled_from(
        [
            Text("M", lambda w: int(w["M"])),
            Text("N", lambda w: int(w["N"])),
            Text("-N", lambda w: -int(w["N"]), 0),
            Text("1", lambda w: 1),
            Text("-2", lambda w: -2, 0),
        ]
    ),
    lambda smaller: st.builds(add, smaller, st.sampled_from("+-"), smaller),
    max_leaves=3,
)
sums = st.builds(add, integers, st.sampled_from("+-"), integers)
atoms = st.sampled_from(ATOMS) | st.builds(compare, sums, st.sampled_from([*COMPARISONS]), integers)
formulas = compound(st.recursive(atoms, compound, max_leaves=5))


@pytest.fixture(params=[2, expand.SMALL], ids=["chains", "tables"])
def _small(request, monkeypatch):
    monkeypatch.setattr(expand, "SMALL", request.param)


def weight(worlds, states):
    return sum(p for world, p in worlds if states.items() <= world.items())


def check(model, evidence, worlds, partition=1):
    """Marginals, MPE and MAP, where `worlds` are those that fit the evidence."""
    if not (total := weight(worlds, {})):
        with pytest.raises(pgm.ImpossibleEvidence):
            model.marginals(evidence)
        return
    names = list(worlds[0][0])
    marginals = model.marginals(evidence, exact=True)
    assert list(marginals) == names
    for name in names:
        for state in model.states(name):
            assert marginals[name][state] == weight(worlds, {name: state}) / total
    best = model.mpe(evidence, exact=True)
    assert list(best.states) == names
    assert best.probability * partition == weight(worlds, best.states) == max(p for _, p in worlds)
    some = model.map("A", "C", given=evidence, exact=True)
    pairs = [{"A": a, "C": c} for a in "TF" for c in "TF"]
    assert some.probability * partition == weight(worlds, some.states)
    assert weight(worlds, some.states) == max(weight(worlds, pair) for pair in pairs)


@pytest.mark.usefixtures("_small")
class TestAgainstEnumeration:
    @given(formulas)
    def test_event_and_evidence(self, formula):
        model, worlds = pgm.parse(MODEL), [(w, p) for w, p in WORLDS if formula.value(w)]
        assert model.ask(f"P({formula.text})", exact=True) == weight(worlds, {})
        check(model, formula.text, worlds)

    @given(formulas)
    def test_constraint(self, formula):
        worlds = [(w, p) for w, p in WORLDS if formula.value(w)]
        check(pgm.parse(f"{MODEL} constraint {formula.text}"), None, worlds, weight(worlds, {}))

    @given(formulas, st.sampled_from([("T", "F"), ("0", "1")]))
    def test_boolean_definition(self, formula, states):
        model = pgm.parse(f"{MODEL} define D = {formula.text} var D in {{{', '.join(states)}}}")
        false, true = sorted(states)
        worlds = [(w | {"D": true if formula.value(w) else false}, p) for w, p in WORLDS]
        check(model, None, worlds)
        check(model, "not D", [(w, p) for w, p in worlds if w["D"] == false])

    @given(sums)
    def test_integer_definition(self, total):
        model = pgm.parse(f"{MODEL} define D = {total.text}")
        assert list(map(int, model.states("D"))) == sorted({total.value(w) for w, _ in WORLDS})
        check(model, None, [(w | {"D": str(total.value(w))}, p) for w, p in WORLDS])

    @given(st.permutations("ABC"), st.tuples(*[st.fractions(0, 1, max_denominator=5)] * 4))
    def test_noisy_or(self, order, numbers):
        strength = dict(zip([*order, "leak"], numbers, strict=True))
        causes = ", ".join(f"{cause}: {number}" for cause, number in strength.items())
        model = pgm.parse(f"{MODEL} var Y in {{no, yes}} P(Y | A, B, C) = noisy_or({causes})")
        worlds = []
        for w, p in WORLDS:
            off = math.prod(1 - s for c, s in strength.items() if c == "leak" or holds(c)(w))
            worlds += [(w | {"Y": "no"}, p * off), (w | {"Y": "yes"}, p * (1 - off))]
        check(model, None, worlds)
        check(model, "Y", [(w, p) for w, p in worlds if w["Y"] == "yes"])


@given(formulas)
def test_what_is_shown_reads_back(formula):
    shown = show(read_formula(formula.text))
    assert show(read_formula(shown)) == shown
    assert pgm.parse(MODEL).probability(f"({shown}) <=> ({formula.text})", exact=True) == 1


def test_conjuncts_are_factors_in_written_order():
    network = engine_of(pgm.load("four_clauses")).network
    scopes = ["".join(network.variables.names[v] for v in f.scope) for f in network.graph.factors]
    assert scopes == ["xyz", "yu", "zw", "zuv"]
    assert show(network.formulas[1]) == "not y or not u"


@pytest.mark.parametrize(
    ("text", "names", "solutions"),
    [("(y or x) and not z", "yxz", 3), ("a = b", "ab", 2), ("a = T or b != true", "ab", 3)],
)
def test_a_formula_as_a_model(text, names, solutions):
    free, held = (
        pgm.Model(build(formula_model([read_formula(text)], hold=hold))) for hold in (False, True)
    )
    assert free.variables == held.variables == tuple(names)
    assert free.probability(text, exact=True) == Fraction(solutions, 2 ** len(names))
    assert held.log_partition() == pytest.approx(math.log(solutions))


def test_many_variables_with_one_state():
    model = pgm.parse("var X[1..70] in {1} define All = exactly(70, X[1..70] = 1)")
    assert model.probability("All", exact=True) == 1


def test_two_hundred_inputs():
    causes = "P(X[1..200]) = 0.01 P(Y | X[1..200]) = noisy_or(X[1..200]: 0.5)"
    model = pgm.parse(f"{causes} define Any = at_least(1, X[1..200])")
    assert model.probability("Y") == pytest.approx(1 - 0.995**200)
    assert model.probability("X[7]", "Any") == pytest.approx(0.01 / (1 - 0.99**200))
