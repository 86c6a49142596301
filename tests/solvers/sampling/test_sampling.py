import io
import math
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from enumeration import joint, random_evidence, random_graph, rngs
from hypothesis import given, settings
from running import cli, cli_json

import pgm
from pgm_solvers.exact.layout import Planner
from pgm_solvers.runtime.limits import ZeroWeight
from pgm_solvers.sampling import gibbs, weighted
from pgm_solvers.sampling.sample import sample

METHODS = ["rejection", "likelihood", "gibbs"]
COPY = "P(A) = 1/2  P(B | A) = T: {}  F: {}  P(C | B) = T: 0.6  F: 0.4"


def assert_fits(counts, expected):
    """Pearson's statistic, within five standard deviations; and nothing impossible was drawn."""
    counts, expected = np.ravel(counts), np.ravel(expected).astype(float)
    expected *= counts.sum() / expected.sum()
    assert not counts[expected == 0].any()
    common = expected >= 5
    statistic = ((counts - expected)[common] ** 2 / expected[common]).sum()
    assert statistic <= common.sum() + 5 * math.sqrt(2 * common.sum()) + 5


def tally(states, graph, weights=None):
    cells = np.ravel_multi_index(tuple(states[: len(graph.sizes)]), graph.sizes)
    return np.bincount(cells, weights, math.prod(graph.sizes))


@settings(max_examples=30)
@given(rngs)
def test_exact_draws_fit_the_joint(tier, rng):
    graph = random_graph(rng)
    evidence = random_evidence(rng, graph)
    if not (expected := joint(graph, evidence)).any():
        with pytest.raises(ZeroWeight):
            sample(Planner(graph), evidence, 1, rng)
        return
    states = np.hstack(list(sample(Planner(graph), evidence, 1500, rng)))
    assert_fits(tally(states, graph), expected)


@pytest.mark.slow
@pytest.mark.parametrize("tier", ["numba"], indirect=True)
@pytest.mark.parametrize("method", METHODS)
@given(rngs)
def test_approximate_draws_fit_the_joint(tier, method, rng):
    graph = random_graph(rng, zeros=0.1)
    evidence, planner = random_evidence(rng, graph), Planner(graph)
    if not (expected := joint(graph, evidence)).any():
        return
    try:
        if method == "gibbs":
            blocks = gibbs.Chains(planner, evidence).run(40_000, rng)
        else:
            blocks = getattr(weighted, method)(planner, evidence, 40_000, rng)
    except gibbs.Trap:
        assert not expected.all()
        return
    states, logs = (np.hstack(part) for part in zip(*(b[:2] for b in blocks), strict=True))
    kept = rng.random(len(logs)) < np.exp(logs - logs.max()) / (20 if method == "gibbs" else 1)
    assert_fits(tally(states[:, kept], graph), expected)


@pytest.mark.slow
def test_the_lectures_solutions_are_equally_likely():
    draws = pgm.load("four_clauses").sample(4800, seed=1)
    counts = draws.astype(str).value_counts()
    assert len(counts) == 24
    assert_fits(counts, np.ones(24))


def test_formulas_interventions_and_very_unlikely_evidence(robot):
    draws = robot.sample(4000, "Rusty or Outside, do(Wet=T)", seed=1)
    assert list(draws.columns) == list(robot.variables)
    assert list(draws["Wet"].cat.categories) == ["T", "F"]
    expected = robot.query("Outside", "Rusty", given="Rusty or Outside, do(Wet=T)").values
    assert_fits(draws.groupby(["Outside", "Rusty"], observed=False).size(), expected)
    rare = pgm.parse(
        "P(C) = .5  P(X[1..200] | C) = T: .5 F: 1e-9  P(Y[1..200] | C) = T: 1e-9 F: .5"
    )
    assert_fits(rare.sample(300, "X[1..200], Y[1..200]", seed=1)["C"].value_counts(), [1, 1])


def test_a_projected_formula_is_uniform_over_what_it_shows(tmp_path):
    (tmp_path / "f.cnf").write_text("p cnf 4 1\nc p show 1 2 0\n1 3 4 0\n")
    draws = pgm.load(tmp_path / "f.cnf").sample(8000, seed=1)
    assert_fits(draws.value_counts(), np.ones(4))


@pytest.mark.parametrize("more", [[], ["--method", "gibbs"], ["--method", "rejection"]])
def test_impossible_evidence_is_named(tmp_path, more):
    words = ["marginals", *more] if more else ["sample", "-o", tmp_path / "out.csv"]
    result = cli(*words, "rusty_robot", "--given", "Metal=F, Wet, Rusty", status=1)
    assert "Metal=F and Rusty=T cannot hold" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_seed_fixes_the_bytes(robot):
    command = [
        sys.executable,
        "-m",
        "pgm",
        "sample",
        "rusty_robot",
        "-n99",
        "--seed=1",
        "--given=Wet",
    ]
    outputs = {
        subprocess.check_output(
            command, env=os.environ | {"PGM_TIER": tier, "PYTHONHASHSEED": salt}
        )
        for tier, salt in [("numpy", "1"), ("numba", "2")]
    }
    for earlier in ("Wet", "not Wet", "Wet"):
        robot.marginals(earlier)
    assert outputs == {robot.sample(99, "Wet", seed=1).to_csv(index=False).encode()}


def test_csv_keeps_awkward_names(tmp_path):
    (tmp_path / "m.bn").write_text(r'var "a,b" in {"x \"y\"", None, "1,5"}  P("a,b") = uniform')
    text = cli("sample", tmp_path / "m.bn", "-n", 50, "--seed", 1).stdout
    assert set(pd.read_csv(io.StringIO(text), na_filter=False)["a,b"]) == {'x "y"', "None", "1,5"}


@pytest.mark.slow
@pytest.mark.parametrize("tier", ["numba"], indirect=True)
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("query", ["P(Rains=T | Wet=T)", "P(Rains or Outside | Rusty=T)"])
def test_intervals_cover_95_times_in_100(tier, robot, method, query):
    truth = robot.ask(query)
    runs = [robot.estimate(query, method=method, samples=3000, seed=seed) for seed in range(300)]
    assert 0.91 <= np.mean([run.low <= truth <= run.high for run in runs]) <= 0.985
    errors = np.mean([run.standard_error for run in runs])
    assert errors == pytest.approx(np.std([run.value for run in runs]), rel=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_tables_and_marginals(tier, robot, method):
    for query in ("P(Wet | Rains, Outside)", "P(Metal, Rusty=F | likelihood(Wet: [8, 2]))"):
        found = robot.estimate(query, method=method, samples=2000, seed=1)
        gap = abs(found.value.values - robot.ask(query).values)
        assert (gap < 4 * found.standard_error.values).all()
    found = pickle.loads(pickle.dumps(robot.estimate(None, "Rusty", method=method, samples=999)))
    assert found.value["Metal"]["F"] == found.standard_error["Rusty"]["T"] == 0
    assert found.high["Metal"]["F"] > 0
    assert "effective" in str(found)


@pytest.mark.slow
def test_gibbs_refuses_zeros_that_could_trap_it():
    with pytest.raises(pgm.Error, match=r"P\(B \| A\) is 0 at A=T, B=F"):
        pgm.parse(COPY.format(1, 0)).estimate("P(A=T | C=T)", method="gibbs")
    harmless = pgm.parse(COPY.format(1, 0.5)).estimate("P(A=T | C=T)", method="gibbs", seed=1)
    assert harmless.converged
    assert harmless.value == pytest.approx(6 / 11, abs=4 * harmless.standard_error)


@pytest.mark.slow
@pytest.mark.parametrize("rows", [("0.999999999", "1e-9"), ("1", "1e-9")])
def test_a_stuck_chain_is_never_called_converged(rows):
    for seed in range(10):
        found = pgm.parse(COPY.format(*rows)).estimate(
            "P(A=T | C=T)", method="gibbs", samples=500, seed=seed
        )
        assert found.converged is False
        assert "NOT CONVERGED" in str(found)


@pytest.mark.slow
def test_rejection_is_bounded_and_reports_its_rate():
    [found] = cli_json("ask", "rusty_robot", "P(Rains | Wet=T)", "--method=rejection", "--seed=1")
    assert found["acceptance_rate"] == pytest.approx(0.212, abs=0.02)
    assert found["table"][0]["standard_error"] > 0
    with pytest.raises(pgm.Error, match="none of 100 draws"):
        pgm.parse("P(A) = 1e-9").estimate(None, "A", method="rejection", samples=100, seed=1)


def test_nothing_is_approximated_unasked():
    with pytest.raises(pgm.TooLarge, match="--method rejection, likelihood or gibbs"):
        pgm.parse("P(X[1..40]) = 0.5").ask("P(X[1..40])")
    cli("ask", "rusty_robot", "P(Rains)", "--samples", 5, status=2)
    cli("ask", "rusty_robot", "P(Rains)", "--method", "gibbs", "--exact", status=2)
