"""Styles and layouts in the REPL: typing, replacing, completing and highlighting them."""

import click
import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document
from pygments.token import Keyword, Name, String

from pgm.api.model import engine_of
from pgm.language.lexer import BnLexer
from pgm.shell.notebook import _PYTHON_NAME
from pgm.shell.repl.completion import Completions
from pgm.shell.repl.lines import is_open
from pgm.shell.repl.loop import Repl

MODEL = "P(A) = 0.5\nP(B | A) = T: 0.9  F: 0.2\n"


@pytest.fixture
def repl():
    session = Repl()
    assert enter(session, MODEL)
    return session


def enter(repl, *entries):
    """Type each entry on its own, and say whether they all went well."""
    results = [repl.feed(entry.split("\n")) for entry in entries]
    return all(results)


def looks(repl):
    return engine_of(repl.model()).network.looks


def test_restyling_replaces_and_undo_takes_it_back(repl):
    assert enter(repl, "style A { fill: red, shape: box }", "style A {\n  fill: gold\n}")
    assert looks(repl).nodes["A"][2:4] == ("box", "gold")
    assert enter(repl, "undo")
    assert looks(repl).nodes["A"].fill == "red"


def test_a_later_place_moves_a_node_but_not_onto_another(repl, capsys):
    assert enter(repl, "layout {\n  A ;\n\n  B\n}", "style A { at: (2, 0) }", "layout { B }")
    assert not enter(repl, "layout { A }")
    assert "B and A are both at (0, 0)" in capsys.readouterr().err
    assert [looks(repl).nodes[name].at for name in "AB"] == [(2, 0), (0, 0)]


def test_a_formula_may_hold_braces_and_bars(repl, capsys):
    assert enter(repl, 'style A { label: $\\{ a | b_{t} ( ⊥$ "{#" }\nP(A=T)')
    assert "0.5" in capsys.readouterr().out


@pytest.mark.parametrize("line", ["style A { fill: #FF0000 }", "style A { at: (1, 2 }", "style A"])
def test_a_faulty_style_does_not_swallow_the_next_line(repl, line, capsys):
    assert not is_open(line)
    assert not enter(repl, f"{line}\nobserve A")
    assert repl.facts
    assert "no command" not in capsys.readouterr().err


def test_enter_waits_for_the_closing_brace():
    assert is_open("layout {\n A ;\n")
    assert is_open("style A -> B { label: $}$,")
    assert not is_open("style A {\n fill: red }")


def test_the_words_are_still_variables(repl, capsys):
    assert enter(repl, "P(style) = 0.5", "P(layout | style) =\n T: 0.5\n F: 0.5", "style ⊥ layout")
    assert "style → layout is active" in capsys.readouterr().out


def test_a_plug_in_keeps_its_name(repl):
    calls = []
    words = click.Argument(["words"], nargs=-1)
    command = click.Command("style", params=[words], callback=lambda words: calls.append(words))
    repl.commands = {**repl.commands, "style": command}
    assert enter(repl, "style A", "style A {1,2}", "style A { fill: red }")
    assert calls == [("A",), ("A", "{1,2}")]
    assert looks(repl).nodes["A"].fill == "red"


def test_a_style_waits_for_its_variable_without_holding_up_questions(repl, capsys):
    assert not enter(repl, "layout { A C }")
    assert "waiting" in capsys.readouterr().err
    assert enter(repl, "P(A)", "P(D) = 0.5", "P(C) = 0.5")
    assert looks(repl).nodes["C"].at == (1, 0)


@pytest.mark.parametrize("between", ["set digits 3", "save '{}/model.bn'"])
def test_a_script_reports_a_style_that_never_fits(repl, between, capsys, tmp_path):
    assert not enter(repl, f"style Q {{ fill: red }}\n{between.format(tmp_path)}\nP(D) = 0.5")
    assert "no variable named Q" in capsys.readouterr().err


def test_a_layout_may_come_before_any_model():
    repl = Repl()
    assert enter(repl, f"layout {{ A B }}\n{MODEL}")
    assert looks(repl).nodes["B"].at == (1, 0)


def test_an_arc_with_a_style_can_be_dropped(repl):
    assert enter(repl, "style A -> B { dashed: true }", "P(B) = 0.5", "P(B)", "new", "undo", "P(B)")
    assert not looks(repl).arcs
    assert enter(repl, "undo")
    assert looks(repl).arcs


def test_a_file_may_lose_what_was_styled_here(tmp_path):
    repl, path = Repl(), tmp_path / "model.bn"
    path.write_text(f"{MODEL} P(C) = 0.5  style A -> B {{ dashed: true }}")
    assert enter(repl, f"load '{path}'", "style C { at: (0, 0) }", "P(B) = 0.5")
    path.write_text(f"{MODEL} style A -> B {{ dashed: true }}  layout {{ A }}")
    assert enter(repl, "P(B)")
    assert repl.model().variables == ("A", "B")
    assert list(looks(repl).nodes) == ["A"]


def test_a_loop_typed_again_is_listed_once_and_can_be_labelled(repl):
    loop = "for t in 1..2 { P(X[t]) = 0.5 }"
    assert enter(repl, loop, loop, 'for t in 1..1 { style t { label: "T" } }')
    assert [loop.label.pieces for loop in looks(repl).loops if loop.indices] == [("T",)]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sty", ["style"]),
        ("style ", ["A", "B", "X", "X[1]"]),
        ("layout {\n A ;\n X", ["X", "X[1]"]),
        (
            "style A { label: $x$,\n  ",
            ["note: ", "shape: ", "fill: ", "observed: ", "dashed: ", "at: ", "mark: "],
        ),
        ("style A -> B { ", ["label: ", "dashed: ", "bend: "]),
        ("style A { shape: d", ["diamond", "dot"]),
        ("for t in 1..2 { style X[t] { at: (t, 1), fill: gol", ["gold", "goldenrod"]),
        ('style A { label: "sh', []),
    ],
)
def test_completion(repl, typed, offered):
    assert enter(repl, "P(X[1]) = 0.5")
    found = Completions(repl).get_completions(Document(typed), CompleteEvent())
    assert [completion.text for completion in found] == offered


def test_help(repl, capsys):
    assert enter(repl, "help looks", "help style")
    assert capsys.readouterr().out.count("a dot is an empty cell") == 2


def test_highlighting():
    text = 'style "a b" -> B { label: $x_{t}$ }\nlayout {\na b ;\n}\nvar style, layout'
    tokens = list(BnLexer().get_tokens(text))
    assert [word for kind, word in tokens if kind in Keyword] == ["style", "layout", "var"]
    assert {(Name.Attribute, "label"), (String.Other, "$x_{t}$")} <= set(tokens)


@pytest.mark.parametrize("line", ['style A { label: "at " $x_{t}$ }', "layout {A}"])
def test_a_notebook_puts_no_python_variable_in_looks(line):
    assert not any(found[1] for found in _PYTHON_NAME.finditer(line))
