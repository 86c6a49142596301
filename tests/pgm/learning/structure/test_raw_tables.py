"""Tables as people save them: what becomes of each column, and how numbers are cut."""

import itertools
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from running import cli, cli_json

import pgm
from pgm.learning.cuts import ranges_for

pytestmark = pytest.mark.filterwarnings("ignore:.*had no data")

ROWS = range(60)


@pytest.fixture
def people():
    ages = [20.5 + (row * 37) % 60 for row in ROWS]
    return pd.DataFrame({"Age": ages, "Retired": ["yes" if age > 50 else "no" for age in ages]})


def treatments(path, *options):
    [report] = cli_json("discover", path, "--prior", "1", *options)
    return {each["name"]: (each["treatment"], each["about"]) for each in report["columns"]}


@pytest.mark.parametrize(
    ("heading", "cells", "treatment", "about"),
    [
        ("PassengerId", [7 * row for row in ROWS], "left out", "an identifier"),
        ("Number", [row + 1 for row in ROWS], "left out", "an identifier"),
        ("Ticket", [f"A/{row}" for row in ROWS], "left out", "an identifier"),
        ("Note", [f"seen on day {row % 50} of the trial" for row in ROWS], "left out", "free text"),
        ("When", [f"2020-01-{row % 30 + 1} {row % 7}:00" for row in ROWS], "left out", "dates"),
        ("Price", [f"${row % 15}.50" for row in ROWS], "left out", "units"),
        ("Blank", ["" for _ in ROWS], "left out", "empty"),
        ("", list(ROWS), "left out", "no heading"),
        ("Paid", [row * row for row in ROWS], "cut", "4 ranges"),
        ("Height", [row / 7 if row % 9 else "NA" for row in ROWS], "cut", "7 gaps"),
        ("Month", [row % 12 for row in ROWS], "kept", "12 states"),
        ("Same", ["x" for _ in ROWS], "kept", "1 state"),
    ],
)
def test_what_becomes_of_a_column(people, tmp_path, heading, cells, treatment, about):
    people.insert(0, heading, cells)
    people.to_csv(path := tmp_path / "people.csv", index=False)
    found = treatments(path)
    assert found[heading][0] == treatment
    assert about in found[heading][1]
    assert (found["Age"][0], found["Retired"][0]) == ("cut", "kept")


def test_python_is_warned_of_what_is_left_out_unasked(people):
    people["id"] = ROWS
    with pytest.warns(pgm.InputWarning, match=r"left out id \(an identifier\)"):
        assert set(pgm.discover(people).variables) == {"Age", "Retired"}
    assert len(pgm.discover(people, ignore="id").variables) == 2
    assert len(pgm.discover(people, bins={"id": 0}).states("id")) == 60


@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_csv(index=False),
        lambda frame: frame.to_csv(),
        lambda frame: frame.to_csv(index=False, sep=";", decimal=","),
        lambda frame: frame.to_csv(index=False, sep="\t", lineterminator="\r\n"),
        lambda frame: "\ufeffA survey,\n,\n" + frame.to_csv(index=False),
        lambda frame: "# ages, in years, by hand\n\n" + frame.to_csv(index=False),
        lambda frame: frame[::-1].iloc[:, ::-1].to_csv(index=False),
    ],
)
@pytest.mark.filterwarnings("ignore:left out")
def test_a_file_however_it_is_saved_gives_the_same_model(people, tmp_path, save):
    (path := tmp_path / "people.csv").write_bytes(save(people).encode())
    model = pgm.discover(path)
    assert model.to_text() == pgm.discover(people).to_text()
    assert model.log_likelihood(path) == pytest.approx(model.log_likelihood(people))


def test_parquet_and_arrow(people, tmp_path):
    import pyarrow

    expected = pgm.discover(people).to_text()
    people.set_index("Age").to_parquet(path := tmp_path / "people.parquet")
    assert pgm.discover(path).to_text() == pgm.discover(pyarrow.table(people)).to_text() == expected
    path.write_text("no table")
    with pytest.raises(pgm.Error, match="as Parquet"):
        pgm.discover(path)


def test_polars(people):
    polars = pytest.importorskip("polars")
    model, frame = pgm.discover(people), polars.from_pandas(people)
    assert pgm.discover(frame).to_text() == pgm.discover(frame.lazy()).to_text() == model.to_text()
    assert model.predict(frame, "Retired").equals(model.predict(people, "Retired"))


def test_a_workbook(people, tmp_path):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(path := tmp_path / "people.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="Blank")
        people.to_excel(book, sheet_name="People", index=False, startrow=2, startcol=1)
        people.to_excel(book, sheet_name="Old")
    with pytest.warns(pgm.InputWarning, match="only the sheet People .* not Old"):
        assert pgm.discover(path).to_text() == pgm.discover(people).to_text()


def test_a_merged_cell_counts_in_each_of_its_rows(people, tmp_path):
    pytest.importorskip("openpyxl")
    people.set_index(["Retired", "Age"]).sort_index().to_excel(path := tmp_path / "merged.xlsx")
    assert pgm.discover(path).to_text() == pgm.discover(people).to_text()


def test_a_comma_that_might_mark_thousands_follows_its_column(tmp_path):
    (path := tmp_path / "sizes.csv").write_text("Size;Big\n1,500;no\n2,25;no\n7,125;yes\n")
    model = pgm.discover(path, bins={"Size": 3})
    assert model.states("Size") == ("(-inf, 2)", "[2, 5)", "[5, inf)")
    assert len(model.predict(path, "Big")) == 3
    path.write_text("Size;Big\n1,500;no\n2;no\n7,125;yes\n")
    with pytest.raises(pgm.Error, match="marks for thousands"):
        pgm.discover(path, bins={"Size": 3})


def test_odd_headings(people, tmp_path):
    frame = people.assign(a=1, b=2).set_axis(["Age,\nyears", "a -> b", "Q", "Q"], axis=1)
    frame.to_csv(path := tmp_path / "odd.csv", index=False)
    options = ["--ignore", "Q", "--require", '"a -> b" -> "Age, years"', "--bins", "Age, years=2"]
    cli("discover", path, *options, "-o", saved := tmp_path / "odd.bn")
    assert pgm.load(saved).parents("Age, years") == ("a -> b",)
    assert pgm.load(saved).predict(path, "a -> b").max(axis=1).min() == 1
    assert "2 columns named Q" in cli("discover", path, status=1).stderr


def test_a_word_among_numbers_is_an_error_with_its_row(people, tmp_path):
    frame = people.astype(object)
    frame.loc[5, "Age"] = "4O"
    frame.to_csv(path := tmp_path / "people.csv", index=False)
    assert "row 7 of" in cli("discover", path, status=1).stderr
    with pytest.raises(pgm.Error, match="4O is no number"):
        pgm.learn(pgm.parse("arcs Age -> Retired"), frame, bins=3)


def test_doubtful_tables_draw_a_warning(people, tmp_path):
    people.to_csv(path := tmp_path / "people.csv", index=False, header=False)
    assert "looks like data" in cli("discover", path).stderr
    with pytest.warns(pgm.InputWarning, match="--counts Freq"):
        pgm.discover(people.assign(Freq=2))
    with pytest.warns(pgm.InputWarning, match="-999 is taken as a number"):
        pgm.discover(people.replace(20.5, -999))


def test_the_saved_model_reads_raw_rows(people, tmp_path):
    pgm.save(pgm.discover(people, bins=2), path := tmp_path / "people.bn")
    assert "var Age in ranges(-inf, 50, inf)" in path.read_text()
    new = pd.DataFrame({"Age": [-3, 49.9, 50, 130]})
    assert pgm.load(path).predict(new, "Retired")["yes"].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("sign", [1, -1])
def test_ties_stay_together_and_apart_from_the_rest(sign):
    frame = pd.DataFrame({"X": sign * np.append(np.zeros(24), np.arange(12) + 0.5)})
    for model in (pgm.discover(frame, bins=3), pgm.learn(pgm.parse("P(X) = ?"), frame, bins=3)):
        assert model.query("X", exact=True).values.tolist()[::sign] == [
            Fraction(2, 3),
            Fraction(1, 6),
            Fraction(1, 6),
        ]
    with pytest.warns(pgm.InputWarning, match="only 2 ranges, not 3"):
        pgm.discover(frame[:25], bins={"X": 3})


@given(
    st.lists(st.floats(-1e300, 1e300) | st.integers(-5, 5), min_size=1, max_size=30),
    st.integers(2, 8),
)
@example([0.0, 2e-309, 0.5], 3)
def test_no_range_is_empty_and_each_number_is_read_as_it_was_counted(numbers, count):
    values, tally = np.unique(np.array(numbers, float), return_counts=True)
    domain = ranges_for(values, tally.astype(float), count)
    states = [domain.get(repr(value)) for value in values.tolist()]
    assert [state for state, _ in itertools.groupby(states)] == list(range(len(domain)))
    inner = [float(interval.low) for interval in domain.intervals[1:]]
    assert np.searchsorted(inner, values, "right").tolist() == states
    if len(values) < 2 or (np.diff(values) > 1e-9 * np.maximum(abs(values[1:]), 1)).all():
        assert len(domain) == min(count, len(values))


def test_numbers_at_the_limits_of_floats_are_cut_where_they_can_be():
    frame = pd.DataFrame({"X": [-1.7e308, 1.6e308, 1.7e308], "P": [0, 1e-310, 0.5]})
    found = pgm.discover(pd.concat([frame, frame[:1].assign(P=2e-310)]), bins={"X": 3, "P": 4})
    assert found.states("X") == ("(-inf, 0)", "[0, inf)")
    assert found.states("P") == ("(-inf, 0.3)", "[0.3, inf)")


def test_bins_in_learn(people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people.to_csv("people.csv", index=False)
    (tmp_path / "arcs.bn").write_text("arcs Age -> Retired")
    for bins, ranges in (
        ("2", "-inf, 50, inf"),
        ("Age=3", "-inf, 40, 60, inf"),
        ("Age=0,65,99", "0, 65, 99"),
    ):
        assert (
            f"var Age in ranges({ranges})"
            in cli("learn", "arcs.bn", "people.csv", "--bins", bins).stdout
        )
        assert (
            f"var Age in ranges({ranges})" in cli("discover", "people.csv", "--bins", bins).stdout
        )
    for bins, message in (
        ("1", "from 2"),
        ("Agee=3", "Age"),
        ("Retired=2", "no number"),
        ("Age=0,65", "no range"),
    ):
        assert message in cli("learn", "arcs.bn", "people.csv", "--bins", bins, status=1).stderr
        assert message in cli("discover", "people.csv", "--bins", bins, status=1).stderr
    with pytest.raises(pgm.Error, match="has its states already"):
        pgm.learn(pgm.parse("var Age in ranges(0, 99) P(Age) = ?"), people, bins={"Age": 2})


def test_bins_pool_a_shared_table_weigh_counts_and_cut_a_series():
    frame = pd.DataFrame({"A": [1, 2, 3], "B": [4, 5, 6], "n": [4, 1, 1]})
    tied = pgm.learn(
        pgm.parse("table Level = ?  P(A) = Level  P(B) = Level"), frame[["A", "B"]], bins=2
    )
    assert tied.states("A") == tied.states("B") == ("(-inf, 4)", "[4, inf)")
    assert pgm.learn(pgm.parse("P(A) = ?"), frame, bins=2, counts="n").states("A")[0] == "(-inf, 2)"
    markov = pgm.parse("for t in 1.. { arcs X[t-1] -> X[t] }")
    fitted = pgm.learn(markov, pd.DataFrame({"X": [0.1, 5.2, 0.3, 5.4, 0.5, 5.6]}), bins={"X": 2})
    assert fitted.probability("X[9] = 5", "X[8] = 0") == 1
