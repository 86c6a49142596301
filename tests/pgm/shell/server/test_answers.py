"""What the server answers, without the protocol. A ‸ marks the cursor."""

import json
import re
import sys
from pathlib import Path

import pytest
from running import cli

import pgm
from pgm.formats.files import bundled
from pgm.language.arithmetic import FUNCTIONS
from pgm.language.distributions import DISTRIBUTIONS
from pgm.language.names import KEYWORDS
from pgm.shell.commands.define import COMMANDS, command
from pgm.shell.server import answers
from pgm.shell.server.positions import Document, Positions
from pgm.text.edits import Edit, applied

ROOT = Path(__file__).parents[4]
SKY = """var Sky in {clear, grey, "light rain"}
var Road in {dry, wet}
let p = 0.5
P(Sky) = uniform
P(Road) = [p, 1 - p]
"""
SKIES, ROADS = ["clear", "grey", '"light rain"'], ["dry", "wet"]


def at_cursor(text):
    document = Document(text.replace("‸", ""))
    return document, Positions(document).position(text.index("‸"))


def changed(document, changes):
    offset = Positions(document).offset_at
    return applied(document.text, [Edit(offset(a), offset(b), new) for (a, b), new in changes])


def offered(text):
    _, found = answers.completions(*at_cursor(text))
    return [choice.text for choice in found.choices if choice.kind != "keyword"]


def renamed(text, name):
    document, position = at_cursor(text)
    return changed(document, answers.rename(document, position, name))


def hovered(text):
    return answers.hover(*at_cursor(text))[1]


@pytest.mark.parametrize("after", ["", "\nP(Sky2 | Sky) = else: 0.5"])
@pytest.mark.parametrize(
    ("typed", "choices"),
    [
        ("P(Late | Sky=‸", SKIES),
        ("P(Late | Sky = gr‸)", SKIES),
        ('P(Late | Sky="li‸")', SKIES),
        ("P(Late | Sky=clear, Road != ‸", ROADS),
        ("define Bad = Sky in {clear, ‸", SKIES),
        ("constraint Road = dry or Sky = ‸", SKIES),
        ("P(Late | Sky, Road) = ‸", [*SKIES, "p"]),
        ("P(Late | Sky, Road) =\n  clear, ‸", ROADS),
        ("P(Late | Sky, Road) =\n  clear, dry: 0.5\n  ‸", SKIES),
        ('P(Late | Sky, Road) =\n  clear, dry: [0.5, 0.5]  # a, b\n  "light rain", w‸', ROADS),
        ("P(Late | Sky, Road) = clear, dry: 0.5, ‸", SKIES),
        ("P(Late | Sky, Road) = clear, dry: 0.5, grey, ‸", ROADS),
        ("P(Late | Sky, Road) = clear, dry: 1 - ‸", ["p"]),
        ("P(Late | Sky, Road) = Road=‸", ROADS),
        ("P(Road | Sky) = clear: {dry: 0.5, ‸", ROADS),
        ("factor(Road, Sky) = dry, ‸", SKIES),
        ("utility U(Road) = dry: 1  ‸", ROADS),
        ("P(Late | Sky, Road) = noisy_max(‸", ["Sky", "Road"]),
        ("var X[1..2] in {a, b}  P(Y | X[1..2], Road) = a, b, ‸", ROADS),
        ("var X[1..3] in {1..3}\nfor t in 2..3 {\n  P(X[t] | X[t-1]=‸", ["1", "2", "3"]),
        ("for t in 2..3 { P(X[t] | X[‸]) = else: 0.5 }", ["t", "p"]),
        ("var Wind in {‸", []),
        ("# P(Late | Sky=‸", []),
    ],
)
def test_the_right_variables_states_are_offered(typed, choices, after):
    assert offered(SKY + typed + after) == choices


def test_variables_are_offered_from_the_whole_of_a_broken_file():
    text = 'P(Rains) = @\nP(Wet | ‸\nvar "my roof"\nfor t in 1...3 { P(X[t]) = 0.5 }'
    assert offered(text) == ["Rains", '"my roof"', "X"]


def test_a_long_list_of_choices_is_narrowed_by_what_is_typed():
    assert offered("var N in {1..5000}  P(A | N=499‸")[:3] == ["499", "1499", "2499"]


def test_go_to_definition():
    def line_of(text):
        return answers.definition(*at_cursor(SKY + text))[0]

    assert line_of("P(A | Ro‸ad) = else: p") == (1, 4)
    assert line_of("P(A | Sky, Road) = grey, we‸t: p") == (1, 18)
    assert line_of("P(A | Road) = else: ‸p  P(B = @") == (2, 4)
    assert line_of("P(B | ‸A) = else: 1\nP(A) = 1") == (6, 2)
    assert answers.definition(*at_cursor("P(B | ‸Nothing) = else: 1")) is None


def test_hover_on_a_family_is_about_its_first_pass():
    text = "P(X[0]) = 1\nfor t in 1.. { P(‸X[t] | X[t-1]) = T: 0.75  F: 0.5 }"
    assert "P(X[1])\n  T  0.75" in hovered(text)


def test_hover_without_a_prior_says_why():
    assert "# No prior: " in hovered("P(‸A) = ?")
    assert "once the model has no errors" in hovered("P(‸A) = 0.5\n@")


@pytest.mark.slow
def test_hover_gives_up_on_a_wide_model():
    grid = """var ‸X[1..40, 1..40]
    for i in 1..40 { for j in 2..40 {
      factor(X[i,j], X[i,j-1]) = TT: 2  else: 1
      factor(X[j,i], X[j-1,i]) = TT: 2  else: 1
    } }"""
    assert "factor(X[1,2], X[1,1])" in (text := hovered(grid))
    assert "The prior takes too long" in text


def test_hover_does_not_write_out_a_huge_table():
    text = "for i in 1..16 { P(X[i]) = 0.5 }  P(‸Y | X[1..16]) = else: 0.25"
    assert "131,072 cells" in hovered(text)


def test_names_stay_text_in_a_hover():
    blocks = hovered('P(‸"``` <b>[a](b)") = 0.5').split("\n\n")
    assert len(blocks) == 3
    assert all(re.fullmatch(r"````bn\n.*\n````", block, re.DOTALL) for block in blocks)


@pytest.mark.parametrize(
    "text",
    [
        "var ‸@ in {A, B}  # A\nP(@) = {A: 1}  P(C | @) = A: 1  B: 0  define D = @ in {A}",
        'P(‸@) = 0.5  style @ { label: "A", note: $A$ }  layout { @ }  latent @',
        "P(@[0]) = 1  for t in 1..3 { P(‸@[t] | @[t-1]) = T: 0.5  F: 0 }  define S = @[1] or @[2]",
        "P(@[0]) = 1  for t in 1.. { P(‸@[t] | @[t-1]) = T: 0.5  F: 0 }",
        "var ‸@ in {0..2}  P(@) = uniform  P(B | @) = @/4  P(C | @) = @=0: 1  @ > 0: 0",
        "P(‸@) = 0.5  P(B | @) = noisy_or(@: 0.5, leak: 0.1)  P(C | not @) = 1  P(C | @) = 0",
        "decision ‸@  utility U(@) = T: 1  F: 0  var B  arcs B -> @",
        "let ‸@ = 2  for t in 1..@ { P(X[t]) = 1/@ }  P(Y | X[@]) = T: 1/@  F: 0",
        "var S, R in {‸@, b}  var Q in {A, b}  P(S) = {@: 1}  P(R | S) = @: {@: 1}  b: {b: 1}"
        "  P(Q) = {A: 1}  define D = S = @ and Q = A",
        "var S in {‸@, b}  table T = @: 0.5  b: 1  P(S) = uniform  P(X | S) = T",
        "var S in {‸@, b}  P(S) = uniform  P(X | @) = 0.5  P(X | b) = 1",
        "table ‸@ = T: 0.5  F: 1  P(X) = 1  P(Y | X) = @  P(Z | Y) = @",
    ],
)
def test_rename_changes_every_use_and_nothing_else(text):
    assert renamed(text.replace("@", "A"), "New") == text.replace("‸", "").replace("@", "New")


def test_a_new_name_gets_the_quotes_that_it_needs():
    text = "P(‸X[1]) = 0.5"
    assert renamed(text, "my coin") == renamed(text, '"my coin"') == 'P("my coin"[1]) = 0.5'
    assert renamed('P(‸"my coin") = 0.5', "for") == 'P("for") = 0.5'


@pytest.mark.parametrize(
    ("text", "name", "reason"),
    [
        ("let p = 1  P(‸A) = p", "p", "p is already the name of a parameter"),
        ("P(X[1]) = 1  P(‸A) = 1", "X", "X is already the name of a variable"),
        ("let ‸p = 1  for t in 1..2 { P(X[t]) = p }", "t", "already the name of a counter"),
        ("let ‸p = 1  P(A) = p", "my p", "one word"),
        ("var S in {‸a, b}", "b", "S already has a state b"),
        ("P(‸A) = 1", " ", "cannot be empty"),
        ("P(‸A) = 1", "B[1]", "no index"),
        ("P(‸A) = 1  P(B | A) = +a: 1  -a: 0", "C", "no longer be the same model"),
        ("P(‸A) = 1  P(B | A) = @", "C", "mend the errors first"),
        ("P(A) = 0.‸5", "C", "no variable, state, parameter or table here"),
    ],
)
def test_a_rename_is_refused_with_the_reason(text, name, reason):
    with pytest.raises(pgm.Error, match=reason):
        renamed(text, name)


@pytest.mark.parametrize("name", [n for n, path in bundled().items() if path.suffix == ".bn"])
def test_every_name_in_the_bundled_models_can_be_renamed_and_hovered_on(name):
    document = Document(bundled()[name].read_text("utf-8"))
    for (position, _), _ in answers.outline(document):
        assert answers.hover(document, position)
        assert "Fresh" in changed(document, answers.rename(document, position, "Fresh"))


def test_without_pygls_the_error_names_the_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "pgm.shell.server.protocol", raising=False)
    monkeypatch.setitem(sys.modules, "lsprotocol", None)
    assert "Install pgm-dsl[editor]." in cli("lsp", status=1).stderr


def test_a_plug_in_that_is_named_lsp_keeps_its_name():
    try:
        command("lsp")(lambda: "least squares")
        assert cli("lsp").stdout == "least squares\n"
    finally:
        del COMMANDS["lsp"]


def test_the_extension_highlights_every_word_of_the_language():
    grammar = json.loads((ROOT / "editors/vscode/syntaxes/bn.tmLanguage.json").read_text("utf-8"))
    words = set(
        re.findall(r"(?<=[:|])\w+", " ".join(each["match"] for each in grammar["patterns"]))
    )
    assert {*KEYWORDS, *FUNCTIONS, *DISTRIBUTIONS} <= words


@pytest.mark.parametrize(
    ("start", "typed", "mended"),
    [
        ("let s = 2\n", "P(A) = exp(-1/2s^2)", ["P(A) = exp(-1/(2*s^2))", "P(A) = exp(-1/2*s^2)"]),
        ("let n = 2\n", "P(A) = 0.5^2n", ["P(A) = 0.5^(2*n)", "P(A) = 0.5^2*n"]),
        ("let p = 0.1\n", "P(A) = 1 - 2p", ["P(A) = 1 - 2*p"]),
        ("var A, B\nfactor(A, B) = ", "[ [3, 5],\n [1, 2] ]", ["FF: 3 FT: 5 TF: 1 TT: 2"]),
        ("P(A) = 0.5\nP(C | A) = ", "[[0.9, 0.1], [0, 1]]", ["T: [0.9, 0.1] F: [0, 1]"]),
        (
            "var A, C in {a, b}  P(A) = uniform\nP(C | A) = ",
            "[[0.9, 0.2], [0.1, 0.8]]",
            ["[[0.9, 0.1], [0.2, 0.8]]"],
        ),
        ("P(A) = 0.5\n", "A P(C)\nT 0.9\nF 0.2", ["P(C | A) =\n  T: 0.9\n  F: 0.2"]),
        ("P(A) = 0.5\n", "P(C | A) =\nA P(C)\nT 0.9\nF 0.2", ["P(C | A) =\n  T: 0.9\n  F: 0.2"]),
        (
            "P(Rain[0]) = 0.5\nfor t in 1.. { P(Rain[t] | ",
            "Rian[t-1]) = else: 0.1 }",
            ["Rain[t-1]) = else: 0.1 }"],
        ),
    ],
)
def test_one_slip_is_one_fault_with_a_sound_fix_for_each_reading(start, typed, mended):
    document = Document(start + typed)
    [finding] = answers.faults(document)
    texts = [changed(document, fix.changes) for fix in finding.fixes]
    assert texts == [start + text for text in mended]
    assert [answers.faults(Document(text)) for text in texts] == [[]] * len(texts)


def test_faulty_statements_are_not_taken_for_rows_and_an_open_loop_is_named():
    text = "P(B) = 0.3)\nlet p 0.2\nP(A) = 0.5)\ntabel S = T: 0.1\nfor t in 1..3 {\nP(X[t]) = 0.5"
    found = answers.faults(Document(text))
    assert [finding.span[0][0] for finding in found] == [0, 1, 2, 3, 5]
    assert found[-1].message.endswith("The loop on line 5 is still open.")
