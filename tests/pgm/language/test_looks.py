"""style and layout: what they put in a network's looks, and how their faults are worded."""

import pytest

import pgm
from pgm.api.model import engine_of
from pgm.language.styles import ArcStyle, Label, Loop, Maths, NodeStyle, colour_of
from pgm.networks.looks import Looks

CHAIN = "\narcs A -> B -> C"
TOPICS = """
for d in 1..2 {
  arcs alpha -> theta[d]
  for n in 1..3 { arcs theta[d] -> z[d,n] }
}
"""


def looks_of(text):
    return engine_of(pgm.parse(text)).network.looks


def places_of(text):
    return {name: style.at for name, style in looks_of(text).nodes.items()}


def maths(source, **counters):
    return Label((Maths(source),), tuple(counters.items()))


def test_a_model_without_styles_or_loops_has_no_looks():
    assert looks_of(CHAIN) == Looks()


def test_a_layout_is_a_grid_and_may_come_first():
    places = places_of("layout { . A ;; B . X[1..2] ; }  layout { C }  var X[1..2]" + CHAIN)
    assert places == {"A": (1, 0), "B": (0, 2), "X[1]": (2, 2), "X[2]": (3, 2), "C": (0, 0)}


def test_nodes_may_swap_places():
    assert places_of("layout { A B }  layout { B A }" + CHAIN) == {"A": (1, 0), "B": (0, 0)}


def test_a_row_that_runs_on_is_doubted():
    with pytest.warns(pgm.InputWarning, match="1: this row of the layout goes on"):
        assert places_of("layout { A\n B }" + CHAIN)["B"] == (1, 0)


def test_later_styles_override_property_by_property():
    looks = looks_of(
        r"""style A, B { label: "costs $5 # " $x_{\{t\}}$, fill: Gold, shape: box, dashed: true }
        style A { note: "a \"b\""  fill: "#aabbcc"  dashed: false  observed: true, }
        style B { label: "" }"""
        + CHAIN
    )
    label, note = Label(("costs $5 # ", Maths(r"x_{\{t\}}"))), Label(('a "b"',))
    assert looks.nodes["A"] == NodeStyle(label, note, "box", "#aabbcc", True, False)
    assert looks.nodes["B"] == NodeStyle(Label(()), None, "box", "gold", None, True)
    assert [colour_of(style.fill) for style in looks.nodes.values()] == ["#AABBCC", "#FFD700"]


def test_a_place_may_count_with_loops():
    text = "for t in 1..2 { var Z[t]  style Z[t] { at: (t - 0.5, -1/4 - t), label: $z_t$ } }"
    assert looks_of(text).nodes["Z[2]"] == NodeStyle(maths("z_t", t=2), at=(1.5, -2.25))


def test_arcs_are_styled_in_chains_lists_and_ranges():
    looks = looks_of(
        "arcs C -> X[1..2]  style C <- B <- A, C -> X[1..2] { dashed: true }"
        'style B -- A { bend: left, label: "soaks" }' + CHAIN
    )
    assert set(looks.arcs) == {("A", "B"), ("B", "C"), ("C", "X[1]"), ("C", "X[2]")}
    assert looks.arcs["A", "B"] == ArcStyle(Label(("soaks",)), True, "right")


def test_a_link_has_one_style_whichever_way_it_is_written():
    looks = looks_of(
        "var A, B  factor(A, B) = else: 1"
        " style A -- B { dashed: true }  style B -> A { bend: left }"
    )
    assert looks.arcs == {("A", "B"): ArcStyle(None, True, "right")}


def test_a_familys_name_styles_its_members_and_places_its_plate():
    looks = looks_of(
        "style z { label: $z_{dn}$, at: (2, 0) }  style theta -> z { label: $p_n$ }"
        "layout { alpha theta }  style z[1,1] { at: (2, 0) }" + TOPICS
    )
    assert looks.nodes["z[2,3]"] == NodeStyle(maths("z_{dn}", d=2, n=3))
    assert looks.families == {"z": (2, 0), "theta": (1, 0)}
    assert looks.arcs["theta[2]", "z[2,1]"].label == maths("p_n", d=2, n=1)
    assert len(looks.arcs) == 6


def test_loops_are_listed_once_as_written():
    looks = looks_of(
        r"""var d  for d in 1..2 {
          style "d" { fill: red }
          var S[d] in {s[d], other}
          for n in d+2..3 { style d { label: $d = 1, \dots, D$ }  var w[n-1,1+d,3-d,n+d,1..d] }
        }"""
    )
    assert list(looks.loops) == [
        Loop("d", (("S", 0), ("w", 1)), maths(r"d = 1, \dots, D")),
        Loop("n", (("w", 0),)),
    ]
    assert looks.nodes == {"d": NodeStyle(fill="red")}


@pytest.mark.parametrize("order", ["{0} {1}", "{1} {0}"])
def test_a_loop_that_only_labels_a_plate_labels_those_with_its_counter(order):
    loops = looks_of(order.format(TOPICS, "for n in 1..1 { style n { label: $N$ } }")).loops
    assert {loop.counter: loop.label for loop in loops if loop.indices} == {
        "d": None,
        "n": maths("N"),
    }


@pytest.mark.parametrize("word", ["style", "layout", "label", "at", "left", "fill"])
def test_no_word_is_reserved(word):
    text = """var W in {W, b}  var W
        for t in 1..2 { var X[t] }  constraint X[1] or W = W
        for W in 1..2 { for j in 1..W { var Y[W,j] } for k in 1..1+W { var Y[k,k] } }
        P(V | W) = W: 0.5  b: 0.2  arcs U -> V0, U -> W
        layout { W U X[1] }  var W
        style W { label: "a" }  style U -> W { bend: left }"""
    model = pgm.parse(text.replace("W", word))
    assert engine_of(model).network.looks.nodes[word] == NodeStyle(Label(("a",)), at=(0, 0))
    assert model.states(word) == (word, "b")


def test_looks_change_no_answer():
    text = "P(A) = 0.3  P(B | A) = T: 0.9  F: 0.2 "
    styled = pgm.parse("layout { B A }  style B { observed: true }" + text)
    assert styled.variables == ("A", "B")
    assert styled.probability("A") == pgm.parse(text).probability("A")


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("style ‸Aa { fill: red }", "Did you mean A?"),
        ("var theta[1..2] layout { ‸thta }", "Did you mean theta?"),
        ("var X[1..2] style ‸X[1..9] { fill: red }", "X[1] to X[2]"),
        ("layout { A ‸Nowhere }", "declares no variable"),
        ("layout { A B ‸A }", "twice"),
        ("layout { A } style ‸B { at: (0, 0) }", "A and B are both at (0, 0)"),
        ("var X[1] layout { A } layout { ‸X }", "A and X are both at"),
        ("layout { A‸, B }", "Put spaces between"),
        ("layout { A ‸.. B }", "X[1..5]"),
        ("‸layout { A B", "never closed"),
        ("‸layout A B", "layout { A B ; . C }"),
        ("‸style A fill: red", "not a whole style"),
        ("‸style A { fill: red", "never closed"),
        ("‸stlye A { fill: red }", "Did you mean style?"),
        ("style A { ‸colour: red }", "Did you mean fill?"),
        ("style A { ‸bend: left }", "for an arc"),
        ("style A -> B { ‸fill: red }", "for a node"),
        ("for t in 1..2 { style t { ‸fill: red } }", "only a label"),
        ("style A { fill: red, ‸fill: blue }", "twice"),
        ("style A { fill: ‸golld }", "Did you mean gold?"),
        ('style A { fill: ‸"#abc" }', '"#aabbcc"'),
        ("style A { fill: ‸#FFCC00 }", 'fill: "#FFCC00"'),
        ("style A { fill: ‸#FFCC00,\n shape: box }", "begins a comment"),
        ("style A { shape: ‸square }", "Did you mean box?"),
        ("style A { observed: ‸1 }", "true or false"),
        ("style A { dashed ‸}", "dashed: true"),
        ("style A { fill: red‸; shape: box }", "commas"),
        ("style A { label: ‸Wet }", '"Wet" or $Wet$'),
        ('style A { label: ‸"a\x1b" }', "control character"),
        ("style A { label: ‸$x }", "never closed"),
        (r"style A { label: $x + ‸\thta$ }", r"Did you mean \theta?"),
        ("style A { label: $a ‸# b$ }", "cannot stand"),
        ("style A { at: (‸1e400, 0) }", "between -10,000 and 10,000"),
        ("style A { at: (0, ‸t) }", "no parameter or loop"),
        ("style A { at: ‸3 }", "(column, row)"),
        ("style ‸B -> A { }", "write A -> B"),
        ("style ‸A -> C { }", "adds no arc"),
        ("style ‸A, B -> C { }", "both ends"),
    ],
)
def test_a_fault_has_a_place_and_a_mend(marked, words):
    with pytest.raises(pgm.Error) as caught:
        pgm.parse(marked.replace("‸", "") + CHAIN)
    [problem] = caught.value.problems
    assert words in problem.message
    assert problem.place.offset == marked.index("‸")


def test_a_fault_in_a_table_brings_no_complaint_about_its_arcs():
    with pytest.raises(pgm.Error) as caught:
        pgm.parse("P(A) = 0.5  P(B | A, Q) = else: 0.5  style A -> B { dashed: true }")
    assert len(caught.value.problems) == 1


@pytest.mark.parametrize(
    "text", ["style X[1..9999,1..9999] { }", "for t in 1..9999 { layout { X[t,1..9999] } }"]
)
def test_the_forecast_covers_looks(text):
    with pytest.raises(pgm.TooLarge):
        pgm.parse(text)
