"""Past the memory budget, and away from this thread."""

import itertools
import json
import math
import tracemalloc
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from enumeration import joint, random_evidence, random_graph, random_variables, rngs, summed
from hypothesis import given, settings
from running import cli, cli_json

import pgm
from pgm.plugins import biasvar
from pgm_solvers.exact import slicing, solve
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Findings
from pgm_solvers.execution import drive
from pgm_solvers.execution.kernels import compiled
from pgm_solvers.ir.arithmetic import plain
from pgm_solvers.ir.factors import Cells, FactorGraph, Table
from pgm_solvers.planning.schedule import MARGINALS
from pgm_solvers.runtime.limits import limits

GRID = """var X[1..13, 1..13]
for i in 1..13 { for j in 1..12 {
  factor(X[i,j], X[i,j+1]) = TT: 3 TF: 1 FT: 2 FF: 1
  factor(X[j,i], X[j+1,i]) = TT: 1 TF: 2 FT: 1 FF: 0
} }"""


@pytest.mark.parametrize("exact", [False, True])
@given(rngs)
def test_any_slices_add_up_to_enumeration(tier, monkeypatch, exact, rng):
    def every_way(job, answer, add, *, exact):
        tape, fixed = job.tape, []
        while slicing._merits(tape).any() and len(fixed) < 2:
            fixed.append(int(rng.choice(tape.variables[slicing._merits(tape) > 0])))
            tape = slicing._replanned(job, tape, fixed[-1])
        return slicing._total(job._replace(tape=tape), fixed, answer, add)

    monkeypatch.setattr(solve, "in_slices", every_way)
    graph = random_graph(rng)
    evidence, keep = random_evidence(rng, graph), random_variables(rng, graph)
    table = joint(graph, evidence)
    found = [
        plain(
            solve.sum_product(Planner(graph), Findings.of(graph.sizes, evidence), keep, exact=exact)
        )[0]
    ]
    expected = [summed(table, keep)]
    if table.sum():
        found.append(
            solve.marginals(Planner(graph), Findings.of(graph.sizes, evidence), exact=exact)
        )
        expected.append(np.hstack([summed(table, (v,)) / table.sum() for v in range(table.ndim)]))
    for ours, right in zip(found, expected, strict=True):
        assert (
            np.all(ours == right)
            if exact
            else np.allclose(ours, np.asarray(right, float), 1e-12, 0)
        )


@pytest.mark.slow
@pytest.mark.parametrize("tier", ["numba"], indirect=True)
@settings(max_examples=150)
@given(rngs)
def test_large_steps_of_every_shape_whatever_the_threads(tier, rng):
    sizes = [*rng.choice([2, 2, 2, 3, 4, 7], 24)]
    sizes = sizes[
        : np.searchsorted(np.cumprod(sizes), 1.5 * compiled.SHARED ** rng.choice([0.7] * 9 + [1]))
        + 1
    ]
    scopes = [
        tuple(np.flatnonzero(rng.random(len(sizes)) < share).tolist()) for share in (0.8, 0.5)
    ]
    arrays = [rng.random([sizes[v] for v in scope]) for scope in scopes]
    arrays[1] = arrays[1] * (arrays[1] > 0.3)
    keep = tuple(
        v for v in sorted({*scopes[0], *scopes[1]}) if rng.random() < rng.choice([0.2, 0.9])
    )
    tables = (
        Table(scope, Cells(np.asarray(array))) for scope, array in zip(scopes, arrays, strict=True)
    )
    graph, found = FactorGraph(tuple(map(int, sizes)), tuple(tables)), []
    for threads in (1, 3):
        token = limits.set(limits.get()._replace(threads=threads))
        found.append(plain(solve.sum_product(Planner(graph), Findings(), keep))[0])
        limits.reset(token)
    free = math.prod(size for v, size in enumerate(sizes) if v not in (*scopes[0], *scopes[1]))
    expected = np.einsum(arrays[0], scopes[0], arrays[1], scopes[1], keep, optimize=True)
    assert np.array_equal(*found)
    np.testing.assert_allclose(found[0], free * expected, rtol=1e-10)


@pytest.mark.slow
def test_the_cost_is_said_first_and_the_answers_are_the_same(caplog):
    model = pgm.parse(GRID)
    whole = model.marginals()["X[7,7]"]["T"], model.log_partition(), model.ask("P(X[1,1], X[9,9])")
    with pgm.limits(memory="0.8M"):
        assert model.marginals()["X[7,7]"]["T"] == pytest.approx(whole[0], rel=1e-12)
        assert model.log_partition() == pytest.approx(whole[1], rel=1e-12)
        np.testing.assert_allclose(model.ask("P(X[1,1], X[9,9])").values, whole[2].values)
    assert "slices" in caplog.text


@pytest.mark.slow
def test_counts_are_exact_in_slices(caplog):
    pairs = "constraint not (X[i,j] and X[i,j+1]) constraint not (X[j,i] and X[j+1,i])"
    model = pgm.parse(f"var X[1..15, 1..15] for i in 1..15 {{ for j in 1..14 {{ {pairs} }} }}")
    whole = model.count()
    with pgm.limits(memory="0.9M"):
        assert model.count() == whole > 2**100
    assert "slices" in caplog.text


@pytest.mark.slow
def test_what_would_take_too_long_is_refused():
    pairs = "".join(
        f"factor(X[{i}], X[{j}]) = TT: 2 else: 1 "
        for i, j in itertools.combinations(range(1, 47), 2)
    )
    with pytest.raises(pgm.TooLarge, match=r"In slices it would take over .* hours"):
        pgm.parse(f"var X[1..46] {pairs}").log_partition()


def peak(job):
    vars(drive._kept).clear()
    tracemalloc.start()
    try:
        return job(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_slightly_larger_job_reuses_the_buffer_within_the_budget():
    def buffer_of(length):
        return drive.new_buffer(SimpleNamespace(length=length, purpose=MARGINALS))

    vars(drive._kept).clear()
    assert np.shares_memory(buffer_of(1_000_000), buffer_of(1_200_000))
    with pgm.limits(memory="8M"):
        assert buffer_of(1_000_000).base.nbytes <= 2**23


def test_munin1_and_linkage_24_within_64_mb(corpus):
    case = json.loads((corpus / "networks" / "answers" / "munin1.json").read_text())["cases"][-1]
    other = json.loads((corpus / "uai" / "answers.json").read_text())["linkage_24.uai.gz"]
    for path, answers in (("networks/munin1.bif.gz", case), ("uai/linkage_24.uai.gz", other)):
        model = pgm.load(corpus / path)
        model.marginals(answers["evidence"])  # loads the kernels
        with pgm.limits(memory="64M"):
            model = pgm.load(corpus / path)
            found, most = peak(partial(model.marginals, answers["evidence"]))
            total = model.log_partition(answers["evidence"]) / math.log(10)
        assert most < 1.1 * 2**26
        assert total == pytest.approx(
            answers.get("log10_z", answers.get("log10_evidence")), abs=1e-9
        )
        for name, states in answers["marginals"].items():
            assert {state: found[name][state] for state in states} == pytest.approx(
                states, abs=1e-9
            )


@pytest.mark.slow
def test_threads_give_the_same_bytes(tmp_path):
    (path := tmp_path / "grid.bn").write_text(GRID)
    words = ["marginals", path, "--memory", "0.8M"]
    assert cli_json(*words, "--jobs", 3) == cli_json(*words, "--jobs", 1) == cli_json(*words)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_a_dask_cluster_gives_the_same_answers(tmp_path, robot):
    from distributed import Client, LocalCluster

    (path := tmp_path / "grid.bn").write_text(GRID)
    words, frame = ["marginals", path, "--memory", "0.8M"], robot.sample(70_000, seed=1)
    jobs = [
        lambda: robot.predict(frame, "Wet").to_numpy().tolist(),
        lambda: biasvar.predictions(robot, frame[:300], "Wet", 1, 300),
    ]
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        assert cli_json(*words, "--scheduler", cluster.scheduler_address) == cli_json(*words)
        with Client(cluster) as client, pgm.parallel(client.get_executor(pure=False)):
            away = [job() for job in jobs]
    assert away == [job() for job in jobs]
    assert "not both" in cli(*words, "--jobs", 2, "--scheduler", "x", status=2).stderr
