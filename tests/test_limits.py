"""What is past a limit is refused before the work is done, and what is within it is not refused."""

import tracemalloc
import warnings
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from running import cli

import pgm
from pgm.editing import drafts
from pgm.language.reading import forecast
from pgm.language.reading.reader import StatementReader
from pgm_solvers.runtime.jit import tier as current


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("for i in 1..3000 { for j in 1..3000 { P(X[i,j]) = 0.5 } }", "5,000,000 items"),
        ("for i in 1..1500 { for j in 1..1500 { P(X[i,j]) = 0.5 } }", "2,000,000 variables"),
        ("for i in 1..4000 { for j in 1..i { constraint A } }", "5,000,000 items"),
        ("for i in 1..4000 { P(X[i] | X[0..i-1]) = ? }", "5,000,000 items"),
        ("for i in 1..300 { for j in i..300 { for k in 1..j { var X[i,j,k] } } }", "items"),
        ("for i in 1..1200000 { var X[i] } for i in 1..1200000 { var Y[i] }", "variables"),
        ("var X[1..1500, 1..1500]", "2,000,000 variables"),
    ],
)
def test_the_bounds_alone_show_that_a_model_is_too_large(text, limit, monkeypatch):
    monkeypatch.setattr(StatementReader, "block", lambda *_: pytest.fail("it was unrolled"))
    with pytest.raises(pgm.TooLarge, match=limit):
        pgm.parse(text)


@pytest.mark.parametrize(
    ("text", "variables"),
    [
        ("for i in 1..6 { for j in i+1..6 { P(X[i,j]) = 0.5 } }", 15),
        ("for i in 1..5 { for j in 1..5 { var X[i+j], Y[j] } }", 14),
        ('for i in 1..5 { arcs X[i] -> "X"[i+1] } var X[1..6]', 6),
        ("for i in 1..4 { var X[i, 1..i] }", 10),
    ],
)
def test_the_forecast_is_never_too_high(text, variables, monkeypatch):
    monkeypatch.setattr(forecast, "MAX_VARIABLES", variables)
    assert len(pgm.parse(text).variables) == variables


@pytest.mark.parametrize("rows", ["else: 0.3", "only, " * 70 + "T: 0.3  " + "*, " * 70 + "F: 0.3"])
def test_variables_with_one_state_do_not_make_a_table_large(rows, caplog):
    model = pgm.parse(
        "var U[1..70] in {only}  for i in 1..70 { P(U[i]) = [1] }  P(A) = 0.5  "
        f"P(Y | U[1..70], A) = {rows}  arcs U[1] -> Y"
    )
    assert model.probability("Y", exact=True) == Fraction(3, 10)
    assert "leaves out 70 that have one state" in caplog.text


@pytest.fixture
def builds(monkeypatch):
    """The number of statements in each model that the REPL builds."""
    sizes, build = [], drafts.build
    monkeypatch.setattr(
        drafts, "build", lambda said, *rest: sizes.append(len(said)) or build(said, *rest)
    )
    return sizes


CHAIN = ["P(X0) = 0.5", *(f"P(X{i} | X{i - 1}) = T: 0.9 F: 0.2" for i in range(1, 200))]


@pytest.mark.parametrize("lines", [CHAIN, CHAIN[::-1], CHAIN * 2], ids=["down", "up", "twice"])
def test_a_script_does_not_build_its_model_at_every_line(lines, builds):
    assert "0.666667" in cli("repl", input="\n".join([*lines, "P(X199=T)"])).stdout
    assert sum(builds) <= 2 * len(CHAIN)


def test_a_fault_in_a_run_of_statements_stops_a_script_at_its_line(tmp_path, builds):
    lines = [*CHAIN[:150], "P(X3) = 1.5", "P(X3) = 0.5", *CHAIN[150:]]
    (script := tmp_path / "s.pgm").write_text("\n".join(lines))
    done = cli("run", script, "--echo", status=1)
    assert "s.pgm:151:9: error: this probability is more than 1" in done.stderr
    assert done.stdout.endswith(f"{CHAIN[149]}\n\npgm> P(X3) = 1.5\n")
    assert len(builds) < 20


def test_undo_takes_back_one_statement_of_a_run():
    done = cli("repl", input="\n".join([*CHAIN[:3], "undo", "show"]))
    assert f"Took back: {CHAIN[2]}" in done.stderr
    assert ("X1" in done.stdout, "X2" in done.stdout) == (True, False)


def rows_of(parents):
    names = [f"X[{i}]" for i in range(1, parents + 1)]
    draws = np.random.default_rng(0).random((20, parents + 1)) < 0.5
    return pd.DataFrame(np.where(draws, "T", "F"), columns=[*names, "Y"])


JOBS = {
    "learn": lambda model, rows: pgm.learn(model, rows).to_text(),
    "gaps": lambda model, rows: pgm.learn(model, rows.mask(np.eye(*rows.shape, dtype=bool))),
    "hidden": lambda model, rows: pgm.learn(model, rows, hidden="X[1]"),
    "table": lambda model, rows: model.table("Y"),
    "joint": lambda model, rows: model.query(*model.variables, exact=True),
}


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize(
    "parents", [pytest.param(n, marks=pytest.mark.slow) for n in (9, 11, 12, 13)] + [18]
)
def test_no_job_takes_much_more_than_its_budget(job, parents):
    def prepared(count):
        causes = f"X[1..{count}]"
        text = f"for i in 1..{count} {{ P(X[i]) = 0.3 }} P(Y | {causes}) = noisy_or({causes}: 0.5)"
        return pgm.parse(text), rows_of(count)

    with warnings.catch_warnings(action="ignore"), current.using("numpy"):
        JOBS[job](*prepared(2))  # This imports whatever the job needs.
        arguments = prepared(parents)
        tracemalloc.start()
        try:
            with pgm.limits(memory="1M"), suppress(pgm.TooLarge):
                JOBS[job](*arguments)
            assert tracemalloc.get_traced_memory()[1] <= 1.5 * 2**20
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize("memory", [1, 100, 1000, "4K", "16K"])
def test_a_tiny_budget_gives_the_answer_or_a_refusal(corpus, tier, memory):
    model = pgm.load(corpus / "networks" / "alarm.bif.gz")
    with suppress(pgm.TooLarge, pgm.TimedOut):
        with pgm.limits(memory=memory, timeout=3):
            found = model.marginals()
        assert found == model.marginals()


def test_a_list_in_the_place_of_a_name_is_an_error(robot):
    with pytest.raises(pgm.Error, match="one string, not by a list"):
        robot.query(["Rains", "Wet"])


@pytest.mark.parametrize("statement", ["P(V[t] | Q) = ?", "define V[t] = not Q", "constraint Q"])
def test_a_name_that_every_pass_misses_is_searched_for_once(statement, monkeypatch):
    searches = []
    monkeypatch.setattr("pgm.language.names.nearest", lambda *words: searches.append(words))
    with pytest.raises(pgm.Error, match="no variable named Q"):
        pgm.parse(f"for t in 1..50 {{ var U[t]  {statement} }}")
    assert len(searches) == 1
