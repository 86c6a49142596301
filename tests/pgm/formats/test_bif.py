"""Reading BIF files."""

import gzip
import json
import math
import re
from fractions import Fraction

import pytest

import pgm

HEAD = """network n { }
variable A { type discrete [2] { T, F }; }
variable B { type discrete [2] { T, F }; }
variable C { type discrete [2] { T, F }; property position = (1, 2); }
probability (A) { table .2, .8; } // a comment
probability (B) { table .7 /* another */ .3; }
"""
ROWS = "probability (C | A, B) { (F, T) .3, .7; (T, T) .9, .1; (F, F) .1, .9; (T, F) .6, .4; }"


@pytest.fixture
def load(tmp_path):
    def read(text):
        (tmp_path / "m.bif").write_text(text, encoding="utf-8")
        return pgm.load(tmp_path / "m.bif")

    return read


@pytest.mark.parametrize(
    "block",
    [
        ROWS,
        ROWS.replace("(F, F)", "default"),
        ROWS.replace("|", ","),
        'probability ("C" "A" "B") { table .9 .6 .3 .1 .1 .4 .7 .9; }',
    ],
)
def test_forms_of_table(load, block):
    assert load(HEAD + block).probability("C", exact=True) == Fraction(177, 500)


REPEATS = """probability (C | A, B) {{
(F, T) {0};
(T, T) .9, .1;
(F, F) .9, .1;
(T, F) {0};
}}"""


def test_rows_that_repeat_each_go_to_their_own_case(load):
    values = load(HEAD + REPEATS.format(".3, .7")).table("C").values
    assert values[..., 0].tolist() == [[0.9, 0.3], [0.3, 0.9]]


def test_a_fault_that_repeats_is_reported_at_the_end_of_each_row(load):
    with pytest.raises(pgm.Error, match="sums to") as caught:
        load(HEAD + REPEATS.format(".3, .3"))
    places = [problem.place for problem in caught.value.problems]
    assert [(place.line, place.column) for place in places] == [(8, 14), (11, 14)]


def test_awkward_states(load):
    model = load('variable A { type discrete [4] { "(0, 5]", >=5, "très haut", None }; }')
    assert model.states("A") == ("(0, 5]", ">=5", "très haut", "None")


def test_rounded_rows_are_rescaled_with_a_warning(load):
    with pytest.warns(pgm.InputWarning, match=r"m\.bif:7: P\(C\) sums to 1\.005"):
        model = load(HEAD + "probability (C) { table .9, .105; }")
    assert model.probability("C", exact=True) == Fraction(900, 1005)


@pytest.mark.parametrize(
    ("block", "words"),
    [
        ("probability (C) { table .9, .2; }", "sums to 1.1, not 1"),
        ("probability (C) { table 1; }", "1 number where 2 are needed"),
        ("probability (C) { table .5, .5 }", "ends in ';'"),
        ("probability (C | A) { (T) .5, .5; }", "no row for (A=F)"),
        ("probability (C | a) { default .5, .5; }", "Did you mean A?"),
        ("probability (D) { table 1; }", "D has a table but no states"),
        ("probability (C | A) { property function max; }", "noisy-MAX"),
        ("variable D { type discrete [3] { a, b }; }", "announces 3 states but lists 2"),
        ("variable D { type continuous; }", "continuous node D"),
    ],
)
def test_faults(load, block, words):
    with pytest.raises(pgm.Error, match=rf"m\.bif:7:[0-9]+: .*{re.escape(words)}"):
        load(HEAD + block)


def test_gzip(tmp_path):
    path, packed = tmp_path / "M.BIF.gz", gzip.compress((HEAD + ROWS).encode())
    path.write_bytes(packed)
    assert pgm.load(path).variables == ("A", "B", "C")
    path.write_bytes(packed[:-20])
    with pytest.raises(pgm.Error, match="cannot read"):
        pgm.load(path)


def test_files_that_cannot_be_read(tmp_path):
    (tmp_path / "wide.bif").write_text(HEAD, encoding="utf-16")
    (tmp_path / "m.txt").write_text(HEAD)
    for name, words in [
        ("wide.bif", "not UTF-8"),
        ("m.txt", "cannot tell the format"),
        ("wid.bif", "Did you mean wide.bif"),
        ("x" * 5000 + "/m.bif", "no file"),
    ]:
        with pytest.raises(pgm.Error, match=words):
            pgm.load(tmp_path / name)


@pytest.mark.filterwarnings("ignore::pgm.InputWarning")
def test_files_from_other_tools(corpus):
    answers = json.loads((corpus / "formats/answers.json").read_text(encoding="utf-8"))
    names = [name for name in answers if name.endswith(".bif")]
    assert names
    for name in names:
        if answers[name].get("refuse"):
            with pytest.raises(pgm.Error):
                pgm.load(corpus / "formats" / name)
            continue
        model = pgm.load(corpus / "formats" / name)
        assert len(model.variables) == answers[name]["variables"]
        for case in answers[name]["cases"]:
            found = model.log_partition(case["evidence"]) / math.log(10)
            assert found == pytest.approx(case["log10_evidence"], abs=1e-9)
            for variable, row in case["marginals"].items():
                for state, expected in row.items():
                    found = model.probability({variable: state}, case["evidence"])
                    assert found == pytest.approx(expected, abs=1e-9)
