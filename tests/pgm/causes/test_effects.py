"""Formulas and bounds, against `do` on whole models whose latent variables the data lack."""

import itertools
import pickle
import random
from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from causal import World, random_query, random_world, seeds, written
from hypothesis import given
from running import cli, cli_json
from tex import compile_tex

import pgm
from pgm.formats.files import bundled
from pgm.plugins import biasvar
from pgm_solvers.effects.evaluation import Evaluation, Weighted
from pgm_solvers.graphs.estimands import derivations
from pgm_solvers.graphs.identification import Hedge, Identification, Query

DATA = bundled()["smoking"].parent
FRONT_DOOR = """P(U) = 1/2  P(X | U) = T: .8 F: .2  P(M | X) = T: .9 F: .1
P(Y | U, M) = TT: .9 TF: .5 FT: .6 FF: .1  latent U"""


def table(**columns):
    return pd.DataFrame({name: list(values) for name, values in columns.items()})


def has_hedge(world, outcomes, treatments):
    """Search every pair of sets for a hedge, in a world whose only latent variables are roots."""
    graph, names = world.digraph(), world.observed

    def is_district(members):
        causes = [(u, v) for u in world.latent for v in graph[u] if v in members]
        return nx.is_connected(nx.compose(nx.empty_graph(members), nx.Graph(causes)))

    def ancestors(of, within):
        return set(of).union(*(nx.ancestors(graph.subgraph(within), name) for name in of))

    needed = ancestors(outcomes, set(names) - set(treatments))
    sets = (
        set(each) for size in range(len(names)) for each in itertools.combinations(names, size + 1)
    )
    districts = list(filter(is_district, sets))
    return any(
        part < whole
        and part <= needed
        and whole & set(treatments)
        and ancestors(part, whole) == whole
        for part, whole in itertools.product(districts, repeat=2)
    )


@given(seeds)
def test_every_formula_gives_the_effect_and_every_bound_holds_it(seed):
    world, rng = random_world(seed, most=7), random.Random(seed)
    model, rows = world.graph(), world.population()
    for query in (random_query(world, rng) for _ in range(4)):
        found, truth = pgm.effect(model, rows, written(*query), counts="n"), world.effect(*query)
        assert found.estimand == model.identify(written(*query))
        assert found.bounds[0] - 1e-9 <= truth <= found.bounds[1] + 1e-9
        assert found.value == (pytest.approx(truth, abs=1e-9) if found.identifiable else None)
        assert found.naive == pytest.approx(world.effect(query[0], {}, query[1] | query[2]))


@given(seeds)
def test_so_does_each_other_formula_and_the_unsimplified_one(seed):
    world, rng = random_world(seed, most=8), random.Random(seed)
    network = world.graph()._network
    numbers, sizes = network.variables.numbers, network.graph.sizes
    joint = world.joint(world.observed)
    codes = np.indices(joint.shape).reshape(joint.ndim, -1)
    rows = Weighted(
        dict(zip(map(numbers.get, world.observed), codes, strict=True)), sizes, joint.reshape(1, -1)
    )
    for parts in (random_query(world, rng) for _ in range(6)):
        query = Query(*([numbers[name] for name in part] for part in parts))
        ways = list(derivations(network.dag, network.latent, query))
        plain = Identification(network.dag, network.latent, query)
        assert bool(plain.hedge) == any(isinstance(way, Hedge) for way in ways)
        for formula in [] if plain.hedge else [plain.formula(), *(way.formula for way in ways)]:
            values = Evaluation(formula, query.variables, rows).values().low[0]
            cell = tuple(state for part in parts for state in part.values())
            assert values[cell] == pytest.approx(world.effect(*parts), abs=1e-9)


@given(seeds)
def test_an_effect_is_refused_just_if_there_is_a_hedge(seed):
    world, rng = random_world(seed), random.Random(seed)
    world = world._replace(latent=frozenset(name for name in world.latent if name[0] == "U"))
    for outcome, do, _ in (random_query(world, rng) for _ in range(3)):
        estimand = world.graph().identify(written(outcome, do, {}))
        assert bool(estimand) != has_hedge(world, outcome, do)


@given(seeds)
def test_where_cases_are_impossible_the_bounds_still_hold(seed):
    world, rng = random_world(seed, zeros=0.4), random.Random(seed)
    model, rows = world.graph(), world.population()
    for query in (random_query(world, rng) for _ in range(4)):
        if (truth := world.effect(*query)) is not None:
            found = pgm.effect(model, rows[rows.n > 0], written(*query), counts="n")
            assert found.bounds[0] - 1e-9 <= truth <= found.bounds[1] + 1e-9
            assert found.value is None or found.value == pytest.approx(truth, abs=1e-9)
            assert found.value is not None or found.notes


@given(seeds)
def test_tables_differences_and_trials(seed):
    world, rng = random_world(seed), random.Random(seed)
    model, rows = world.graph(), world.population()
    (y, *_), (x, *_), seen = random_query(world, rng)
    others = "".join(f", {name}" for name in seen)
    found = pgm.effect(model, rows, f"P({y} | do({x}){others})", counts="n")
    for case in np.ndindex(found.bounds[0].values.shape):
        truth = world.effect({y: case[-1]}, {x: case[0]}, dict(zip(seen, case[1:], strict=False)))
        assert found.bounds[0].values[case] - 1e-9 <= truth <= found.bounds[1].values[case] + 1e-9
    one, other = (world.effect({y: 0}, {x: state}, {}) for state in (0, 1))
    for query, truth in [
        (f"P({y}=s0 | do({x}=s0)) - P({y}=s0 | do({x}=s1))", one - other),
        (f"P({y}=s0 | do({x}: {{s0: 0.3, s1: 0.7}}))", 0.3 * one + 0.7 * other),
        (f"P({y} != s0 | do({x}=s0))", 1 - one),
    ]:
        low, high = pgm.effect(model, rows, query, counts="n").bounds
        assert low - 1e-9 <= truth <= high + 1e-9


@given(seeds)
def test_the_bounds_of_an_instrument_are_those_of_the_linear_program(seed):
    optimize, numbers = pytest.importorskip("scipy.optimize"), np.random.default_rng(seed)
    levels = 2 + seed % 2
    shapes = {"U": (6,), "Z": (levels,), "X": (levels, 6, 2), "Y": (2, 6, 2)}
    tables = {
        name: numbers.dirichlet([0.2] * shape[-1], shape[:-1]) for name, shape in shapes.items()
    }
    tables["Z"] = np.full(levels, 1 / levels)
    world = World({"U": [], "Z": [], "X": ["Z", "U"], "Y": ["X", "U"]}, tables, frozenset("U"))
    kinds = list(
        itertools.product(
            itertools.product((0, 1), repeat=levels), [(0, 0), (0, 1), (1, 0), (1, 1)]
        )
    )
    shown = [
        [takes[z] == x and does[x] == y for takes, does in kinds]
        for z, x, y in np.ndindex(levels, 2, 2)
    ]
    shares, aim = levels * world.joint("ZXY").ravel(), np.array([does[1] for _, does in kinds])
    low, high = (
        sign * optimize.linprog(sign * aim, A_eq=shown, b_eq=shares).fun for sign in (1, -1)
    )
    found = pgm.effect(world.graph(), world.population(), "P(Y=s1 | do(X=s1))", counts="n")
    assert found.bounds == pytest.approx((low, high), abs=1e-6)


@pytest.mark.parametrize(
    ("graph", "query", "method", "formula"),
    [
        ("X <- Z -> Y, X -> Y", "P(Y | do(X))", "back door", "Σ_z P(y | x, z) P(z)"),
        ("X <- Z -> Y, X -> Y <- W", "P(Y | do(X), W)", "back door", "Σ_z P(y | x, z, w) P(z | w)"),
        ("X -> M -> Y", "P(Y=T | do(X=F))", "no confounding", "P(y | x)"),
        ("Y -> X", "P(Y | do(X))", "no effect", "P(y)"),
        ("X -> M -> Y <-> X", "P(Y | do(X))", "front door", "Σ_m P(m | x) Σ_x′ P(y | x′, m) P(x′)"),
        (
            "A -> X -> M -> Y <-> X, Y -> B", "P(Y | do(X))", "front door",
            "Σ_m P(m | x) Σ_x′ P(y | x′, m) P(x′)",
        ),
        (
            "X -> Z -> W -> Y, X -> Y <-> Z", "P(Y | do(X, W))", "do-calculus",
            "Σ_z P(y | x, w, z) P(z | x)",
        ),
        (
            "W -> Z -> X -> Y <-> W <-> X", "P(Y | do(X))", "do-calculus",
            "Σ_z P(z) [Σ_w P(y | x, w, z) P(x | w, z) P(w)] / [Σ_w P(x | w, z) P(w)]",
        ),
        ("X -> M -> Y <-> X -> Y", "P(Y | do(X))", None, None),
        ("X -> Z -> Y, X <-> Z", "P(Y | do(X))", None, None),
        ("X -> Z -> Y, X <-> Z", "P(Y | do(X), Z)", "do-calculus", "P(y | z)"),
        ("X -> Y <-> Z <-> X", "P(Y | do(X), Z)", None, None),
    ],
)  # fmt: skip
def test_formulas_are_written_as_in_the_books(graph, query, method, formula):
    estimand = pgm.parse(f"arcs {graph}").identify(query)
    assert (estimand.method, estimand.formula, bool(estimand)) == (method, formula, bool(method))
    assert pickle.loads(pickle.dumps(estimand)).to_json() == estimand.to_json()


def test_the_obstacle_names_both_paths():
    text = str(pgm.parse("arcs Z -> X -> M -> Y, X <- U -> M  latent U").identify("P(Y | do(X))"))
    assert "X → M" in text
    assert "X ↔ M, through U" in text
    assert "Z may narrow as an instrument" in text


@pytest.mark.slow
def test_names_stay_text_in_latex(tmp_path):
    model = pgm.parse(r'arcs "a_b & {c}" -> "\\input{x} 50%" -> Y[2] <-> "a_b & {c}"')
    formula = model.identify('P(Y[2] | do("a_b & {c}"))').to_latex()
    assert r"\input" not in formula
    page = r"\documentclass{article}\usepackage{amsmath,graphicx}"
    page += r"\begin{document}\scalebox{0.3}{$%s$}\end{document}"
    (tmp_path / "a.tex").write_text(page % formula)
    compile_tex(tmp_path / "a.tex")


def test_a_formula_too_long_to_print_or_to_write():
    chain = (
        "for i in 1..{0} {{ arcs V[i-1] -> V[i]{1} }}  arcs V[0] <-> V[{0}], V[1] <- W -> V[{0}]"
    )
    estimand = pgm.parse(chain.format(400, "") + "  arcs W -> V[0]").identify(
        "P(V[400] | do(V[0]))"
    )
    assert "The formula is cut here" in str(estimand)
    assert len(str(estimand)) < 2500 < len(estimand.to_json()["formula"])
    tangled = pgm.parse(
        "for i in 2..800 { arcs V[i-1] -> V[i] <-> V[i-1] }  arcs V[0] -> V[1] <- W -> V[0]"
        "  arcs V[0] <-> Y <- V[800] <- W -> Y"
    ).identify("P(Y | do(V[0]))")
    assert tangled
    assert tangled.formula is None
    assert "too long to write" in str(tangled)


def test_the_front_door_needs_only_what_is_observed():
    whole = pgm.parse(FRONT_DOOR)
    rows = (whole.query("X", "M", "Y", exact=True).to_pandas() * 10**4).astype(float)
    found = pgm.effect(whole, rows.reset_index(name="n"), "P(Y=T | do(X=T))", "n", exact=True)
    assert (found.value, found.naive) == (Fraction(141, 200), Fraction(399, 500))
    assert whole.ask("P(Y=T | do(X=T))", exact=True) == found.value
    assert pickle.loads(pickle.dumps(found)) == found


def test_cases_that_the_data_lack_are_named():
    model = pgm.parse("arcs X <- Z -> Y, X -> Y")
    rows = table(Z="aaaab", X="TTFFF", Y="TFTTT")
    found = pgm.effect(model, rows, "P(Y=T | do(X=T))", exact=True)
    assert (found.identifiable, found.value) == (True, None)
    assert found.bounds == (Fraction(2, 5), Fraction(3, 5))
    assert "No row has (X=T, Z=b)" in str(found)
    assert pgm.effect(model, rows, "P(Y=T | do(X=F))").value == 1


def test_another_formula_is_used_if_the_data_have_its_cases():
    model = pgm.parse("arcs X <- A -> B -> Y, X -> Y")
    rows = table(A="TTFF", X="TTFF", B="TFTF", Y="TFFF")
    assert model.identify("P(Y | do(X))").variables == ("A",)
    found = pgm.effect(model, rows, "P(Y=T | do(X=T))")
    assert (found.estimand.variables, found.value) == (("B",), 0.5)


def test_columns_that_are_missing_or_have_gaps():
    model = pgm.parse("arcs X <- A -> B -> Y, X -> Y -> After")
    rows = table(X="TTFFT", B=[*"TFTF", None], Y="TFFFT", After=np.linspace(0, 1, 5))
    found = pgm.effect(model, rows, "P(Y=T | do(X=T))")
    assert (found.value, found.rows) == (0.5, 4)
    assert "Rows with a gap are left out, 1 in all" in str(found)
    with pytest.raises(pgm.Error, match=r"has no column A\..* latent A"):
        pgm.effect(model, rows.drop(columns="B"), "P(Y=T | do(X=T))")
    assert pgm.effect(model, rows, "P(Y=T | do(X=T))", hidden=["A", "B"]).value is None
    with pytest.warns(pgm.InputWarning, match="--counts n"):
        pgm.effect(model, rows.assign(n=3), "P(Y=T | do(X=T))")


def test_data_that_contradict_an_instrument():
    rows = table(Z="TF", X="TT", Y="TF")
    with pytest.warns(pgm.InputWarning, match="contradict the graph"):
        found = pgm.effect(
            pgm.parse("var X in {T, F}  arcs Z -> X -> Y <-> X"), rows, "P(Y=T | do(X=F))"
        )
    assert found.bounds == (0, 1)
    assert "Manski" in str(found)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("P(X | do(X))", "X is among its own outcomes"),
        ("P(Y | do(X), X=T)", "X is both set and given"),
        ("P(Y | do(X=T), do(X=F))", "X is listed twice"),
        ("P(Y | do(U))", "U is latent"),
        ("P(Y | do(X), U=T)", "U is latent"),
        ("P(Y | X)", "there is no do"),
        ("P(Y[X=T])", "a counterfactual is for ask"),
        ("P(Y or M | do(X))", "states of single variables"),
        ("P(Y=maybe | do(X))", "Y has no state maybe"),
        ("X ⊥ Y", "this takes one P"),
        ("P(Y=T | do(X=T)) / P(Y=T | do(X=F))", "or a difference"),
        ("P(Y=T | do(X=T)) - P(M=T | do(X=F))", "or a difference"),
        ("P(Y=T | do(X=T)) - P(Y=F | do(X=F))", "a difference is of one outcome"),
        ("P(Y | do(X: 0.5), M=T)", "set at random may affect it"),
    ],
)
def test_a_query_that_is_no_effect(query, message):
    with pytest.raises(pgm.Error, match=message):
        pgm.effect(pgm.parse(FRONT_DOOR), table(X="TF", M="TF", Y="TF"), query)


def test_a_table_that_no_data_could_fill_is_refused():
    model = pgm.parse("arcs X -> Y  for i in 1..40 { arcs X <- Z[i] -> Y }")
    rows = pd.DataFrame(np.random.default_rng(0).random((50, 42)) < 0.5, columns=model.variables)
    with pytest.raises(pgm.TooLarge, match="more than data could fill"):
        pgm.effect(model, rows, "P(Y=T | do(X=T))")


def test_the_interval_of_one_proportion_is_clopper_and_pearsons():
    rows = table(X="TTTF", Y="TTTF")
    found = biasvar.effect(pgm.parse("arcs X -> Y"), rows, "P(Y=T | do(X=T))")
    assert (found.estimate, found.value, found.high) == (1, 1, 1)
    assert found.low == pytest.approx(0.025 ** (1 / 3), abs=0.03)
    assert pickle.loads(pickle.dumps(found)).effect == found.effect


def test_the_interval_holds_both_bounds_and_there_is_no_estimate():
    query = "P(Lived | do(Took=T))"
    found = biasvar.effect(
        pgm.parse("arcs Offered -> Took -> Lived <-> Took"),
        DATA / "vitamin_a.csv",
        query,
        counts="n",
    )
    assert not found.identified
    assert found.estimate.isna().all()
    assert found.bounds[0]["T"] - 0.02 < found.low["T"] < found.bounds[0]["T"]
    assert found.bounds[1]["T"] + 0.02 > found.high["T"] > found.bounds[1]["T"]


def test_the_command_gives_the_interval_unless_counts_are_fractions(tmp_path):
    query = ["P(Cancer=T | do(Smokes=T))", "--counts", "n"]
    [data] = cli_json("effect", "smoking", DATA / "smoking.csv", *query, "--exact")
    assert (data["value"], data["naive"], data["level"]) == ("181/400", "341/400", 0.95)
    assert data["interval"][0] < 0.4525 < data["interval"][1]
    rows = pd.read_csv(DATA / "smoking.csv")
    rows.assign(n=rows.n / 800).to_csv(tmp_path / "shares.csv", index=False)
    done = cli("effect", "smoking", tmp_path / "shares.csv", *query)
    assert "= 0.452500" in done.stdout
    assert "There is no interval" in done.stderr


def test_a_quotient_cancels_with_its_denominator():
    model = pgm.parse("arcs A -> B -> C -> D -> G, C -> G, A <-> G, A <-> D")
    assert model.identify("P(G | do(B), D)").formula.count("/") == 1


def test_the_paths_of_a_hedge_have_the_same_ends():
    reason = pgm.parse("arcs W -> Z -> X -> Y <-> W <-> X").identify("P(Y | do(X), W)").reason
    assert reason.endswith("X → Y\n  from the unseen  X ↔ W ↔ Y")


def test_a_formula_says_how_to_set_at_random():
    assert "by its chance" in pgm.parse("arcs X -> Y").identify("P(Y | do(X: uniform))").reason


def test_ranges_and_gaps_are_named_as_dangers():
    ages = np.arange(400) / 4
    rows = pd.DataFrame({"Age": ages, "X": np.arange(400) % 2 == 0, "Y": ages > 30})
    model = pgm.parse("arcs X <- Age -> Y")
    adjusted = pgm.effect(model.update("arcs X -> Y"), rows, "P(Y=T | do(X=T))", bins=2)
    assert "confounding may remain" in str(adjusted)
    assert "Age is held fixed only as one of the ranges" in str(pgm.falsify(model, rows, bins=2))
    rows.loc[:99, "Age"] = np.nan
    assert "up to 100 of 400" in pgm.falsify(model, rows, bins=2).notes[-1]
    assert pgm.effect(model.update("arcs X -> Y"), rows, "P(Y=T | do(X=T))", bins=2).naive == 0.695


def test_a_state_that_the_data_never_show():
    with pytest.raises(pgm.Error, match="just the states that the data show"):
        pgm.effect(pgm.parse("arcs X -> Y"), table(X="ab", Y="cc"), "P(Y=d | do(X=a))")


def test_the_interval_is_wide_enough_over_many_small_strata():
    # Each of 200 strata has one hit and one miss among the treated, so p(1 − p)/(n − 1) is 1/4.
    stratum = [("T", "T", 1), ("T", "F", 1), ("F", "F", 1000)]
    rows = pd.DataFrame([(z, *row) for z in range(200) for row in stratum], columns=list("ZXYn"))
    model = pgm.parse("var Z in {0..199}  var X in {T, F}  arcs X <- Z -> Y, X -> Y")
    found = biasvar.effect(model, rows, "P(Y=T | do(X=T))", counts="n")
    assert (found.high - found.low) / 2 >= 1.96 * (0.25 / 200) ** 0.5
