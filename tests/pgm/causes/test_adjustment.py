"""Adjustment sets and instruments, against a search through every set."""

import itertools
import random

import networkx as nx
import numpy as np
import pytest
from causal import random_world, seeds
from hypothesis import given
from running import cli, cli_json

import pgm
from pgm.plugins import reports

REQUEST = "arcs X <- U -> Y, X -> M -> Y"


def subsets(names):
    return [
        set(each) for size in range(len(names) + 1) for each in itertools.combinations(names, size)
    ]


def minimal(sets):
    return {frozenset(one) for one in sets if not any(other < one for other in sets)}


def ends_of(world, seed):
    rng = random.Random(seed)
    *exposures, outcome = sorted(rng.sample(world.observed, rng.choice([2, 2, 3])))
    if len(exposures) == 1 and rng.random() < 0.2:
        return [outcome], exposures[0]
    return exposures, outcome


def adjusts(world, exposures, outcome, members):
    """Whether the adjustment formula gives the true effect, for every state of the exposures."""
    joint = world.joint([*exposures, outcome, *members])
    axes, count = tuple(range(len(exposures) + 1)), len(exposures)
    formula = joint / joint.sum(count, keepdims=True) * joint.sum(axes)
    formula = formula.reshape(*joint.shape[: count + 1], -1).sum(-1)
    truth = world.joint(
        [*exposures, outcome], {x: np.ones(len(world.states(x))) for x in exposures}
    )
    return np.allclose(formula, truth, rtol=0, atol=1e-12)


@given(seeds)
def test_a_set_serves_just_if_its_formula_gives_the_effect(seed):
    world = random_world(seed, most=7)
    model, (exposures, outcome) = world.graph(), ends_of(world, seed)
    others = [name for name in world.observed if name not in (*exposures, outcome)]
    serving = [each for each in subsets(others) if adjusts(world, exposures, outcome, each)]
    for members in subsets(others):
        assert bool(model.check_adjustment(exposures, outcome, members)) == (members in serving)
    found = model.adjustment_sets(exposures, outcome)
    assert set(map(frozenset, found)) == minimal(serving)
    assert len(found) == len(minimal(serving))
    assert reports.adjust(model, exposures, outcome).to_json()["adjustable"] == bool(serving)


@given(seeds)
def test_the_single_door_and_instruments(seed):
    world = random_world(seed, most=9)
    model, graph = world.graph(), world.digraph()
    x, y = sorted(random.Random(seed).sample(world.observed, 2))
    others = [name for name in world.observed if name not in (x, y)]
    without_arc = nx.restricted_view(graph, [], [(x, y)])
    allowed = subsets([name for name in others if name not in nx.descendants(graph, y)])
    serving = [each for each in allowed if nx.is_d_separator(without_arc, x, y, each)]
    assert set(map(frozenset, model.adjustment_sets(x, y, direct=True))) == minimal(serving)
    cut = nx.restricted_view(graph, [], list(graph.in_edges(x)))
    related = [name for name in others if not nx.is_d_separator(graph, name, x, set())]
    assert set(model.instruments(x, y)) == {
        z for z in related if nx.is_d_separator(cut, z, y, set())
    }


def test_no_set_and_the_empty_set_cannot_be_confused(tmp_path):
    assert pgm.parse(REQUEST).adjustment_sets("X", "Y") == (("U",),)
    model = pgm.parse(f"{REQUEST}  latent U")
    assert model.adjustment_sets("X", "Y") == ()
    assert model.adjustment_sets("X", "M") == ((),)
    assert model.adjustment_sets("M", "Y") == (("X",),)
    assert str(reports.adjust(model, "X", "M")).startswith("Nothing needs adjusting")
    none = str(reports.adjust(model, "X", "Y"))
    assert none.startswith("No set will do")
    assert "X ← U → Y is open" in none
    assert "If data showed U, then {U} would do" in none
    pgm.save(model, tmp_path / "m.bn")
    for claim, status in [("M == [[]]", 0), ("Y == []", 0), ("M == []", 1), ("Y == [[]]", 1)]:
        (tmp_path / "s.pgm").write_text(f"load m.bn\nexpect sets of adjust X {claim}")
        cli("run", tmp_path / "s.pgm", status=status)


@pytest.mark.parametrize(
    ("graph", "members", "reason"),
    [
        ("X <- Z -> Y", [], "X ← Z → Y is open"),
        ("X <-> Z <-> Y", ["Z"], "X ↔ Z ↔ Y is open: the collider Z is adjusted for"),
        ("X <-> Z <-> Y, Z -> D", ["D"], "the collider Z is opened by its descendant D"),
        ("X -> M -> Y", ["M"], "M lies on a causal path"),
        ("X -> M -> Y, M -> D", ["D"], "D descends from M, which lies on a causal path"),
        ("Y -> D", ["D"], "D descends from Y, the outcome"),
        ("X <- A -> B -> Y", ["A", "B"], "It would serve without A or B"),
        ("X <- Z -> Y", ["Z"], "X ← Z → Y is blocked at Z, which is adjusted for"),
    ],
)
def test_the_reason_for_a_verdict(graph, members, reason):
    assert reason in str(pgm.parse(f"arcs X -> Y, {graph}").check_adjustment("X", "Y", members))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("X", "Y", ["U"]), "U is latent: data never show it, so it cannot be adjusted for"),
        (("U", "Y", []), "U is latent"),
        (("X", ["X", "Y"], []), "X is among its own outcomes"),
        (("X", "Y", ["Y"]), "Y is the outcome"),
        (("X", "Y", ["M", "M"]), "M is listed twice"),
        (("X", None, []), "name an exposure and an outcome"),
        (("X", "Yy", []), "Did you mean Y?"),
    ],
)
def test_a_question_that_makes_no_sense(arguments, message):
    with pytest.raises(pgm.Error, match=message):
        pgm.parse(f"{REQUEST}  latent U").check_adjustment(*arguments)


def test_only_a_directed_graph_has_causes():
    with pytest.raises(pgm.Error, match="needs a directed graph"):
        pgm.load("misconception").adjustment_sets("A", "B")


def ladder(rungs):
    return f"arcs X -> Y  for i in 1..{rungs} {{ arcs X <- A[i] -> B[i] -> Y }}"


def test_a_long_list_is_cut_and_says_so(tmp_path):
    assert len(set(pgm.parse(ladder(8)).adjustment_sets("X", "Y"))) == 256
    (path := tmp_path / "m.bn").write_text(ladder(60))
    assert len(pgm.load(path).adjustment_sets("X", "Y", limit=3)) == 3
    assert "The list is cut after 50 sets" in cli("adjust", path, "X", "Y").stdout
    [data] = cli_json("adjust", path, "X", "Y", "--limit", 2)
    assert (len(data["sets"]), data["complete"]) == (2, False)


@pytest.mark.slow
def test_a_list_without_end_is_refused():
    with pytest.raises(pgm.TooLarge, match="limit="):
        pgm.parse(ladder(500)).adjustment_sets("X", "Y")
    with pytest.raises(pgm.TimedOut), pgm.limits(timeout=0.01):
        pgm.parse(ladder(30)).adjustment_sets("X", "Y")


def test_a_dynamic_network_is_unrolled_for_the_question():
    model = pgm.parse("for t in 1.. { arcs S[t-1] -> S[t] -> A[t] -> S[t+1] }")
    assert model.adjustment_sets("A[7]", "S[9]") == (("S[7]",),)
    assert model.identify("P(S[8] | do(A[7]))").variables == ("S[7]",)


def test_the_marked_set_is_checked_and_check_may_be_repeated(tmp_path):
    (path := tmp_path / "m.dag").write_text(
        "dag { X [exposure] Y [outcome] Z [adjusted] X <- A -> Z <- B -> Y  X -> Y }"
    )
    assert "marked as adjusted, {Z}, does not serve" in cli("adjust", path).stdout
    assert cli_json("adjust", path, "--check", "Z", "--check", "A")[0]["serves"]


def test_where_no_set_will_do_an_instrument_is_not_shaded():
    source = pgm.draw(pgm.parse("arcs I -> X -> Y <-> X"), adjust=("X", "Y")).graphviz.source
    assert "No set will do" in source
    assert "adjusted for" not in source
