"""The strengths of arcs, and cross-validation that repeats the search."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from running import cli, cli_json

import pgm
from pgm.plugins import biasvar


@pytest.fixture(scope="module")
def lawns():
    return pgm.load("sprinkler").sample(1000, seed=1).assign(Noise=list("ab") * 500)


def test_true_arcs_are_strong_and_only_the_collider_is_directed(lawns):
    table = biasvar.arcs(lawns, replicates=10)
    found = {(parent, child): numbers for parent, child, *numbers in table.itertuples(index=False)}
    assert found["Rain", "WetGrass"] == found["Sprinkler", "WetGrass"] == [1, 1]
    assert found["Cloudy", "Rain"] == [1, 0.5]
    assert all(strength < 0.5 for pair, (strength, _) in found.items() if "Noise" in pair)
    with ThreadPoolExecutor(2) as pool, pgm.parallel(pool):
        assert biasvar.arcs(lawns.iloc[:, ::-1], replicates=10).equals(table)
    assert biasvar.arcs(lawns, 3, tiers="Cloudy < *")["direction"][:4].tolist() == [1] * 4


def test_counts_are_resampled_as_rows_and_no_arc_gives_no_row():
    counts = pd.DataFrame({"A": list("TTFF"), "B": list("TFTF"), "n": [900, 100, 100, 900]})
    assert biasvar.arcs(counts, 5, counts="n")["strength"].tolist() == [1]
    assert biasvar.arcs(counts, 2, counts="n", max_parents=0).shape == (0, 4)


def test_a_search_on_all_the_rows_finds_skill_in_noise_and_one_in_each_fold_does_not():
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(40, 40))).add_prefix("x")
    options = {"score": "aic", "restarts": 0, "forbid": [(f"x{v}", "*") for v in range(1, 40)]}
    found = biasvar.cross_validate_discovery(frame, "x0", folds=5, **options)
    honest, flattering = found.scores["log_loss"]
    assert flattering < found.baseline.log_loss < honest == found.nested.log_loss
    assert found.selection_bias > 0.03


def test_each_fold_cuts_the_numbers_by_its_own_rows():
    frame = pd.DataFrame({"X": np.arange(20) ** 2 / 7, "Y": list("aababaaabbabbbbabbba")})
    options = {"method": "naive", "target": "Y", "bins": 3}
    losses = []
    for row in frame.index:
        model = pgm.discover(frame.drop(row), prior=1, **options)
        losses.append(-np.log(model.predict(frame[row : row + 1], "Y")[frame["Y"][row]]))
    found = biasvar.cross_validate_discovery(frame, folds=None, **options)
    assert found.nested.log_loss == pytest.approx(np.mean(losses))


def test_the_auc_and_the_baseline_by_their_definitions():
    frame = pd.DataFrame({"X": list("pppqqqrrrr"), "Y": list("TTFTFFTFFF")})
    model = pgm.parse("arcs X -> Y")
    chances = [
        pgm.learn(model, frame.drop(row), prior=1).predict(frame, "Y")["T"][row]
        for row in frame.index
    ]
    have, lack = (np.compress(frame["Y"] == state, chances) for state in "TF")
    wins = [
        np.sign(round(one - other, 9)) / 2 + 0.5 for one, other in itertools.product(have, lack)
    ]
    found = biasvar.compare(model, frame, "Y", priors=[1], folds=None)
    assert found.nested.auc == pytest.approx(np.mean(wins))
    assert found.nested.accuracy == 1 - found.nested.error_rate
    assert found.baseline.log_loss == pytest.approx(-0.4 * np.log(0.35) - 0.6 * np.log(0.55))
    assert (found.baseline.auc, found.baseline.accuracy) == (0.5, 0.6)


def test_a_model_with_no_inputs_has_an_auc_of_a_half():
    frame = pd.DataFrame({"Y": ["no", "yes"] * 20})
    assert biasvar.cross_validate(pgm.parse("P(Y) = ?"), frame, "Y").auc == 0.5


def test_a_copy_of_the_target_draws_a_warning(lawns):
    leaky = lawns[:200].assign(Dry=lawns["Rain"].map({"T": "no", "F": "yes"}))
    with pytest.warns(pgm.InputWarning, match="Rain can be read off Dry"):
        biasvar.cross_validate_discovery(leaky, "Rain", folds=2, method="tree")


def test_the_commands(lawns, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lawns.to_csv("lawns.csv", index=False)
    text = cli(
        "biasvar", "lawns.csv", "--arcs", "--replicates", 3, "--plot", "a.dot", "-o", "a.csv"
    ).stdout
    assert "Cloudy -- Rain" in text
    assert "penwidth=5" in (tmp_path / "a.dot").read_text()
    assert list(pd.read_csv("a.csv")) == ["parent", "child", "strength", "direction"]
    searched = ["--target", "Rain", "--folds", 2, "--method", "tan"]
    [found] = cli_json("crossval", "lawns.csv", "--discover", *searched)
    assert found["nested"]["auc"] > 0.8 > found["baseline"]["auc"]
    assert cli_json("crossval", "lawns.csv", *searched) == [found]
    for words, message in (
        (["biasvar", "sprinkler", "lawns.csv", "--arcs"], "no MODEL"),
        (["biasvar", "lawns.csv"], "DATA and --arcs"),
        (["biasvar", "lawns.csv", "--arcs", "--level", "0.9"], "--level does not go"),
        (["biasvar", "sprinkler", "lawns.csv", "--bins", "3"], "--bins needs --arcs"),
        (["crossval", "sprinkler", "lawns.csv", *searched], "--method needs --discover"),
        (["crossval", "sprinkler", "--target", "Rain"], "DATA"),
    ):
        assert message in cli(*words, status=2).stderr
