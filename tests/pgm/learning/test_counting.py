"""Counting rows into the cells of tables, under one weighting or many."""

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm_solvers.learning import fit
from pgm_solvers.runtime.jit import tier as current


@pytest.mark.parametrize("weightings", [1, 3])
@pytest.mark.parametrize("shape", [(1, 127), (1, 128), (2, 64), (16, 16), (128, 256)])
def test_each_row_adds_its_weight_to_its_cell(tier, shape, weightings):
    generator = np.random.default_rng(0)
    parents, children = (np.append(generator.integers(n, size=50), n - 1) for n in shape)
    children[:5] = -1
    states = {name: list(map(str, range(n))) for name, n in zip("AB", shape, strict=True)}
    frame = pd.DataFrame({"A": parents, "B": children}).astype(str).replace("-1", "")
    weights = generator.random((weightings, len(frame)))
    found = pgm.encode(pgm.network([("A", "B")], states), frame).fit(weights).counts["B"]
    expected = np.zeros((weightings, *shape))
    for row in range(5, len(frame)):
        expected[:, parents[row], children[row]] += weights[:, row]
    assert (found == expected).all()


def test_one_fit_to_complete_rows_never_calls_for_compiled_code(monkeypatch):
    data = pgm.encode(pgm.parse("arcs A -> B"), pd.DataFrame({"A": list("xy"), "B": list("uv")}))
    fitter = data._learner.fitter
    monkeypatch.delattr(fit, "_add_rows")
    monkeypatch.setattr(current, "expect", pytest.fail)
    with current.using("numba"):
        assert fitter.count(np.ones((1, 2))).sum() == 4
