"""`discover` and `score` as users meet them: in Python, on the command line and in the REPL."""

import itertools
import json
import math
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from running import cli, cli_json

import pgm
from pgm_solvers.runtime.progress import watcher

pytestmark = pytest.mark.filterwarnings("ignore:.*had no data")

CHAIN = pd.DataFrame(itertools.product("TF", repeat=3), columns=list("ABC"))
CHAIN["n"] = [36, 9, 1, 4, 4, 1, 9, 36]


def arcs(model):
    return {(parent, name) for name in model.variables for parent in model.parents(name)}


def links(pairs):
    return set(map(frozenset, pairs))


@pytest.fixture
def chain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CHAIN.to_csv("chain.csv", index=False)
    return "chain.csv", "--counts", "n"


@pytest.fixture(scope="module")
def robots():
    return pgm.load("rusty_robot").sample(3000, seed=1)


@pytest.mark.parametrize("method", ["search", "exact"])
@pytest.mark.parametrize(
    ("knowledge", "bic", "has"),
    [
        ({}, -163.376, set()),
        ({"require": [], "forbid": [], "tiers": []}, -163.376, set()),
        ({"forbid": [("B", "A")]}, -163.376, {("A", "B"), ("B", "C")}),
        ({"tiers": [["C"], "*"]}, -163.376, {("C", "B"), ("B", "A")}),
        ({"tiers": "B < A, C"}, -163.376, {("B", "A"), ("B", "C")}),
        ({"require": [("A", "C")]}, -167.981, {("A", "C")}),
        ({"require": "C <- A", "start": "B -> A"}, -167.981, {("A", "C")}),
        ({"forbid": "A -- B"}, -188.174, set()),
        ({"max_parents": 0}, -214.852, set()),
    ],
)
def test_the_best_graph_under_each_constraint(method, knowledge, bic, has):
    model = pgm.discover(CHAIN, method, counts="n", **knowledge)
    assert pgm.score(model, CHAIN, counts="n") == pytest.approx(bic, abs=1e-3)
    assert arcs(model) >= has


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"require": [("A", "B")], "forbid": [("A", "B")]},
            "A -> B is both required and forbidden",
        ),
        ({"require": "A -> B -> C -> A"}, "cycle: A -> B -> C -> A"),
        ({"require": [("A", "A")]}, "A -> A is a cycle"),
        ({"require": "A -- B"}, "needs a direction"),
        ({"require": "B -> A", "tiers": ["A", "B"]}, "B -> A is required, but .* tier"),
        ({"require": "A -> C <- B", "max_parents": 1}, "limit is 1: A -> C and B -> C"),
        ({"require": "A -> C <- B", "method": "tree"}, "cannot have A -> C and B -> C"),
        ({"require": "A -> C", "method": "naive", "target": "C"}, "cannot have A -> C"),
        ({"require": "A -> B", "ignore": "B"}, "B, but that column is left out"),
        ({"require": "A-"}, "in quotes"),
        ({"require": [("A", "B", "C")]}, "a pair"),
        ({"forbid": [("A", "Bb")]}, "no column Bb. Did you mean B"),
        ({"start": "A -> B", "forbid": "* -> B"}, "starting graph has A -> B"),
        ({"start": "A -> B -> C", "require": "C -> A"}, "cycle"),
        ({"start": "A -> B", "method": "pc"}, "start is for"),
        ({"tiers": "A, B < B"}, "B is in two tiers"),
        ({"tiers": "A > B"}, "one tier"),
        ({"method": "tan"}, "needs a target"),
        ({"method": "hc"}, "no method named hc"),
        ({"method": "pc", "alpha": 5}, "between 0 and 1"),
        ({"alpha": 0.01}, "makes none"),
        ({"score": "loglik"}, "every pair"),
        ({"size": 10}, "not of bic"),
        ({"max_parents": -1}, "at least 0"),
        ({"target": "A", "ignore": ["A"]}, "target A is left out"),
        ({"ignore": "A,B,C"}, "no column .* can be a variable"),
        ({"prior": -1}, "prior must be"),
    ],
)
def test_contradictions_and_slips_are_named(options, message):
    with pytest.raises(pgm.Error, match=message):
        pgm.discover(CHAIN, counts="n", **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "naive", "target": "C", "forbid": "C -> A"}, "would have C -> A"),
        ({"method": "tan", "target": "C", "max_parents": 1}, "plain naive Bayes"),
        ({"method": "pc", "tiers": "A, C < B"}, "doubt the direction of A -> B and C -> B"),
        ({"method": "pc", "max_parents": 0}, "limit on parents"),
        ({"tiers": "C < A", "require": "A -> B -> C"}, "A -> B -> C leads back"),
    ],
)
def test_where_knowledge_bends_a_method_that_is_said(options, message):
    with pytest.warns(pgm.InputWarning, match=message):
        pgm.discover(CHAIN, counts="n", **options)


def test_shares_are_no_counts():
    with pytest.raises(pgm.Error, match="add up to 1, but"):
        pgm.discover(CHAIN.assign(n=CHAIN["n"] / 100), counts="n")


def test_an_independent_column_stays_with_no_arcs():
    both = pd.concat([CHAIN.assign(D=state, E="same") for state in "xy"])
    for method in ("search", "exact", "pc"):
        model = pgm.discover(both, method, counts="n")
        assert set(model.variables) == set("ABCDE")
        assert links(arcs(model)) == links(["AB", "BC"])


@pytest.mark.parametrize("method", ["search", "exact", "pc", "tree", "tan", "naive"])
def test_the_order_of_the_columns_makes_no_difference(robots, method):
    frame = robots[:400].mask(np.random.default_rng(1).random((400, 5)) < 0.05)
    one, other = (
        pgm.discover(each, method, target="Wet", prior=1) for each in (frame, frame.iloc[:, ::-1])
    )
    assert one.to_text() == other.to_text()


def test_the_executor_makes_no_difference(robots):
    alone = pgm.discover(robots, seed=5).to_text()
    with ThreadPoolExecutor(2) as pool, pgm.parallel(pool):
        assert pgm.discover(robots, seed=5).to_text() == alone


@pytest.mark.parametrize("method", ["search", "pc"])
def test_gaps_are_used_though_no_row_is_whole(robots, method):
    frame = robots.mask(np.arange(len(robots))[:, None] % 5 == np.arange(5))
    assert pgm.discover(frame, method, prior=1).cpdag() == pgm.load("rusty_robot").cpdag()


def test_a_column_that_is_seldom_seen_keeps_its_link(robots):
    frame = robots.assign(Rusty=robots["Rusty"].mask(np.arange(len(robots)) % 10 > 0))
    assert {"Wet", "Rusty"} in links(arcs(pgm.discover(frame, prior=1)))


def test_a_timeout_or_ctrl_c_gives_the_best_graph_so_far(robots):
    def interrupt(items, total, label):
        if label == "Restarts":
            raise KeyboardInterrupt
        return items

    token = watcher.set(interrupt)
    with pytest.warns(pgm.InputWarning, match="best graph so far"):
        model = pgm.discover(robots, "exact")
    watcher.reset(token)
    assert {"Wet", "Rusty"} in links(arcs(model))
    with pgm.limits(timeout=1e-9), pytest.warns(pgm.InputWarning, match="best graph so far"):
        model = pgm.discover(robots, require="Wet -> Rusty")
    assert arcs(model) == {("Wet", "Rusty")}
    assert 0 < model.probability("Rusty") < 1
    with pgm.limits(timeout=1e-9), pytest.raises(pgm.TimedOut):
        pgm.discover(robots, "pc")


def test_too_large_a_proof_is_refused_with_a_forecast():
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(50, 40)))
    with pytest.raises(pgm.TooLarge, match=r"40 variables .* about [0-9,]+ hours and .* TB"):
        pgm.discover(frame, "exact")
    with pgm.limits(memory="1M"), pytest.raises(pgm.TooLarge, match="memory budget"):
        pgm.discover(frame.iloc[:, :18], "exact")


def test_scores_by_hand():
    coin, tosses = pgm.parse("P(Coin) = 0.01"), pd.DataFrame({"Coin": list("TTTF")})
    fit = 3 * math.log(3 / 4) + math.log(1 / 4)
    expected = {"loglik": fit, "bic": fit - math.log(2), "aic": fit - 1, "k2": math.log(1 / 20)}
    for name, value in (expected | {"bdeu": math.log(15 / 384)}).items():
        assert pgm.score(coin, tosses, name) == pytest.approx(value)
    assert pgm.score(coin, tosses, "bdeu", size=2) == pytest.approx(expected["k2"])


def test_scores_with_gaps_shared_tables_and_sequences():
    frame = pd.DataFrame({"A": ["T", "T", "F", None], "B": ["T", "F", "F", "T"]})
    model = pgm.parse("arcs A -> B")
    fit = pgm.learn(model, frame).log_likelihood(frame)
    assert pgm.score(model, frame, "aic") == pytest.approx(fit - 3)
    with pytest.raises(pgm.Error, match="no formula"):
        pgm.score(model, frame, "k2")
    tied = pgm.parse("table Coin = ?  P(A) = Coin  P(B) = Coin")
    assert pgm.score(tied, frame[:3], "aic") == pytest.approx(6 * math.log(0.5) - 1)
    markov = pgm.parse("for t in 1.. { arcs X[t-1] -> X[t] }")
    assert pgm.score(markov, pd.DataFrame({"X": list("ababab")})) == pytest.approx(
        -1.5 * math.log(6)
    )


def test_the_report_says_what_the_data_do_not_direct(chain):
    text = cli("discover", *chain, "-o", "found.bn", "--plot", "found.dot").stdout
    assert "BIC: -163.376" in text
    assert "do not direct 2 arcs, which may point either way:\n  A -- B, B -- C" in text
    assert "no proof of cause" in text
    assert cli_json("score", "found.bn", *chain, "--score", "bic")[0]["value"] == pytest.approx(
        -163.376, abs=1e-3
    )
    assert list(cli_json("score", "found.bn", *chain)[0]) == ["log_likelihood"]
    [found] = cli_json(
        "discover", *chain, "--method", "exact", "--forbid", "B->A", "--start", "A -> C"
    )
    assert (found["optimal"], found["finished"]) == (True, True)
    assert found["cpdag"]["assumed"] == found["arcs"] == [["A", "B"], ["B", "C"]]
    [stopped] = cli_json(
        "discover", *chain, "--method", "exact", "--timeout", "1e-9", "--start", "found.bn"
    )
    assert (stopped["optimal"], stopped["finished"], len(stopped["arcs"])) == (False, False, 2)


def test_a_pipe_gets_the_model_under_the_report(chain):
    text = cli("discover", *chain).stdout
    assert text.startswith("# Read 8 rows of chain.csv, which count as 100.")
    assert pgm.parse(text).probability("A and B") == pytest.approx(0.45)


def test_the_repl_takes_the_model_as_a_new_one(chain, tmp_path):
    (tmp_path / "mine.bn").write_text("P(Coin) = 0.5")
    lines = [
        "biasvar chain.csv --counts n --arcs --replicates 2",
        "load mine.bn",
        "discover chain.csv --counts n --require 'A -> B'",
        "expect P(B=T | A=T) == 0.9",
        "save",
        "undo",
        "expect P(Coin=T) == 0.5",
    ]
    result = cli("repl", input="\n".join(lines), status=1)
    assert result.stdout.count("ok: ") == 2
    assert re.findall("error: .*", result.stderr) == [
        "error: this model has no file of yours yet. Name one: save my_model.bn."
    ]


@pytest.mark.parametrize(
    "name",
    ["asia", "sachs", "child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts", "andes"],
)
def test_the_corpus(corpus, name):
    answers = json.loads((corpus / "structure" / "answers.json").read_text())[name]
    frame = pd.read_csv(
        corpus / "structure" / answers["file"], dtype="category", keep_default_na=False
    )
    true = pgm.network(
        answers["true_arcs"], {name: list(frame[name].cat.categories) for name in frame}
    )
    for score, value in answers["true_scores"].items():
        assert pgm.score(true, frame, score) == pytest.approx(value, abs=1e-6)
    tree = pgm.discover(frame, "tree")
    assert pgm.score(tree, frame, "loglik") == pytest.approx(answers["tree_loglik"], abs=1e-5)
    found = pgm.discover(frame, restarts=0 if name == "andes" else None)
    assert pgm.score(found, frame) >= answers.get("optimal_bic", answers["best_bic"]) - 1e-6
    if "optimal_bic" in answers:
        assert pgm.score(pgm.discover(frame, "exact"), frame) == pytest.approx(
            answers["optimal_bic"], abs=1e-6
        )
    if "pc_skeleton" in answers:
        [report] = cli_json("discover", corpus / "structure" / answers["file"], "--method", "pc")
        assert links(report["arcs"]) == links(answers["pc_skeleton"])
