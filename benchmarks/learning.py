"""Learning, bootstrapping and predicting on alarm, beside pyAgrum."""

import functools
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pyagrum
from common import CORPUS, best_time, print_head, print_row, to_pyagrum

import pgm
from pgm.plugins import biasvar

TARGET, STATE, EVIDENCE = "HYPOVOLEMIA", "TRUE", {"BP": "LOW", "CVP": "HIGH"}
QUERY = 'P(HYPOVOLEMIA="TRUE" | BP=LOW, CVP=HIGH)'


def their_fit(peer, data):
    learner = pyagrum.BNLearner(data, peer)
    learner.useSmoothingPrior(1)
    return learner.learnParameters(peer.dag())


def their_answer(network):
    inference = pyagrum.LazyPropagation(network)
    inference.setEvidence(EVIDENCE)
    return inference.posterior(TARGET)[{TARGET: STATE}]


def their_bootstrap(peer, frame, path):
    """One learner, whose rows are weighted anew for each replicate: far faster than reloading."""
    frame.to_csv(path, index=False)
    learner, generator, answers = pyagrum.BNLearner(str(path), peer), np.random.default_rng(1), []
    learner.useSmoothingPrior(1)
    for _ in range(200):
        weights = np.bincount(generator.integers(len(frame), size=len(frame)), None, len(frame))
        for row, weight in enumerate(weights.tolist()):
            learner.setRecordWeight(row, weight)
        answers.append(their_answer(learner.learnParameters(peer.dag())))
    return np.std(answers, ddof=1)


def their_plain_bootstrap(peer, frame):
    samples = (frame.sample(frac=1, replace=True, random_state=seed) for seed in range(200))
    return np.std([their_answer(their_fit(peer, sample)) for sample in samples], ddof=1)


def their_predictions(peer, frame):
    inference, found = pyagrum.LazyPropagation(peer), []
    inference.addTarget(TARGET)
    codes = frame.drop(columns=TARGET).apply(lambda column: column.cat.codes)
    for row in codes.to_dict("records"):
        inference.updateEvidence(row)
        found.append(inference.posterior(TARGET).toarray())
    return np.array(found)


def race(label, ours, theirs, tolerance):
    ours()
    mine, found = best_time(lambda _: ours())
    start = time.perf_counter()
    expected = theirs()
    other = time.perf_counter() - start
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=1e-12)
    print_row(label, f"{mine:.3f}", f"{other:.2f}", f"{other / mine:,.1f}")


def main(folder):
    model = pgm.load(CORPUS / "networks" / "alarm.bif.gz")
    peer, path = to_pyagrum(model), folder / "rows.csv"
    model.sample(1_000_000, seed=1).to_csv(path, index=False)
    print_head("Job", "pgm, s", "pyAgrum, s", "ratio")
    race(
        "read and fit 1,000,000 rows",
        lambda: pgm.learn(model, path, prior=1).ask(QUERY),
        lambda: their_answer(their_fit(peer, str(path))),
        1e-9,
    )
    frame = model.sample(10_000, seed=2)
    for label, theirs in (
        ("resampled", functools.partial(their_plain_bootstrap, peer, frame)),
        ("reweighted", functools.partial(their_bootstrap, peer, frame, path)),
    ):
        race(
            f"200 replicates of 10,000 rows, {label}",
            functools.partial(lambda f: biasvar.query(model, f, QUERY, 1).standard_error, frame),
            theirs,
            0.25,  # two estimates from 200 replicates each
        )
    frame = model.sample(100_000, seed=3)
    race(
        "predict 100,000 rows",
        lambda: model.predict(frame, TARGET).to_numpy(),
        lambda: their_predictions(peer, frame),
        1e-9,
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", pgm.InputWarning)  # of rows with no data
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
