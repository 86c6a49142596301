"""Looks are read from other tools' files, and are kept by saving, pickling and learning."""

import pickle
import re

import pandas as pd
import pytest

import pgm
from pgm.api.model import engine_of
from pgm.networks.building.builder import build
from pgm.networks.building.from_network import statements_of

TOPICS = r"""
for d in 1..2 {
  style d { label: $d = 1, \dots, D$ }
  arcs alpha -> theta[d]
  style theta[d] { label: $\theta_d$ }
  for n in 1..3 {
    arcs theta[d] -> z[d,n]
    style z[d,n] { label: $z_{dn}$, observed: true }
  }
}
layout { alpha theta ; . z }
style alpha { label: "rate \"" $\alpha$, shape: dot, fill: "#AABBCC" }
style alpha -> theta { dashed: true }
"""
SAVED_TOPICS = r"""
# Pictures take their plates from these loops.
for d in 1..2 {
  var theta[d], z[d,1..3]
  style d { label: $d = 1, \dots, D$ }
}
for n in 1..3 { var z[1..2,n] }

layout {
  alpha  theta ;
  .      z
}
"""
AWKWARD = [
    "var Z[0]  for t in 1..5 { arcs Z[t-1] -> Z[t]  style Z[t] { label: $z_t$, at: (t, -0.5) }"
    " style Z[t-1] -> Z[t] { label: $a_t$, bend: right } }",
    "for i in 1..3 { for j in i+1..3 { var X[i,j]  style X[i,j] { note: $x_{ij}$ } } }",
    'var t  for t in 2..2 { style "t" { label: $t_t$ } }  style t { note: "" }',
    'for i in 1..2 { var "a b"[i], Y[i+10], "X[1]"[-i+0], "X[2]"[i-3] }',
    'arcs style -> layout  layout { style layout }  style layout { dashed: true } var "for"'
    ' style style -> layout { label: "#$" }  style "for" { fill: red }',
    "var X, X[1..2]  style X[1..2] { fill: red }  style X { at: (1e-7, 1/3) }",
    "var X[1], A  style X, X[1] { at: (0, 0) }",
    "var A, B  factor(A, B) = else: 1  style B -- A { bend: left }",
]


def looks_of(model):
    return engine_of(model).network.looks


def places_of(model):
    return {name: style.at for name, style in looks_of(model).nodes.items()}


def saved(model, path):
    pgm.save(model, path)
    return path.read_text("utf-8"), pgm.load(path)


def test_a_saved_file_reads_as_a_person_would_write_it(tmp_path):
    model = pgm.parse(TOPICS)
    text, again = saved(model, tmp_path / "topics.bn")
    assert SAVED_TOPICS in text
    assert "style z { label: $z_{dn}$, observed: true }" in text
    assert looks_of(again) == looks_of(model)


@pytest.mark.parametrize("source", AWKWARD)
def test_any_looks_survive_saving_and_do_not_grow(source, tmp_path):
    model = pgm.parse(source)
    text, again = saved(model, tmp_path / "first.bn")
    assert again.variables == model.variables
    assert looks_of(again)[:3] == looks_of(model)[:3]
    assert {loop for loop in looks_of(model).loops if loop.indices} <= set(looks_of(again).loops)
    assert sorted(saved(again, tmp_path / "second.bn")[0].split("\n")) == sorted(text.split("\n"))


def test_looks_survive_pickling_restating_and_learning():
    model = pgm.parse(TOPICS)
    data = pd.DataFrame({name: ["T", "F"] for name in model.variables})
    assert looks_of(pickle.loads(pickle.dumps(model))) == looks_of(model)
    assert build(list(statements_of(engine_of(model).network))).looks == looks_of(model)
    assert looks_of(pgm.learn(model, data, prior=1)) == looks_of(model)


def net(a, b):
    node = 'node {} {{ states = ("x" "y"); position = ({}); }}'
    return node.format("A", a) + node.format("B", b)


def dne(a, b):
    node = "node {} {{ states = (x, y); visual V1 {{ center = ({}); }}; }};"
    return f"bnet N {{ {node.format('A', a)} {node.format('B', b)} }};"


def xmlbif(a, b):
    node = "<VARIABLE><NAME>{}</NAME><OUTCOME>x</OUTCOME><PROPERTY>position = ({})</PROPERTY>"
    nodes = (f"{node.format(*each)}</VARIABLE>" for each in [("A", a), ("B", b)])
    return f"<BIF VERSION='0.3'><NETWORK>{''.join(nodes)}</NETWORK></BIF>"


def xdsl(a, b):
    table = "<cpt id='{}'><state id='x'/><probabilities>1</probabilities></cpt>"
    node = "<node id='{0}'><position>{1} {1}</position></node>"
    return (
        f"<smile><nodes>{table.format('A')}{table.format('B')}</nodes><extensions><genie>"
        f"{node.format('A', a)}{node.format('B', b)}{node.format('Gone', '7 7')}"
        "</genie></extensions></smile>"
    )


def loaded(text, path):
    path.write_text(text)
    return pgm.load(path)


@pytest.mark.parametrize("form", [net, dne, xmlbif, xdsl])
@pytest.mark.parametrize("faulty", ["", "1", "1 2 3", "left top", "nan nan", "1e999 0", "9e9 0"])
def test_a_faulty_position_leaves_its_node_unplaced(form, faulty, tmp_path):
    model = loaded(form("150 25", faulty), tmp_path / f"model.{form.__name__}")
    assert places_of(model) == {"A": (1.5, -0.25 if form is net else 0.25)}


@pytest.mark.parametrize("form", [net, dne, xmlbif, xdsl])
def test_nodes_that_coincide_are_unplaced(form, tmp_path):
    assert not places_of(loaded(form("0 0", "0.0 -0"), tmp_path / f"model.{form.__name__}"))


def test_a_position_given_twice_is_passed_over(tmp_path):
    model = loaded(net("1 2); position = (3 4", "0 0"), tmp_path / "model.net")
    assert places_of(model) == {"B": (0, 0)}


def test_net_gives_the_same_positions_back(tmp_path):
    model = loaded(net("435 0", "-57 110.5"), tmp_path / "first.net")
    text, _ = saved(saved(model, tmp_path / "between.bn")[1], tmp_path / "second.net")
    assert re.findall(r"position = \((.*)\)", text) == ["435 0", "-57 110.5"]


def test_a_layout_is_written_to_net(tmp_path):
    model = pgm.parse("P(A) = 0.5  P(B) = 0.5  P(C) = 0.5  layout { A ; . B }")
    assert places_of(saved(model, tmp_path / "model.net")[1]) == {"A": (0, 0), "B": (1, 1)}


@pytest.mark.parametrize(
    ("file", "cause", "effect", "place"),
    [
        ("hugin-chest-clinic.net", "A", "X", (0.85, -2.6)),
        ("samiam-cancer.net", "A", "D", (1.31, 0)),
        ("javabayes-dog-v03.xml", "family-out", "hear-bark", (1.12, 0.69)),
        ("genie-asia.xdsl", "asia", "tub", (0.74, 0.62)),
        ("netica-asia-1995.dne", "VisitAsia", "Tuberculosis", (1.26, 0.54)),
    ],
)
def test_real_files_have_their_causes_at_the_top(corpus, file, cause, effect, place):
    places = places_of(pgm.load(corpus / "formats" / file))
    assert places[cause] == place
    assert places[cause][1] < places[effect][1]
