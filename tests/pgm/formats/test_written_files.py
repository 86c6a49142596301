"""Whatever a writer writes loads again. What would not is refused, and no file is left."""

import re
import warnings
from fractions import Fraction

import pytest

import pgm

LONG = "0." + "123456789" * 330
MODELS = {
    "tiny": ("bn", "P(A) = 1e-5000"),
    "tiniest": ("bn", "P(A) = 1e-100000"),
    "past the exponent": ("bn", "var A factor(A) = [10e100000, 1]"),
    "subnormal": ("bn", "P(A) = 5e-324"),
    "huge": ("bn", "var A factor(A) = [1e5000, 1.7e308]"),
    "long": ("bn", f"P(A) = {LONG}"),
    "long and tiny": ("bn", f"P(A) = {LONG}e-5000"),
    "long product": ("bn", f"var A factor(A) = [{LONG}, 1] factor(A) = [{LONG}, 1]"),
    "long fraction": ("bn", f"P(A) = 1/{7**4000} P(B | A) = noisy_or(A: 1e-5000, leak: 1/3)"),
    "one state": ("bn", "var A in {only} P(A) = [1] P(B | A) = only: 0.5"),
    "no solution": ("bn", "var A constraint false"),
    "free": ("bn", "var A, B"),
    "digits in a name": ("bn", f'P("1e-1000000") = 0.5 P(x{"1" * 5000}) = 0.5'),
    "odd names": ("bn", 'var "a b", a_b, "%", " " in {"*", "1 0"} P("a b") = [1, 0] P(a_b) = [1, 0]'
                  ' P("%" | " ") = else: [0.5, 0.5] P(" ") = [1, 0]'),
    "no variables": ("cnf", "p cnf 0 0"),
    "only a multiplier": ("cnf", "p cnf 0 0\nc MUST MULTIPLY BY 8 0"),
    "huge multiplier": ("cnf", "p cnf 1 0\nc MUST MULTIPLY BY 2**20000"),
    "an empty clause": ("cnf", "p cnf 1 1\n0"),
}  # fmt: skip


@pytest.mark.filterwarnings("ignore::pgm.InputWarning")
@pytest.mark.parametrize("form", ["bn", "bif", "xml", "xdsl", "net", "uai", "cnf"])
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(n, marks=[pytest.mark.slow] * (n in ("tiniest", "past the exponent")))
        for n in MODELS
    ],
)
def test_a_file_loads_again_or_is_not_written(read_as, tmp_path, name, form):
    model, path = read_as(*MODELS[name]), tmp_path / f"saved.{form}"
    try:
        pgm.save(model, path)
    except pgm.Error:
        with pytest.raises(pgm.Error, match=r"cannot hold|holds only"):
            pgm.save(model, path)
        assert [file.stem for file in tmp_path.iterdir()] == ["model"]
    else:
        z, again = model.count(exact=True), pgm.load(path).count(exact=True)
        rounding = 0 if form in ("bn", "cnf") else Fraction(1, 10**15)  # The others hold floats.
        assert abs(again - z) <= rounding * z


@pytest.mark.parametrize("number", ["1e-5000", LONG, LONG + "e-5000"], ids=len)
def test_the_language_keeps_any_decimal_that_it_reads(tmp_path, number):
    pgm.save(pgm.parse(f"P(A) = {number}"), path := tmp_path / "m.bn")
    assert pgm.load(path).probability("A", exact=True) == Fraction(number)


@pytest.mark.parametrize("form", ["bn", "bif", "xml", "xdsl", "net"])
def test_a_name_that_utf8_lacks_is_refused(tmp_path, form):
    model = pgm.network(states={"A": ["\udce9", "b"]}, tables={"A": [0.5, 0.5]})
    with pytest.raises(pgm.Error, match="cannot hold the name"):
        pgm.save(model, tmp_path / f"m.{form}")


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        ("P(X[1]) = .2", "the variable X[1]."),
        ('P("Sky cover") = .2 P(Météo) = .2', 'the variables "Sky cover" and Météo.'),
        ('P(table) = .2 P("7") = .2 P("a.b") = .2', 'the variables table, "7" and "a.b".'),
        ('var S in {"very low", ">=5"} P(S) = [.2, .8]', 'the states "very low" and ">=5".'),
        ("var type in {default, 1.5} P(type) = [.2, .8]", "type, or the states default and 1.5."),
    ],
)
def test_bif_lists_the_names_that_other_tools_cannot_read(tmp_path, text, listed):
    model = pgm.parse(text)
    with pytest.warns(pgm.InputWarning, match=re.escape(listed)):
        pgm.save(model, path := tmp_path / "m.bif")
    again = pgm.load(path)
    assert [(v, again.states(v)) for v in again.variables] == [
        (v, model.states(v)) for v in model.variables
    ]


def test_names_that_draw_no_warning_are_read_by_pyagrum(tmp_path):
    with warnings.catch_warnings(action="ignore"):
        pyagrum = pytest.importorskip("pyagrum")
    states = ["-1", "10", "2nd", "a-b", "a.b", "why?", "Table", "_"]
    names = ["Property", "x_1", "2nd"]
    model = pgm.network((), dict.fromkeys(names, states), {v: [0.125] * 8 for v in names})
    pgm.save(model, path := tmp_path / "m.bif")
    peer = pyagrum.loadBN(str(path))
    assert {v: list(peer.variable(v).labels()) for v in peer.names()} == dict.fromkeys(
        names, states
    )
