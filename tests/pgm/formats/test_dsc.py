"""DSC, as bnlearn, GeNIe and MSBN write it."""

import gzip
import re

import pytest
from samples import DSC

import pgm

ROWS = DSC[DSC.index("  (0, 0)") : DSC.rindex("}")]


def chances(model):
    return [model.probability("C", f"A={a}, B={b}") for a in ("yes", "no") for b in ("yes", "no")]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("\n", " /* a; } */\n"),
        (", ", ","),
        (", ", "\t,\t"),
        (" : ", " = "),
        (" : ", " is "),
        (" : ", " "),
        (" {", "\n{\n"),
        ("node", "NODE"),
        ('belief network "n"', ""),
        ('belief network "n"', 'network n { format is "x"; } properties { type T = real, "t"; }'),
        ('= { "yes", "no" }', "choice of [yes, no]"),
        ("[ 2 ] = ", ""),
        ("0.1, 0.9;", "1e-01, 9e-01"),
        ("(1, 0)", '("no", yes)'),
        ("(1, 0)", "default"),
    ],
)
def test_spellings_of_one_network(read_as, old, new):
    model = read_as("dsc", DSC.replace(old, new))
    assert chances(model) == pytest.approx([0.9, 0.6, 0.3, 0.1])


def test_a_gzipped_file(tmp_path):
    (path := tmp_path / "m.dsc.gz").write_bytes(gzip.compress(DSC.encode()))
    assert pgm.load(path).probability("C") == pytest.approx(0.354)


def test_a_position_is_kept(read_as, tmp_path):
    pgm.save(read_as("dsc", DSC), path := tmp_path / "m.bn")
    assert "(0.1, 0.2)" in path.read_text()


def test_rows_that_genie_labels_with_zeros_are_read_in_order(read_as):
    rows = "".join(f"(0, 0) : {p}, {1 - p:.1f};" for p in (0.9, 0.6, 0.3, 0.1))
    with pytest.warns(pgm.InputWarning, match="the rows of C all have the label 0"):
        model = read_as("dsc", DSC.replace(ROWS, rows))
    assert chances(model) == pytest.approx([0.9, 0.6, 0.3, 0.1])


@pytest.mark.parametrize("last", ["(1)", "default"])
def test_names_as_bnlearn_writes_them_and_labels_that_are_never_names(read_as, last):
    model = read_as(
        "dsc",
        f"""node M. Work {{ type : discrete [ 2 ] = {{ "1", "0" }}; }}
        node Age {{ type : discrete [ 2 ] = {{ "(0,5]", "a//b; {{c}}" }}; }}
        probability ( M. Work ) {{ 0.5, 0.5; }}
        probability ( Age | M. Work ) {{ (0) : 0.2, 0.8; {last} : 0.6, 0.4; }}""",
    )
    assert model.states("Age") == ("(0,5]", "a//b; {c}")
    assert model.probability('Age="(0,5]"', {"M. Work": "1"}) == pytest.approx(0.2)


def test_states_with_no_names_are_numbered_and_a_table_with_no_rows_is_unknown(read_as):
    model = read_as("dsc", 'node A { type : discrete[3] = { "", "", "" }; } probability (A);')
    assert model.states("A") == ("0", "1", "2")
    with pytest.raises(pgm.Error, match="numbers"):
        model.ask("P(A)")


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("(1, 0)", "(2, 0)", 9, "A has no state number 2: its states are numbered from 0 to 1"),
        ("(1, 0)", "(-1, 0)", 9, "A has no state number -1"),
        ("(1, 0)", "(0, 0)", 9, "already has a row for (A=yes, B=yes)"),
        ("(1, 0)", "(1)", 9, "has 1 label"),
        ("  (1, 0) : 0.3, 0.7;\n", "", 7, "no row for (A=no, B=yes)"),
        ("0.6, 0.4;", "0.6, 0.5;", 10, "sums to 1.1"),
        ("0.6, 0.4;", "0.6, 0.4", 10, "not valid DSC"),
        ("0.6, 0.4;", "0,6, 0,4;", 10, "4 numbers"),
        ("0.6, 0.4;", "0.6, 0.4x;", 10, "0.4x is not a number"),
        ("0.6, 0.4;", "1.4, -0.4;", 10, "negative"),
        ("(0, 0) :", "function : max; (0, 0) :", 8, "noisy-MAX"),
        ("C | A, B", "C | A, D", 7, "no node named D"),
        ("C | A, B", "C, A | B", 7, "a table is for one variable"),
        ("probability ( B", "probabilty ( B", 6, "Did you mean probability?"),
        ("A { type : discrete [ 2", "A { type : discrete [ 3", 2, "announces 3 states but lists 2"),
        ("A { type : discrete", "A { type : continuous", 2, "continuous node A"),
        ('A { type : discrete [ 2 ] = { "yes", "no" };', "A {", 2, "A needs one type"),
        ("0.9;\n}", "0.9;", 12, "but found the end"),
    ],
)
def test_faults_have_a_place(read_as, old, new, line, words):
    with pytest.raises(pgm.Error, match=rf"model\.dsc:{line}:[0-9]+: .*{re.escape(words)}"):
        read_as("dsc", DSC.replace(old, new))
