"""`pgm.Classifier`, as scikit-learn uses it."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import pgm

pytest.importorskip("sklearn")
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def robots():
    frame = pgm.load("rusty_robot").sample(400, seed=1).astype(str)
    return frame.drop(columns="Wet"), frame["Wet"]


def test_it_passes_the_estimator_checks():
    from sklearn.utils.estimator_checks import check_estimator

    results = check_estimator(pgm.Classifier(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


def test_naive_bayes_is_scikit_learns():
    from sklearn.naive_bayes import CategoricalNB

    generator = np.random.default_rng(0)
    x, y = generator.integers(3, size=(90, 4)), generator.choice([10, 9, 200], 90)
    priors = (np.unique(y, return_counts=True)[1] + 1) / 93
    theirs = CategoricalNB(class_prior=priors).fit(x, y)
    ours = pgm.Classifier(method="naive").fit(x, y)
    assert ours.classes_.tolist() == [9, 10, 200]
    assert ours.predict_proba(x) == pytest.approx(theirs.predict_proba(x))


def test_pipelines_grids_and_pickles():
    from sklearn.datasets import load_iris
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    x, y = load_iris(return_X_y=True)
    choices = {"classifier__bins": [2, 3], "classifier__method": ["tan", "search"]}
    grid = GridSearchCV(make_pipeline(StandardScaler(), pgm.Classifier()), choices, cv=3).fit(x, y)
    assert grid.best_params_["classifier__bins"] == 3
    assert grid.best_score_ > 0.9
    stored = pickle.dumps(grid.best_estimator_)
    assert b"pgm.api" not in stored
    assert (pickle.loads(stored).predict(x) == grid.predict(x)).all()


def test_a_given_model_keeps_its_arcs_and_reads_other_spellings(robots):
    x, y = robots
    robot = pgm.load("rusty_robot")
    expected = pgm.learn(robot, x.assign(Wet=y), prior=1).predict(x, "Wet")
    fitted = pgm.Classifier(robot).fit(x, (y == "T").to_numpy())
    assert fitted.target_ == "Wet"
    assert fitted.predict_proba(x) == pytest.approx(expected[["F", "T"]].to_numpy())
    with pytest.raises(pgm.Error, match="which variable is the class"):
        pgm.Classifier(robot).fit(x.drop(columns="Metal"), y.to_numpy())


def test_a_value_that_was_never_seen_is_a_gap_with_a_warning(robots):
    x, y = robots
    fitted = pgm.Classifier().fit(x, y)
    with pytest.warns(pgm.InputWarning, match="never seen Rains=snow"):
        found = fitted.predict_proba(x[:3].assign(Rains="snow"))
    assert found == pytest.approx(fitted.predict_proba(x[:3].assign(Rains=None)))


@pytest.mark.parametrize("labels", [("NA", "EU"), ("a", "A"), (1.0, 0.0), ("", "?"), ("=x", "N/A")])
def test_any_labels_come_back_as_they_were(labels):
    x, y = pd.DataFrame({"class": list("pq") * 10}), np.array(labels * 10)
    assert pgm.Classifier().fit(x, y).predict(x).tolist() == y.tolist()


def test_without_scikit_learn_only_the_classifier_is_missing():
    code = (
        "import sys; sys.modules['sklearn'] = None; from pgm import *; import pgm; pgm.Classifier"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "needs scikit-learn. Install pgm-dsl[sklearn]" in result.stderr
