"""Columns of raw numbers are read as the ranges that hold them."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from running import cli

import pgm
from pgm.plugins import biasvar

AGES = 'var Age in {"(0, 18]", "(18, 65]", "(65, 120]"}  P(Age) = ?'


def codes(text, data):
    return pgm.encode(pgm.parse(text), data).codes[:, 0].tolist()


def written(tmp_path, text):
    (path := tmp_path / "data.csv").write_text(text)
    return path


def test_the_cuts_belong_to_the_model(tmp_path):
    fitted = pgm.learn(pgm.parse(AGES), pd.DataFrame({"Age": [5, 18, 40, 70]}))
    pgm.save(fitted, tmp_path / "fitted.bn")
    fitted = pgm.load(tmp_path / "fitted.bn")
    assert fitted.table("Age", exact=True).values.tolist() == [1 / 2, 1 / 4, 1 / 4]
    assert fitted.log_likelihood(pd.DataFrame({"Age": [18]})) == pytest.approx(np.log(1 / 2))


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float32", "object", "category", "string"])
def test_columns_of_every_type(dtype):
    column = pd.Series([0.7, None, 0.1, 0.69, 2, 0.71]).astype(dtype)
    found = codes("var X in ranges(0.1, 0.7, inf)  P(X) = ?", column.to_frame("X"))
    assert found == [1, -1, 0, 0, 1, 1]


def test_numbers_beside_a_cut_are_compared_exactly():
    near = [Fraction(1, 3), 1 / 3, Decimal("0.33333333333333333334"), 2**53, 2**53 + 1]
    model = f"var X in ranges(0, 1/3, {2**53 + 1}, inf)  P(X) = ?"
    assert codes(model, pd.DataFrame({"X": near})) == [1, 0, 1, 1, 2]
    assert codes(model, pd.DataFrame({"X": near[3:]})) == [1, 2]


def test_many_numbers_are_cut_as_pandas_cuts_them(tmp_path):
    ages = np.random.default_rng(1).uniform(1, 120, 5000).round(1)
    expected = pd.cut(ages, [0, 18, 65, 120]).codes.tolist()
    frame = pd.DataFrame({"Age": ages})
    assert codes(AGES, frame) == expected
    assert codes(AGES, written(tmp_path, frame.to_csv())) == expected


def test_a_file_may_mix_numbers_names_and_gaps(tmp_path):
    text = "Age;Id\n17,5;1\n(18,65];2\nNA;3\n;4\n1e2;5\nNaN;6\n18,0;7\n"
    assert codes(AGES, written(tmp_path, text)) == [0, 1, -1, -1, 2, -1, 0]


def test_points_that_may_mark_thousands_draw_a_warning(tmp_path):
    with pytest.warns(pgm.InputWarning, match="If it marks thousands"):
        codes(AGES, written(tmp_path, "Age;Id\n1.500;1\n"))


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("130", r"no range of Age holds 130. Its ranges are \(0, 18\], "),
        ("0", "no range of Age holds 0.*round bracket"),
        ("inf", "no range of Age holds inf"),
        ("4o", "Age has no state 4o"),
    ],
)
def test_a_cell_in_no_range_is_named_with_its_row(tmp_path, cell, message):
    with pytest.raises(pgm.Error, match=f"row 3 of .*column Age: {message}"):
        codes(AGES, written(tmp_path, f"Age\n5\n{cell}\n125\n"))


def test_a_column_that_pandas_has_cut():
    frame = pd.DataFrame({"Age": pd.cut([5, 18, 40, 70], [0.0, 18.0, 65.0, 120.0])})
    assert codes(AGES, frame) == [0, 0, 1, 2]
    fitted = pgm.learn(pgm.parse("P(Age) = ?"), frame)
    assert fitted.probability("Age > 18", exact=True) == Fraction(1, 2)


def test_raw_numbers_give_the_answers_that_their_ranges_give(tmp_path):
    model = pgm.parse(
        "var Age in ranges(0, 18, inf)  P(Age) = uniform  P(Ill | Age) = 5: .2 40: .6"
    )
    pgm.save(model, tmp_path / "model.bn")
    cli("sample", tmp_path / "model.bn", "-n", 40, "--seed", 1, "-o", named := tmp_path / "s.csv")
    raw = pd.read_csv(named)
    raw["Age"] = np.where(raw["Age"] == "[0, 18)", 0, 18) + np.linspace(0, 17, 40)
    assert model.predict(raw, "Ill").equals(model.predict(named, "Ill"))
    assert model.log_likelihood(raw) == model.log_likelihood(named)
    found = biasvar.query(model, raw, "P(Ill=T | Age=42)", replicates=50)
    expected = biasvar.query(model, named, "P(Ill=T | Age >= 18)", replicates=50)
    assert (found.estimate, found.variance) == (expected.estimate, expected.variance)
