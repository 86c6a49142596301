"""Junction trees and induced graphs are tidy, and show what the working says."""

from itertools import combinations

import numpy as np
import pytest
from geometry import Drawn
from pypdf import PdfReader
from running import cli
from tex import compile_tex

import pgm

STAR = "P(Y) = 0.5  for i in 1..9 { P(X[i] | Y) = T: 0.3  F: 0.6 }"
ODD = r'arcs "a<b>&c" -> "50% \\N $x$" -> "q]]" -> D  P(Alone) = 0.2'


@pytest.fixture(scope="module")
def clinic():
    return pgm.load("chest_clinic")


def assert_shows_the_tree(drawn, tree):
    """Each separator is between its cliques, and each arrow is by it and points its own way."""
    drawn.assert_tidy()
    assert drawn.crossings() == []
    for child, parent in tree.edges:
        clique, separator = f"c{child}", f"s{child}"
        assert {(clique, separator), (separator, f"c{parent}")} <= drawn.curves.keys()
        inwards = drawn.centre(separator) - drawn.centre(clique)
        for way, sign in (("in", 1), ("out", -1)):
            arrow = drawn.curves[f"{separator}_{way}_tail", f"{separator}_{way}_head"]
            assert sign * (arrow[-1] - arrow[0]) @ inwards > 0
            assert drawn.distance(separator, arrow).min() < 12
    numbers = [words for node, words in drawn.words.items() if node.startswith("arrow_")]
    assert numbers == [[str(number + 1)] for number in range(2 * len(tree.edges))]


def test_the_chest_clinic_fills_a_slide_on_a_grid(clinic):
    drawn = Drawn(pgm.draw(clinic, graph="junction", slide=True, title="The chest clinic"))
    assert_shows_the_tree(drawn, clinic.junction_tree())
    assert (drawn.words["c0"], drawn.words["s0"]) == (["A, T"], ["T"])
    assert (drawn.shapes["c0"], drawn.shapes["s0"]) == ("ellipse", "box")
    assert drawn.words["note_c5"] == ["root"]
    assert "Tuberculosis" in drawn.words["footer"]
    assert "distribute, 6 to 10" in drawn.words["key"]
    assert drawn.page[2] - drawn.page[0] < 760
    assert all(np.ptp(points, axis=0).min() < 0.1 for points in drawn.curves.values())


@pytest.mark.parametrize(
    "text",
    [
        STAR,
        ODD,
        "P(Coin) = 0.5",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ("ising", "four_clauses", "student", "umbrella_world", "oil_wildcatter")
        ),
    ],
)
def test_other_trees_are_tidy(text):
    model = pgm.parse(text) if " " in text else pgm.load(text)
    assert_shows_the_tree(Drawn(pgm.draw(model, graph="junction")), model.junction_tree())


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(16))
def test_random_trees_are_tidy(seed):
    rng = np.random.default_rng(seed)
    names = [f"{'N' * rng.integers(1, 12)}{v}" for v in range(rng.integers(4, 20))]
    arcs = [pair for pair in combinations(names, 2) if rng.random() < 2.2 / len(names)]
    model = pgm.network(arcs, states=dict.fromkeys(names, ("a", "b")))
    direction = [None, "right", None, "down", None, "left", None, "up"][seed % 8]
    drawing = pgm.draw(model, graph="junction", direction=direction, slide=seed % 3 == 0)
    assert_shows_the_tree(Drawn(drawing), model.junction_tree())


def test_alarm_can_be_read_on_a_slide(corpus):
    alarm = pgm.load(corpus / "networks" / "alarm.bif.gz")
    drawn = Drawn(pgm.draw(alarm, graph="junction", slide=True))
    assert_shows_the_tree(drawn, alarm.junction_tree())
    assert drawn.page[2] - drawn.page[0] < 4 * 720


def test_without_a_key_names_are_whole_and_stay_text(clinic):
    drawn = Drawn(pgm.draw(clinic, graph="junction", no_caption=True))
    assert drawn.words["s0"] == ["Tuberculosis"]
    odd = Drawn(pgm.draw(pgm.parse(ODD), graph="junction"))
    assert {"a<b>&c", "q]]", "∅"} <= {word for each in odd.words.values() for word in each}


def test_the_induced_graph_has_the_fill_in_of_its_order(clinic):
    drawn = Drawn(pgm.draw(clinic, graph="induced", order=["Either"]))
    drawn.assert_tidy()
    cliques = clinic.junction_tree(order="Either").cliques
    links = {frozenset(map(drawn.ids.get, pair)) for c in cliques for pair in combinations(c, 2)}
    assert set(map(frozenset, drawn.curves)) == links
    assert drawn.words[f"note_{drawn.ids['Either']}"] == ["1"]
    assert "fill-in" in drawn.words["key"]


def test_the_command_takes_an_order_and_evidence(tmp_path):
    options = ["--graph", "junction", "--order", "B,A", "--given", "D"]
    cli("draw", "misconception", *options, "-o", tmp_path / "tree.dot")
    source = (tmp_path / "tree.dot").read_text("utf-8")
    assert ">A, B, C<" in source
    assert "has evidence" in source


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"order": "Asia"}, "an order is for the graphs induced and junction"),
        ({"graph": "junction", "cpts": True}, "takes only an order"),
        ({"graph": "induced", "plates": True}, "takes only an order"),
        ({"graph": "junktion"}, "junction"),
    ],
)
def test_what_would_be_ignored_is_an_error(clinic, options, words):
    with pytest.raises(pgm.Error, match=words):
        pgm.draw(clinic, **options)


def test_a_long_build_is_refused():
    chain = pgm.parse("P(X[0]) = 0.5  for i in 1..30 { P(X[i] | X[i-1]) = T: 0.3  F: 0.6 }")
    with pytest.raises(pgm.TooLarge, match="may have 40 messages, and this has 58"):
        pgm.draw(pgm.explain(chain, messages=True))


@pytest.mark.slow
def test_a_build_has_a_frame_for_each_message_and_nothing_moves(clinic):
    explanation = pgm.explain(clinic, "P(Cancer=T | XRay=T)", messages=True)
    drawing = pgm.draw(explanation, slide=True)
    frames = [Drawn(drawing, at) for at in range(len(drawing.frames))]
    moral, _, triangulated, tree, *sending, answer = frames
    assert len(triangulated.curves) == len(moral.curves) + 1
    assert (triangulated.centre("Asia") == moral.centre("Asia")).all()
    for frame, message in zip(sending, explanation.to_json()["messages"], strict=True):
        assert (frame.boxes["c0"] == tree.boxes["c0"]).all()
        assert {f"{value:.6g}" for value in message["table"]["values"]} <= {*frame.words["panel"]}
    assert answer.words["panel"] == ["0.488711"]
    for frame in frames:
        frame.assert_tidy()


@pytest.mark.slow
def test_the_tikz_compiles(clinic, tmp_path):
    for model, theme in ((clinic, "light"), (pgm.parse(STAR), "dark"), (pgm.parse(ODD), "print")):
        compile_tex(*pgm.draw(model, graph="junction", theme=theme).save(tmp_path / "tree.tex"))
        assert "collect" in PdfReader(tmp_path / "tree.pdf").pages[0].extract_text()
    build = pgm.draw(pgm.explain(clinic, messages=True), slide=True)
    compile_tex(*build.save(tmp_path / "build.tex"))
    pages = [page.extract_text() for page in PdfReader(tmp_path / "build.pdf").pages]
    assert len(pages) == len(build.frames)
    assert ["Moralise" in page for page in pages[:2]] == [True, False]
    assert "0.9896" in pages[4]
