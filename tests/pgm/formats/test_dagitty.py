"""The text of dagitty, as its page and its R package write it, and as people type it."""

from pathlib import Path

import pytest
from running import cli

import pgm

EXPORTED = """dag {
bb="-3,-0.5,2,1.2"
"Blood \\"pressure\\"" [adjusted,pos="-0.300,-0.082"]
D [outcome,pos="1.400,1.621"]
E [exposure,pos="-2.200,1.597"]
U.1 [latent,pos="1.400,-1.460"]
alone
"Blood \\"pressure\\"" -> D
"Blood \\"pressure\\"" -> E [pos="0.1,0.2"]
E -> D
U.1 -> D
D <-> U.1
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def loaded(text):
    Path("g.dag").write_bytes(text.encode())
    return pgm.load("g.dag")


def test_marks_and_places_survive_both_formats():
    model = loaded(EXPORTED)
    assert (model.latent, model.bidirected) == (("U.1",), (("D", "U.1"),))
    assert model.adjustment_sets() == (('Blood "pressure"',),)
    assert model.check_adjustment()
    cli("convert", "g.dag", "g.bn")
    cli("convert", "g.bn", "again.dagitty")
    wanted = EXPORTED.replace(' [pos="0.1,0.2"]', "").replace('bb="-3,-0.5,2,1.2"\n', "")
    assert sorted(Path("again.dagitty").read_text().split("\n")) == sorted(wanted.split("\n"))
    assert "back door" in cli("identify", "g.bn").stdout
    assert "total effect of E on D" in cli("adjust", "g.dag").stdout


@pytest.mark.parametrize(
    "text",
    [
        "dag{X<-Z->Y;X->Y}",
        "dag G { Z -> {X Y}  X -> Y [beta=-.3] }",
        'strict DAG {\r\n graph [bb="0,0,1,1"]\r\n {Z -> X} -> Y\r\n}\r\n',
        '\ufeffdigraph { "Z" -> X, Z -> Y, X -> Y, X -> Y }',
        "dag { X <- Z -> Y <- X }",
    ],
)
def test_as_people_type_it(text):
    assert set(loaded(text).to_networkx().edges) == {("Z", "X"), ("Z", "Y"), ("X", "Y")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pdag { X -> Y }", "only a dag can be read"),
        ("dag { X -- Y }", "leaves a direction open"),
        ("dag { X -> Y -> X }", "form a cycle"),
        ("dag { X [latnet] }", "Did you mean latent?"),
        ("dag { X [exposure, outcome] }", "is both exposure and outcome"),
        ("dag { X -> }", "not valid dagitty"),
        ('dag { "" -> Y }', "cannot be empty"),
        ("dag { }", "declares no variables"),
        ("dag " + "{" * 5000 + "}" * 5000, "nested at most"),
    ],
)
def test_faults(text, message):
    with pytest.raises(pgm.Error, match=message):
        loaded(text)


def test_what_is_left_out_is_said():
    with pytest.warns(pgm.InputWarning, match="marked as selected"):
        loaded("dag { X -> S  S [selected] }")
    with pytest.warns(pgm.InputWarning, match="the tables and states are left out"):
        pgm.save(pgm.load("rusty_robot"), "robot.dag")
    with pytest.raises(pgm.Error, match="holds only arcs"):
        pgm.save(pgm.load("misconception"), "m.dag")
