"""Undirected structure without numbers: arcs A -- B, and factor(A, B) = ?."""

import pickle
import re

import pandas as pd
import pytest
from geometry import Drawn
from running import cli, cli_json
from texts import written_out

import pgm
from pgm.networks.building.builder import build
from pgm.networks.building.from_network import statements_of

CYCLE = "arcs A -- B -- C -- D -- A\n"
MIXED = """var A in {x, y, z}  P(A) = uniform
arcs A -> B, B -- C, D -- C  style C -- D { dashed: true }  factor(A, C, E) = ?  var E
"""


def missing(text):
    network = pgm.parse(text)._network
    return ["".join(map(network.shown, factor.scope)) for factor in network.unknown_factors]


def test_links_separate_as_factors_do():
    model = pgm.parse(CYCLE)
    assert model.variables == ("A", "B", "C", "D")
    assert model.markov_blanket("A") == model.minimal_separator("A", "C") == ("B", "D")
    assert model.ask("A ⊥ C | B, D").kind == "structural"
    verdict = model.ask("A ⊥ C | B")
    assert verdict.kind == "connected"
    assert "factor(A, B) has none yet" in str(verdict)


@pytest.mark.parametrize(
    ("text", "scopes"),
    [
        ("arcs A -- B, B -- A, A -- B", ["AB"]),
        ("for i in 1..2 { arcs X[i] -- X[i+1] }", ["X[1]X[2]", "X[2]X[3]"]),
        ("arcs A -- B -- C  factor(B, A) = else: 1", ["BC"]),
        ("arcs A -- B -- C  factor(A, B, C) = else: 1", []),
        ("arcs A -- B -- C  factor(A, B, C) = ?", ["ABC"]),
        ("arcs A -- B -- C  constraint (A or B) and C", ["BC"]),
        ("arcs A -- B  P(A) = 0.5  P(B | A) = else: 0.5", ["AB"]),
        ("var A, B  factor(A, B) = ?  factor(B, A) = ?", ["AB"]),
        ("var A, B  factor(A, B) = ?  factor(B, A) = else: 1", []),
        ("var A, B  factor(A) = ?  factor(A, B) = else: 1", ["A"]),
        ("var A, B  factor(A, B) = ?  constraint A or B", ["AB"]),
    ],
)
def test_what_is_covered_adds_nothing(text, scopes):
    assert missing(text) == scopes


def test_a_link_needs_two_ends():
    with pytest.raises(pgm.Error, match="1:16: B -- B joins B to itself"):
        pgm.parse("arcs A -- B -- B")


@pytest.mark.parametrize(
    "question",
    [
        lambda model: model.marginals(),
        lambda model: model.probability("A", exact=True),
        lambda model: model.mpe(),
        lambda model: model.count(),
        lambda model: model.sat(),
        lambda model: model.sample(1),
        lambda model: model.estimate(method="gibbs"),
        lambda model: model.estimate(method="likelihood"),
        lambda model: model.predict(pd.DataFrame({"B": ["T"]}), "A"),
    ],
)
def test_a_question_names_the_factor_that_it_needs(question):
    with pytest.raises(pgm.Error, match=r"this needs factor\(A, B\).* 3 other factors"):
        question(pgm.parse(CYCLE))


@pytest.mark.parametrize("structure", ["arcs A -- B", "var B  factor(A, B) = ?"])
def test_the_advice_mends_the_model(structure):
    text = f'var A in {{"light rain", dry}}  {structure}\n'
    with pytest.raises(pgm.Error) as caught:
        pgm.parse(text).count()
    advice = re.search(r"as in (.*)\.$", str(caught.value))[1]
    assert pgm.parse(text + advice).count() == 5


def test_the_algebra_is_explained_without_numbers():
    text = str(pgm.explain(pgm.parse("arcs A -- B -- C"), "P(A)"))
    assert "needs numbers for factor(A, B) and factor(B, C)" in text


@pytest.mark.parametrize("text", [CYCLE, MIXED])
def test_it_is_saved_and_pickled(text):
    model = pgm.parse(text)
    rebuilt = pgm.Model(build(list(statements_of(model._network))))
    for copy in pgm.parse(written_out(model)), pickle.loads(pickle.dumps(model)), rebuilt:
        assert written_out(copy) == written_out(model)
        assert copy._network.unknown_factors == model._network.unknown_factors
        assert copy.independencies() == model.independencies()


@pytest.mark.parametrize("suffix", ["bif", "net", "uai", "cnf"])
def test_other_formats_refuse_it(suffix, tmp_path):
    with pytest.raises(pgm.Error, match=r"Save this as \.bn\.|cannot hold factor\(A, B\)"):
        pgm.save(pgm.parse(CYCLE), tmp_path / f"m.{suffix}")
    assert not list(tmp_path.iterdir())


def test_learning_refuses_it():
    with pytest.raises(pgm.Error, match=r"factor\(A, B\) is undirected"):
        pgm.learn(pgm.parse("arcs A -- B"), pd.DataFrame({"A": ["T"], "B": ["F"]}))


def test_commands_describe_it(tmp_path):
    (path := tmp_path / "m.bn").write_text(MIXED)
    [info] = cli_json("info", path)
    assert info["unknown_tables"] == ["B"]
    assert info["unknown_factors"] == [["A", "C", "E"], ["B", "C"], ["C", "D"]]
    assert re.search("factors without numbers +3", cli("info", path).stdout)
    assert "factor(B, C) = ?" in cli("show", path, "C").stdout
    cli("check", path)


def test_a_factor_typed_later_supplies_the_numbers():
    lines = ["arcs A -- B", "var C", "factor(B, C) = ?", "factor(B, A) = TT: 3 else: 1", ""]
    lines += ["factor(C, B) = else: 1", "", "expect P(A=T) == 2/3"]
    assert "ok: " in cli("repl", input="\n".join(lines)).stdout


@pytest.mark.slow
def test_links_are_drawn_as_plain_lines():
    model = pgm.parse(CYCLE + 'style B -- A { label: "knows" }')
    drawn = Drawn(pgm.draw(model))
    drawn.assert_tidy()
    assert len(drawn.curves) == 4
    assert ["knows"] in drawn.words.values()
    assert pgm.draw(model).graphviz.source == pgm.draw(model, graph="moral").graphviz.source
    assert len(Drawn(pgm.draw(model, graph="factor")).curves) == 8


@pytest.mark.slow
def test_an_active_path_is_drawn_along_the_lines():
    drawing = pgm.draw(pgm.parse(CYCLE), path=("A", "C"), given="B")
    looks = {}
    for tail, head, look in re.findall(r"(v\d) -> (v\d) .*?(color=\S+)", drawing.graphviz.source):
        looks[frozenset((tail, head))] = look
    ab, bc, cd, da = (looks[frozenset(map(drawing.ids.get, e))] for e in ("AB", "BC", "CD", "DA"))
    assert ab == bc != cd == da
